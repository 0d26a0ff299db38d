"""The application factory."""

from collections.abc import Iterable
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from biasline.api.dependencies import Parts, Services
from biasline.api.errors import handle_errors
from biasline.api.middleware.access_log import AccessLog
from biasline.api.middleware.auth import AuthMiddleware, is_login_page
from biasline.api.middleware.cache import ResponseCache
from biasline.api.middleware.prefix import StripPrefix, with_prefix
from biasline.api.middleware.security import SecurityMiddleware
from biasline.api.routes import (
    accounts,
    analysis,
    attribution,
    axes,
    benchmarks,
    checkpoints,
    comments,
    contents,
    debiased,
    exports,
    findings,
    imports,
    jobs,
    measures,
    meta,
    rankings,
    remeasure,
    reported,
    reports,
    reverts,
    rules,
    runs,
    studies,
    translation,
    uploads,
    workers,
)
from biasline.api.routes.login import create_login_app
from biasline.corpus.datasets import Library
from biasline.domain.responses import ErrorBody
from biasline.store.blobs.uploads import Uploads
from biasline.store.db.engine import Store
from biasline.store.studies.pending_imports import PendingImports

PREFIX = "/api/v1"
_RESOURCES = (
    *(meta, measures, uploads, imports, studies, runs, checkpoints, analysis, exports, jobs),
    *(accounts, comments, findings, reports, translation, workers, axes, rules, debiased),
    *(attribution, remeasure, benchmarks, reported, reverts, rankings, contents),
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
    pending = PendingImports(store.settings, sent)
    api.state.services = Services(store, sent, pending, Library(store.settings), **vars(parts))
    handle_errors(api)
    for resource in _RESOURCES:
        api.include_router(resource.router, prefix=PREFIX)
    return api


def create_app(
    store: Store, parts: Parts, dashboard: ASGIApp, hosts: Iterable[str] = ()
) -> ASGIApp:
    """The API at every path under /api, so that unknown ones get its 404; `dashboard` elsewhere."""
    api, login = create_api(store, parts), create_login_app(store)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and not f"{scope['path']}/".startswith("/api/")
        app = api if not is_page else login if is_login_page(scope["path"]) else dashboard
        await app(with_prefix(scope), receive, send)

    compressed = GZipMiddleware(route, minimum_size=2000, compresslevel=1)
    auth = AuthMiddleware(ResponseCache(compressed, store), store)
    return StripPrefix(AccessLog(SecurityMiddleware(auth, hosts)), store.settings.root_path)
