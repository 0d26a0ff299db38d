"""The application factory."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from biasline.api import (
    analyses,
    catalogue,
    checkpoints,
    exports,
    intakes,
    jobs,
    runs,
    studies,
    uploads,
)
from biasline.api.context import CheckpointReader, CorpusLibrary, Services
from biasline.api.errors import handle_errors
from biasline.api.guard import Guard
from biasline.domain.resources import ErrorBody
from biasline.store.database import Store
from biasline.store.intakes import Intakes
from biasline.store.uploads import Uploads

PREFIX = "/api/v1"


def create_api(store: Store, library: CorpusLibrary, reader: CheckpointReader) -> FastAPI:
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
    api.state.services = Services(store, sent, Intakes(store.settings, sent), library, reader)
    handle_errors(api)
    resources = (catalogue, uploads, intakes, studies, runs, checkpoints, analyses, exports, jobs)
    for resource in resources:
        api.include_router(resource.router, prefix=PREFIX)
    return api


def create_app(
    store: Store, library: CorpusLibrary, reader: CheckpointReader, dashboard: ASGIApp | None = None
) -> ASGIApp:
    """The API at every path under /api, so that unknown ones get its 404; `dashboard` elsewhere."""
    api = create_api(store, library, reader)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["type"] == "http" and not f"{scope['path']}/".startswith("/api/")
        await (dashboard if dashboard and is_page else api)(scope, receive, send)

    return Guard(GZipMiddleware(route, minimum_size=2000, compresslevel=3))
