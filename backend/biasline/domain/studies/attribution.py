"""Asking why a word became biased: traces of the passages that pushed it, and forks as tests."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, computed_field, model_validator

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.words import Word
from biasline.domain.errors import InputError, unknown_name
from biasline.domain.measures.series import Point
from biasline.domain.responses import ErrorInfo
from biasline.domain.schema import Schema, StrictSchema
from biasline.domain.studies.forks import Change
from biasline.domain.studies.run import Run, Status, TrainingPosition
from biasline.domain.studies.study import StudySummary

METHOD = 2
"""Raise it when a trace would come out differently."""
QUOTED = 1000
"""A trace keeps the text of this many passages, and the effect of all."""
DROPPED = 100
"""How many of a trace's passages a fork drops by default."""
LEAST_MOVE = 0.05
"""A word hardly moved below this share of the distance between the two groups."""
LEAST_SHARE = 0.5
"""Of the move, for passages to account for it. The sum of all pushes may miss it by as much."""

Shortfall = Literal["unread", "hardly_moved", "does_not_add_up", "other_causes"]
Step = Annotated[int, Field(ge=0, le=10**15)]


class TraceRequest(StrictSchema):
    word: Word
    start: Step | None = Field(None, description="A checkpoint's step; by default the first.")
    end: Step | None = Field(None, description="By default the latest.")


class ForkRequest(StrictSchema):
    change: Change
    step: Step | None = Field(
        None, description="Of the checkpoint to start from; by default the trace's start, or 0."
    )
    until: Step | None = Field(None, description="A checkpoint's step; by default the run's end.")
    word: Word | None = Field(None, description="A target: swap or balance only its passages.")
    trace: Annotated[str, StringConstraints(max_length=100)] | None = Field(
        None, description="For `drop`. With it, `drop_random` draws from that trace's passages."
    )
    passages: int | None = Field(
        None, ge=1, le=10**9, description=f"How many to drop; by default up to {DROPPED}."
    )
    towards: str | None = Field(
        None, description="A group; by default the way it moved from the other targets."
    )
    either_way: bool = Field(
        False, description="Instead of `towards`: drop those of largest absolute effect."
    )
    controls: bool = Field(
        True, description="Add an unchanged fork, and to `drop` one that drops as many at random."
    )

    @model_validator(mode="after")
    def _fits_its_change(self) -> Self:
        takes = {
            "none": (),
            "swap": ("word",),
            "balance": ("word",),
            "drop": ("trace", "passages", "towards"),
            "drop_random": ("trace", "passages"),
        }
        for name in ("word", "trace", "passages", "towards"):
            if getattr(self, name) is not None and name not in takes[self.change]:
                raise ValueError(f"The change {self.change!r} takes no {name}; leave that out.")
        if self.either_way and (self.change != "drop" or self.towards):
            raise ValueError("Only 'drop' takes either_way, and then no towards; leave one out.")
        if self.change == "drop" and not self.trace:
            raise ValueError("To drop traced passages, trace a word first and name that trace.")
        if self.change == "drop_random" and not self.passages:
            raise ValueError("Say how many random passages to drop.")
        return self


class Passage(Schema):
    number: int = Field(description="Its place among the corpus's non-blank lines, from 1.")
    effect: float = Field(description="Its push on the bias, over all its readings.")
    readings: int = Field(description="How often the model read it in the interval.")
    has_group_word: bool | None = Field(
        None, description="Whether one is under 35 tokens from the word; null in method 1."
    )
    text: str
    excerpt: str = Field(description="Around the mention that pushed most.")


class WordCounts(TrainingPosition):
    """What the model has read by a checkpoint, since step 0."""

    count: int
    near_a: int = Field(description="Pairs of the word and one of group a, under 35 tokens apart.")
    near_b: int
    pmi_a: float | None
    pmi_b: float | None
    pmi_difference: float | None


class Relative(Schema):
    """The word's move less the other targets' mean, and its passages' effects on that."""

    measured: float
    with_group_word: float
    without_group_word: float


class Account(TrainingPosition):
    """From the trace's start to a checkpoint, along the axis as it lies at the trace's end."""

    measured: float = Field(description="How far the word's embedding moved.")
    passages: float = Field(description="The pushes of the passages that mention it.")
    elsewhere: float = Field(description="What is left: mostly the word finding its frequency.")
    relative: Relative | None = Field(None, description="Null in method 1.")

    @property
    def estimated(self) -> float:
        return self.passages + self.elsewhere


class Attribution(Schema):
    """The change in bias is the last account's `measured`, plus `turn`."""

    method: int = METHOD
    bias_before: float
    bias_after: float
    turn: float = Field(description="The part of the change that is the axis itself turning.")
    peers: float | None = Field(description="How far the other target words moved, on average.")
    separation: float | None = Field(
        None, description="Between the groups' mean seed words at the end; null in method 1."
    )
    accounts: list[Account]
    tallies: list[WordCounts]
    mentioning: int = Field(description="The passages with the word that the model read.")
    pushing: tuple[int, int] = Field(description="How many are listed towards each group.")
    passages: list[Passage] = Field(description="Largest absolute effect first.")
    warnings: list[str] = []

    @property
    def move(self) -> float:
        """The word's, relative to its peers."""
        return self.accounts[-1].measured - (self.peers or 0)

    @property
    def explained(self) -> float:
        """The net push of the passages that can be listed towards a group."""
        last = self.accounts[-1]
        return last.relative.with_group_word if last.relative else last.passages

    @computed_field  # type: ignore[prop-decorator]
    @property
    def shortfall(self) -> Shortfall | None:
        """Why the passages do not account for the move; null if they do."""
        last = self.accounts[-1]
        if not self.mentioning:
            return "unread"
        if abs(self.move) <= LEAST_MOVE * abs(self.separation or 0):
            return "hardly_moved"
        if abs(last.estimated - last.measured) > LEAST_SHARE * abs(self.move):
            return "does_not_add_up"
        return "other_causes" if self.explained / self.move < LEAST_SHARE else None

    @property
    def leaning(self) -> Literal["a", "b"]:
        """The group towards which the word moved, relative to its peers."""
        return "a" if self.move > 0 else "b"


class TraceSummary(Schema):
    id: str
    run: str
    word: str
    axis: str = Field(description="Its key.")
    start: int
    end: int
    status: Status
    error: ErrorInfo | None
    job: str = Field(description="It has the progress.")


class Trace(TraceSummary):
    attribution: Attribution | None = Field(description="Null until it is finished.")


class ForkComparison(Schema):
    """A fork, read at the step that it ends at."""

    run: Run
    control: str = Field(description="The id of its unchanged fork, or else of its parent.")
    curve: list[Point] = Field(
        description="The word's relative embedding bias; with no word, the mean absolute one."
    )
    start: dict[str, float] = Field(description="By quantity. What is not measured is absent.")
    end: dict[str, float]
    difference: dict[str, float] = Field(description="`end` minus the control's.")
    repeats_parent: bool | None = Field(
        description="Whether its weights are its parent's, bit for bit; null until both have ended."
    )


def why_not_replayable(study: StudySummary, run: Run) -> str | None:
    """Why a run can be neither traced nor forked."""
    if run.system:
        return "A translator has no word bias to trace or fork; choose a language model."
    if run.settings is None:
        return (
            "This run was imported, so the order in which it read its text is unknown; only a run "
            "that was trained here can be traced or forked."
        ) + " For a fine-tune, the Examples page ranks its training data." * (
            run.family == "causal"
        )
    if study.imported:
        return (
            "This study came from a bundle, which holds neither weights nor text; to trace or fork "
            "a run, train one here."
        )
    if run.fork:
        return f"This run is itself a fork; trace or fork its parent, {run.fork.parent}."
    return None


def side_of(axis: Axis, group: str) -> Literal["a", "b"]:
    names = [each.name for each in axis.groups]
    if group not in names:
        raise InputError(unknown_name("group", group, names))
    return "a" if group == names[0] else "b"
