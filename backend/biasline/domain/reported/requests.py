"""How a client sends numbers of its own."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, SupportsFloat

from pydantic import Field, model_validator

from biasline.domain.errors import InputError
from biasline.domain.importing.imports import FILES_LIMIT, ImportFile, Key, Step
from biasline.domain.importing.options import NamedEncodings
from biasline.domain.measures.spec import OUTPUTS_LIMIT
from biasline.domain.reported.values import finite, quantity_name
from biasline.domain.schema import Schema, StrictSchema, Text
from biasline.domain.studies.requests import Name, Seed

STEPS_AT_ONCE = 10_000


class LoggedStep(StrictSchema):
    step: Step
    metrics: dict[Text, Annotated[float, Field(strict=True)] | None] = Field(
        max_length=OUTPUTS_LIMIT, description="Null stands for a value that is not finite."
    )

    @classmethod
    def of(cls, metrics: Mapping[str, SupportsFloat], step: int) -> Self:
        """From any numbers, such as tensors with one element."""
        values = {}
        for name, value in metrics.items():
            quantity_name(str(name))
            try:
                values[str(name)] = finite(float(value.item() if hasattr(value, "item") else value))
            except (TypeError, ValueError, RuntimeError, OverflowError):
                raise InputError(
                    f"The metric {name} is a {type(value).__name__}; give one number."
                ) from None
        return cls.parse({"step": int(step), "metrics": values})


class ResultsPlan(StrictSchema):
    """With none of `run`, `study` and a known `key`, the results make a new study."""

    name: Name | None = None
    run: str | None = Field(None, description="Add to this run.")
    study: str | None = Field(None, description="Add to this study's runs, or as new arms.")
    key: Key | None = Field(None, description="Imports with one key go to one study.")
    arm: Name | None = Field(None, description="In place of the one that the files name.")
    seed: Seed | None = None
    steps: dict[Text, Step] = Field({}, description="By file, for lm-evaluation-harness results.")
    replace: bool = Field(False, description="A value takes the place of another at its step.")
    sheet: Name | None = Field(None, description="Of a workbook that has several tables.")
    decimal_mark: Literal["point", "comma"] | None = None
    encodings: NamedEncodings = {}

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if sum(value is not None for value in (self.run, self.study, self.key)) > 1:
            raise ValueError("Give only one of a run, a study and a key.")
        if self.run and (self.arm or self.seed is not None):
            raise ValueError("A run has its arm and its seed already; give only the run.")
        return self


class ResultsRequest(ResultsPlan):
    files: tuple[ImportFile, ...] = Field(min_length=1, max_length=FILES_LIMIT)


class ImportedResults(Schema):
    study: str
    runs: list[str]
    measure: str
    quantities: list[str] = Field(description="By their names in the study.")
    notes: list[str] = Field(description="What went where, and what was left out.")
