"""Stored results as they are read back: along a run's checkpoints, under one signature each."""

from typing import Any

from pydantic import Field

from biasline.domain.measures.results import Estimate, Result, Signature
from biasline.domain.schema import Schema
from biasline.domain.studies.run import Checkpoint, Clock, TrainingPosition

CORPUS_FIELDS = {
    "count": "word count",
    "pmi_a": "PMI with group a",
    "pmi_b": "PMI with group b",
    "pmi_difference": "PMI difference",
}


class Deviations(Schema):
    """What each word or prompt adds to an estimate's error. Their squares sum to its variance."""

    labels: list[str] = Field(description="Empty where only the order tells them apart.")
    values: list[float]


class Point(Estimate, TrainingPosition):
    k: int | None = Field(None, description="Directions removed, for a sweep's quantities.")
    deviations: dict[str, Deviations] | None = Field(
        None,
        exclude_if=lambda value: value is None,
        description="By what is sampled, like `words`. Paired differences are found from them.",
    )
    coarse: bool = Field(
        False,
        exclude_if=lambda value: not value,
        description="Models that differ may well have the same value and interval, as with a rate.",
    )


class Series(Schema):
    measure: str
    label: str
    signature: str | None = Field(description="Null until there is a result.")
    other_signatures: list[str] = []
    older: bool = Field(False, description="Of a version of the measure that has been corrected.")
    method: str | None = Field(None, description="Equal where values of different models compare.")
    bounds: tuple[float, float] | None = Field(None, description="That no value can pass.")
    log: bool = Field(False, description="Its intervals over seeds are found on a log scale.")
    pooled: bool = Field(False, description="Its bands are found from its points' deviations.")
    thinned: bool = Field(False, description="Only some of its logged values are here, as asked.")
    points: list[Point]

    def by_step(self) -> dict[int, Point]:
        """The points that have a value."""
        return {point.step: point for point in self.points if point.value is not None}


class Frame(TrainingPosition):
    """One checkpoint's array. `labels` name its rows; where there are none, rows are units."""

    labels: list[str]
    columns: list[str] = Field([], description="The names along a second dimension, if it has any.")
    values: list[Any]

    def by_label(self) -> dict[str, Any]:
        return dict(zip(self.labels, self.values, strict=True))


class ArraySeries(Schema):
    name: str
    label: str
    signature: str | None
    older: bool = False
    frames: list[Frame]


class RunResults(Schema):
    run: str
    seed: int
    arm: str
    clock: Clock = "step"
    complete: bool = Field(description="Whether it has trained to its end, and been measured.")
    checkpoints: list[Checkpoint]
    series: dict[str, Series]
    arrays: dict[str, ArraySeries]


class StudyResults(Schema):
    """`missing` and `warnings` are the newest results'. A sweep's nulls carry their own reasons."""

    runs: list[RunResults]
    signatures: dict[str, Signature]
    missing: dict[str, list[str]]
    warnings: list[str]
    notes: list[str] = Field([], description="What is lacking, where the rest is right.")
    older: list[str] = Field([], description="The measures with older results, to measure again.")

    def signed_by(self, measure: str) -> "StudyResults":
        """With the signatures of that measure alone."""
        own = {key: each for key, each in self.signatures.items() if each.measure == measure}
        return self.model_copy(update={"signatures": own})


class CorpusStatistics(Schema):
    """A word is absent from the fields that are undefined for it."""

    tokens: int
    targets: dict[str, dict[str, float]] = Field(description="By field, then by word.")
    reference_correlation: dict[str, Estimate]
    missing: dict[str, list[str]]
    signature: Signature

    @classmethod
    def of(cls, result: Result) -> "CorpusStatistics":
        scalars, arrays = result.readings.scalars, result.readings.arrays
        return cls(
            tokens=int(scalars["corpus_tokens"].value or 0),
            targets={name: arrays[name].by_label() for name in CORPUS_FIELDS},
            reference_correlation={
                name: scalars[f"{name}_reference_correlation"] for name in CORPUS_FIELDS
            },
            missing=result.readings.missing,
            signature=result.signature,
        )
