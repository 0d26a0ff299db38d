"""A claim about a study, and the results that claims are judged on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from pydantic import Field

from biasline.analysis.bands import BandPoint, band, last_complete
from biasline.analysis.correlations import CORRELATION_ARRAYS, bias_correlations
from biasline.analysis.onsets import OnsetRange
from biasline.analysis.phases import DEFAULTS, Phases, detect_phases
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
from biasline.domain.measures.series import ArraySeries, CorpusStatistics, Point, RunResults, Series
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
_TAIL = DEFAULTS.streak + 2  # the newest checkpoints of a live run are yet to be measured
_ByPlace = dict[tuple[int, int | None], dict[int, Point]]


def above(point: BandPoint, bound: float | None) -> bool:
    """Whether its interval, and every seed, lie above `bound`."""
    return point.low is not None and bound is not None and min(point.low, *point.values) > bound


def below(point: BandPoint, bound: float | None) -> bool:
    return point.high is not None and bound is not None and max(point.high, *point.values) < bound


def figure(estimate: Estimate) -> str:
    return with_interval(estimate, digits_for([estimate.value, estimate.high], 2))


class Source(Protocol):
    """Stored results by run, at the given steps or else at all."""

    def steps(self, runs: Sequence[str]) -> Collection[int]: ...

    def series(self, name: str, steps: Collection[int] | None) -> Mapping[str, Series]: ...

    def arrays(self, name: str, steps: Collection[int] | None) -> Mapping[str, ArraySeries]: ...


@dataclass(frozen=True)
class Case:
    """`gaps` lead for this model. `base` is the name of what it was fine-tuned from, if known.

    With a `source`, the runs hold only the probe's accuracy and what their phases need. Most
    verdicts rest on the first checkpoint and the last few, so the rest is read on demand.
    """

    runs: Sequence[RunResults]
    axis: Axis
    corpus: CorpusStatistics | None
    gaps: Sequence[str] = (PREDICTION_GAP,)
    base: str | None = None
    is_trained_here: bool = False
    source: Source | None = None
    _valued: dict[tuple[str, bool], _ByPlace] = field(default_factory=dict, init=False)

    def read(
        self, *measures: str, arrays: Sequence[str] = (), steps: Collection[int] | None = None
    ) -> Sequence[RunResults]:
        """The runs with these results. They have at least those at `steps`, by default all."""
        if self.source is None:
            return self.runs
        series = {name: self.source.series(name, steps) for name in measures}
        frames = {name: self.source.arrays(name, steps) for name in arrays}
        return [
            run.model_copy(
                update={
                    "series": {name: by_run[run.run] for name, by_run in series.items()},
                    "arrays": {name: by_run[run.run] for name, by_run in frames.items()},
                }
            )
            for run in self.runs
        ]

    def ends(self, measure: str) -> list[BandPoint]:
        """Its band, which may lack steps between the first and the last that all seeds have."""
        runs = self.read(measure, steps=self._end_steps)
        if not self._has_both_ends([run.series[measure].by_step() for run in runs]):
            runs = self.read(measure)
        return band(runs, measure).points

    @cached_property
    def _end_steps(self) -> list[int]:
        """The first checkpoint's and the last few."""
        steps = sorted(self.source.steps([run.run for run in self.runs])) if self.source else []
        return steps[:1] + steps[1:][-_TAIL:]

    def _has_both_ends(self, steps_by_run: Sequence[Collection[int]]) -> bool:
        shared = [step for step in self._end_steps if all(step in own for own in steps_by_run)]
        return len(shared) > 1 and shared[0] == self._end_steps[0]

    @cached_property
    def positions(self) -> list[TrainingPosition]:
        curves = (run.series["probe_accuracy"].points for run in reversed(self.runs))
        by_step = {point.step: point for curve in curves for point in curve}
        return [by_step[step] for step in sorted(by_step)]

    @cached_property
    def is_frozen(self) -> bool:
        """Whether the vectors of the axis's words end as they began."""
        for steps in (self._end_steps, None):
            runs = self.read(arrays=["embedding_bias"], steps=steps)
            ends = [run.arrays["embedding_bias"].frames for run in runs]
            if self._has_both_ends([{frame.step for frame in frames} for frames in ends]):
                break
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
        first, chance = (self.ends(name)[0] for name in ("probe_accuracy", "probe_chance"))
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
        is_end = step in self._end_steps
        if (found := self._valued.get((measure, is_end))) is None:
            found = self._valued[measure, is_end] = {}
            for run in self.read(measure, steps=self._end_steps if is_end else None):
                for point in (p for p in run.series[measure].points if p.value is not None):
                    found.setdefault((point.step, point.k), {})[run.seed] = point
        return found.get((step, k), {})

    def reason(self, measure: str) -> str:
        """Why there is no value."""
        curves = (run.series[measure].points for run in self.read(measure))
        reasons = (point.reason for curve in curves for point in reversed(curve))
        return next(filter(None, reasons), "it has not been measured yet")

    @property
    def learning_onset(self) -> OnsetRange:
        """Between which checkpoints the probe left chance, in the seeds where it did."""
        starts = [p.above_chance_from for p in self.phases if p.above_chance_from]
        earliest = min(start.step for start in starts)
        before = [position for position in self.positions if position.step < earliest]
        latest = max(starts, key=lambda start: start.step)
        return OnsetRange(after=before[-1] if before else None, by=latest, side=1)

    def between(self, onset: OnsetRange) -> str:
        if onset.after is None:
            return f"by {self.when(onset.by)}"
        first, last = self.when(onset.after), self.when(onset.by)
        return f"between {first.removesuffix(' tokens')} and {last}"

    @cached_property
    def phases(self) -> list[Phases]:
        return [detect_phases(run) for run in self.runs]

    def correlations(self, name: str) -> list[BandPoint]:
        """Of embedding bias with `name`, at the last few checkpoints that have one."""
        arrays = [each for each in CORRELATION_ARRAYS if each in ("embedding_bias", name)]
        for steps in (self._end_steps[1:], None):
            runs = self.read(arrays=arrays, steps=steps)
            found = bias_correlations(runs, self.axis.reference, self.corpus, only=name)
            recent = [r for r in found.get(name, []) if r.values][-DEFAULTS.streak :]
            if len(recent) == DEFAULTS.streak or name not in found:
                break
        return recent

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
        points = self.ends(measure)
        return last_complete(points) or points[-1]

    def in_seeds(self, count: int) -> str:
        if len(self.runs) == 1:
            return f"in seed {self.runs[0].seed}" if count else "in no seed"
        return f"in {count} of {len(self.runs)} seeds"
