"""Holding out test sentences, and joining two languages on their shared English side."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from biasline.domain.translation.languages import ENGLISH, sides

HELD_OUT_SHARE = 0.02

Pair = tuple[str, str]


def english_key(sentence: str) -> int:
    """The same number for the same English words, whatever their case, spacing and punctuation."""
    letters = re.sub(r"[\W_]+", "", sentence.casefold()) or sentence
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest())


def is_held_out(key: int) -> bool:
    """Decided by the English alone, so it is the same in every language, corpus and study."""
    return key < HELD_OUT_SHARE * 2**64


def read_pairs(path: Path) -> Iterator[Pair]:
    """The rows of a file that `normalise_parallel` or `write_pairs` wrote."""
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            english, _, other = line.removesuffix("\n").partition("\t")
            yield english, other


def write_pairs(pairs: Iterable[Pair], path: Path) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for english, other in pairs:
            file.write(f"{english}\t{other}\n")
            count += 1
    return count


@dataclass(frozen=True)
class Bitext:
    """English beside each other language: `rows[language]` holds (English, translation)."""

    rows: Mapping[str, Sequence[Pair]]

    def sentences(self, language: str) -> list[str]:
        """English is that of every language's rows in turn."""
        if language == ENGLISH:
            return [row[0] for name in sorted(self.rows) for row in self.rows[name]]
        return [row[1] for row in self.rows[language]]

    def pairs(self, direction: str) -> NDArray[np.int64]:
        """(n, 2): places in the `sentences` of the source and of the target.

        Without English, each translation of an English sentence is paired at least once and
        there are no more pairs than that takes.
        """
        source, target = sides(direction)
        if ENGLISH in (source, target):
            other = target if source == ENGLISH else source
            before = sum(len(rows) for name, rows in self.rows.items() if name < other)
            places = np.arange(len(self.rows[other]))
            return np.stack([places + before * (side == ENGLISH) for side in (source, target)], 1)
        left, right = self._by_english(source), self._by_english(target)
        joined = [
            (places[turn % len(places)], right[key][turn % len(right[key])])
            for key, places in left.items()
            if key in right
            for turn in range(max(len(places), len(right[key])))
        ]
        return np.array(joined, dtype=np.int64).reshape(-1, 2)

    def test_set(self, direction: str, most: int) -> list[Pair]:
        """(source, reference) once for each English sentence, with its first translation."""
        source, target = sides(direction)
        firsts = {
            language: {key: self.rows[language][places[0]] for key, places in found.items()}
            for language in {source, target} - {ENGLISH}
            for found in [self._by_english(language)]
        }
        keys = sorted(set.intersection(*map(set, firsts.values())))[:most]
        beside = target if source == ENGLISH else source

        def text(language: str, key: int) -> str:
            return firsts[beside][key][0] if language == ENGLISH else firsts[language][key][1]

        return [(text(source, key), text(target, key)) for key in keys]

    def _by_english(self, language: str) -> dict[int, list[int]]:
        found = defaultdict(list)
        for place, (english, _) in enumerate(self.rows[language]):
            found[english_key(english)].append(place)
        return dict(found)
