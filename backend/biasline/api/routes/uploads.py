"""Receiving files, whole or in pieces. They are streamed to disk, so size costs no memory."""

from pathlib import Path
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from starlette.requests import ClientDisconnect

from biasline.api.dependencies import Context, Services, Whole
from biasline.domain.errors import ConflictError, InputError, LimitError
from biasline.domain.responses import Upload
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.store.db.errors import require_room

router = APIRouter(prefix="/uploads", tags=["uploads"])

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_BODY = {"requestBody": {"content": _BINARY}}


@router.post("", status_code=201, openapi_extra=_BODY)
async def upload(
    request: Request,
    services: Context,
    name: Annotated[str, Query(min_length=1, max_length=NAME_LIMIT + 55)],
    total: Whole = None,
) -> Upload:
    """Send a file as the request's body. It is kept until something takes it, or for a day.

    With `total`, the body is only the start of a file of that size, and may be empty.
    """
    limit = services.store.settings.upload_limit
    too_large = LimitError(
        f"{name} is over the upload limit of {limit:,} bytes (BIASLINE_UPLOAD_LIMIT)."
    )
    if (announced := max(total or 0, int(request.headers.get("content-length", 0)))) > limit:
        raise too_large
    settings = services.store.settings
    require_room(settings.home, announced, settings.disk_reserve)
    key, path = services.uploads.begin()
    try:
        end, excess = (limit, too_large) if total is None else (total, _too_long(name, total))
        size = await _receive(request, services, path, 0, end, excess)
        return services.uploads.describe(key, name, size if total is None else total)
    except BaseException:
        services.uploads.discard(key)
        raise


@router.get("/{upload}")
def get_upload(upload: str, services: Context) -> Upload:
    """After a dropped connection, `size` is the offset to go on from."""
    return services.uploads.get(upload)


@router.patch("/{upload}", openapi_extra=_BODY)
async def continue_upload(
    upload: str, offset: Annotated[int, Query(ge=0)], request: Request, services: Context
) -> Upload:
    """Send the piece that starts at `offset`. Sending a piece twice does no harm."""
    about = services.uploads.get(upload)
    if offset > about.size:
        raise ConflictError(
            f"Only {about.size:,} bytes of {about.name} are here; go on from there."
        )
    total = about.total or 0
    await _receive(
        request,
        services,
        services.uploads.path(upload),
        offset,
        total,
        _too_long(about.name, total),
    )
    return services.uploads.get(upload)


@router.delete("/{upload}", status_code=204)
def discard_upload(upload: str, services: Context) -> None:
    services.uploads.discard(upload)


async def _receive(
    request: Request, services: Services, path: Path, place: int, end: int, excess: InputError
) -> int:
    """Write at a position, not at the end: a request that was given up may still be writing."""
    try:
        async with await anyio.open_file(path, "r+b", buffering=0) as file:
            await file.seek(place)
            async for chunk in request.stream():
                place += len(chunk)
                if place > end:
                    raise excess
                require_room(path.parent, len(chunk), services.store.settings.disk_reserve)
                rest = memoryview(chunk)
                while rest:  # on a disk that is filling up, a write stops short without an error
                    rest = rest[await file.write(rest) :]
    except ClientDisconnect:
        raise InputError("The upload was cut short; send the rest, or all of it again.") from None
    return place


def _too_long(name: str, total: int) -> InputError:
    return InputError(f"{name} is longer than the {total:,} bytes announced; send it again.")
