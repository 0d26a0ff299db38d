"""Serving under a path prefix, which a proxy may or may not have taken off the request."""

from collections.abc import Collection

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from biasline.domain.errors import InputError

_SECTIONS = ("api", "login", "logout", "join")


def check_prefix(prefix: str, dashboard_sections: Collection[str]) -> None:
    """A path has to show whether it still has the prefix. Dash's own paths start with `_`."""
    first = prefix.removeprefix("/").partition("/")[0]
    if first.startswith("_") or (first and first in (*_SECTIONS, *dashboard_sections)):
        raise InputError(
            f"BIASLINE_ROOT_PATH starts with /{first}, which Biasline keeps for its own paths; "
            "choose another prefix, such as /biasline."
        )


def prefix_of(request: HTTPConnection) -> str:
    return str(request.scope.get("root_path", ""))


class StripPrefix:
    """What follows sees the bare path, so that no rule can be passed by spelling it otherwise."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self.app, self.prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            if f"{path}/".startswith(f"{self.prefix}/"):
                path = path.removeprefix(self.prefix) or "/"
            scope = {**scope, "path": path, "root_path": self.prefix}
        await self.app(scope, receive, send)


def with_prefix(scope: Scope) -> Scope:
    """As ASGI has it, `path` includes `root_path`; the frameworks build addresses from the two."""
    if scope["type"] != "http":
        return scope
    return {**scope, "path": scope["root_path"] + scope["path"]}
