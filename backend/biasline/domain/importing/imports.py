"""An intake: uploaded files being read, what they turned out to be, and where they are to go."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from biasline.domain.axes.coverage import Coverage
from biasline.domain.benchmarks.benchmark import BenchmarkRequest
from biasline.domain.importing.options import (
    DEFAULTS,
    SAMPLE_LIMIT,
    Label,
    NamedEncodings,
    ReadingOptions,
)
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.spec import MEASURES_LIMIT, MeasureName
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema, StrictSchema, Text
from biasline.domain.studies.requests import (
    NAME_LIMIT,
    AxisChoice,
    Name,
    Seed,
    UploadedCorpus,
    UploadedTemplates,
)
from biasline.domain.studies.run import Clock, LeftOut, ModelDescription, TrainingPosition

CHECKPOINT_LIMIT = 1_000
STEP_LIMIT = 10**15
FILES_LIMIT = 10_000
ARM_LIMIT = 50

Need = Literal[
    "vocabulary", "tokenizer", "config", "padding", "weights", "encoding", "start_token", "base"
]
Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=NAME_LIMIT)]
Step = Annotated[int, Field(ge=0, le=STEP_LIMIT)]


def _relative(path: str) -> str:
    if not all(part.strip(".") for part in path.split("/")):
        raise ValueError("it must be a path like run/model.pt, with no leading / and no ..")
    return path


class ImportFile(StrictSchema):
    upload: str
    path: Annotated[Text, StringConstraints(max_length=1000), AfterValidator(_relative)] = Field(
        description="Its place among the other files. Only a label: nothing is written there."
    )


class BaseSource(StrictSchema):
    """Where the model that was fine-tuned is found."""

    files: tuple[ImportFile, ...] = Field((), max_length=FILES_LIMIT)
    hub: Name | None = Field(None, description="`OWNER/NAME[@REVISION]`, for the server to fetch.")
    checkpoint: Label | None = Field(None, description="The name of one in the intake.")
    run: str | None = Field(None, description="A run that has it as its base.")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if sum(map(bool, dict(self).values())) != 1:
            raise ValueError("Give one of a base's files, hub name, checkpoint and run.")
        return self


class InspectionRequest(ReadingOptions):
    field_noun = "field"

    files: tuple[ImportFile, ...] = Field((), max_length=FILES_LIMIT)
    hub: Annotated[Text, StringConstraints(max_length=2000)] | None = Field(
        None, description="`OWNER/NAME[@REVISIONS]`, or several with spaces between, to fetch."
    )
    bases: dict[Label, BaseSource] = Field(
        {},
        max_length=ARM_LIMIT,
        description="Under the empty name, the base of all of them. Under any other, that of the "
        "adapters that name it; else they take one among the files, or from the hub.",
    )
    base: str | None = Field(None, description="An earlier intake, whose files this takes over.")
    given: tuple[ImportFile, ...] = Field(
        (), max_length=20, description="A vocabulary, tokenizer or config.json for all of them."
    )
    study: str | None = Field(None, description="Its words stand in where the files have none.")
    arm: Name | None = Field(None, description="Of that study; by default its first.")
    sample: str = Field(
        "",
        max_length=SAMPLE_LIMIT,
        description="The start of the text for perplexity, on which a word list is tried.",
    )

    @property
    def options(self) -> ReadingOptions:
        return ReadingOptions(**{name: getattr(self, name) for name in ReadingOptions.model_fields})

    @model_validator(mode="after")
    def _has_something(self) -> Self:
        if not (self.files or self.hub or self.base or self.bases):
            raise ValueError("There is nothing to read; give files or a model on the hub.")
        for group in (self.files, self.given, *(each.files for each in self.bases.values())):
            if len({file.path for file in group}) < len(group):
                raise ValueError("Two files have the same path; put them in separate folders.")
        return self


class InspectedCheckpoint(Schema):
    """One checkpoint as it was read. With a `fault` it cannot be imported as it is."""

    name: str
    model: ModelDescription | None = None
    architecture: str | None = Field(None, description="Known even if the vocabulary is lacking.")
    vocabulary_file: str | None = None
    coverage: Coverage | None = Field(None, description="Of the gender axis.")
    step: Step | None = Field(None, description="What the files say, as are the next three.")
    tokens: int | None = None
    epoch: float | None = None
    seed: Seed | None = None
    tensor_hash: str | None = None
    is_adapter: bool = False
    base: str | None = Field(None, description="The name of the one that it was fine-tuned from.")
    is_base: bool = Field(False, description="It was read only as a base.")
    warnings: list[str] = []
    fault: ErrorInfo | None = None
    needs: Need | None = Field(None, description="What would put the fault right.")
    answers: dict[str, ReadingOptions] = Field(
        {}, description="Options under which it can be read again, by what each of them says."
    )


class PendingImport(Schema):
    id: str
    status: Literal["reading", "read"] = "reading"
    stage: str = "Waiting for its turn"
    done: int = 0
    total: int | None = None
    found: list[InspectedCheckpoint] = []
    options: ReadingOptions = DEFAULTS


class ImportPlan(StrictSchema):
    """With none of `run`, `study` and a known `key`, the checkpoints make a new study."""

    name: Name | None = None
    run: str | None = Field(None, description="Add to this run.")
    study: str | None = Field(None, description="Add to this study, by default as a new seed.")
    key: Key | None = Field(None, description="Imports with one key go to one study.")
    arm: Name | None = Field(None, description="The arm that they join; by default the first.")
    by_arm: bool | None = Field(
        None,
        description="Each folder or hub model is an arm, apart from its seed. By default that is "
        "so if they cannot be one run or its seeds.",
    )
    arm_names: dict[Label, Name] = Field({}, description="In place of those that folders give.")
    seed: Seed | None = Field(None, description="Else from a name like `seed-2`, the files, or 0.")
    by_folder: bool = Field(False, description="Each folder of checkpoints is a seed.")
    steps: dict[Text, Step] = Field({}, description="By name; these overrule what files say.")
    base: Text | None = Field(
        None,
        description="The name of the checkpoint that the others were fine-tuned from, or empty if "
        "it is the only one. It becomes step 0 of their runs, or else of the arm's or the run's. "
        "An adapter keeps the base that it was read on, which the intake's `bases` can give.",
    )
    tokens_per_step: int | None = Field(None, ge=1, le=10**10)
    valid: str | None = Field(None, description="An upload: the text for perplexity.")
    templates: Name | UploadedTemplates | None = None
    axis: AxisChoice | None = Field(None, description="An existing study gains it.")
    guard: RuleSet | None = Field(None, description="Rules that mark the timeline.")
    corpus: UploadedCorpus | None = Field(None, description="The training text, for PMI.")
    measures: tuple[MeasureName, ...] = Field((), max_length=MEASURES_LIMIT, description="To add.")
    benchmarks: tuple[BenchmarkRequest, ...] = Field((), max_length=MEASURES_LIMIT)
    encodings: NamedEncodings = {}
    sweep: bool | None = Field(None, description="By default, by the model's size.")
    drop_weights: bool = Field(
        False, description="Delete weights once they are measured, but for the base and the newest."
    )
    open: bool = Field(False, description="More checkpoints may follow.")

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if sum(value is not None for value in (self.run, self.study, self.key)) > 1:
            raise ValueError("Give only one of a run, a study and a key.")
        if self.by_folder and (self.run or self.seed is not None):
            raise ValueError("A seed for each folder cannot go with one run or one seed.")
        if self.by_arm and (self.run or self.arm or self.by_folder):
            raise ValueError(
                "An arm for each folder cannot go with one run, one arm or --by-folder."
            )
        if self.run and self.arm:
            raise ValueError("A run has its arm already; give the run or the arm.")
        if self.run and self.seed is not None:
            raise ValueError("A run has its seed already; give the run or the seed.")
        return self


class Placed(Schema):
    """Where a checkpoint goes. A `copy` is left out and loses nothing; a `skipped` one does."""

    name: str
    outcome: Literal["added", "copy", "skipped"]
    arm: str | None = Field(None, description="Only where an import has several.")
    seed: int | None = None
    moment: TrainingPosition | None = None
    origin: Literal["given", "file", "name", "order", "base"] | None = Field(
        None, description="Where its step came from; null if it has none."
    )
    notes: list[str] = Field([], description="Why it is left out, or what to be careful of.")
    left_out: LeftOut | None = Field(None, description="If it is skipped, what the run then lacks.")


class Placement(Schema):
    clock: Clock = Field(description="That of the first arm.")
    clocks: dict[str, Clock] = Field({}, description="By arm, where an import has several.")
    checkpoints: list[Placed]
    coverage: Coverage | None = Field(None, description="Of the axis that they are measured on.")

    @property
    def added(self) -> list[Placed]:
        return [placed for placed in self.checkpoints if placed.outcome == "added"]

    def clock_of(self, placed: Placed) -> Clock:
        return self.clocks.get(placed.arm or "", self.clock)

    @property
    def notes(self) -> list[str]:
        """What the user is to hear, once each."""
        return list(dict.fromkeys(note for placed in self.checkpoints for note in placed.notes))


class Imported(Placement):
    study: str
    runs: list[str]


class Unsent(StrictSchema):
    """A checkpoint that a logger, a watcher or a download could not deliver."""

    name: Annotated[Text, StringConstraints(max_length=1000)]
    reason: Annotated[Text, StringConstraints(max_length=2000)]
    step: Step | None = Field(None, description="Else the one in its name.")

    @classmethod
    def of(cls, name: str, reason: object, step: int | None = None) -> Self:
        """A file's name or an error's text may hold what no database stores."""
        name, said = (re.sub("[\0\ud800-\udfff]", "?", str(text)) for text in (name, reason))
        return cls(name=name[:1000], reason=said[:2000], step=step)


class Closing(StrictSchema):
    unsent: tuple[Unsent, ...] = Field((), max_length=FILES_LIMIT)
