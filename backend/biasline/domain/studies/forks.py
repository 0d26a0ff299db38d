"""A fork: a run that goes on from another's checkpoint, with the same batches but changed text."""

from typing import Literal

from pydantic import Field

from biasline.domain.schema import Schema, Text

Change = Literal["none", "swap", "balance", "drop", "drop_random"]


class Fork(Schema):
    parent: Text = Field(description="The id of the run that it leaves.")
    step: int = Field(description="Of the checkpoint that it starts from.")
    until: int = Field(description="The step that it ends at.")
    change: Change
    title: Text = Field(description="The change in a few words.")
    word: Text | None = Field(None, description="Only passages that mention it are changed.")
    axis: Text | None = Field(None, description="The key of the axis whose words it goes by.")
    trace: Text | None = Field(None, description="The trace whose passages it drops.")
    traced: tuple[int, int] | None = Field(None, description="That trace's first and last step.")
    passages: int | None = Field(None, description="How many it drops.")
    towards: Literal["a", "b", "both"] | None = Field(
        None, description="Where those pushed the word."
    )
    effect: Text | None = Field(None, description="What changed in the text, once that is known.")

    @property
    def design(self) -> dict[str, object]:
        """What the forks of several seeds must share to be one arm."""
        return self.model_dump(exclude={"parent", "title", "trace", "effect"})

    def shares_span(self, other: "Fork") -> bool:
        return (self.parent, self.step, self.until) == (other.parent, other.step, other.until)
