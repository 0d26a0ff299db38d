"""What examples are ranked on: one word's bias relative to the other targets, or the gap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasline.analysis.intervals import mean_interval
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import column_point
from biasline.analysis.leans import LEAST_NATS
from biasline.analysis.pooling import mean_of
from biasline.domain.errors import InputError, NotApplicableError, unknown_name
from biasline.domain.measures.results import Array, Estimate
from biasline.models.base import Matrix


@dataclass(frozen=True)
class Target:
    """Scores are log-odds, (`words`, prompts). Without a `word`, it is the stereotype gap."""

    jackknife: Jackknife
    words: Sequence[str]
    word: str | None

    def __post_init__(self) -> None:
        if self.word is None and (reason := self.jackknife.lacks_gap(self.words)):
            raise NotApplicableError(reason)
        if self.word is not None and self.word not in self.words:
            raise InputError(unknown_name("target word", self.word, self.words))
        if len(self.words) < 2:
            raise NotApplicableError("a word is set against the other targets, and there are none")

    @property
    def weights(self) -> Matrix:
        """Of each word's likelihood bias in it."""
        if self.word:
            return np.array(
                [1 if w == self.word else -1 / (len(self.words) - 1) for w in self.words]
            )
        sides = self.jackknife.sides(self.words)
        return np.array([side / (sides == side).sum() for side in sides])

    def value(self, scores: Matrix) -> float:
        return float(self.weights @ scores.mean(axis=1))

    def change(self, before: Matrix, after: Matrix) -> tuple[Estimate, bool]:
        """With whether it is clear: its interval leaves out zero, and a word's is not tiny."""
        moved = after - before
        by_prompt = self.weights @ moved
        if self.word:
            found = Estimate.of(by_prompt.mean(), mean_interval(by_prompt.tolist()))
            is_large = abs(by_prompt.mean()) >= LEAST_NATS
            return found, bool(is_large and (found.low or 0) * (found.high or 0) > 0)
        by_word = Array(moved.mean(axis=1, keepdims=True), tuple(self.words), ("change",))
        arrays = by_word, Array(by_prompt[:, None], (), ("change",))
        pooled = mean_of([column_point(self.jackknife, "gap", "change", *arrays)])
        return pooled.estimate(), bool(pooled.side())
