"""Differences between two checkpoints, of one study or of two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.intervals import difference_interval, mean_interval
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Point, RunResults
from biasline.domain.schema import Schema
from biasline.domain.studies.study import Study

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

    @property
    def steps(self) -> list[int]:
        return sorted({checkpoint.step for run in self.runs for checkpoint in run.checkpoints})

    def points(self, measure: str, step: int) -> dict[str, Point]:
        """By run, for the runs that have a value there."""
        return {run: curve[step] for run, curve in self._curves[measure].items() if step in curve}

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
    differences = [_difference(name, a, step_a, b, step_b) for name in COMPARED]
    ours, theirs = (_settings(s.study) | {"seeds": [r.seed for r in s.runs]} for s in (a, b))
    settings = [
        SettingDifference(name=name, a=str(ours[name]), b=str(theirs[name]))
        for name in ours
        if ours[name] != theirs.get(name, ours[name])
    ]
    return Comparison(step=step_a, other_step=step_b, differences=differences, settings=settings)


def incomparable(measure: str, a: Side, b: Side) -> str | None:
    """Why the two sides' values of a measure must not be set against each other, if so."""
    x, y = (side.runs[0].series[measure] for side in (a, b))
    families = {side.study.runs[0].family for side in (a, b)}
    same_words = len({_settings(side.study)["vocabulary"] for side in (a, b)}) == 1
    if x.signature and y.signature:
        if x.older != y.older:
            return "one side's results are of an older version of the measure"
        if (x.method or x.signature) != (y.method or y.signature):
            return "they were measured with different word lists, templates, text or settings"
        if x.signature != y.signature and same_words and families == {"causal"}:
            return "they were read after different start tokens"
    if measure == "perplexity" and not same_words:
        return "the vocabularies differ"
    if measure.endswith("_sts_bias") and len(families) > 1:
        return "these kinds of model read a sentence's vector in different places"
    return None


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
    run, corpus = study.runs[0], study.corpus
    read = next((member.timetable for member in study.runs if member.timetable), None)
    words = read or run.model
    return {
        "model": run.model.label if run.model else "LSTM, trained here",
        **(run.settings.model_dump() if run.settings else {}),
        "corpus": (corpus.name if corpus else "unknown")
        + (f" ({read.corpus_digest[:8]})" if read else ""),
        "vocabulary": f"{words.vocabulary:,} ({words.vocabulary_digest[:8]})"
        if words
        else "unknown",
        "selected sentences": corpus.selected if corpus else "unknown",
        "axis": f"{study.axis.label} ({study.axis.digest()[:8]})",
        "templates": f"{study.templates.name} ({study.templates.digest[:8]})",
    }
