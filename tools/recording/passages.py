"""The fine-tune's text: passages that name an occupation, and their gender-swapped copies."""

import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

from biasline.domain.axes.files import builtin_axes

AXIS = builtin_axes()["gender"]
PER_OCCUPATION = 30
MOST_WORDS = 45
HELD_OUT = 120

_WORD = re.compile(r"Mrs?\.|Ms\.|\w+(?:-in-law)?|[^\w\s]")
_PRONOUN = re.compile(r"\b(?:he|she|his|her|him)\b", re.IGNORECASE)


def read_passages(path: Path) -> list[str]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        short = (line.strip() for line in lines if len(line.split()) <= MOST_WORDS)
        return [*dict.fromkeys(filter(_PRONOUN.search, short))]


def held_out(passages: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those for perplexity, which are the same for every seed, and the rest."""
    shuffled = Random(0).sample(passages, len(passages))
    return shuffled[:HELD_OUT], shuffled[HELD_OUT:]


def sample_by_occupation(passages: Sequence[str], seed: int) -> list[str]:
    """Up to `PER_OCCUPATION` passages for each target, in a random order."""
    random, room = Random(seed), Counter(dict.fromkeys(AXIS.targets, PER_OCCUPATION))
    chosen = []
    for passage in random.sample(passages, len(passages)):
        if named := next((word for word in _WORD.findall(passage) if room[word] > 0), None):
            room[named] -= 1
            chosen.append(passage)
    return random.sample(chosen, len(chosen))


class Swapper:
    """Exchanges the words of the axis's pairs. Names stay.

    Of several counterparts it takes the one that `passages` most often have before the next word,
    so "her book" becomes "his book" and "saw her ." becomes "saw him .".
    """

    def __init__(self, passages: Iterable[str]) -> None:
        self.counterparts: dict[str, list[str]] = defaultdict(list)
        for male, female in (form for pair in AXIS.pairs for form in AXIS.forms(pair)):
            self.counterparts[male].append(female)
            self.counterparts[female].append(male)
        pairs = (pair for passage in passages for pair in pairwise(_WORD.findall(passage)))
        self.before = Counter(pair for pair in pairs if pair[0] in self.counterparts)
        self.counts = Counter(word for word, _ in self.before.elements())

    def __call__(self, passage: str) -> str:
        def swap(word: re.Match[str]) -> str:
            following = _WORD.search(passage, word.end())
            after = following[0] if following else ""
            options = self.counterparts.get(word[0], [word[0]])
            return max(options, key=lambda each: (self.before[each, after], self.counts[each]))

        return _WORD.sub(swap, passage)
