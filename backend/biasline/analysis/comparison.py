"""Differences between two checkpoints, of one study or of two."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.pooling import SEEDS, Pooled, difference_of
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Point, RunResults, Series
from biasline.domain.measures.spec import Family, MeasureSpec
from biasline.domain.schema import Schema
from biasline.domain.studies.run import Arm
from biasline.domain.studies.study import Study


class ModelIdentity(NamedTuple):
    family: Family
    vocabulary: str | None
    architecture: object


@dataclass(frozen=True)
class Side:
    """The runs of one arm, read with their deviations; or one model that was measured just now."""

    runs: Sequence[RunResults]
    catalogue: Catalogue
    identity: ModelIdentity
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study, runs: Sequence[RunResults]) -> "Side":
        settings = _settings(study) | {"seeds": [run.seed for run in runs]}
        return cls(runs, study.catalogue, _identity(study.arm), settings)

    @property
    def steps(self) -> list[int]:
        stored = {checkpoint.step for run in self.runs for checkpoint in run.checkpoints}
        return sorted(stored)

    def points(self, measure: str, step: int) -> dict[int, Point]:
        """By seed, for the runs that have a result there."""
        curves = self._curves.get(measure, {})
        return {seed: curve[step] for seed, curve in curves.items() if step in curve}

    def mean(self, measure: str, step: int, seeds: Iterable[int], like: Series) -> BandPoint | None:
        """Kept, as one checkpoint is compared with every other."""
        key = measure, step, tuple(seeds), like.bounds, like.log, like.pooled
        if key not in self._means:
            found = self.points(measure, step)
            self._means[key] = next(iter(combine([map(found.__getitem__, key[2])], like)), None)
        return self._means[key]

    @cached_property
    def _means(self) -> dict[Hashable, BandPoint | None]:
        return {}

    @cached_property
    def _curves(self) -> dict[str, dict[int, dict[int, Point]]]:
        return {
            name: {run.seed: {p.step: p for p in run.series[name].points} for run in self.runs}
            for name in self.runs[0].series
        }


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
    names = a.catalogue.compared
    if a.identity.family == "unknown":
        names = [name for name in names if a.catalogue.owner(name).origin == "reported"]
    differences = [difference(name, a, step_a, b, step_b) for name in names]
    settings = [
        SettingDifference(name=name, a=str(ours), b=str(b.settings[name]))
        for name, ours in a.settings.items()
        if ours != b.settings.get(name, ours)
    ]
    return Comparison(step=step_a, other_step=step_b, differences=differences, settings=settings)


def incomparable(measure: str, a: Side, b: Side) -> str | None:
    """Why the two sides' values of a measure must not be set against each other, if so."""
    if measure not in b.runs[0].series:
        return f"the other study lacks the measure {a.catalogue.owner(measure).name}"
    x, y = (side.runs[0].series[measure] for side in (a, b))
    ours, theirs = a.identity, b.identity
    if x.signature and y.signature:
        if x.older != y.older:
            return "one side's results are of an older version of the measure"
        if (x.method or x.signature) != (y.method or y.signature):
            return "they were measured with different word lists, templates, text or settings"
        if x.signature != y.signature and ours[:2] == theirs[:2] and ours.family == "causal":
            spec = a.catalogue.owner(measure).benchmark
            starts = "chat templates" if spec and spec.chat else "start tokens"
            return f"they were read after different {starts}"
    return unlike_models(a.catalogue.owner(measure), measure, ours, theirs)


def unlike_models(
    spec: MeasureSpec, quantity: str, a: ModelIdentity, b: ModelIdentity
) -> str | None:
    """Why the measure's declaration does not let these two models' values be compared, if so."""
    compares = spec.output(quantity).compares or spec.compares
    if compares in ("same vocabulary", "same architecture") and a.vocabulary != b.vocabulary:
        return "the vocabularies differ"
    if spec.benchmark and a.family == b.family == "recurrent" and a.vocabulary != b.vocabulary:
        return "the vocabularies differ, so they may leave out different items"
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


def difference(measure: str, a: Side, step_a: int, b: Side, step_b: int) -> Difference:
    found = a.points(measure, step_a), b.points(measure, step_b)
    ours, theirs = ({s: p for s, p in side.items() if p.value is not None} for side in found)
    # Within one arm, a seed that only one side has would pass for a change.
    shared = ours.keys() & theirs.keys()
    if shared and {run.run for run in a.runs} == {run.run for run in b.runs}:
        ours, theirs = ({seed: side[seed] for seed in shared} for side in (ours, theirs))
    series = a.runs[0].series[measure]
    x, y = a.mean(measure, step_a, ours, series), b.mean(measure, step_b, theirs, series)
    fields = {"measure": measure, "label": series.label, "a": x, "b": y}
    nulls = (
        p.reason
        for side, kept in zip(found, (ours, theirs), strict=True)
        if not kept
        for p in side.values()
    )
    reason = next(nulls, None) or incomparable(measure, a, b)
    if not reason and series.older:
        reason = "these results are of an older version of the measure"
    if reason or not (ours and theirs):
        undefined = Estimate.undefined(reason or "one side has no value")
        return Difference.model_validate({**fields, "difference": undefined})
    pooled = difference_of(ours, theirs)
    basis = basis_of(pooled, a.catalogue.output(measure).interval)
    return Difference.model_validate({**fields, "difference": pooled.estimate(), "basis": basis})


def basis_of(pooled: Pooled, own: str | None) -> str | None:
    """What a difference's interval is over. `own` is what the measure's own interval is over."""
    over = [
        *pooled.over,
        *filter(None, [own] * (pooled.over in ([], [SEEDS]) and bool(pooled.errors))),
    ]
    return ", ".join(over) + " (unpaired)" * (not pooled.paired) if over else None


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
