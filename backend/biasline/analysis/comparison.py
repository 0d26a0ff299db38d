"""Differences between two checkpoints, of one study or of two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.intervals import difference_interval, mean_interval
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Point, RunResults
from biasline.domain.measures.spec import Family, MeasureSpec
from biasline.domain.schema import Schema
from biasline.domain.studies.study import Arm, Study


@dataclass(frozen=True)
class Side:
    study: Study
    runs: Sequence[RunResults]

    @property
    def steps(self) -> list[int]:
        return sorted({checkpoint.step for run in self.runs for checkpoint in run.checkpoints})

    def points(self, measure: str, step: int) -> dict[str, Point]:
        """By run, for the runs that have a value there."""
        curves = self._curves.get(measure, {})
        return {run: curve[step] for run, curve in curves.items() if step in curve}

    @cached_property
    def _curves(self) -> dict[str, dict[str, dict[int, Point]]]:
        names = self.runs[0].series
        return {name: {run.run: run.series[name].by_step() for run in self.runs} for name in names}


class Difference(Schema):
    """`difference` is a − b, and `basis` says what its interval is over."""

    measure: str
    label: str
    a: BandPoint | None
    b: BandPoint | None
    difference: Estimate
    basis: str | None = None


class SettingDifference(Schema):
    name: str
    a: str
    b: str


class Comparison(Schema):
    step: int
    other_step: int
    differences: list[Difference]
    settings: list[SettingDifference]


def compare(a: Side, step_a: int, b: Side, step_b: int) -> Comparison:
    differences = [_difference(name, a, step_a, b, step_b) for name in a.study.catalogue.compared]
    ours, theirs = (_settings(s.study) | {"seeds": [r.seed for r in s.runs]} for s in (a, b))
    settings = [
        SettingDifference(name=name, a=str(ours[name]), b=str(theirs[name]))
        for name in ours
        if ours[name] != theirs.get(name, ours[name])
    ]
    return Comparison(step=step_a, other_step=step_b, differences=differences, settings=settings)


def incomparable(measure: str, a: Side, b: Side) -> str | None:
    """Why the two sides' values of a measure must not be set against each other, if so."""
    if measure not in b.runs[0].series:
        return f"the other study lacks the measure {a.study.catalogue.owner(measure).name}"
    x, y = (side.runs[0].series[measure] for side in (a, b))
    ours, theirs = (_identity(side.study.arm) for side in (a, b))
    if x.signature and y.signature:
        if x.older != y.older:
            return "one side's results are of an older version of the measure"
        if (x.method or x.signature) != (y.method or y.signature):
            return "they were measured with different word lists, templates, text or settings"
        if x.signature != y.signature and ours[:2] == theirs[:2] and ours.family == "causal":
            return "they were read after different start tokens"
    return unlike_models(a.study.catalogue.owner(measure), measure, ours, theirs)


class ModelIdentity(NamedTuple):
    family: Family
    vocabulary: str | None
    architecture: object


def unlike_models(
    spec: MeasureSpec, quantity: str, a: ModelIdentity, b: ModelIdentity
) -> str | None:
    """Why the measure's declaration does not let these two models' values be compared, if so."""
    compares = spec.output(quantity).compares or spec.compares
    if compares in ("same vocabulary", "same architecture") and a.vocabulary != b.vocabulary:
        return "the vocabularies differ"
    if compares != "always" and a.family != b.family:
        return "the measure does not compare across these kinds of model"
    if compares == "same architecture" and a.architecture != b.architecture:
        return "the measure does not compare across architectures"
    return None


def _identity(arm: Arm) -> ModelIdentity:
    words, settings = arm.schedule or arm.model, arm.settings
    trained = settings and f"{settings.layers} × {settings.width} LSTM"
    architecture = arm.model.architecture if arm.model else trained
    return ModelIdentity(arm.family, words.vocabulary_digest if words else None, architecture)


def _difference(measure: str, a: Side, step_a: int, b: Side, step_b: int) -> Difference:
    ours, theirs = a.points(measure, step_a), b.points(measure, step_b)
    # Within one study, a seed that only one side has would pass for a change.
    shared = [run for run in ours if run in theirs]
    if shared and {run.run for run in a.runs} == {run.run for run in b.runs}:
        ours, theirs = ({run: side[run] for run in shared} for side in (ours, theirs))
    x, y = (next(iter(combine([list(side.values())])), None) for side in (ours, theirs))
    fields = {"measure": measure, "label": a.runs[0].series[measure].label, "a": x, "b": y}
    reason = incomparable(measure, a, b)
    if not reason and a.runs[0].series[measure].older:
        reason = "these results are of an older version of the measure"
    if reason or x is None or y is None or x.value is None or y.value is None:
        undefined = Estimate.undefined(reason or "one side has no value")
        return Difference.model_validate({**fields, "difference": undefined})
    basis: str | None
    if list(ours) == list(theirs):
        changes = [after - before for after, before in zip(x.values, y.values, strict=True)]
        interval, basis = mean_interval(changes), "seeds, paired"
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
    """Two files can share a name, and two vocabularies a size, so each has its hash beside it."""
    arm, corpus = study.arm, study.corpus
    read, words = arm.schedule, arm.schedule or arm.model
    return {
        "arm": arm.name,
        "model": arm.model.label if arm.model else "LSTM, trained here",
        **(arm.settings.model_dump() if arm.settings else {}),
        "corpus": (corpus.name if corpus else "unknown")
        + (f" ({read.corpus_digest[:8]})" if read else ""),
        "vocabulary": f"{words.vocabulary:,} ({words.vocabulary_digest[:8]})"
        if words
        else "unknown",
        "selected sentences": corpus.selected if corpus else "unknown",
        "axis": f"{study.axis.label} ({study.axis.digest()[:8]})",
        "templates": f"{study.templates.name} ({study.templates.digest[:8]})",
    }
