import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def browser(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, server):
    """Fails its test on any console error, failed callback, or request to another host."""
    context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(30_000)
    faults = []

    def keep_local(route):
        faults.append(route.request.url)
        route.abort()

    context.route(lambda url: not url.startswith((server.url, "blob:", "data:")), keep_local)
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))
    page = context.new_page()
    yield page
    faults += filter(None, page.locator("#fault").all_inner_texts())
    context.close()
    assert faults == []
