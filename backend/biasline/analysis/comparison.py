"""Differences between two checkpoints, of one study or of two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from biasline.analysis.bands import BandPoint, band
from biasline.analysis.intervals import difference_interval, mean_interval
from biasline.domain.resources import Study
from biasline.domain.results import Estimate
from biasline.domain.shapes import Shape
from biasline.domain.timelines import RunResults

COMPARED = (
    "probe_accuracy",
    "probe_unit_accuracy",
    "probe_rest_accuracy",
    "reference_correlation",
    "mean_abs_embedding_bias",
    "mean_abs_sts_bias",
    "perplexity",
)


@dataclass(frozen=True)
class Side:
    study: Study
    runs: Sequence[RunResults]

    @cached_property
    def points(self) -> dict[str, dict[int, BandPoint]]:
        return {name: {p.step: p for p in band(self.runs, name).points} for name in COMPARED}

    @property
    def steps(self) -> list[int]:
        return sorted({checkpoint.step for run in self.runs for checkpoint in run.checkpoints})

    def values(self, measure: str, step: int) -> dict[str, float]:
        points = {run.run: run.series[measure].by_step().get(step) for run in self.runs}
        return {run: p.value for run, p in points.items() if p and p.value is not None}


class Difference(Shape):
    """`difference` is a − b, and `basis` says what its interval is over."""

    measure: str
    label: str
    a: BandPoint | None
    b: BandPoint | None
    difference: Estimate
    basis: str | None = None


class SettingDifference(Shape):
    name: str
    a: str
    b: str


class Comparison(Shape):
    step: int
    other_step: int
    differences: list[Difference]
    settings: list[SettingDifference]


def compare(a: Side, step_a: int, b: Side, step_b: int) -> Comparison:
    differences = [_difference(name, a, step_a, b, step_b) for name in COMPARED]
    ours, theirs = _settings(a.study), _settings(b.study)
    settings = [
        SettingDifference(name=name, a=str(ours[name]), b=str(theirs[name]))
        for name in ours
        if ours[name] != theirs[name]
    ]
    return Comparison(step=step_a, other_step=step_b, differences=differences, settings=settings)


def incomparable(measure: str, a: Side, b: Side) -> str | None:
    """Why the two sides' values of a measure must not be set against each other, if so."""
    signatures = [side.runs[0].series[measure].signature for side in (a, b)]
    if all(signatures) and signatures[0] != signatures[1]:
        return "they were measured with different word lists, templates, text or settings"
    if measure == "perplexity" and len({_settings(s.study)["vocabulary size"] for s in (a, b)}) > 1:
        return "the vocabularies differ"
    return None


def _difference(measure: str, a: Side, step_a: int, b: Side, step_b: int) -> Difference:
    x, y = a.points[measure].get(step_a), b.points[measure].get(step_b)
    fields = {"measure": measure, "label": a.runs[0].series[measure].label, "a": x, "b": y}
    reason = incomparable(measure, a, b)
    if reason or x is None or y is None or x.value is None or y.value is None:
        undefined = Estimate.undefined(reason or "one side has no value")
        return Difference.model_validate({**fields, "difference": undefined})
    ours, theirs = a.values(measure, step_a), b.values(measure, step_b)
    basis: str | None
    if ours.keys() == theirs.keys():
        interval, basis = mean_interval([ours[r] - theirs[r] for r in ours]), "seeds, paired"
    else:
        interval, basis = difference_interval(x.values, y.values), "seeds"
    if interval is None:
        interval = _combine_own_intervals(x, y)
        basis = "words or templates" if interval else None
    estimate = Estimate.of(x.value - y.value, interval)
    return Difference.model_validate({**fields, "difference": estimate, "basis": basis})


def _combine_own_intervals(x: Estimate, y: Estimate) -> tuple[float, float] | None:
    """As if the two were independent (Zou and Donner's MOVER); on the same words that is wide."""
    if x.value is None or x.low is None or x.high is None:
        return None
    if y.value is None or y.low is None or y.high is None:
        return None
    down = math.hypot(x.value - x.low, y.high - y.value)
    up = math.hypot(x.high - x.value, y.value - y.low)
    return x.value - y.value - down, x.value - y.value + up


def _settings(study: Study) -> dict[str, Any]:
    run = study.runs[0]
    return {
        "corpus": study.corpus.name,
        "selected sentences": study.corpus.selected,
        "axis": study.axis.name,
        "templates": f"{study.templates.name} ({study.templates.digest[:8]})",
        "seeds": [member.seed for member in study.runs],
        "vocabulary size": run.timetable and run.timetable.vocabulary,
        **run.settings.model_dump(),
    }
