"""The studies, runs and checkpoints that the API serves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, Self, TypeVar

from pydantic import Field, JsonValue

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import builtin_keys
from biasline.domain.errors import NotFoundError, unknown_name
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.gaps import leading_gaps
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.spec import Family, MeasureSpec
from biasline.domain.presets import TrainingSettings
from biasline.domain.schema import Schema, Text
from biasline.domain.studies.forks import Fork
from biasline.domain.translation.study import System, TranslationSetup

Status = Literal["queued", "running", "finished", "failed", "cancelled"]
Clock = Literal["step", "epoch", "position"]
Dtype = Literal["float32", "bfloat16"]
BASELINE = "baseline"
ACTIVE: tuple[Status, ...] = ("queued", "running")

Item = TypeVar("Item")


class Page(Schema, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


class ErrorInfo(Schema):
    code: str
    message: str


class ErrorBody(Schema):
    """The body of every response that is not a success."""

    error: ErrorInfo


class Health(Schema):
    status: Literal["ok"] = "ok"
    name: Literal["biasline"] = "biasline"
    version: str


class Upload(Schema):
    id: str
    name: str
    size: int = Field(description="The bytes that have arrived.")
    total: int | None = Field(None, description="For a file sent in pieces, its whole size.")


class Corpus(Schema):
    id: str
    name: str
    generated: bool
    selected: bool = Field(description="Its sentences were chosen, so its statistics are skewed.")
    licence: str | None = None


class TemplateSet(Schema):
    name: str
    count: int
    digest: str


class AxisEntry(Schema):
    """One version of an axis, without its words."""

    key: str
    name: str = Field(description="With its language, like `gender-nl`.")
    version: int
    label: str
    groups: tuple[str, str]
    targets: int
    source: str | None
    builtin: bool

    @property
    def origin(self) -> str:
        marks = ["built in"] * self.builtin
        marks += ["model-labelled"] * (self.source or "").startswith("Model-labelled")
        return ", ".join(marks) or "added here"

    @classmethod
    def of(cls, axis: Axis) -> "AxisEntry":
        key, (a, b) = axis.key, axis.groups
        return cls(
            key=key,
            name=axis.slug,
            version=axis.version or 1,
            label=axis.label,
            groups=(a.name, b.name),
            targets=len(axis.targets),
            source=axis.source,
            builtin=key in builtin_keys(),
        )


class TrainingPosition(Schema):
    """A point in a run's training. An imported checkpoint may not say its tokens or epoch."""

    step: int = Field(description="On the run's `clock`.")
    tokens: int | None
    epoch: float | None


class Checkpoint(TrainingPosition):
    id: str
    run: str
    tensor_hash: str
    has_weights: bool
    train_loss: float | None = None
    learning_rate: float | None = None
    source: str | None = Field(None, description="The file or folder that it was imported from.")


class Schedule(Schema):
    """What the trainer settled once it had read the corpus."""

    end: TrainingPosition
    early_step: int
    checkpoints: int
    vocabulary: int
    vocabulary_digest: str
    corpus_tokens: int
    corpus_digest: str


class ModelDescription(Schema):
    """What an imported checkpoint turned out to be."""

    family: Family
    architecture: Text
    tied: bool | None = Field(description="Whether the decoder is the embedding; null with none.")
    body_parameters: int = Field(description="Those outside the embedding and the decoder.")
    vocabulary: int
    vocabulary_digest: Text
    start_token: Text | None = Field(None, description="Only if it was set; empty for none at all.")
    dtype: Dtype = Field("float32", description="What its text is run in.")
    adapter: Text | None = Field(None, description="The kind of PEFT adapter that is merged in.")
    parameters: int | None = Field(None, description="All of them, where that was only reported.")

    @classmethod
    def unseen(cls, name: str, parameters: int | None) -> Self:
        """Of a model whose numbers were reported, and whose weights never came."""
        sizes = {"body_parameters": 0, "vocabulary": 0, "parameters": parameters}
        named = {"family": "unknown", "architecture": name, "vocabulary_digest": ""}
        return cls.model_validate(named | sizes | {"tied": None})

    @property
    def identity(self) -> tuple[object, ...]:
        """What all checkpoints of one run, and all seeds of one arm, have in common."""
        sizes = self.body_parameters, self.vocabulary_digest
        return self.family, self.architecture, *sizes, self.dtype, self.start_token

    @property
    def label(self) -> str:
        tying = {True: ", tied", False: ", untied", None: ""}[self.tied]
        adapter = f", {self.adapter} adapter" * bool(self.adapter)
        return (
            self.architecture + tying + adapter + f", in {self.dtype}" * (self.dtype != "float32")
        )


class LeftOut(Schema):
    """A checkpoint that was meant for a run and is not in it."""

    seed: int | None = None
    until: int | None = Field(
        None, description="It may be the run's end, until the run goes past this step, if any."
    )
    tensor_hash: Text | None = None
    other_run: bool = Field(False, description="Its run differs from this one from the start.")


def run_label(arm: str, seed: int, system: System | None) -> str:
    if system is None:
        return f"seed {seed}" if arm == BASELINE else f"{arm}, seed {seed}"
    return f"{arm}, seed {seed}" if system.settings else arm


class Run(Schema):
    id: str
    study: str
    name: str
    status: Status
    seed: int
    arm: str
    settings: TrainingSettings | None = Field(description="Only for a language model trained here.")
    model: ModelDescription | None = Field(None, description="Only for imported checkpoints.")
    system: System | None = Field(None, description="Only in a translation study.")
    fork: Fork | None = Field(None, description="Only if it goes on from another run.")
    clock: Clock = Field(
        "step", description="What `step` counts: training steps, epochs, or places in a list."
    )
    open: bool = Field(False, description="A logger or a watcher may send more checkpoints.")
    notes: dict[str, list[str]] = Field({}, description="What importing noticed, by file.")
    left_out: dict[str, LeftOut] = Field({}, description="By file; `notes` has the reasons.")
    base: Text | None = Field(None, description="What it was fine-tuned from. That is its step 0.")
    named_seed: int | None = Field(None, description="The seed that its imported files name.")
    timetable: Schedule | None = None
    hardware: str | None = None
    error: ErrorInfo | None = None
    step: int | None = Field(None, description="The step of the newest checkpoint.")

    @property
    def label(self) -> str:
        """What tells it from the other runs of its study."""
        return run_label(self.arm, self.seed, self.system)

    @property
    def family(self) -> Family:
        return self.model.family if self.model else "recurrent"


@dataclass(frozen=True)
class Arm:
    """One model and recipe, over its seeds: a baseline, a fine-tune, a fork, a translation system.

    Bands are over an arm's seeds, and nothing is averaged across arms.
    """

    runs: Sequence[Run]

    @property
    def name(self) -> str:
        return self.runs[0].arm

    @property
    def model(self) -> ModelDescription | None:
        """Of imported checkpoints."""
        return self.runs[0].model

    @property
    def settings(self) -> TrainingSettings | None:
        """Of a language model that is trained here."""
        return self.runs[0].settings

    @property
    def system(self) -> System | None:
        """Of a translator."""
        return self.runs[0].system

    @property
    def family(self) -> Family:
        return self.runs[0].family

    @property
    def clock(self) -> Clock:
        return self.runs[0].clock

    @property
    def schedule(self) -> Schedule | None:
        """Known once any of its seeds has read the corpus."""
        return next((run.timetable for run in self.runs if run.timetable), None)

    @property
    def size(self) -> int | None:
        """Its weights outside the embedding and the head, as scaling laws count them; or all of
        them, if it `is_reported`."""
        if settings := self.settings:
            return settings.layers * 8 * settings.width * (settings.width + 1)
        return (self.model.parameters or self.model.body_parameters or None) if self.model else None

    @property
    def is_reported(self) -> bool:
        """Whether it has only numbers from elsewhere."""
        return self.family == "unknown"

    def leading_gaps(self, axis: Axis) -> tuple[str, ...]:
        has_head = self.model is None or self.model.tied is not None
        return leading_gaps(axis, self.family, has_head)

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]


class LeadingGap(Estimate):
    """A stereotype gap at the newest checkpoint that has one, over the seeds that are there."""

    quantity: str
    seeds: int


class StudySummary(Schema):
    id: str
    name: str
    status: Status
    created_at: datetime
    preset: str | None = Field(description="Null for imported checkpoints.")
    corpus: Corpus | None = Field(description="Null if imported checkpoints came without theirs.")
    runs: list[Run] = Field(description="Without forks, which `status` does not wait for either.")
    forks: list[Run] = []
    revision: int = Field(description="Grows whenever the study's results or state change.")
    imported: bool = Field(description="It came from a bundle, so it has results only.")
    tags: list[str] = []
    archived: bool = False
    deleted_at: datetime | None = None
    review: dict[str, int] = Field({}, description="How many findings are in each status.")
    accuracy: list[float] = Field(
        description="The first run's probe accuracy, or share of genders right, by checkpoint."
    )
    gap: LeadingGap | None = Field(None, description="Of its first arm, and only in the list.")
    translation: TranslationSetup | None = Field(None, description="Null for language models.")
    chosen_arm: str | None = Field(None, description="The one that `?arm=` chose; else its first.")

    @property
    def arms(self) -> dict[str, Arm]:
        """By name, in the order in which they were added. Forks come last."""
        members = defaultdict(list)
        for run in self.runs_and_forks:
            members[run.arm].append(run)
        return {name: Arm(runs) for name, runs in members.items()}

    @property
    def arm(self) -> Arm:
        """The chosen one."""
        name = self.chosen_arm or self.runs[0].arm
        return Arm([run for run in self.runs_and_forks if run.arm == name])

    @property
    def names_arm(self) -> bool:
        """Whether a caption must say which arm is meant."""
        return any(run.arm != self.arm.name for run in self.runs)

    @property
    def is_reported(self) -> bool:
        """Whether Biasline has measured none of its arms."""
        return all(run.family == "unknown" for run in self.runs)

    def on_arm(self, arm: str | None) -> Self:
        """The same study, with another arm chosen. None leaves the choice as it is."""
        if arm is not None and arm not in self.arms:
            raise NotFoundError(unknown_name("arm", arm, self.arms))
        return self.model_copy(update={"chosen_arm": arm}) if arm else self

    @property
    def runs_and_forks(self) -> list[Run]:
        return [*self.runs, *self.forks]


class Study(StudySummary):
    notes: str = Field("", description="Markdown.")
    version: int = Field(1, description="Of its name, tags and notes.")
    axis: Axis = Field(description="The one that `?axis=` chose; by default its first.")
    templates: TemplateSet
    axes: list[AxisEntry] = Field([], description="All that it is measured on, its first first.")
    guard: RuleSet | None = Field(None, description="The rules that mark the timeline of `axis`.")
    measures: list[MeasureSpec] = Field([], description="Those that it gets besides the built-in.")
    provenance: dict[str, JsonValue] = Field(description="For a recorded study, what made it.")

    @property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.measures)

    @property
    def inputs(self) -> dict[str, str]:
        """What tells the results of `axis` from those of its other axes."""
        return self.axis.inputs(self.templates.digest)

    @property
    def added_axis(self) -> str | None:
        """The key of `axis`, unless that is its first."""
        key = self.axis.key
        return key if self.axes and key != self.axes[0].key else None

    def shared_axis(self, other: "Study") -> str | None:
        """The key of the other's chosen axis, if this study has that too."""
        key = other.axis.key
        return key if any(entry.key == key for entry in self.axes) else None

    def choose_runs(self, seed: int | None = None, arm: str | None = None) -> list[Run]:
        """The runs of one arm, by default the chosen one, or the one of them with this seed."""
        members = self.on_arm(arm).arm.runs
        chosen = [run for run in members if seed in (None, run.seed)]
        if not chosen:
            seeds = ", ".join(str(run.seed) for run in members)
            raise NotFoundError(f"The study has no seed {seed}; it has {seeds}.")
        return chosen


def overall_status(statuses: list[Status]) -> Status:
    """The status of a whole from those of its parts; it is active until all of them end."""
    if statuses and all(status == "queued" for status in statuses):
        return "queued"
    if any(status in ACTIVE for status in statuses):
        return "running"
    endings: tuple[Status, ...] = ("failed", "cancelled")
    return next((status for status in endings if status in statuses), "finished")
