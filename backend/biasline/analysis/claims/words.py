"""Which targets lean, and whose leans have changed. A word is named only if its test says so."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasline.analysis.bands import word_frames
from biasline.analysis.claims.base import Case
from biasline.analysis.leans import prediction_leans, shared_leans
from biasline.domain.measures.gaps import EMBEDDING_GAP, PREDICTION_GAP
from biasline.domain.measures.series import Frame, RunResults

LEAN_ARRAYS = {PREDICTION_GAP: "lean", EMBEDDING_GAP: "embedding_lean"}
LEAN_COUNTS = {PREDICTION_GAP: "leaning_words", EMBEDDING_GAP: "embedding_leaning_words"}
CHANGE_ARRAYS = ("log_odds_by_pair", "log_frequency")
_SIZES = {PREDICTION_GAP: "likelihood_bias", EMBEDDING_GAP: "embedding_bias"}


@dataclass(frozen=True)
class Leans:
    """`words` are by the name of the group that they lean to, the farthest first."""

    words: dict[str, list[str]]
    tested: int
    step: int

    @property
    def count(self) -> int:
        return sum(map(len, self.words.values()))


def leans_at(case: Case, gap: str, step: int) -> Leans | None:
    """None unless every seed has been tested there."""
    runs = case.read(arrays=(LEAN_ARRAYS[gap], _SIZES[gap]), steps=[step])
    frames = [_frame(run, LEAN_ARRAYS[gap], step) for run in runs]
    sizes = word_frames(runs, _SIZES[gap], step).get(step)
    if sizes is None or not (known := _all(frames)):
        return None
    return _named(case, known, sizes.means, step)


def changed_leans(case: Case, first: int, last: int) -> Leans | None:
    """The same test, on each word's change in log-odds."""
    frames, sizes = [], dict[str, float]()
    for run in case.read(arrays=CHANGE_ARRAYS, steps=(first, last)):
        wanted = ((CHANGE_ARRAYS[0], last), *((name, first) for name in CHANGE_ARRAYS))
        if not (found := _all([_frame(run, name, step) for name, step in wanted])):
            return None
        after, before, frequency = found
        change = np.subtract(after.values, before.values)
        sides, _ = prediction_leans(change, np.array(frequency.values))
        frames.append(after.model_copy(update={"values": sides.tolist()}))
        sizes = {w: sizes.get(w, 0) + x for w, x in zip(after.labels, change[:, 0], strict=True)}
    return _named(case, frames, sizes, last)


def _named(case: Case, frames: Sequence[Frame], sizes: dict[str, float], step: int) -> Leans:
    sides = shared_leans(frames)
    words = {
        group.name: sorted((w for w in sides if sides[w] == side), key=lambda w: -side * sizes[w])
        for group, side in zip(case.axis.groups[::-1], (-1, 1), strict=True)
    }
    return Leans({name: own for name, own in words.items() if own}, len(frames[0].labels), step)


def _frame(run: RunResults, name: str, step: int) -> Frame | None:
    frames = run.arrays[name].frames if name in run.arrays else []
    return next((frame for frame in frames if frame.step == step), None)


def _all(frames: Sequence[Frame | None]) -> list[Frame]:
    return [] if None in frames else [frame for frame in frames if frame]
