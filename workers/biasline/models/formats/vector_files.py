"""Reading static word vectors: word2vec in text or binary, GloVe, fastText's .vec, and .npy."""

import io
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
from biasline.domain.errors import DamagedError, InputError, LimitError
from biasline.domain.importing.file_kinds import NUMBER, VECTORS_HEADER
from biasline.domain.textfiles import open_text
from biasline.domain.wording import listing
from biasline.models.tensors import LazyTensor, Saved

VECTORS = "vectors"
"""The name of the one tensor."""
WIDTH_LIMIT = 20_000
_LINE_LIMIT = 40 * WIDTH_LIMIT
_WORD_LIMIT = 10_000
_ENDS_IN_A_NUMBER = re.compile(r" [-+]?\d*\.\d+(e[-+]?\d+)?$")

Row = tuple[str, NDArray[np.float32]]


def read_npy(file: TextFile) -> Saved:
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

    return Saved({VECTORS: LazyTensor(matrix.shape, torch.float32, read)})


def read_text_vectors(file: TextFile, scratch: Path) -> Saved:
    """The numbers are counted from the end of the line, as a token can hold spaces."""
    # word2vec cuts long words at a byte count, also in the middle of a character.
    with open_text(file.path, file.name, file.encoding, "replace") as stream:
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
        return _collect(rows, count, width, file.name, scratch)


def read_binary_vectors(file: TextFile, scratch: Path) -> Saved:
    with file.path.open("rb") as stream:
        header = VECTORS_HEADER.fullmatch(stream.readline(100).decode(errors="replace"))
        count, width = (int(header[1]), int(header[2])) if header else (0, 0)
        if not header or count * (4 * width + 1) > file.path.stat().st_size:
            raise DamagedError(
                f"{file.name} is cut short: it is too small for the {count:,} vectors of "
                f"{width:,} numbers that its header names; copy it again."
            )
        _check_width(width, file.name)
        return _collect(_binary_rows(stream, width, file.name), count, width, file.name, scratch)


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


def _binary_rows(stream: io.BufferedReader, width: int, name: str) -> Iterator[Row]:
    """A word, a space, the floats, and perhaps a line end."""
    while True:
        word = bytearray()
        while (byte := stream.read(1)) not in (b" ", b"") and len(word) < _WORD_LIMIT:
            word += byte
        if not byte and not word.strip():
            return
        values = stream.read(4 * width)
        if byte != b" " or len(values) < 4 * width:
            raise DamagedError(f"{name} is cut short or damaged; copy it again.")
        yield word.lstrip(b"\r\n").decode(errors="replace"), np.frombuffer(values, "<f4")


def _collect(rows: Iterable[Row], count: int | None, width: int, name: str, scratch: Path) -> Saved:
    """Through a file in `scratch`, so that memory holds only the words."""
    words: dict[str, None] = {}
    repeated = []
    path = scratch / "vectors.f32"
    with path.open("wb") as file:
        for word, values in rows:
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
            ("{} has more than one vector for {}; the first is used.", repeated),
            (
                "In {}, each of {} is read as one token; or its line has a number too many.",
                doubtful,
            ),
        )
        if odd
    ]
    return Saved({VECTORS: matrix}, words=list(words), warnings=warnings)
