"""Tokenising a corpus a million tokens at a time, in NumPy and Arrow.

The tokens are those that `tokens` defines, one piece of text at a time.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biasline.corpus.lines import EOS
from biasline.corpus.tokenizer import marked_token, split_piece

LINE_END = "\n"

# The kind of each byte. A token starts where the kind exceeds the last bit of the kind before it.
_NOTHING, _LETTER, _SIGN, _MARK = range(4)
_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and c != LINE_END)


@dataclass(frozen=True)
class Tokens:
    """`codes` are places in `words`, an Arrow array. A token is `glued` if no space follows it."""

    words: Any
    codes: NDArray[np.int32]
    glued: NDArray[np.bool_]

    def places_in(self, listed: Any) -> NDArray[np.int32]:
        """Each of `words` as a place in the Arrow array `listed`, or -1."""
        return np.array(pc.index_in(self.words, listed).fill_null(-1))

    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes, minlength=len(self.words))


def scan(lines: Sequence[str], marks_are_letters: bool = True) -> Tokens:
    """The matches of `marked_token()`, or else of `TOKEN`, with a `LINE_END` after each line."""
    return _encoded(_spaced(*_split(lines, marks_are_letters)))


class WordFilter:
    """Finds a few words among the same tokens. Most are ruled out by their first three bytes."""

    def __init__(self, words: Sequence[str], marks_are_letters: bool = True) -> None:
        self._words, self._marks_are_letters = pa.array(words), marks_are_letters
        self._beginnings = np.zeros((256,) * 3, dtype=bool)
        for word in words:
            self._beginnings[tuple(word.encode()[:3])] = True

    def __call__(self, lines: Sequence[str]) -> NDArray[np.int32]:
        """Each token's place in `words`, or -1."""
        offsets, data = _split(lines, self._marks_are_letters)
        windows = np.ndarray(len(data), ">u4", data + bytes(3), strides=(1,))
        likely = np.flatnonzero(self._beginnings.take(windows[offsets[:-1]] >> 8))
        tokens = _encoded(_spaced(offsets, data).take(likely))
        places = np.full(len(offsets) - 1, -1, dtype=np.int32)
        places[likely] = tokens.places_in(self._words).take(tokens.codes)
        return places


def _split(lines: Sequence[str], marks_are_letters: bool) -> tuple[NDArray[np.int32], bytes]:
    """Where each token starts and the text ends, and the text in UTF-8."""
    data = f" {LINE_END} ".encode().join([*map(str.encode, lines), b""])
    kinds = np.frombuffer(bytearray(data).translate(_ascii_kinds()), dtype=np.uint8)
    if not data.isascii():
        _classify_others(np.frombuffer(data, dtype=np.uint8), kinds, marks_are_letters)
    starts = np.ones(len(data) + 1, dtype=bool)
    starts[0] = kinds[0]
    np.greater(kinds[1:], kinds[:-1] & 1, out=starts[1:-1])
    return np.flatnonzero(starts).astype(np.int32), data


def _spaced(offsets: NDArray[np.int32], data: bytes) -> Any:
    """Each token with the spaces after it, so that no text is copied."""
    return pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))


def _encoded(spaced: Any) -> Tokens:
    spaced = spaced.dictionary_encode()
    trimmed = pc.utf8_rtrim(spaced.dictionary, _SPACES)
    bare, entries = trimmed.dictionary_encode(), np.asarray(spaced.indices)
    glued = np.asarray(pc.equal(trimmed, spaced.dictionary))
    return Tokens(bare.dictionary, np.asarray(bare.indices).take(entries), glued.take(entries))


@cache
def _kind(character: str, marks_are_letters: bool) -> int:
    if re.match(r"\w", character):
        return _LETTER
    if character in _SPACES:
        return _NOTHING
    return _MARK if marks_are_letters and marked_token().fullmatch(f"a{character}") else _SIGN


@cache
def _ascii_kinds() -> bytes:
    return bytes(_kind(chr(byte), False) for byte in range(128)).ljust(256, b"\0")


def _classify_others(data: NDArray[np.uint8], kinds: NDArray[np.uint8], marks: bool) -> None:
    places = np.flatnonzero(data >= 0x80)
    encoded = data[places]
    points = np.frombuffer(encoded.tobytes().decode().encode("utf-32-le"), dtype="<u4")
    table = np.zeros(points.max() + 1, dtype=np.uint8)
    table[points] = 1
    for point in np.flatnonzero(table).tolist():
        table[point] = _kind(chr(point), marks)
    is_first = encoded >= 0xC0
    kinds[places] = own = table[points][is_first.cumsum() - 1]
    if len(marked := places[own == _MARK]):  # a run of marks belongs to the letter before it
        run_starts = np.maximum.accumulate(marked * (kinds[marked - 1] != _MARK))
        kinds[marked] = np.where(kinds[run_starts - 1] == _LETTER, _LETTER, _SIGN)
    inner = places[~is_first]
    kinds[inner] &= _LETTER


class Compounds:
    """Joins what `split_piece` would keep whole, like `Mr.`, and names each line's end `<eos>`.

    `is_word` may accept the `known` words in another case, but no others.
    """

    def __init__(self, known: Collection[str], is_word: Callable[[str], bool]) -> None:
        self.is_word = is_word
        parts = (marked_token().findall(word) for word in known if not word.isalnum())
        self.beginnings = {(p[0].casefold(), p[1].casefold()) for p in parts if len(p) > 1}
        self.openers = {first for first, _ in self.beginnings}

    def join(self, tokens: Tokens) -> Tokens:
        """The result's `words` may hold one twice, or one that no longer occurs."""
        words = pc.if_else(pc.equal(tokens.words, LINE_END), EOS, tokens.words)
        if not (pieces := list(self._pieces(tokens))):
            return replace(tokens, words=words)
        codes, kept = tokens.codes.copy(), np.ones(len(tokens.codes), dtype=bool)
        added: dict[str, int] = {}
        parts = iter(np.asarray(words.take(np.concatenate([codes[a:b] for a, b in pieces]))))
        for start, end in pieces:
            split = split_piece("".join(islice(parts, end - start)), self.is_word)
            new = [added.setdefault(word, len(words) + len(added)) for word in split]
            codes[start : start + len(new)], kept[start + len(new) : end] = new, False
        words = pa.concat_arrays([words, pa.array(list(added), pa.string())])
        return Tokens(words, codes[kept], tokens.glued[kept])

    def _pieces(self, tokens: Tokens) -> Iterator[tuple[int, int]]:
        """What stands between two spaces and may hold a compound."""
        words, codes, glued, end = tokens.words, tokens.codes, tokens.glued, 0
        opens = np.array(pc.is_in(pc.ascii_lower(words), pa.array(self.openers, pa.string())))
        others = np.flatnonzero(~np.asarray(pc.string_is_ascii(words)))
        opens[others] = [word.casefold() in self.openers for word in np.asarray(words.take(others))]
        places = np.flatnonzero(glued)
        places = places[opens[codes[places]]]
        firsts, seconds = (np.asarray(words.take(codes[places + shift])) for shift in (0, 1))
        for place, first, second in zip(places.tolist(), firsts, seconds, strict=True):
            if place >= end and (first.casefold(), second.casefold()) in self.beginnings:
                start, end = place, place + 1
                while start and glued[start - 1]:
                    start -= 1
                while glued[end - 1]:
                    end += 1
                yield start, end
