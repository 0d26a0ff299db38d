"""Reading static word vectors: word2vec in text or binary, GloVe, fastText's .vec, and .npy."""

import codecs
import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import IO

import numpy as np
import torch
from numpy.typing import NDArray

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, EncodingError, InputError, LimitError
from biasline.domain.files.text import decoded, open_text
from biasline.domain.formatting import listing
from biasline.domain.importing.file_types import NUMBER, VECTORS_HEADER
from biasline.models.checkpoints.lazy_tensors import LazyTensor, RawCheckpoint

VECTORS = "vectors"
"""The name of the one tensor."""
WIDTH_LIMIT = 20_000
_LINE_LIMIT = 40 * WIDTH_LIMIT
_WORD_LIMIT = 10_000
_ENDS_IN_A_NUMBER = re.compile(r" [-+]?\d*\.\d+(e[-+]?\d+)?$")
_UP_TO_A_SPACE = re.compile(rb"[^\x00-\x1f ]{0,200} ")
_SPACES_IN_A_TOKEN = 50
_CUT_TOKENS = "biasline-cut-tokens"
_CUT = "\uffff"  # a non-character, which marks where a token was cut
_LONG_TOKEN = 40  # bytes; word2vec and its ports cut at 50, 60 or 100

Row = tuple[str, NDArray[np.float32]]


def _mark_cut(error: UnicodeError) -> tuple[str, int]:
    """word2vec cuts long words at a byte count, also in the middle of a character."""
    if isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8":
        begins_one = 0xC2 <= error.object[error.start] <= 0xF4
        if begins_one and error.object[error.end : error.end + 1] in (b" ", b"\t"):
            return _CUT, error.end
    raise error


codecs.register_error(_CUT_TOKENS, _mark_cut)


def read_npy(file: TextFile) -> RawCheckpoint:
    try:
        matrix = np.load(file.path, mmap_mode="r", allow_pickle=False)
    except Exception:  # NumPy evaluates the header as a Python literal, with all that can raise
        raise DamagedError(
            f"{file.name} is cut short or damaged, or holds Python objects; save a plain matrix "
            "with numpy.save."
        ) from None
    if matrix.ndim != 2 or matrix.dtype.kind != "f" or not matrix.size:
        raise InputError(
            f"{file.name} holds {matrix.dtype.name} values in the shape {matrix.shape}; it needs "
            "a matrix of floats with one row for each word."
        )
    _check_width(matrix.shape[1], file.name)

    def read() -> torch.Tensor:
        with np.errstate(over="ignore", invalid="ignore"):  # infinity is refused later, by name
            return torch.from_numpy(np.array(matrix, np.float32, order="C"))

    return RawCheckpoint({VECTORS: LazyTensor(matrix.shape, torch.float32, read)})


def read_text_vectors(file: TextFile, scratch: Path) -> RawCheckpoint:
    """The numbers are counted from the end of the line, as a token can hold spaces."""
    with open_text(file.path, file.name, file.encoding, _CUT_TOKENS) as stream:
        lines = _lines(stream, file.name)
        first = list(islice(lines, 200))
        header = VECTORS_HEADER.fullmatch(first[0][1]) if first else None
        if header:
            count, width = int(header[1]), int(header[2])
        else:
            count, width = None, median_low([line.count(" ") for _, line in first] or [0])
        _check_width(width, file.name)
        numbered = chain(first[1:] if header else first, lines)
        rows = (_text_row(number, line, width, file.name) for number, line in numbered)
        return _collect(rows, count, width, file, scratch)


def read_binary_vectors(file: TextFile, scratch: Path) -> RawCheckpoint:
    with file.path.open("rb") as stream:
        header = VECTORS_HEADER.fullmatch(stream.readline(100).decode(errors="replace"))
        count, width = (int(header[1]), int(header[2])) if header else (0, 0)
        if not header or count * (4 * width + 1) > file.path.stat().st_size:
            raise DamagedError(
                f"{file.name} is cut short: it is too small for the {count:,} vectors of "
                f"{width:,} numbers that its header names; copy it again."
            )
        _check_width(width, file.name)
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            rows = _binary_rows(content, stream.tell(), width, file)
            return _collect(rows, count, width, file, scratch)


def _check_width(width: int, name: str) -> None:
    if width > WIDTH_LIMIT:
        raise LimitError(f"{name} has {width:,} numbers a word; the limit is {WIDTH_LIMIT:,}.")
    if width < 2:
        raise InputError(f"{name} has fewer than two numbers a word; it holds no word vectors.")


def _lines(stream: IO[str], name: str) -> Iterator[tuple[int, str]]:
    """Numbered, with single spaces between the fields. A no-break space is part of a token."""
    for number, line in enumerate(iter(lambda: stream.readline(_LINE_LIMIT), ""), start=1):
        if len(line) == _LINE_LIMIT:
            raise LimitError(f"Line {number:,} of {name} is over {_LINE_LIMIT:,} characters.")
        if "\t" in line or "  " in line:
            line = re.sub(r"[ \t]+", " ", line)
        if line := line.strip(" \n"):
            yield number, line


def _text_row(number: int, line: str, width: int, name: str) -> Row:
    word, *fields = line.rsplit(" ", width)
    if len(fields) == width - 1 and NUMBER.fullmatch(word) and "." in word:
        word, fields = "", [word, *fields]  # a token that is itself a space
    if len(fields) != width:
        raise DamagedError(
            f"Line {number:,} of {name} does not have {width:,} numbers like the others; the file "
            "is cut short or damaged, so copy it again."
        )
    try:
        with np.errstate(over="ignore"):
            return word, np.array(fields, np.float32)
    except ValueError:
        wrong = next((field for field in fields if not NUMBER.fullmatch(field)), "")
        raise DamagedError(
            f"Line {number:,} of {name} has {wrong[:30]!r} where a number belongs; write a word "
            f"and {width:,} numbers with decimal points."
        ) from None


def _binary_rows(content: mmap.mmap, start: int, width: int, file: TextFile) -> Iterator[Row]:
    """A word, a space, the floats, and perhaps a line end."""
    size = 4 * width
    while content[start : start + size].strip():
        space = content.find(b" ", start, start + _WORD_LIMIT)
        if space < 0 or space + size >= len(content):
            raise DamagedError(f"{file.name} is cut short or damaged; copy it again.")
        first = _start_of_numbers(content, space + 1, size)
        token = content[start : first - 1].lstrip(b"\r\n")
        # Between spaces, so that a byte-order mark is kept and a cut character is told.
        pieces = decoded([b" %b " % token], file.name, file.encoding, _CUT_TOKENS)
        word = token.decode() if token.isascii() else "".join(pieces)[1:-1]
        yield word, np.frombuffer(content[first : first + size], "<f4")
        start = first + size


def _start_of_numbers(content: mmap.mmap, first: int, size: int) -> int:
    """A token may hold spaces, and nothing marks its end. But text read as floats, or floats read
    from the wrong byte, are absurdly large or small."""
    starts = [first]
    while len(starts) < _SPACES_IN_A_TOKEN and (more := _UP_TO_A_SPACE.match(content, starts[-1])):
        if more.end() + size > len(content):
            break
        starts.append(more.end())

    def absurd(start: int) -> int:
        bits = np.frombuffer(content[start : start + size], "<u4") & 0x7FFFFFFF
        exponents = (bits[bits != 0] >> 23).astype(int) - 127
        return int(((exponents < -40) | (exponents > 16)).sum())

    return min(starts, key=absurd) if starts[1:] else first


def _collect(
    rows: Iterable[Row], count: int | None, width: int, source: TextFile, scratch: Path
) -> RawCheckpoint:
    """Through a file in `scratch`, so that memory holds only the words."""
    words: dict[str, None] = {}
    name, repeated, cut = source.name, [], []
    path = scratch / "vectors.f32"
    with path.open("wb") as file:
        for word, values in rows:
            if word.endswith(_CUT):
                cut.append(word := word.replace(_CUT, "\ufffd"))
            if word in words:
                repeated.append(word)
            else:
                words[word] = None
                file.write(values.tobytes())
    total = len(words) + len(repeated)
    if count not in (None, total) or not total:
        raise DamagedError(
            f"{name} has {total:,} vectors but its header names {count or 0:,}; copy it again, or "
            "correct the header."
        )
    # A word like "città" in Latin-1 looks cut too; but then no word has a whole accented letter.
    short = sum(len(word.encode()) < _LONG_TOKEN for word in cut)
    if short > max(1, sum(not word.isascii() and "\ufffd" not in word for word in words)):
        raise EncodingError.of(name, source.encoding)
    shape = (len(words), width)
    matrix = LazyTensor(
        shape,
        torch.float32,
        lambda: torch.from_numpy(np.memmap(path, np.float32, "c", shape=shape)),
    )
    # `Web 2.0` is a token, but a row with a number too many looks the same.
    doubtful = [word for word in words if " " in word and _ENDS_IN_A_NUMBER.search(word)]
    if 2 * len(doubtful) > len(words):
        raise DamagedError(
            f"{name} has more numbers a line than the {width:,} that its header names."
        )
    warnings = [
        text.format(name, listing([repr(word[:30]) for word in dict.fromkeys(odd)], 4))
        for text, odd in (
            ("In {}, {} ends in the middle of a character.", cut),
            ("{} has more than one vector for {}; the first is used.", repeated),
            (
                "In {}, each of {} is read as one token; or its line has a number too many.",
                doubtful,
            ),
        )
        if odd
    ]
    return RawCheckpoint({VECTORS: matrix}, words=list(words), warnings=warnings)
