"""What an operator sees of a deployment: its queues and the checks of its health."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from biasline.domain.schema import Schema, StrictSchema

EMBEDDINGS_LANE = "analysis-embeddings"
"""The part of the analysis queue whose quick jobs never wait behind a slow measure."""

GPU_LANES = {"cuda": "train-cuda", "mps": "train-mps"}
"""The parts of the train queue whose runs need that kind of device."""

PLUGIN_LANES = "analysis-plugin-"
LANES = ("train", *GPU_LANES.values(), "analysis", EMBEDDINGS_LANE, "interactive")


def queue_of(lane: str) -> str:
    return lane.partition("-")[0]


def plugin_lane(measure: str) -> str:
    """The part of the analysis queue that only workers with this plug-in's measure take."""
    return PLUGIN_LANES + measure


def lanes_for(queues: list[str], device: str, measures: Sequence[str] = ()) -> list[str]:
    """What a worker with these queues, this device and these plug-ins takes jobs from."""
    others = {lane for kind, lane in GPU_LANES.items() if kind != device.partition(":")[0]}
    lanes = (*LANES, *map(plugin_lane, measures))
    return [lane for lane in lanes if queue_of(lane) in queues and lane not in others]


class Backlog(Schema):
    lane: str = Field(description="A queue, or a part of one like `train-cuda`.")
    queued: int
    running: int
    workers: int = Field(description="The living workers that take its jobs.")
    waiting_since: datetime | None = Field(description="When its oldest queued job was made.")


class Workload(Schema):
    lanes: list[Backlog]
    notices: list[str] = Field(description="What keeps jobs from running, in sentences.")


class Pruning(StrictSchema):
    keep: int = Field(3, ge=0, le=10**6, description="Checkpoints a run that keep their weights.")


class Freed(Schema):
    checkpoints: int = Field(description="Those that lost their weights. Every result stays.")
    size: int = Field(description="The bytes that were deleted.")


class Check(Schema):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str


class Readiness(Schema):
    status: Literal["ready"] = "ready"
