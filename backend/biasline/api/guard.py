"""Keeping other web pages away from a server that has no login."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from biasline.api.errors import error_response

BODY_LIMIT = 10_000_000


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """The Host check stops DNS rebinding, and the Origin check requests from other sites."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)


def _refusal(scope: Scope) -> Response | None:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local:
        return error_response(403, "forbidden", "This server answers only as localhost.")
    if origin is not None and origin.partition("://")[2] != host:
        return error_response(403, "forbidden", "Requests from other sites are refused.")
    if "\0" in scope["path"] or b"%00" in scope["query_string"]:
        return error_response(422, "invalid_input", "The address must not hold a NUL character.")
    length = headers.get("content-length", "")
    is_file = scope["path"].startswith("/api/v1/uploads")
    if length.isdigit() and int(length) > BODY_LIMIT and not is_file:
        message = f"The request is over the limit of {BODY_LIMIT:,} bytes; send files as uploads."
        return error_response(413, "too_large", message)
    return None
