"""Renaming and removing a study's arms, runs, checkpoints and added axes."""

from typing import Literal

from pydantic import Field

from biasline.domain.formatting import listing, plural
from biasline.domain.schema import Schema, StrictSchema, Text
from biasline.domain.studies.requests import Name

ContentKind = Literal["arm", "run", "checkpoint", "axis"]


class Removal(Schema):
    """What removing something from a study does."""

    subject: str = Field(description="What is removed, in words.")
    runs: int
    checkpoints: int
    results: int
    jobs: int = Field(description="Those that are queued or running, and are stopped.")
    dependants: list[str] = Field(
        description="The forks, traces, reverts and rankings that rest on it, and go with it."
    )
    notes: list[str] = Field(description="What else changes.")
    refusal: str | None = Field(description="Why it cannot be removed, if it cannot.")

    @property
    def summary(self) -> str:
        counts = {"run": self.runs, "checkpoint": self.checkpoints, "result": self.results}
        held = [plural(count, noun) for noun, count in counts.items() if count]
        facts = [f"That deletes {listing(held)}."] if held else []
        facts += [f"It stops {plural(self.jobs, 'job')}."] * bool(self.jobs)
        return " ".join([*facts, "It cannot be undone."])


class ArmChange(StrictSchema):
    arm: Text
    name: Name = Field(min_length=1, description="Its new name.")
