"""Watching pairs go by for a change of language, shifted lines and tokenised text."""

from collections.abc import Sequence

import numpy as np

from biasline.corpus.parallel.detection import describe, guess_language
from biasline.corpus.parallel.skipping import Row, Tally
from biasline.domain.errors import CorpusError
from biasline.domain.textfiles import is_garbled
from biasline.domain.translation.languages import ENGLISH, GENDERED

BLOCK = 500
"""How many pairs are judged together."""

_LANGUAGE_SAMPLE = 25
_LEAST_PAIRS = 20
# The lengths of true translations correlate at about 0.9, and those of neighbours at about 0.2.
_LEAST_CORRELATION = 0.5
_LEAST_SPREAD = 0.3


class Inspection:
    """Of one source, whose rows have English first."""

    def __init__(self, name: str, language: str) -> None:
        self.name, self.language = name, language
        self.shifted: list[int] = []
        self.garbled = Tally()
        self.stops, self.spaced_stops = [0, 0], [0, 0]

    def see(self, block: Sequence[Row]) -> None:
        numbers, english, other = zip(*block, strict=True)
        span = [numbers[0], numbers[-1]]
        self._check_languages(english, other, span)
        if _uncorrelated(english, other):
            self.shifted = [(self.shifted or span)[0], span[1]]
        if is_garbled(" ".join(other)):
            for number, _, text in block:
                if is_garbled(text):
                    self.garbled.add(number)
        for side, texts in enumerate((english, other)):
            joined = "\n".join(texts) + "\n"
            self.stops[side] += joined.count(".\n")
            self.spaced_stops[side] += joined.count(" .\n")

    def _check_languages(
        self, english: Sequence[str], other: Sequence[str], span: list[int]
    ) -> None:
        """Files that were joined with `cat` can change their columns half way."""
        step = max(len(other) // _LANGUAGE_SAMPLE, 1)
        if guess_language(other[::step]).language in (self.language, None):
            return
        first, second = guess_language(english), guess_language(other)
        swapped = second.language == ENGLISH and first.language in GENDERED
        replaced = second.language in GENDERED and second.language != self.language
        if second.clear and (swapped or replaced):
            raise CorpusError(
                f"In lines {span[0]:,} to {span[1]:,} of {self.name} the {describe(self.language)} "
                f"side turns into {describe(second.language)}; keep one language to a side."
            )

    def notes(self) -> list[str]:
        notes: list[str] = []
        garbled = "{name} has {count} with garbled letters like Ã© ({lines}); check its encoding."
        self.garbled.report(notes, garbled, "pair", self.name)
        if self.shifted:
            notes.append(
                f"The sides of {self.name} look shifted against each other: sentence lengths are "
                f"unrelated in stretches of lines {self.shifted[0]:,} to {self.shifted[1]:,}, so "
                "check for a missing or extra line."
            )
        counts = zip(self.spaced_stops, self.stops, strict=True)
        if any(spaced >= 3 and 2 * spaced > stops for spaced, stops in counts):
            notes.append(
                f"The text of {self.name} looks tokenised (a space before the full stop), so BLEU "
                "on it is not comparable with published scores."
            )
        return notes


def _uncorrelated(english: Sequence[str], other: Sequence[str]) -> bool:
    lengths = np.array([list(map(len, english)), list(map(len, other))])
    # Where sentences are all about as long, as in a file sorted by length, lengths say nothing.
    varied = (lengths.std(axis=1) > _LEAST_SPREAD * lengths.mean(axis=1)).all()
    if len(english) < _LEAST_PAIRS or not varied:
        return False
    return bool(np.corrcoef(lengths)[0, 1] < _LEAST_CORRELATION)
