"""Asking for a study or a run to be measured again."""

from pydantic import Field

from biasline.domain.jobs import JobKind
from biasline.domain.schema import Schema, StrictSchema

MEASURING_JOBS: tuple[JobKind, ...] = ("embeddings", "measure", "added_measure", "sweep", "corpus")


class RemeasureRequest(StrictSchema):
    older: bool = Field(False, description="Only the results of an older version of a measure.")


class Remeasuring(Schema):
    """Each result stays until its new one is stored."""

    study: str
    runs: list[str]
    jobs: list[str] = Field(description="Those that were queued.")
    checkpoints: int = Field(description="How many are being measured again.")
    without_weights: int = Field(description="How many cannot be, and keep their results.")
    note: str
