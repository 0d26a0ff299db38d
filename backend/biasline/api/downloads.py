"""Sending files, and writing CSV that a spreadsheet cannot mistake for formulas."""

import csv
import io
from collections.abc import Iterable

from fastapi.responses import StreamingResponse


def attachment(
    chunks: Iterable[bytes | str], name: str, media_type: str = "application/octet-stream"
) -> StreamingResponse:
    """`name` is made of ids, never of a user's text."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks, media_type=media_type, headers=headers)


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """Text that starts like a formula gets an apostrophe; negative numbers stay numbers."""
    output = io.StringIO()
    csv.writer(output).writerows([_cell(value) for value in row] for row in rows)
    return output.getvalue()


def _cell(value: object) -> object:
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
