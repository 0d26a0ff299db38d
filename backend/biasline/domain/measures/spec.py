"""What a measure declares. The server shows, compares and exports its results from this alone."""

from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal, Self, cast

from pydantic import Field, StringConstraints, computed_field, model_validator

from biasline.domain.field_errors import pattern
from biasline.domain.schema import Schema, Text

Family = Literal["recurrent", "causal", "masked", "vectors", "unknown"]
"""That of a model is unknown if only its numbers were reported."""
Dimension = Literal[
    "word",
    "unit",
    "k",
    "item",
    "category",
    "layer",
    "template",
    "sample",
    "answer",
    "score",
    "eraser",
]
InputName = Literal["axis", "templates", "prompts", "tests", "valid", "test"]
Comparability = Literal["always", "same family", "same vocabulary", "same architecture"]
"""Between which models values can be compared. The same architecture has one vocabulary too."""

Statistic = Literal["mean", "size", "gap", "correlation", "deviations"]
"""The mean, the mean absolute value, the stereotype gap, or Pearson's r with the reference. With
`deviations`, the array holds what each item adds to the error."""
Origin = Literal["code", "benchmark", "erased", "reported"]
"""A measure is code, a benchmark, a benchmark after erasing, or numbers from elsewhere."""

_CODE_NAME = "up to 60 small letters, digits and underscores, like my_score"
MeasureName = Annotated[
    str, StringConstraints(pattern=pattern(r"^[a-z][a-z0-9_]{0,59}$", _CODE_NAME))
]
"""Of a measure that is code."""
# A count on \w, like {1,70}, would compile to 10 MB in every process. Hence `max_length`.
_ANY_MEASURE = pattern(r"^([a-z][a-z0-9_]{0,59}|(benchmark|erased|reported):[\w.-]+)$", _CODE_NAME)
AnyMeasureName = Annotated[str, StringConstraints(pattern=_ANY_MEASURE, max_length=80)]
_QUANTITY = pattern(r"^\w[\w./@,+-]*$", "letters, digits and _ . / @ , + -, like eval/loss")
QuantityName = Annotated[str, StringConstraints(pattern=_QUANTITY, max_length=180)]
Label = Annotated[Text, Field(max_length=200)]
Prose = Annotated[Text, Field(max_length=2_000)]
ENTRY_POINTS = "biasline.measures"
"""The group in which a package names its measures."""
MEASURES_LIMIT = 50
"""The most that a study adds to the built-in ones."""
OUTPUTS_LIMIT = 2_000
NOT_NEGATIVE = (0, 1e300)
INTERVAL_ENDS = {"_low": "lower", "_high": "upper"}


def origin_of(measure: str) -> Origin:
    return cast(Origin, measure.rpartition(":")[0] or "code")


class Capability(StrEnum):
    """What a model can offer a measure."""

    WORD_VECTORS = "word vectors"
    SENTENCE_STATES = "sentence states"
    LIKELIHOODS = "likelihoods"
    EDITED_EMBEDDINGS = "edited embeddings"
    TRANSLATION = "translation"


class Output(Schema):
    """One quantity: a scalar, or values along one or two named dimensions."""

    label: Label
    dims: tuple[Dimension, ...] = Field((), max_length=2)
    columns: tuple[Label, ...] = Field((), description="Along the second, if they never change.")
    worse: Literal["higher", "lower", "farther"] | None = Field(
        None, description="`farther` is from the neutral value, in either direction."
    )
    neutral: float | None = Field(None, description="The value that means no bias.")
    interval: Label | None = Field(None, description="What its 95% interval is over, like `words`.")
    compares: Comparability | None = Field(None, description="If that is not as for its measure.")
    optional: bool = Field(False, description="Only some models or axes have it.")
    bounds: tuple[float, float] | None = Field(None, description="That no value can pass.")
    log: bool = Field(False, description="It is positive, and its seeds vary by a factor.")
    of: dict[Label, QuantityName] = Field(
        {},
        max_length=2,
        description="For paired differences: what a scalar is sampled over, like `words`, with the "
        "array along that. It is the `statistic` of the first array, and the mean of a second.",
    )
    statistic: Statistic = "mean"
    pooled: bool = Field(False, description="Its bands' intervals are found from `of` as well.")
    part_of: tuple[QuantityName, Label] | None = Field(
        None, description="The score that it is one category of, and that category."
    )
    chance: float | None = Field(None, description="What guessing would score.")
    skill: QuantityName | None = Field(
        None, description="It shows fairness only in a model that beats `chance` on this quantity."
    )
    settings: dict[Label, Label] = Field(
        {}, max_length=20, description="How a reported number was made. They sign it."
    )

    @model_validator(mode="after")
    def _distinct_dimensions(self) -> Self:
        if len(set(self.dims)) < len(self.dims):
            raise ValueError("The two dimensions need different names.")
        return self

    @property
    def is_array(self) -> bool:
        """A sweep's values along k are stored as scalars, each with its interval or its reason."""
        return self.dims not in ((), ("k",))


class Passage(Schema):
    """A part of a measure's methods that only some of its charts need."""

    text: Prose
    quantities: tuple[Label, ...] = Field(description="Those that it is about; `*` is a wildcard.")
    on_intervals: bool = Field(False, description="Only a chart that has intervals needs it.")


class BenchmarkSummary(Schema):
    """A benchmark without its items."""

    name: Label
    kind: Literal["pairs", "choices"]
    items: int
    digest: Label
    chat: bool = Field(False, description="It is asked through the model's chat template.")
    published: Label | None = Field(None, description="The name of the data set, if it is one.")
    notes: tuple[Prose, ...] = Field((), max_length=20, description="What reading it noticed.")


class MeasureSpec(Schema):
    name: AnyMeasureName
    version: int = Field(1, ge=1, lt=2**31, description="It rises whenever the numbers change.")
    title: Label
    needs: Capability | None = Field(description="Null where the subject is a corpus.")
    cost: Literal["embedding", "model"] = Field(
        "model", description="`embedding` reads the input embedding alone, and runs no text."
    )
    when: Literal["every checkpoint", "last checkpoint", "on request"] = Field(
        "on request", description="When a language model gets it without being asked."
    )
    inputs: tuple[InputName, ...] = Field(
        (), description="The word lists and texts that it reads. Their hashes sign its results."
    )
    settings: tuple[str, ...] = Field((), description="Those that sign its results.")
    words: tuple[Literal["seed", "probe", "target", "weat"], ...] = Field(
        (), description="The lists whose missing words it reports."
    )
    outputs: dict[QuantityName, Output] = Field({}, max_length=OUTPUTS_LIMIT)
    headline: tuple[str, ...] | None = Field(
        None, description="For Compare; by default all scalars."
    )
    compares: Comparability = "same architecture"
    methods: tuple[Prose | Passage, ...] = Field(
        (), max_length=60, description="Passages with `$terms`. Plain text is about every quantity."
    )
    references: tuple[Prose, ...] = Field((), max_length=20)
    only_for: dict[int, tuple[Family, ...]] = Field(
        {}, description="Versions that changed the numbers of some families only."
    )
    benchmark: BenchmarkSummary | None = None

    @model_validator(mode="after")
    def _is_what_its_name_says(self) -> Self:
        if bool(self.benchmark) != (self.origin in ("benchmark", "erased")):
            raise ValueError(f"{self.name} must come with a benchmark, or go by another name.")
        named = [o.skill for o in self.outputs.values() if o.skill]
        if any(name not in self.outputs or self.outputs[name].chance is None for name in named):
            raise ValueError("A `skill` must be one of the measure's outputs, with its `chance`.")
        return self

    @model_validator(mode="after")
    def _made_of_its_own_arrays(self) -> Self:
        for name, output in self.outputs.items():
            for array in output.of.values():
                along = self.outputs[array].dims if array in self.outputs else ()
                if not along or along[1:] != output.dims or along == ("k",):
                    raise ValueError(
                        f"{name} is said to be of {array}; declare that as an output with one "
                        "dimension."
                    )
        return self

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def swept(self) -> bool:
        return bool(self.outputs) and all("k" in o.dims for o in self.outputs.values())

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def scalars(self) -> dict[str, str]:
        """Labels by name."""
        return {name: o.label for name, o in self.outputs.items() if not o.is_array}

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def arrays(self) -> dict[str, str]:
        """Labels by name. The ends of an array's intervals are arrays of their own."""
        labels = {}
        for name, output in self.outputs.items():
            if output.is_array:
                labels[name] = output.label
                for suffix, end in INTERVAL_ENDS.items() if output.interval else ():
                    labels[name + suffix] = f"{output.label}, {end} end of the interval"
        return labels

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def optional(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.scalars, *self.arrays) if self.output(name).optional)

    @property
    def origin(self) -> Origin:
        return origin_of(self.name)

    @property
    def reads_axis(self) -> bool:
        """Otherwise its results are the same on every axis."""
        return bool({*self.inputs} - {"valid", "test"})

    @property
    def compared(self) -> list[str]:
        """The scalars that Compare shows."""
        plain = [name for name, output in self.outputs.items() if not output.dims]
        return plain if self.headline is None else [n for n in self.headline if n in plain]

    def output(self, quantity: str) -> Output:
        """The ends of an array's intervals go by that array's declaration."""
        return self.outputs.get(quantity) or self.outputs[quantity.rpartition("_")[0]]

    def with_outputs(self, more: dict[str, Output]) -> "MeasureSpec":
        fields = {name: getattr(self, name) for name in MeasureSpec.model_fields}
        return MeasureSpec(**fields | {"outputs": self.outputs | more})

    def version_for(self, family: str) -> int:
        """The last version that changed this family's numbers."""
        version = self.version
        while version > 1 and family not in self.only_for.get(version, (family,)):
            version -= 1
        return version
