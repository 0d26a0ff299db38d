"""Keeping other web pages away from the server, and the server's pages away from other hosts."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biasline.api.errors import error_response
from biasline.domain.errors import LimitError

BODY_LIMIT = 10_000_000

_TOO_LARGE = f"The request is over the limit of {BODY_LIMIT:,} bytes; send files as uploads."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
        "frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class SecurityMiddleware:
    """The Host check stops DNS rebinding, and the Origin check requests from other sites.

    The server answers as loopback, as the address that a request reached, and as one of `hosts`.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str] = ()) -> None:
        self.app, self.hosts = app, {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        is_file, received = scope["path"].startswith("/api/v1/uploads"), 0

        async def counted() -> Message:  # for a body that does not announce its length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > BODY_LIMIT and not is_file:
                raise LimitError(_TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        return await (self._refusal(scope, is_file) or self.app)(scope, counted, with_headers)

    def _refusal(self, scope: Scope, is_file: bool) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            address = urlsplit(f"//{host}")
            name = address.hostname if address.netloc == host and "@" not in host else None
            _ = address.port
        except ValueError:
            name = None
        reached = (scope.get("server") or ("",))[0]
        if not name or not (is_loopback(name) or name == reached or name in self.hosts):
            message = (
                f"This server does not answer to the name {(name or host)[:80]!r}; list it in "
                "BIASLINE_HOSTS, or if you asked for another, have the proxy pass the Host header "
                "on."
            )
            return error_response(403, "forbidden", message)
        if origin is not None and origin.partition("://")[2] != host:
            message = (
                "Requests from other sites are refused; if this one came through a proxy, the "
                "proxy has to pass the Host header on, with its port."
            )
            return error_response(403, "forbidden", message)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return error_response(
                422, "invalid_input", "The address must not hold a NUL character."
            )
        length = headers.get("content-length", "")
        if length.isdigit() and int(length) > BODY_LIMIT and not is_file:
            return error_response(413, "too_large", _TOO_LARGE)
        return None
