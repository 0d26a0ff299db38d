"""A bundle: one study's results in one versioned file, which is xz-compressed JSON."""

import json
import lzma
import math
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, ValidationError, model_validator

from biasline.domain.axes.axis import Axis
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.errors import InputError, LimitError
from biasline.domain.field_errors import first_error
from biasline.domain.measures.catalogue import ADDABLE, Catalogue
from biasline.domain.measures.results import Array, Estimate, MeasureOutput, Result, Signature
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.spec import MEASURES_LIMIT, MeasureSpec
from biasline.domain.presets import TrainingSettings
from biasline.domain.reported.values import Value
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema, Text
from biasline.domain.studies.forks import Fork
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.domain.studies.reverts import RevertedGaps
from biasline.domain.studies.run import (
    Clock,
    LeftOut,
    ModelDescription,
    Schedule,
    Status,
    TrainingPosition,
)
from biasline.domain.studies.study import TemplateSet
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.study import System, TranslationSetup

FORMAT = 6
SUFFIX = ".biasline"
EXPANSION_LIMIT = 100
SIZE_LIMIT = 2 * 10**9

# What the database's columns, and its indexes, can hold.
BigInteger = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Quantity = Annotated[Text, Field(max_length=NAME_LIMIT)]
Time = Annotated[
    datetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]


class PackedArray(Schema):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    labels: list[str]
    columns: list[str] = []
    dtype: Literal["<f4", "<f8"]
    shape: list[int] = Field(min_length=1, max_length=2)
    data: bytes

    @model_validator(mode="after")
    def _unpacks(self) -> Self:
        Array.unpack(self)
        return self


class BundledResult(Schema):
    signature: Signature
    scalars: dict[Quantity, Estimate]
    swept: dict[Quantity, list[Estimate]]
    arrays: dict[Quantity, PackedArray]
    missing: dict[str, list[str]]
    warnings: list[str]
    details: dict[str, JsonValue] | None = None

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        _require_distinct("quantity", (*self.scalars, *self.swept))
        return self

    @classmethod
    def of(cls, result: Result) -> Self:
        arrays = {name: array.packed() for name, array in result.readings.arrays.items()}
        fields = vars(result.readings) | {"signature": result.signature, "arrays": arrays}
        return cls.model_validate(fields)

    def result(self) -> Result:
        arrays = {name: Array.unpack(packed) for name, packed in self.arrays.items()}
        readings = MeasureOutput(
            self.scalars, self.swept, arrays, self.missing, self.warnings, self.details
        )
        return Result(self.signature, readings)


class BundledCheckpoint(TrainingPosition):
    step: BigInteger
    tokens: BigInteger | None
    tensor_hash: Text
    train_loss: float | None
    learning_rate: float | None
    source: Text | None = None
    results: list[BundledResult]


class BundledRun(Schema):
    name: Text
    seed: BigInteger
    arm: Text
    status: Status
    error: ErrorInfo | None
    settings: TrainingSettings | None
    model: ModelDescription | None = None
    system: System | None = None
    fork: Fork | None = None  # of the run with its seed that is no fork
    clock: Clock = "step"
    open: bool = False
    notes: dict[Text, list[Text]] = {}
    left_out: dict[Text, LeftOut] = {}
    base: Text | None = None
    timetable: Schedule | None
    hardware: Text | None
    checkpoints: list[BundledCheckpoint]
    reported: dict[Quantity, dict[BigInteger, Value]] = {}  # by step


Place = tuple[Text, BigInteger, BigInteger]  # an arm, a seed and a step


class BundledRevert(Schema):
    later: Place
    earlier: Place
    axis: Text
    gaps: RevertedGaps


class BundledCorpus(Schema):
    name: Text
    generated: bool
    selected: bool
    licence: Text | None
    results: list[BundledResult]


class BundledAxis(Schema):
    axis: Axis
    templates: TemplateSet
    sentences: list[Text] | None


class BundledRules(RuleSet):
    """A baseline within the study goes by its place, as ids change when it is imported."""

    own_baseline: Literal["study"] | tuple[Text, BigInteger] | None = None  # an arm and a seed


class Bundle(Schema):
    """Holds no weights and no corpus text, so no traces, and quotes no published data set."""

    bundle_format: int = FORMAT
    name: Text
    created_at: Time
    tags: list[Text] = []
    notes: Text = ""
    preset: Text | None
    axis: Axis
    templates: TemplateSet
    sentences: list[str] | None
    added_axes: list[BundledAxis] = []
    measures: list[MeasureSpec] = Field([], max_length=MEASURES_LIMIT)
    benchmarks: list[Benchmark] = Field([], max_length=MEASURES_LIMIT)  # the user's own
    guards: dict[Text, BundledRules] = {}  # by the axis's key
    provenance: dict[str, JsonValue]
    corpus: BundledCorpus | None
    translation: TranslationSetup | None = None
    challenge: ChallengeSet | None = None
    runs: list[BundledRun] = Field(min_length=1)
    reverts: list[BundledRevert] = []

    @model_validator(mode="after")
    def _nothing_twice(self) -> Self:
        _require_distinct("seed", ((run.arm, run.seed) for run in self.runs))
        _require_distinct("measure", (spec.name for spec in self.measures))
        for place, spec in enumerate(self.measures):
            if spec.name not in ADDABLE:
                Catalogue(self.measures[:place]).require_own_names(spec)
        catalogue = Catalogue(self.measures)
        reported = {name for spec in catalogue.of_origin("reported") for name in spec.outputs}
        if any(run.reported.keys() - reported for run in self.runs):
            raise ValueError("It has reported values that it does not declare.")
        if any(each.measure not in catalogue.added for each in self.benchmarks):
            raise ValueError("It has a benchmark that it does not declare.")
        parents = {run.seed for run in self.runs if run.settings and not run.fork}
        for run in self.runs:
            if run.fork and run.seed not in parents:
                raise ValueError("It has a fork without its parent.")
            if not bool(run.system) == bool(self.translation) == bool(self.challenge):
                raise ValueError("It mixes translation with language models.")
            if not (run.settings or run.model or run.system):
                raise ValueError("A run has neither training settings nor a model.")
            _require_distinct("step", (checkpoint.step for checkpoint in run.checkpoints))
        places = {(run.arm, run.seed, c.step) for run in self.runs for c in run.checkpoints}
        if any({each.later, each.earlier} - places for each in self.reverts):
            raise ValueError("It has a revert without its checkpoints.")
        return self

    def to_bytes(self) -> bytes:
        return lzma.compress(self.model_dump_json().encode())


def _require_distinct(noun: str, keys: Iterable[object]) -> None:
    listed = list(keys)
    if len(set(listed)) < len(listed):
        raise ValueError(f"It has the same {noun} twice.")


def _finite(name: str, text: str) -> float:
    """Python reads NaN and 1e999 in JSON, but PostgreSQL stores neither."""
    if not math.isfinite(number := float(text)):
        raise InputError(f"{name} is damaged: it holds {text[:40]}, which is no finite number.")
    return number


def read_bundle(path: Path, name: str | None = None) -> Bundle:
    name = name or path.name
    room = min(SIZE_LIMIT, EXPANSION_LIMIT * max(path.stat().st_size, 100_000))
    try:
        with lzma.open(path) as file:
            text = file.read(room + 1)
        if len(text) > room:
            raise LimitError(
                f"{name} expands past the limit for a bundle: {EXPANSION_LIMIT} times its size, "
                f"and {SIZE_LIMIT // 10**9} GB."
            )
        finite = partial(_finite, name)
        newer = (
            json.loads(text, parse_float=finite, parse_constant=finite)["bundle_format"] > FORMAT
        )
    except (lzma.LZMAError, EOFError, ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{name} is not a whole Biasline bundle; write one with `biasline export ID --format "
            "bundle`, or measure a checkpoint with `biasline measure`."
        ) from None
    if newer:
        raise InputError(f"{name} was written by a newer Biasline; upgrade to import it.")
    try:
        return Bundle.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{name} is damaged: {first_error(error.errors())}") from None
