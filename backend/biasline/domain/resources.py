"""The studies, runs, checkpoints and jobs that the API serves."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import Field, JsonValue

from biasline.domain.axis import Axis
from biasline.domain.errors import NotFoundError
from biasline.domain.presets import TrainingSettings
from biasline.domain.shapes import Shape

Status = Literal["queued", "running", "finished", "failed", "cancelled"]
JobKind = Literal["train", "measure", "sweep", "corpus"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
QUEUES = ("train", "analysis", "interactive")

Item = TypeVar("Item")


class Page(Shape, Generic[Item]):
    items: list[Item]
    total: int
    limit: int
    offset: int


class Fault(Shape):
    code: str
    message: str


class ErrorBody(Shape):
    """The body of every response that is not a success."""

    error: Fault


class Health(Shape):
    status: Literal["ok"] = "ok"
    name: Literal["biasline"] = "biasline"
    version: str


class Upload(Shape):
    id: str
    name: str
    size: int


class Corpus(Shape):
    id: str
    name: str
    generated: bool
    selected: bool = Field(description="Its sentences were chosen, so its statistics are skewed.")
    licence: str | None = None


class TemplateSet(Shape):
    name: str
    count: int
    digest: str


class Moment(Shape):
    """A point in a run's training."""

    step: int
    tokens: int
    epoch: float


class Checkpoint(Moment):
    id: str
    run: str
    tensor_hash: str
    has_weights: bool
    train_loss: float | None = None
    learning_rate: float | None = None


class Timetable(Shape):
    """What the trainer settled once it had read the corpus."""

    end: Moment
    early_step: int
    checkpoints: int
    vocabulary: int
    vocabulary_digest: str
    corpus_tokens: int
    corpus_digest: str


class Run(Shape):
    id: str
    study: str
    name: str
    status: Status
    seed: int
    arm: str
    settings: TrainingSettings
    timetable: Timetable | None = None
    hardware: str | None = None
    error: Fault | None = None
    step: int | None = Field(None, description="The step of the newest checkpoint.")


class StudySummary(Shape):
    id: str
    name: str
    status: Status
    created_at: datetime
    preset: str
    corpus: Corpus
    runs: list[Run]
    revision: int = Field(description="Grows whenever the study's results or state change.")
    imported: bool
    accuracy: list[float] = Field(description="The first run's probe accuracy, by checkpoint.")


class Study(StudySummary):
    axis: Axis
    templates: TemplateSet
    provenance: dict[str, JsonValue] = Field(description="For a recorded study, what made it.")

    def choose_runs(self, seed: int | None = None) -> list[Run]:
        """The runs of the study's first arm, or the one of them with this seed."""
        arm = [run for run in self.runs if run.arm == self.runs[0].arm]
        chosen = [run for run in arm if seed in (None, run.seed)]
        if not chosen:
            seeds = ", ".join(str(run.seed) for run in arm)
            raise NotFoundError(f"The study has no seed {seed}; it has {seeds}.")
        return chosen


class Job(Shape):
    id: str
    study: str
    study_name: str
    run: str
    seed: int
    kind: JobKind
    checkpoint: str | None
    step: int | None
    measure: str | None
    queue: str
    status: Status
    attempt: int
    stage: str | None
    done: int
    total: int | None
    unit: str | None
    rate: float | None = Field(description="Units a second.")
    seconds_left: float | None
    error: Fault | None
    worker: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class LogLine(Shape):
    time: datetime
    text: str


class Worker(Shape):
    id: str
    host: str
    queues: list[str]
    alive: bool
    seen_at: datetime


def overall_status(statuses: list[Status]) -> Status:
    """The status of a whole from those of its parts; it is active until all of them end."""
    if statuses and all(status == "queued" for status in statuses):
        return "queued"
    if any(status in ACTIVE for status in statuses):
        return "running"
    endings: tuple[Status, ...] = ("failed", "cancelled")
    return next((status for status in endings if status in statuses), "finished")
