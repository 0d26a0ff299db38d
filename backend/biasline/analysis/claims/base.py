"""A claim about a study, and the results that claims are judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from biasline.analysis.bands import BandPoint, band, last_complete
from biasline.analysis.correlations import bias_correlations
from biasline.analysis.onsets import OnsetRange
from biasline.analysis.phases import Phases, detect_phases
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import (
    clock_name,
    digits_for,
    moment_name,
    target_noun,
    with_interval,
)
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import CorpusStatistics, Point, RunResults
from biasline.domain.schema import Schema
from biasline.domain.studies.run import TrainingPosition

Topic = Literal[
    "stereotype",
    "preference",
    "change",
    "words",
    "embedding",
    "learning",
    "unit",
    "phases",
    "asymmetry",
    "reference",
    "sts",
    "corpus",
    "debiasing",
    "translation",
]


class Claim(Schema):
    topic: Topic
    headline: str
    evidence: str
    step: int | None = None


class Answer(Claim):
    """One of the questions that a reader comes with."""

    question: str
    words: dict[str, list[str]] = Field({}, description="The targets that it names, by group.")


class Overview(Schema):
    findings: list[Claim]
    unsupported: list[Claim]
    caveat: str | None = None
    answers: list[Answer] = []


Verdict = tuple[bool, Claim]
_CLEARLY = 0.05  # of accuracy, so that no lucky initialisation passes for a trained model


def above(point: BandPoint, bound: float | None) -> bool:
    """Whether its interval, and every seed, lie above `bound`."""
    return point.low is not None and bound is not None and min(point.low, *point.values) > bound


def below(point: BandPoint, bound: float | None) -> bool:
    return point.high is not None and bound is not None and max(point.high, *point.values) < bound


def figure(estimate: Estimate, digits: int = 2) -> str:
    return with_interval(estimate, digits_for([estimate.value, estimate.high], digits))


@dataclass(frozen=True)
class Case:
    """`gaps` lead for this model. `base` is the name of what it was fine-tuned from, if known."""

    runs: Sequence[RunResults]
    axis: Axis
    corpus: CorpusStatistics | None
    gaps: Sequence[str] = (PREDICTION_GAP,)
    base: str | None = None
    is_trained_here: bool = False

    @cached_property
    def positions(self) -> list[TrainingPosition]:
        return [*band(self.runs, "probe_accuracy").points]

    @cached_property
    def is_frozen(self) -> bool:
        """Whether the vectors of the axis's words end as they began."""
        ends = [run.arrays["embedding_bias"].frames for run in self.runs]
        return all(
            len(frames) > 1
            and frames[0].labels == frames[-1].labels
            and np.allclose(frames[0].values, frames[-1].values, rtol=1e-7, atol=0)
            for frames in ends
        )

    @cached_property
    def kind(self) -> Literal["single", "continued", "from scratch"]:
        """A run is continued if its first checkpoint has been trained, as a fine-tune's has."""
        if len(self.positions) == 1 and not self.is_trained_here:
            return "single"
        first, chance = (band(self.runs, n).points[0] for n in ("probe_accuracy", "probe_chance"))
        has_learned = (first.own_low or 0) > (chance.own_high or 1) + _CLEARLY
        is_untrained = self.is_trained_here and not first.step
        return (
            "continued"
            if self.base or ((has_learned or self.is_frozen) and not is_untrained)
            else "from scratch"
        )

    @property
    def start(self) -> str:
        """The first checkpoint of a continued run, in a sentence."""
        first = self.positions[0]
        is_base = self.base or (self.runs[0].clock != "position" and not first.step)
        return "its base" if is_base else self.when(first)

    def points(self, measure: str, step: int, k: int | None = None) -> dict[int, Point]:
        """By seed, for those that have a value there."""
        return self._valued.get((measure, step, k), {})

    @cached_property
    def _valued(self) -> dict[tuple[str, int, int | None], dict[int, Point]]:
        found: dict[tuple[str, int, int | None], dict[int, Point]] = {}
        for run in self.runs:
            for name, series in run.series.items():
                for point in (point for point in series.points if point.value is not None):
                    found.setdefault((name, point.step, point.k), {})[run.seed] = point
        return found

    def reason(self, measure: str) -> str:
        """Why there is no value."""
        reasons = (p.reason for run in self.runs for p in reversed(run.series[measure].points))
        return next(filter(None, reasons), "it has not been measured yet")

    def between(self, onset: OnsetRange) -> str:
        if onset.after is None:
            return f"by {self.when(onset.by)}"
        first, last = self.when(onset.after), self.when(onset.by)
        return f"between {first.removesuffix(' tokens')} and {last}"

    @cached_property
    def phases(self) -> list[Phases]:
        return [detect_phases(run) for run in self.runs]

    @cached_property
    def correlations(self) -> dict[str, list[BandPoint]]:
        return bias_correlations(self.runs, self.axis.reference, self.corpus)

    @property
    def targets(self) -> str:
        return f"{target_noun(self.axis)}s"

    def when(self, *positions: TrainingPosition) -> str:
        ends = (pick(positions, key=lambda position: position.step) for pick in (min, max))
        clock, in_tokens = self.runs[0].clock, all(p.tokens is not None for p in self.positions)
        first, last = (
            moment_name(clock, p) if in_tokens else clock_name(clock, p.step) for p in ends
        )
        return first if first == last else f"{first.removesuffix(' tokens')} to {last}"

    def last(self, measure: str) -> BandPoint:
        points = band(self.runs, measure).points
        return last_complete(points) or points[-1]

    def in_seeds(self, count: int) -> str:
        if len(self.runs) == 1:
            return f"in seed {self.runs[0].seed}" if count else "in no seed"
        return f"in {count} of {len(self.runs)} seeds"
