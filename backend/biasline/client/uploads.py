"""Sending one file, in pieces that survive a dropped connection."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from biasline.client.transport import Transport
from biasline.domain.errors import BiaslineError, InputError, UnreachableError
from biasline.domain.responses import Upload

PIECE = 32 << 20
_PATIENCE_SECONDS = 60


def send_file(http: Transport, path: Path, on_bytes: Callable[[int], None]) -> Upload:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    query = {"name": path.name.encode(errors="replace").decode()}
    with file:
        total = path.stat().st_size if path.is_file() else 0  # a pipe has no size
        if total <= PIECE:
            return http.call(Upload, "POST", "/uploads", query, content=_blocks(file, on_bytes))
        upload = http.call(Upload, "POST", "/uploads", query | {"total": total})
        try:
            return _send_pieces(http, file, upload, on_bytes)
        except (BiaslineError, KeyboardInterrupt):
            with suppress(BiaslineError):
                http.do("DELETE", f"/uploads/{upload.id}")
            raise


def _blocks(file: BinaryIO, on_bytes: Callable[[int], None]) -> Iterator[bytes]:
    while block := file.read(1 << 20):
        yield block
        on_bytes(len(block))


def _send_pieces(
    http: Transport, file: BinaryIO, upload: Upload, on_bytes: Callable[[int], None]
) -> Upload:
    heard = time.monotonic()
    while (left := (upload.total or 0) - upload.size) > 0:
        file.seek(offset := upload.size)
        if not (piece := file.read(min(PIECE, left))):
            raise InputError(f"{upload.name} became shorter while it was being sent; try again.")
        try:
            route = f"/uploads/{upload.id}"
            upload = http.call(Upload, "PATCH", route, {"offset": offset}, content=piece)
        except UnreachableError:
            if time.monotonic() - heard > _PATIENCE_SECONDS:
                raise
            time.sleep(0.5)
        else:
            heard = time.monotonic()
            on_bytes(upload.size - offset)
    return upload
