"""Opening users' text files: plain or compressed, UTF-8 or with a byte-order mark."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from biasline.domain.errors import InputError, LimitError

LIST_LIMIT = 50_000_000
"""The most characters in a file that is read whole: a vocabulary, an axis, templates."""

# Known by their first bytes, because a blob or an upload has no file extension.
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
}
_SAVE_AS_TEXT = "save it as UTF-8 text, plain or compressed with gzip, xz or bzip2"


@contextmanager
def open_text(path: Path, name: str | None = None) -> Iterator[IO[str]]:
    """Stream a file as text with `\\n` line ends. Faults met while reading are `InputError`s."""
    name = name or path.name
    try:
        with ExitStack() as stack:
            raw: Any = stack.enter_context(path.open("rb"))
            for magic, decompress in _COMPRESSED.items():
                if raw.peek(8).startswith(magic):
                    raw = stack.enter_context(decompress(raw))
                    break
            start = raw.peek(4096)[:4096]
            utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            if not utf16 and b"\0" in start:
                raise InputError(f"{name} is a binary file, not text; {_SAVE_AS_TEXT}.")
            yield io.TextIOWrapper(raw, encoding="utf-16" if utf16 else "utf-8-sig")
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text; {_SAVE_AS_TEXT}.") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {path}; check the path.") from None
    except (EOFError, lzma.LZMAError, zlib.error, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        raise InputError(f"{name} is cut short or damaged; copy or compress it again.") from None


def read_text(path: Path, name: str | None = None) -> str:
    """The whole of a small text file."""
    with open_text(path, name) as file:
        text = file.read(LIST_LIMIT + 1)
    if len(text) > LIST_LIMIT:
        raise LimitError(
            f"{name or path.name} is over the limit of {LIST_LIMIT:,} characters for a list."
        )
    return text
