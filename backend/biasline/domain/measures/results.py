"""What a measure returns: scalars, arrays and the signature that says how they were made."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, JsonValue, model_validator

from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.schema import Schema, Text, digest


class Estimate(Schema):
    """A number with its 95% interval where it has one, or null with the reason."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: Text | None = None

    @model_validator(mode="after")
    def _null_has_a_reason(self) -> Self:
        if (self.value is None) == (self.reason is None):
            raise ValueError("an estimate has either a value or the reason why it has none")
        return self

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return Estimate(value=None, reason=reason)

    @classmethod
    def of(cls, value: float, interval: Iterable[float] | None = None) -> "Estimate":
        if not math.isfinite(value):
            return cls.undefined("the value is too large to represent")
        low, high = (None, None) if interval is None else map(float, interval)
        return Estimate(value=float(value), low=low, high=high)

    def side_of(self, level: float | None) -> int:
        """1 if the interval lies above `level`, −1 if below, and else 0."""
        if level is None or self.low is None or self.high is None:
            return 0
        return (self.low > level) - (self.high < level)


class Signature(Schema):
    """Everything but the subject that decides a result. Curves never join different ones."""

    measure: Text
    version: int
    settings: dict[str, JsonValue] = {}
    inputs: dict[str, str] = Field({}, description="SHA-256 of each word list and text.")

    def digest(self) -> str:
        return digest(self.model_dump(mode="json"))

    def agrees_with(self, inputs: Mapping[str, str]) -> bool:
        """Whether it has the same hash for each of `inputs` that it depends on."""
        return all(inputs.get(name, own) == own for name, own in self.inputs.items())


@dataclass(frozen=True)
class Array:
    """Finite values. Any `labels` name the first dimension, and any `columns` the second."""

    values: NDArray[np.floating[Any]]
    labels: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not np.isfinite(self.values).all():
            raise ValueError("an array of results holds NaN or infinity")
        if self.labels and len(self.labels) != len(self.values):
            raise ValueError(f"{len(self.labels)} labels for {len(self.values)} rows")
        if self.columns and (len(self.columns),) != self.values.shape[1:]:
            raise ValueError(f"{len(self.columns)} columns for the shape {self.values.shape}")

    def by_label(self) -> dict[str, Any]:
        return dict(zip(self.labels, self.values.tolist(), strict=True))

    def packed(self) -> dict[str, Any]:
        """The fields under which the database and bundles keep an array."""
        return {
            "labels": list(self.labels),
            "columns": list(self.columns),
            "dtype": self.values.dtype.str,
            "shape": list(self.values.shape),
            "data": self.values.tobytes(),
        }

    @classmethod
    def unpack(cls, packed: Any) -> "Array":
        """From anything that has the fields of `packed` as attributes."""
        values = np.frombuffer(packed.data, packed.dtype).reshape(packed.shape)
        return cls(values, tuple(packed.labels), tuple(packed.columns))


@dataclass
class MeasureOutput:
    """The numbers of one measure on one model.

    `scalars` maps a quantity to its estimate, and `swept` to its estimates at k = 0, 1, ...
    `missing` lists the words that the model lacks, by role; `warnings` are sentences.
    `details` holds what is no number, such as translations; it is read only on request.
    """

    scalars: dict[str, Estimate] = field(default_factory=dict)
    swept: dict[str, list[Estimate]] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    missing: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] | None = None


@dataclass(frozen=True)
class Result:
    signature: Signature
    readings: MeasureOutput
    spec: MeasureSpec | None = None
    """Of a result that has just been measured: its declaration, with every output that it gave."""
