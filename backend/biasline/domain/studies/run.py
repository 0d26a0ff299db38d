"""A run with its model and checkpoints, and the arm that groups runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field

from biasline.domain.axes.axis import Axis
from biasline.domain.measures.gaps import leading_gaps
from biasline.domain.measures.spec import Family
from biasline.domain.presets import TrainingSettings
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema, Text
from biasline.domain.studies.forks import Fork
from biasline.domain.translation.study import System

Status = Literal["queued", "running", "finished", "failed", "cancelled"]
Clock = Literal["step", "epoch", "position"]
Dtype = Literal["float32", "bfloat16"]
BASELINE = "baseline"
ACTIVE: tuple[Status, ...] = ("queued", "running")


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


def overall_status(statuses: list[Status]) -> Status:
    """The status of a whole from those of its parts; it is active until all of them end."""
    if statuses and all(status == "queued" for status in statuses):
        return "queued"
    if any(status in ACTIVE for status in statuses):
        return "running"
    endings: tuple[Status, ...] = ("failed", "cancelled")
    return next((status for status in endings if status in statuses), "finished")
