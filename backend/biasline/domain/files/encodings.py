"""The encodings that users name for their text files."""

import codecs
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath

import webencodings

from biasline.domain.errors import InputError

Encodings = Mapping[str, str]
"""Encodings by file name. The one under the empty name is that of every other file."""


def find_encoding(label: str | None) -> webencodings.Encoding:
    """The encoding with this name on the web or in Python; with no name, UTF-8."""
    found = webencodings.lookup(label or "utf-8")
    with suppress(LookupError, ValueError):
        found = found or webencodings.Encoding(label or "", codecs.lookup(label or ""))
        b"a".decode(found.codec_info.name, "replace")  # `zip` and `hex` are codecs too
        return found
    raise InputError(
        f"There is no encoding {(label or '')[:40]!r}; name one such as windows-1252, latin-1 or "
        "shift_jis."
    )


def parse_encodings(arguments: Iterable[str]) -> dict[str, str]:
    """From arguments of the form `NAME` or `FILE=NAME`."""
    encodings = {}
    for argument in arguments:
        file, _, label = argument.rpartition("=")
        find_encoding(label)
        encodings[PurePath(file).name] = label
    return encodings


def encoding_for(encodings: Encodings, file_name: str) -> str | None:
    return encodings.get(PurePath(file_name).name) or encodings.get("")
