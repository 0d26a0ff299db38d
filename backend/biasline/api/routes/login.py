"""Signing in and out, and joining by invitation: plain pages that need nothing behind the gate."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

import anyio
from jinja2 import Environment, PackageLoader
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from biasline.api.errors import failure_page, status_of
from biasline.api.middleware.auth import cookie_name
from biasline.api.middleware.prefix import prefix_of
from biasline.domain.errors import BiaslineError, InputError, NotFoundError
from biasline.domain.team.accounts import PASSWORD_LENGTHS, USER_NAME_LIMIT, User
from biasline.store.db.engine import Store
from biasline.store.team import credentials
from biasline.store.team.accounts import has_accounts, hash_password
from biasline.store.team.logins import check_login

Form = dict[str, str]

_PAGES = Environment(loader=PackageLoader("biasline.api"), autoescape=True)
_BROWSERS = ("Firefox", "Edg", "Chrome", "Safari")
_SYSTEMS = ("Android", "iPhone", "iPad", "Windows", "Mac", "Linux")


def create_login_app(store: Store) -> Starlette:
    def login(request: Request, form: Form) -> Response:
        wanted = form.get("next") or request.query_params.get("next", "")
        destination = _inside(prefix_of(request), wanted)
        with store.read() as connection:
            if not has_accounts(connection):
                return _page(request, alone=True)
        fields: dict[str, Any] = {"next": destination, "name": form.get("name", "")}
        if request.method != "POST":
            return _page(request, **fields)
        try:
            user = check_login(store, fields["name"], form.get("password", ""), address_of(request))
        except BiaslineError as error:
            return _page(request, error, **fields)
        return signed_in(request, user, destination)

    def join(request: Request, form: Form) -> Response:
        secret, name = request.path_params["secret"], form.get("name", "")
        try:
            with store.read() as connection:
                invitation, _ = credentials.find_invitation(connection, secret)
        except NotFoundError as error:
            return _page(request, error, spent=True)
        if request.method != "POST":
            return _page(request, invitation=invitation)
        try:
            if form.get("password") != form.get("again"):
                raise InputError("The two passwords differ; type them again.")
            password_hash = hash_password(form.get("password", ""))
            with store.write() as connection:
                user = credentials.accept(connection, secret, name, password_hash)
        except BiaslineError as error:
            return _page(request, error, invitation=invitation, name=name)
        return signed_in(request, user, f"{prefix_of(request)}/")

    def logout(request: Request, _: Form) -> Response:
        if known := credentials.identify(store, request.cookies.get(cookie_name(request), "")):
            with store.write() as connection:
                credentials.revoke(connection, known[0].id, known[1])
        response = RedirectResponse(f"{prefix_of(request)}/login", 303)
        response.delete_cookie(cookie_name(request), path=prefix_of(request) or "/")
        return response

    def signed_in(request: Request, user: User, destination: str) -> Response:
        with store.write() as connection:
            session = credentials.issue(connection, user.id, "session", _device(request))
        response: Response = RedirectResponse(destination, 303)
        if destination.startswith(f"{prefix_of(request)}/api/"):
            # A download would leave the form on screen, as if signing in had failed.
            response = _page(request, onward=destination)
            response.headers["Refresh"] = f"0; url={destination}"
        response.set_cookie(
            cookie_name(request),
            session.secret,
            max_age=int(credentials.SESSION_LIFE.total_seconds()),
            path=prefix_of(request) or "/",
            httponly=True,
            samesite="lax",  # so that a link in an e-mail opens signed in
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    return Starlette(
        routes=[
            _route("/login", login, "GET", "POST"),
            _route("/join/{secret}", join, "GET", "POST"),
            _route("/logout", logout, "POST"),
        ],
        exception_handlers={BiaslineError: failure_page},
    )


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _route(path: str, answer: Callable[[Request, Form], Response], *methods: str) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            form = dict(parse_qsl((await request.body())[:20_000].decode(errors="replace")))
        except BiaslineError as error:
            return _page(request, error, spent=True)
        return await anyio.to_thread.run_sync(answer, request, form)

    return Route(path, endpoint, methods=methods)


def _page(request: Request, error: BiaslineError | None = None, **fields: Any) -> Response:
    limits = {"lengths": PASSWORD_LENGTHS, "name_limit": USER_NAME_LIMIT}
    template = _PAGES.get_template("login.html")
    text = template.render(prefix=prefix_of(request), error=error, **limits, **fields)
    return HTMLResponse(text, status_of(error) if error else 200, {"Cache-Control": "no-store"})


def _inside(prefix: str, destination: str) -> str:
    """Only a path on this server: a browser reads `//host` and `/\\host` as another one."""
    is_ours = re.fullmatch(re.escape(prefix) + r"/(?![/\\])[!-~]*", destination)
    return destination if is_ours else f"{prefix}/"


def _device(request: Request) -> str:
    agent = request.headers.get("user-agent", "")
    browser = next((name for name in _BROWSERS if name in agent), "A browser").replace(
        "Edg", "Edge"
    )
    system = next((f" on {name}" for name in _SYSTEMS if name in agent), "")
    return f"{browser}{system}, from {address_of(request)}"
