"""The one gate that every request passes: who is asking, and whether their role allows it.

What a role may do follows from the method and the path alone, so a new route is guarded as it is.
"""

from dataclasses import dataclass
from urllib.parse import quote, urlencode

import anyio
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from biasline.api.errors import error_response, failure_page
from biasline.api.middleware.forwarding import is_forwarded
from biasline.api.middleware.prefix import prefix_of
from biasline.api.middleware.security import is_loopback
from biasline.domain.errors import BiaslineError
from biasline.domain.team.accounts import LOCAL, Role, User
from biasline.store.db.engine import Store
from biasline.store.team.accounts import has_accounts
from biasline.store.team.credentials import identify

_READING = ("GET", "HEAD")
PROBES = ("/api/v1/health", "/api/v1/ready")


@dataclass(frozen=True)
class Caller:
    user: User
    credential: str | None = None
    secret: str | None = None  # with which the dashboard calls the API on their behalf


def cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies between ports and with deeper paths, where another server may be."""
    return f"biasline-session-{request.url.port or 0}{prefix_of(request).replace('/', '-')}"


def is_login_page(path: str) -> bool:
    return path in ("/login", "/logout") or path.startswith("/join/")


def role_for(method: str, path: str) -> Role:
    """Pages and their callbacks only read; what they change, they change through the API."""
    match path.split("/")[1:]:
        case ["api", _, "users" | "invitations", *_] | ["api", _, "studies", _, "prune", *_]:
            return "admin"
        case ["api", _, "me", *_]:
            return "viewer"
        case ["api", *_] if method not in _READING:
            return "member"
    return "viewer"


class AuthMiddleware:
    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store
        self._has_accounts = False  # once true it stays so, as accounts are never deleted

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http" and not (
            scope["path"] in PROBES or is_login_page(scope["path"])
        ):
            try:
                refusal = await anyio.to_thread.run_sync(self._admit, HTTPConnection(scope))
            except BiaslineError as error:
                refusal = failure_page(HTTPConnection(scope), error)
        await (refusal or self.app)(scope, receive, send)

    def _admit(self, request: HTTPConnection) -> Response | None:
        method, path = request.scope["method"], request.scope["path"]
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        token = bearer.strip() if scheme.lower() == "bearer" else None
        caller = self._identify(request, token or request.cookies.get(cookie_name(request)))
        if caller is None:
            return self._turn_away(request)
        # A browser names the page that sends a change, and the guard has held that to this server.
        if (
            caller.secret
            and not token
            and method not in _READING
            and "origin" not in request.headers
        ):
            return error_response(
                403, "forbidden", "A change needs an Origin header or an API token."
            )
        if not caller.user.may(needed := role_for(method, path)):
            message = (
                f"That needs the role {needed}, and yours is {caller.user.role}; ask an admin."
            )
            return error_response(403, "forbidden", message)
        request.state.caller = caller
        return None

    def _turn_away(self, request: HTTPConnection) -> Response:
        method, path, prefix = request.scope["method"], request.scope["path"], prefix_of(request)
        is_page = not f"{path}/".startswith(("/api/", "/_", "/assets/"))
        # A browser that follows a link asks for HTML, whatever the link leads to.
        headers = request.headers
        is_followed = "text/html" in headers.get("accept", "") and "authorization" not in headers
        if method in _READING and (is_page or is_followed):
            here = prefix + quote(path) + f"?{request.url.query}" * bool(request.url.query)
            return RedirectResponse(f"{prefix}/login?{urlencode({'next': here})}", 303)
        if not self._has_accounts:
            message = (
                "This server has no accounts, so it answers only on its own machine and not "
                "through a proxy; run `biasline users add NAME` there."
            )
            return error_response(403, "forbidden", message)
        message = "This server has accounts; sign in, or set BIASLINE_TOKEN to a valid API token."
        response = error_response(401, "unauthorised", message)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _identify(self, request: HTTPConnection, secret: str | None) -> Caller | None:
        if not self._has_accounts:
            with self.store.read() as connection:
                self._has_accounts = has_accounts(connection)
        if not self._has_accounts:  # a proxy may name its upstream, which is loopback, as the host
            is_local = is_loopback(request.url.hostname or "") and not is_forwarded(request)
            return Caller(LOCAL) if is_local else None
        known = identify(self.store, secret) if secret else None
        return Caller(*known, secret) if known else None
