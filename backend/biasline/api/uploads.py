"""Receiving files. The body is streamed to disk, so its size costs no memory."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from biasline.api.context import Context
from biasline.domain.errors import InputError, LimitError
from biasline.domain.requests import NAME_LIMIT
from biasline.domain.resources import Upload

router = APIRouter(tags=["uploads"])

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post("/uploads", status_code=201, openapi_extra={"requestBody": {"content": _BINARY}})
async def upload(
    request: Request,
    services: Context,
    name: Annotated[str, Query(min_length=1, max_length=NAME_LIMIT + 55)],
) -> Upload:
    """Send a file as the request's body. It is kept until a study takes it, or for a day."""
    limit = services.store.settings.upload_limit
    too_large = LimitError(
        f"{name} is over the upload limit of {limit:,} bytes (BIASLINE_UPLOAD_LIMIT)."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    key, path = services.uploads.begin()
    size = 0
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                size += len(chunk)
                if size > limit:
                    raise too_large
                await file.write(chunk)
        services.uploads.complete(key, name)
    except BaseException as error:
        services.uploads.discard(key)
        if isinstance(error, ClientDisconnect):
            raise InputError(f"The upload of {name} was cut short; send it again.") from None
        raise
    return Upload(id=key, name=name, size=size)


@router.delete("/uploads/{upload}", status_code=204)
def discard_upload(upload: str, services: Context) -> None:
    services.uploads.discard(upload)
