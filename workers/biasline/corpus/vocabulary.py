"""A word-level vocabulary: looking words up, encoding text, and reading one from a file."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from biasline.corpus.reading import EOS
from biasline.corpus.tokens import UNK, split_piece
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.shapes import digest
from biasline.domain.textfiles import read_text

KEEP_FROM = 10
"""A word of the axis or the templates joins a vocabulary once it occurs this often."""

_NUMBERED = (
    re.compile(r"(?P<word>\S+)[ \t]+(?P<number>[0-9]{1,18})"),
    re.compile(r"(?P<word>\S+)[,;](?P<number>[0-9]{1,18})"),
    re.compile(r"(?P<number>[0-9]{1,18})[ \t,;]+(?P<word>\S+)"),
)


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


def load_vocabulary(path: Path, name: str | None = None, encoding: str | None = None) -> Vocabulary:
    """One word a line, with or without a count after it; or JSON, a list or a map."""
    name = name or path.name
    text = read_text(path, name, encoding).rstrip(" \t\n")
    if re.match(r'\s*[\[{]\s*"([^"\\\n]|\\.)*"\s*[,:]', text):
        words = _words_of_json(name, text)
    else:
        words = _words_of_lines(name, text)
    _refuse_repeats(name, words)
    return Vocabulary(words)


def _words_of_lines(name: str, text: str) -> list[str]:
    if not text:
        raise InputError(f"{name} is empty; it needs one word a line, in the embedding's order.")
    lines = [line.strip(" \t") for line in text.split("\n")]
    for pattern in _NUMBERED:
        counted = [pattern.fullmatch(line) for line in lines]
        if all(counted):
            break
    else:
        return lines
    pairs = [(match["word"], int(match["number"])) for match in counted if match]
    if pattern is _NUMBERED[1]:  # as a CSV writer quotes them
        pairs = [(re.sub(r'^"(.+)"$', r"\1", word).replace('""', '"'), n) for word, n in pairs]
    # Numbers that are exactly 0...n-1 are rows, not counts.
    if sorted(number for _, number in pairs) == list(range(len(pairs))):
        pairs.sort(key=lambda pair: pair[1])
    return [word for word, _ in pairs]


def _words_of_json(name: str, text: str) -> list[str]:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is not valid JSON at line {error.lineno}: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not JSON that can be read; save it again.") from None
    # The attributes of word_language_model's Dictionary, and of torchtext's Vocab.
    for key in ("idx2word", "itos", "word2idx", "stoi") if isinstance(data, dict) else ():
        if isinstance(data.get(key), list | dict):
            data = data[key]
            break
    if isinstance(data, dict) and data.keys() == {str(row) for row in range(len(data))}:
        by_row = [data[str(row)] for row in range(len(data))]
        data = by_row if all(isinstance(word, str) for word in by_row) else data
    if isinstance(data, list) and all(isinstance(word, str) for word in data):
        return data
    rows = list(data.values()) if isinstance(data, dict) else [None]
    if all(isinstance(row, int) for row in rows) and set(rows) == set(range(len(rows))):
        return sorted(data, key=data.__getitem__)
    raise InputError(f"{name} must be a list of words, or map each word to its row, from 0 up.")


def _refuse_repeats(name: str, words: Iterable[str]) -> None:
    seen: dict[str, int] = {}
    for number, word in enumerate(words, start=1):
        if seen.setdefault(word, number) != number:
            raise InputError(
                f"{name} has {word!r} as both entry {seen[word]} and entry {number}; "
                "each word needs one row."
            )
