"""The lines of a parallel file, cut only where its publisher meant a line to end."""

import re
import unicodedata
from collections.abc import Generator

from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError, LimitError
from biasline.domain.files.archives import Limits
from biasline.domain.files.text import open_text
from biasline.domain.settings import load_settings

LINE_LIMIT = 20_000
"""The most characters in a line."""

_CHUNK = 1 << 18
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
"""What a program that writes to a terminal puts around its output."""
_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>")


def raw_lines(file: TextFile) -> Generator[str, None, None]:
    """Every line, blank ones too. A CR ends a line only in a file that has no LF."""
    limits = Limits.of(load_settings())
    with open_text(file.path, file.name, file.encoding) as stream:
        # Europarl has CRs inside sentences; ending a line there would shift all that follow.
        stream.reconfigure(newline="\n")
        chunk = stream.read(_CHUNK)
        end = "\r" if "\r" in chunk and "\n" not in chunk else "\n"
        rest, size, count = "", 0, 0
        while chunk:
            limits.check_size(size := size + len(chunk), file)
            if end == "\r" and "\n" in chunk:
                raise mixed_line_ends(file, count + chunk.partition("\n")[0].count("\r") + 1)
            lines = (rest + chunk).split(end)
            if max(map(len, lines)) > LINE_LIMIT + 1:  # the CR of a CRLF is still there
                _refuse_long_line(file, lines, count)
            rest = lines.pop()
            count += len(lines)
            yield from lines
            chunk = stream.read(_CHUNK)
        if rest:
            yield rest


def _refuse_long_line(file: TextFile, lines: list[str], before: int) -> None:
    number = next(n for n, line in enumerate(lines, before + 1) if len(line) > LINE_LIMIT + 1)
    raise LimitError(
        f"Line {number:,} of {file.name} is over the limit of {LINE_LIMIT:,} characters; "
        "give one sentence a line."
    )


def mixed_line_ends(file: TextFile, number: int) -> CorpusError:
    return CorpusError(
        f"{file.name} ends some lines with CR and others with LF (see line {number:,}); "
        "save it with one kind of line end."
    )


def clean(text: str) -> str:
    """In NFC, stripped, and with one space for each run of white space or control characters."""
    text = text.strip()
    if "  " in text or not text.isprintable():
        # Joining files with `cat` leaves their byte-order marks in the middle.
        text = _SPACE.sub(" ", COLOUR_CODE.sub("", text).replace("\ufeff", "")).strip()
    return unicodedata.normalize("NFC", text)


def is_markup(text: str) -> bool:
    """Whether a cleaned line is one tag, like Europarl's `<CHAPTER ID=1>`."""
    return text[:1] == "<" and _MARKUP.fullmatch(text) is not None
