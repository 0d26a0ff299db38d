"""The form field in which users name the encoding of files that are not UTF-8."""

from typing import Any

import dash_mantine_components as dmc

from biasline.domain.files.encodings import parse_encodings


def encoding_field(key: str) -> Any:
    return dmc.TextInput(
        id=key,
        label="Encoding",
        description="Only if a file is not UTF-8. For one file of several, write FILE=NAME.",
        placeholder="Like windows-1252",
    )


def typed_encodings(text: str | None) -> dict[str, str]:
    """What `--encoding` takes, with commas between."""
    return parse_encodings(filter(None, map(str.strip, (text or "").split(","))))
