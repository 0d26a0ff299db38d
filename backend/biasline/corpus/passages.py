"""Finding words and passages in an encoded corpus. A passage is one line, numbered from 0."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.lines import EOS, read_lines
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError

Ids = NDArray[np.unsignedinteger[Any]]
Places = NDArray[np.int64]

_AT_ONCE = 1 << 22
_CONTEXT = 30
"""Words on each side of a mention in an excerpt: about as far as the gradient reaches."""


def positions_of(ids: Ids, rows: Collection[int]) -> Places:
    """Of each token that is one of `rows`, in order."""
    wanted = np.array(list(rows), dtype=ids.dtype)
    found = [
        start + np.flatnonzero(np.isin(ids[start : start + _AT_ONCE], wanted))
        for start in range(0, len(ids), _AT_ONCE)
    ]
    return np.concatenate(found).astype(np.int64)


def mentions_of(ids: Ids, keys: Collection[Sequence[int]]) -> Places:
    """Where each of some words or phrases begins, in order."""
    found = [positions_of(ids, [key[0] for key in keys if len(key) == 1])]
    for key in (key for key in keys if len(key) > 1):
        starts = positions_of(ids, key[:1])
        starts = starts[starts + len(key) <= len(ids)]
        found.append(starts[(ids[starts[:, None] + np.arange(len(key))] == key).all(axis=1)])
    return np.sort(np.concatenate(found))


class Passages:
    """Each ends with its `<eos>`."""

    def __init__(self, corpus: EncodedCorpus) -> None:
        self.vocabulary = corpus.vocabulary
        self.ends = positions_of(corpus.ids, [corpus.vocabulary.words.index(EOS)])
        self.starts = np.concatenate([[0], self.ends[:-1] + 1])

    def __len__(self) -> int:
        return len(self.ends)

    def at(self, positions: Places) -> Places:
        return np.asarray(self.ends.searchsorted(positions), dtype=np.int64)

    def sampled(self, stride: int) -> Places:
        """Each passage's first and last token, and every `stride`th of the text, in order."""
        return np.union1d(
            np.arange(0, self.ends[-1], stride), np.concatenate([self.starts, self.ends])
        )

    def texts(self, file: TextFile, numbers: Collection[int]) -> dict[int, str]:
        last, wanted = max(numbers, default=-1), set(numbers)
        lines = zip(range(last + 1), self._lines(file), strict=False)
        return {number: line for number, line in lines if number in wanted}

    def _lines(self, file: TextFile) -> Iterator[str]:
        """An uncased vocabulary also reads `<EOS>` as the end of a passage."""
        for line in read_lines(file):
            has_more = "<" in line and EOS in line.lower()
            ends = self.vocabulary.encode(line).count(self.vocabulary.eos or 0) if has_more else 0
            yield from [line] * (1 + ends)


def excerpt(text: str, token: int, vocabulary: Vocabulary) -> str:
    """The words of a passage around its token number `token`."""
    pieces = text.split()
    ends = np.cumsum([len(vocabulary.encode(piece)) for piece in pieces])
    middle = int(ends.searchsorted(token, side="right"))
    first, last = max(0, middle - _CONTEXT), middle + _CONTEXT + 1
    return " ".join([*["…"] * (first > 0), *pieces[first:last], *["…"] * (last < len(pieces))])


def require_key(vocabulary: Vocabulary, word: str) -> tuple[int, ...]:
    if (key := vocabulary.key(word)) is None:
        near = get_close_matches(word, vocabulary.words, n=1, cutoff=0.75)
        raise InputError(
            f"{word!r} is not in the model's vocabulary, so it has no embedding; "
            + (f"did you mean {near[0]!r}?" if near else "choose a word that the text uses more.")
        )
    return key
