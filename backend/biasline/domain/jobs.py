"""Jobs, what they leave, and the workers that do them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from biasline.domain.schema import Schema
from biasline.domain.studies.study import Clock, ErrorInfo, Status

JobKind = Literal[
    "train", "embeddings", "measure", "sweep", "corpus", "fetch", "translate", "debias", "trace"
]
QUEUES = ("train", "analysis", "interactive")


class Job(Schema):
    id: str
    study: str
    study_name: str
    run: str
    seed: int
    run_label: str = Field("", description="What tells its run from the study's others.")
    kind: JobKind
    checkpoint: str | None
    step: int | None
    clock: Clock = "step"
    measure: str | None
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
    stopping: bool = Field(False, description="It is finishing its jobs and takes no more.")
