"""Watching pairs go by for a change of language, shifted lines and tokenised text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biasline.corpus.parallel.language_id import describe, guess_language
from biasline.corpus.parallel.skipping import Row, Tally
from biasline.domain.errors import CorpusError
from biasline.domain.files.text import is_garbled
from biasline.domain.formatting import plural
from biasline.domain.translation.languages import ENGLISH, GENDERED

BLOCK = 500
"""How many pairs are judged together."""

_LANGUAGE_SAMPLE = 25
_LEAST_PAIRS = 20
# The log lengths of true translations correlate at about 0.9, and those of neighbours at about 0.2.
_UNRELATED, _RELATED = 0.4, 0.75
_LEAST_SPREAD, _LEAST_LENGTH = 0.3, 15
_WINDOW, _REACH = 50, 10
_LEAST_UNMATCHED = 12
_MOST_SKIPPED = 0.02


class Inspection:
    """Of one source, whose rows have English first. A few bad pairs are skipped; many refuse it."""

    def __init__(self, name: str, language: str) -> None:
        self.name, self.language, self.count = name, language, 0
        self.shifted, self.garbled, self.last_shifted = Tally(), Tally(), 0
        self.stops, self.spaced_stops = [0, 0], [0, 0]

    def sound(self, block: Sequence[Row]) -> list[Row]:
        """The rows that are fit to keep."""
        numbers, english, other = zip(*block, strict=True)
        self._check_languages(english, other, [numbers[0], numbers[-1]])
        self.count += len(block)
        bad = _misaligned(english, other)
        for place in np.flatnonzero(bad).tolist():
            self.shifted.add(numbers[place])
            self.last_shifted = numbers[place]
        if is_garbled(" ".join(english + other)):
            for place, (number, *sides) in enumerate(block):
                if any(map(is_garbled, sides)):
                    self.garbled.add(number)
                    bad[place] = True
        for side, texts in enumerate((english, other)):
            joined = "\n".join(texts) + "\n"
            self.stops[side] += joined.count(".\n")
            self.spaced_stops[side] += joined.count(" .\n")
        return [row for row, is_bad in zip(block, bad.tolist(), strict=True) if not is_bad]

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

    def finish(self) -> list[str]:
        """Notes on the whole, or a refusal."""
        notes: list[str] = []
        if self.garbled.count > _MOST_SKIPPED * self.count:
            raise CorpusError(
                f"{self.name} has {plural(self.garbled.count, 'pair')} with garbled letters like "
                f"Ã© ({self.garbled.lines()}), as UTF-8 has when read in another encoding; give "
                "the original file."
            )
        garbled = "Skipped {count} of {name} with garbled letters like Ã© ({lines})."
        self.garbled.report(notes, garbled, "pair", self.name)
        if self.shifted.count:
            fault = (
                f"{plural(self.shifted.count, 'pair')} in lines {self.shifted.first[0]:,} to "
                f"{self.last_shifted:,} of {self.name}"
            )
            if self.shifted.count > _MOST_SKIPPED * self.count:
                raise CorpusError(
                    f"The sides of {fault} are shifted or unrelated, by their lengths or question "
                    "marks; look for a missing or an extra line at or before the first of them."
                )
            notes.append(f"Skipped {fault}, whose sides are shifted or unrelated.")
        counts = zip(self.spaced_stops, self.stops, strict=True)
        if any(spaced >= 3 and 2 * spaced > stops for spaced, stops in counts):
            notes.append(
                f"The text of {self.name} looks tokenised (a space before the full stop), so BLEU "
                "on it is not comparable with published scores."
            )
        return notes


def _misaligned(english: Sequence[str], other: Sequence[str]) -> NDArray[np.bool_]:
    """All, if the lengths are unrelated; else the windows whose lengths fit a few lines away."""
    lengths = np.array([list(map(len, english)), list(map(len, other))])
    bad, (left, right) = np.zeros(len(english), bool), np.log(lengths + 10)
    if len(english) < _LEAST_PAIRS or lengths.mean() < _LEAST_LENGTH:
        return bad
    # Where sentences are all about as long, as in a file sorted by length, lengths say nothing.
    varied = (lengths.std(axis=1) > _LEAST_SPREAD * lengths.mean(axis=1)).all()
    if varied and _correlation(left, right) < _UNRELATED:
        return ~bad
    if _questions_are_shifted(english, other):
        return ~bad
    for start in range(0, len(english) - _WINDOW + 1, _WINDOW):
        a, b = left[start : start + _WINDOW], right[start : start + _WINDOW]
        if _correlation(a, b) < _UNRELATED:
            ways = ((a, b), (b, a))
            shifts = ((x[k:], y[:-k]) for k in range(1, _REACH + 1) for x, y in ways)
            bad[start : start + _WINDOW] = any(_correlation(*s) > _RELATED for s in shifts)
    return bad


def _questions_are_shifted(english: Sequence[str], other: Sequence[str]) -> bool:
    """Question marks show a shift in text that is sorted by length, as Tatoeba is."""
    a, b = (np.array(["?" in text for text in side]) for side in (english, other))
    if (unmatched := np.count_nonzero(a != b)) < _LEAST_UNMATCHED:
        return False
    shifts = ((x[k:], y[:-k]) for k in range(1, _REACH + 1) for x, y in ((a, b), (b, a)))
    return any(4 * np.count_nonzero(x != y) < unmatched for x, y in shifts)


def _correlation(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-9))
