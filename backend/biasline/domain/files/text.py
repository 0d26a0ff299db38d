"""Opening users' files, plain or compressed. This is the one place where bytes become text."""

import bz2
import errno
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import webencodings

from biasline.domain.errors import DamagedError, EncodingError, InputError, LimitError
from biasline.domain.files.encodings import find_encoding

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


def decoded(
    chunks: Iterable[bytes], name: str, encoding: str | None = None, errors: str = "strict"
) -> Iterator[str]:
    """Text in the encoding that its byte-order mark names; else in `encoding`; else in UTF-8."""
    try:
        yield from webencodings.iter_decode(chunks, find_encoding(encoding), errors)[0]
    except UnicodeError:
        raise EncodingError.of(name, encoding) from None


class _Utf8Stream(io.RawIOBase):
    """Decoded text as a stream, for `io` to read by the line or by the block."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._piece = pieces, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._piece.readinto(buffer):
            return size
        self._piece = io.BytesIO(next(self._pieces, "").encode(errors="replace"))
        return self._piece.readinto(buffer)


@contextmanager
def open_text(
    path: Path, name: str | None = None, encoding: str | None = None, errors: str = "strict"
) -> Iterator[io.TextIOWrapper]:
    """Stream a file as text with `\\n` line ends."""
    name = name or path.name
    with open_bytes(path, name) as raw:
        start = raw.peek(4096)[:4096]
        if "\0" in "".join(decoded([start], name, encoding, "replace")):
            if name.lower().endswith((".xlsx", ".xls", ".ods")):
                raise InputError(f"{name} is a workbook, not text; save its sheet as “CSV UTF-8”.")
            raise InputError(f"{name} is a binary file, not text; {_SAVE_AS_TEXT}.")
        pieces = decoded(iter(lambda: raw.read(1 << 16), b""), name, encoding, errors)
        yield io.TextIOWrapper(io.BufferedReader(_Utf8Stream(pieces)), "utf-8")


def read_text(path: Path, name: str | None = None, encoding: str | None = None) -> str:
    """The whole of a small text file."""
    with open_text(path, name, encoding) as file:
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
