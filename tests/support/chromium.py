"""Chromium profiles that tests use in turn, as a page loads twice as slowly in a new one."""

from contextlib import contextmanager

_FLAGS = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
    # A test's pages are short-lived, so further processes and frequent collections do not pay.
    *("--renderer-process-limit=1", "--process-per-site", "--disable-site-isolation-trials"),
    *("--in-process-gpu", "--js-flags=--min-semi-space-size=32 --initial-old-space-size=512"),
)


class Profiles:
    def __init__(self, playwright, program, new_folder):
        self._launch = lambda: playwright.chromium.launch_persistent_context(
            new_folder(),
            executable_path=program,
            args=_FLAGS,
            viewport={"width": 1280, "height": 900},
        )
        self._free = []

    @contextmanager
    def lend(self):
        """One with no cookie and nothing stored. It keeps only its compiled scripts."""
        context = self._free.pop() if self._free else self._launch()
        context.set_default_timeout(30_000)
        blank, origins = context.pages[0], set()

        def note(request):
            if request.is_navigation_request() and request.url.startswith("http"):
                origins.add("/".join(request.url.split("/")[:3]))

        context.on("request", note)
        try:
            yield context
        finally:
            context.remove_listener("request", note)
            for page in context.pages[1:]:
                page.close()
            context.clear_cookies()
            context.set_offline(False)
            session = context.new_cdp_session(blank)
            for origin in origins:
                wanted = {"origin": origin, "storageTypes": "local_storage"}
                session.send("Storage.clearDataForOrigin", wanted)
            session.detach()
            self._free.append(context)

    def close(self):
        for context in self._free:
            context.close()
