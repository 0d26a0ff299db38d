"""Sending files."""

from collections.abc import Iterable

from fastapi.responses import StreamingResponse


def attachment(
    chunks: Iterable[bytes | str], name: str, media_type: str = "application/octet-stream"
) -> StreamingResponse:
    """`name` is made of ids, never of a user's text."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks, media_type=media_type, headers=headers)
