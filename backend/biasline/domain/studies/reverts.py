"""Asking where a change lies: the gap with each block put back to an earlier checkpoint."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema, StrictSchema
from biasline.domain.studies.run import Status

METHOD = 1
"""Raise it when the gaps would come out differently."""


class RevertRequest(StrictSchema):
    to: Annotated[str, StringConstraints(max_length=100)] | None = Field(
        None, description="The id of a checkpoint of the same model; by default the run's first."
    )


class GapValues(Schema):
    by_word: list[float] = Field(description="Each target's likelihood bias.")
    by_prompt: list[float] = Field(description="The stereotype gap in each prompt.")


class RevertedGaps(Schema):
    words: tuple[str, ...]
    earlier: GapValues
    later: GapValues
    reverted: list[tuple[str, GapValues | None]] = Field(
        description="By layer, in order; null for one that is the same in both checkpoints."
    )

    @model_validator(mode="after")
    def _line_up(self) -> Self:
        sets = [self.earlier, self.later, *(values for _, values in self.reverted if values)]
        sizes = {(len(each.by_word), len(each.by_prompt)) for each in sets}
        if sizes != {(len(self.words), len(self.later.by_prompt))}:
            raise ValueError("A revert's values are not for the same words and prompts.")
        return self


class Revert(Schema):
    id: str
    run: str
    checkpoint: str
    step: int
    to: str = Field(description="The checkpoint whose blocks are put into it.")
    to_run: str
    to_step: int
    status: Status
    error: ErrorInfo | None
    job: str | None = Field(description="It has the progress. One from a bundle has none.")
    gaps: RevertedGaps | None = Field(description="Null until it is finished.")
