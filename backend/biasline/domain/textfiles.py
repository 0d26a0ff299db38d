"""Opening users' files: plain or compressed, and text in UTF-8 or with a byte-order mark."""

import bz2
import codecs
import errno
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from biasline.domain.errors import DamagedError, InputError, LimitError

_GARBLED = re.compile("Ã[\x80-\xbf„‰€‡–œŸ“‘šˆ]|Â[¡¿«»]|â€")

LIST_LIMIT = 50_000_000
"""The most characters in a file that is read whole: a vocabulary, an axis, templates."""

# Known by their first bytes, because a blob or an upload has no file extension.
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
}
_SAVE_AS_TEXT = "save it as UTF-8 text, plain or compressed with gzip, xz or bzip2"


def _decompressor(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    if start[6:9] == b"\0\0{":  # a safetensors file, whose length can begin like gzip
        return None
    return next((opener for magic, opener in _COMPRESSED.items() if start.startswith(magic)), None)


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return _decompressor(file.read(9)) is not None


@contextmanager
def open_bytes(path: Path, name: str | None = None) -> Iterator[io.BufferedReader]:
    """Stream a file, decompressed if need be. Faults met while reading are `InputError`s."""
    try:
        with ExitStack() as stack:
            raw: Any = stack.enter_context(path.open("rb"))
            decompress = _decompressor(raw.peek(9))
            yield stack.enter_context(decompress(raw)) if decompress else raw
    except FileNotFoundError:
        raise InputError(f"There is no file {path}; check the path.") from None
    except (EOFError, lzma.LZMAError, zlib.error, OSError) as error:
        if not isinstance(error, OSError) or not error.errno:
            raise DamagedError(
                f"{name or path.name} is cut short or damaged; copy or compress it again."
            ) from None
        if error.errno == errno.ENOSPC:  # from what the caller writes, not from this file
            raise
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def encoding_of(start: bytes) -> str:
    utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if utf16 else "utf-8-sig"


@contextmanager
def open_text(path: Path, name: str | None = None) -> Iterator[IO[str]]:
    """Stream a file as text with `\\n` line ends."""
    name = name or path.name
    try:
        with open_bytes(path, name) as raw:
            start = raw.peek(4096)[:4096]
            encoding = encoding_of(start)
            if encoding != "utf-16" and b"\0" in start:
                raise InputError(f"{name} is a binary file, not text; {_SAVE_AS_TEXT}.")
            yield io.TextIOWrapper(raw, encoding=encoding)
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text; {_SAVE_AS_TEXT}.") from None


def read_text(path: Path, name: str | None = None) -> str:
    """The whole of a small text file."""
    with open_text(path, name) as file:
        text = file.read(LIST_LIMIT + 1)
    if len(text) > LIST_LIMIT:
        raise LimitError(
            f"{name or path.name} is over the limit of {LIST_LIMIT:,} characters for a list."
        )
    return text


def read_json_object(path: Path, name: str) -> dict[str, Any]:
    """A small JSON file that holds one object."""
    try:
        data = json.loads(read_text(path, name))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise DamagedError(f"{name} is cut short or is not a JSON object; copy it again.")
    return data


def is_garbled(text: str) -> bool:
    """Whether it has UTF-8 that was read as Latin-1 or Windows-1252 and saved again, like `Ã©`."""
    return bool(_GARBLED.search(text))
