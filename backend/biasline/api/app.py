"""The application factory."""

from collections.abc import Iterable
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from biasline.api import (
    accounts,
    analyses,
    axes,
    catalogue,
    causes,
    checkpoints,
    checks,
    debiased,
    exports,
    findings,
    intakes,
    jobs,
    operations,
    remeasuring,
    reports,
    runs,
    studies,
    threads,
    translation,
    uploads,
)
from biasline.api.access import AccessLog
from biasline.api.context import Parts, Services
from biasline.api.entrance import create_entrance
from biasline.api.errors import handle_errors
from biasline.api.gate import Gate, is_entrance
from biasline.api.guard import Guard
from biasline.api.prefix import StripPrefix, with_prefix
from biasline.api.remembering import Remembering
from biasline.domain.resources import ErrorBody
from biasline.store.database import Store
from biasline.store.intakes import Intakes
from biasline.store.uploads import Uploads

PREFIX = "/api/v1"
_RESOURCES = (
    *(catalogue, uploads, intakes, studies, runs, checkpoints, analyses, exports, jobs),
    *(accounts, threads, findings, reports, translation, operations, axes, checks, debiased),
    *(causes, remeasuring),
)


def create_api(store: Store, parts: Parts) -> FastAPI:
    """Its routes expect the gate of `create_app` before them."""
    api = FastAPIOffline(
        title="Biasline",
        version=version("biasline"),
        openapi_url=f"{PREFIX}/openapi.json",
        docs_url=f"{PREFIX}/docs",
        static_url=f"{PREFIX}/docs-assets",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        responses={"4XX": {"model": ErrorBody}, "5XX": {"model": ErrorBody}},
    )
    sent = Uploads(store.settings)
    intake_folders = Intakes(store.settings, sent)
    api.state.services = Services(store, sent, intake_folders, **vars(parts))
    handle_errors(api)
    for resource in _RESOURCES:
        api.include_router(resource.router, prefix=PREFIX)
    return api


def create_app(
    store: Store, parts: Parts, dashboard: ASGIApp, hosts: Iterable[str] = ()
) -> ASGIApp:
    """The API at every path under /api, so that unknown ones get its 404; `dashboard` elsewhere."""
    api, entrance = create_api(store, parts), create_entrance(store)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and not f"{scope['path']}/".startswith("/api/")
        app = api if not is_page else entrance if is_entrance(scope["path"]) else dashboard
        await app(with_prefix(scope), receive, send)

    compressed = GZipMiddleware(route, minimum_size=2000, compresslevel=1)
    gate = Gate(Remembering(compressed, store), store)
    return StripPrefix(AccessLog(Guard(gate, hosts)), store.settings.root_path)
