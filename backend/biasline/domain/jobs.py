"""Jobs, what they leave, and the workers that do them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from biasline.domain.measures.spec import origin_of
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema
from biasline.domain.studies.run import Clock, Status

JobKind = Literal[
    "train",
    "fetch",
    "corpus",
    "embeddings",
    "measure",
    "added_measure",
    "sweep",
    "translate",
    "debias",
    "trace",
    "revert",
    "rank",
]
QUEUES = ("train", "analysis", "interactive")


class RunTask(Schema):
    """Train a run, or fetch its model from the hub."""

    kind: Literal["train", "fetch"]


class CorpusTask(Schema):
    kind: Literal["corpus"] = "corpus"
    axis: str


class MeasureTask(Schema):
    """With no `measure`, all those of its kind that the checkpoint gets by default."""

    kind: Literal["embeddings", "measure", "added_measure", "sweep"]
    checkpoint: str
    axis: str | None = Field(None, description="Null for a translator.")
    measure: str | None = None


class TranslateTask(Schema):
    kind: Literal["translate"] = "translate"
    checkpoint: str
    request: str


class DebiasTask(Schema):
    kind: Literal["debias"] = "debias"
    checkpoint: str
    axis: str
    debiased: str


class TraceTask(Schema):
    kind: Literal["trace"] = "trace"
    checkpoint: str
    axis: str
    trace: str


class RevertTask(Schema):
    kind: Literal["revert"] = "revert"
    checkpoint: str
    axis: str
    revert: str


class RankTask(Schema):
    kind: Literal["rank"] = "rank"
    checkpoint: str
    axis: str
    ranking: str


Task = (
    RunTask
    | CorpusTask
    | MeasureTask
    | TranslateTask
    | DebiasTask
    | TraceTask
    | RevertTask
    | RankTask
)
"""What a job is to do. A run has one job for each task."""


def is_sweep(kind: JobKind, measure: str | None) -> bool:
    """Whether a job only judges the erasers, or sweeps τ. A run is whole without those."""
    return kind == "sweep" or (kind == "added_measure" and origin_of(measure or "") == "erased")


class Job(Schema):
    id: str
    study: str
    study_name: str
    run: str
    seed: int
    run_label: str = Field("", description="What tells its run from the study's others.")
    task: Task = Field(discriminator="kind")
    kind: JobKind
    checkpoint: str | None
    step: int | None
    clock: Clock = "step"
    measure: str | None = Field(description="If it computes a single one.")
    axis: str | None = Field(None, description="Its key; null for the study's first axis.")
    axis_label: str | None = None
    queue: str
    status: Status
    attempt: int
    stage: str | None
    done: int
    total: int | None
    unit: str | None
    rate: float | None = Field(description="Units a second.")
    seconds_left: float | None
    error: ErrorInfo | None
    worker: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobCount(Schema):
    jobs: int = Field(description="How many were cancelled, or queued again.")


class Debiased(Schema):
    """A checkpoint with an eraser applied. It can be downloaded once it is `finished`."""

    id: str
    checkpoint: str
    eraser: str
    k: int
    status: Status
    error: ErrorInfo | None


class LogLine(Schema):
    time: datetime
    text: str


class Worker(Schema):
    id: str
    host: str
    queues: list[str]
    alive: bool
    seen_at: datetime
    device: str = "cpu"
    threads: int = 1
    version: str = ""
    measures: list[str] = Field([], description="Those of its plug-ins.")
    stopping: bool = Field(False, description="It is finishing its jobs and takes no more.")
