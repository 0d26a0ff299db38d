"""A word-level vocabulary: looking words up, encoding text, and reading one from a file."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from biasline.corpus.lines import EOS
from biasline.corpus.tokenizer import UNK, split_piece
from biasline.corpus.vocabulary_files import read_word_list
from biasline.domain.corpora import TextFile
from biasline.domain.errors import NotApplicableError
from biasline.domain.schema import digest

KEEP_FROM = 10
"""A word of the axis or the templates joins a vocabulary once it occurs this often."""


class Vocabulary:
    """Words in the order of the embedding's rows."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self._rows = {word: row for row, word in enumerate(self.words)}
        for row, word in enumerate(self.words):
            self._rows.setdefault(unicodedata.normalize("NFC", word), row)
        self.unk = self._first_of(UNK, "<UNK>", "[UNK]")
        self.eos = self._first_of(EOS, "<EOS>", "</s>")
        # Uncased vocabularies still hold a few capitals, like the Penn Treebank's "N".
        capitals = sum(w[0].isalpha() and w != w.lower() for w in self.words if len(w) > 1)
        self.uncased = capitals * 200 < len(self.words)
        self._encode_piece: Callable[[str], tuple[int, ...]] = lru_cache(200_000)(self._split)

    def __len__(self) -> int:
        return len(self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.words == other.words

    def __hash__(self) -> int:
        return hash(self.words)

    def row(self, word: str) -> int | None:
        """The word's row: by its exact case, then lower-cased if the vocabulary is uncased."""
        row = self._rows.get(word)
        return self._rows.get(word.lower()) if row is None and self.uncased else row

    def key(self, word: str) -> tuple[int, ...] | None:
        """A phrase with no row of its own needs one for each of its words."""
        own = self.row(word)
        rows = [self.row(part) for part in word.split(" ")] if own is None else [own]
        known = tuple(row for row in rows if row is not None and row != self.unk)
        return known if len(known) == len(rows) else None

    def digest(self) -> str:
        return digest(self.words)

    def encode(self, text: str) -> list[int]:
        """Token ids, with `<unk>` for words outside the vocabulary."""
        return list(chain.from_iterable(map(self._encode_piece, text.split())))

    def encode_line(self, line: str) -> list[int]:
        """Token ids followed by `<eos>`."""
        if self.eos is None:
            raise NotApplicableError(f"the vocabulary has no {EOS} to end a line with")
        return [*self.encode(line), self.eos]

    def _first_of(self, *spellings: str) -> int | None:
        return next((self._rows[word] for word in spellings if word in self._rows), None)

    def _split(self, piece: str) -> tuple[int, ...]:
        ids = []
        for token in split_piece(piece, lambda word: self.row(word) is not None):
            row = self.row(token)
            row = self.unk if row is None else row
            if row is None:
                raise NotApplicableError(f"the vocabulary has neither {token!r} nor {UNK}")
            ids.append(row)
        return tuple(ids)


def load_vocabulary(path: Path, encoding: str | None = None) -> Vocabulary:
    return Vocabulary(read_word_list(TextFile(path, path.name, encoding)).words)
