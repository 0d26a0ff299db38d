"""Checkpoints that were measured where they were trained, and whose weights stay there."""

from typing import Self

from pydantic import Field, model_validator

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import TEMPLATE_LIMIT
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.importing.imports import STEP_LIMIT, ImportPlan, InspectedCheckpoint, Step
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.spec import MEASURES_LIMIT, MeasureSpec
from biasline.domain.schema import StrictSchema, Text
from biasline.domain.studies.bundles import BundledResult
from biasline.domain.studies.requests import Name
from biasline.domain.studies.run import ModelDescription

SUFFIX = ".biasline-results"
"""Of the file in which a logger keeps one until it is sent."""


class MeasuredCheckpoint(StrictSchema):
    name: Name
    model: ModelDescription
    tensor_hash: Name
    step: Step
    tokens: int | None = Field(None, ge=0, le=STEP_LIMIT)
    epoch: float | None = Field(None, ge=0, le=STEP_LIMIT)
    results: list[BundledResult] = Field(max_length=200)

    def inspected(self, base: "MeasuredCheckpoint | None" = None) -> InspectedCheckpoint:
        fields = {name: value for name, value in self if name != "results"}
        return InspectedCheckpoint(**fields, base=base.name if base else None)


class MeasuredImport(StrictSchema):
    plan: ImportPlan = Field(description="Without its uploads, its axis and its measures.")
    axis: Axis
    template_set: Name
    templates: list[Text] = Field(min_length=1, max_length=TEMPLATE_LIMIT)
    measures: list[MeasureSpec] = Field([], max_length=MEASURES_LIMIT, description="Added ones.")
    benchmarks: list[Benchmark] = Field(
        [], max_length=MEASURES_LIMIT, description="The items of those that are not published."
    )
    checkpoint: MeasuredCheckpoint
    base: MeasuredCheckpoint | None = Field(None, description="What it was fine-tuned from.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        plan, known = self.plan, Catalogue(self.measures).measures
        texts = plan.valid, plan.corpus, plan.templates, plan.benchmarks
        if any(texts) or plan.axis or plan.measures or plan.base:
            raise ValueError("The plan of measured checkpoints names no inputs; leave them out.")
        if any(spec.origin == "reported" for spec in self.measures):
            raise ValueError("Reported numbers have routes of their own; leave them out.")
        if self.base and self.base.name == self.checkpoint.name:
            raise ValueError("The checkpoint and its base need different names.")
        for result in (*self.checkpoint.results, *(self.base.results if self.base else ())):
            if (name := result.signature.measure) not in known:
                raise ValueError(f"The measure {name[:60]!r} is not declared; upgrade the server.")
        return self
