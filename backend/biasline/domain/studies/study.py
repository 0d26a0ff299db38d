"""A study as the API serves it."""

from collections import defaultdict
from datetime import datetime
from typing import Self

from pydantic import Field, JsonValue

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import builtin_keys
from biasline.domain.errors import NotFoundError, unknown_name
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.schema import Schema
from biasline.domain.studies.run import Arm, Run, Status
from biasline.domain.translation.study import TranslationSetup


class Corpus(Schema):
    id: str
    name: str
    generated: bool
    selected: bool = Field(description="Its sentences were chosen, so its statistics are skewed.")
    licence: str | None = None


class TemplateSet(Schema):
    name: str
    count: int
    digest: str


class AxisEntry(Schema):
    """One version of an axis, without its words."""

    key: str
    name: str = Field(description="With its language, like `gender-nl`.")
    version: int
    label: str
    groups: tuple[str, str]
    targets: int
    source: str | None
    builtin: bool

    @property
    def origin(self) -> str:
        marks = ["built in"] * self.builtin
        marks += ["model-labelled"] * (self.source or "").startswith("Model-labelled")
        return ", ".join(marks) or "added here"

    @classmethod
    def of(cls, axis: Axis) -> "AxisEntry":
        key, (a, b) = axis.key, axis.groups
        return cls(
            key=key,
            name=axis.slug,
            version=axis.version or 1,
            label=axis.label,
            groups=(a.name, b.name),
            targets=len(axis.targets),
            source=axis.source,
            builtin=key in builtin_keys(),
        )


class LeadingGap(Estimate):
    """A stereotype gap at the newest checkpoint that has one, over the seeds that are there."""

    quantity: str
    seeds: int


class StudySummary(Schema):
    id: str
    name: str
    status: Status
    created_at: datetime
    preset: str | None = Field(description="Null for imported checkpoints.")
    corpus: Corpus | None = Field(description="Null if imported checkpoints came without theirs.")
    runs: list[Run] = Field(description="Without forks, which `status` does not wait for either.")
    forks: list[Run] = []
    revision: int = Field(description="Grows whenever the study's results or state change.")
    imported: bool = Field(description="It came from a bundle, so it has results only.")
    tags: list[str] = []
    summary: str = Field("", description="The first line of its notes, in Markdown.")
    archived: bool = False
    deleted_at: datetime | None = None
    review: dict[str, int] = Field({}, description="How many findings are in each status.")
    accuracy: list[float] = Field(
        description="The first run's probe accuracy, or share of genders right, by checkpoint."
    )
    gap: LeadingGap | None = Field(None, description="Of its first arm, and only in the list.")
    translation: TranslationSetup | None = Field(None, description="Null for language models.")
    chosen_arm: str | None = Field(None, description="The one that `?arm=` chose; else its first.")

    @property
    def arms(self) -> dict[str, Arm]:
        """By name, in the order in which they were added. Forks come last."""
        members = defaultdict(list)
        for run in self.runs_and_forks:
            members[run.arm].append(run)
        return {name: Arm(runs) for name, runs in members.items()}

    @property
    def arm(self) -> Arm:
        """The chosen one."""
        name = self.chosen_arm or self.runs[0].arm
        return Arm([run for run in self.runs_and_forks if run.arm == name])

    @property
    def names_arm(self) -> bool:
        """Whether a caption must say which arm is meant."""
        return any(run.arm != self.arm.name for run in self.runs)

    @property
    def is_reported(self) -> bool:
        """Whether Biasline has measured none of its arms."""
        return all(run.family == "unknown" for run in self.runs)

    def on_arm(self, arm: str | None) -> Self:
        """The same study, with another arm chosen. None leaves the choice as it is."""
        if arm is not None and arm not in self.arms:
            raise NotFoundError(unknown_name("arm", arm, self.arms))
        return self.model_copy(update={"chosen_arm": arm}) if arm else self

    @property
    def runs_and_forks(self) -> list[Run]:
        return [*self.runs, *self.forks]


class Study(StudySummary):
    notes: str = Field("", description="Markdown.")
    version: int = Field(1, description="Of its name, tags and notes.")
    axis: Axis = Field(description="The one that `?axis=` chose; by default its first.")
    templates: TemplateSet
    axes: list[AxisEntry] = Field([], description="All that it is measured on, its first first.")
    guard: RuleSet | None = Field(None, description="The rules that mark the timeline of `axis`.")
    measures: list[MeasureSpec] = Field([], description="Those that it gets besides the built-in.")
    provenance: dict[str, JsonValue] = Field(description="For a recorded study, what made it.")

    @property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.measures)

    @property
    def inputs(self) -> dict[str, str]:
        """What tells the results of `axis` from those of its other axes."""
        return self.axis.inputs(self.templates.digest)

    @property
    def added_axis(self) -> str | None:
        """The key of `axis`, unless that is its first."""
        key = self.axis.key
        return key if self.axes and key != self.axes[0].key else None

    def shared_axis(self, other: "Study") -> str | None:
        """The key of the other's chosen axis, if this study has that too."""
        key = other.axis.key
        return key if any(entry.key == key for entry in self.axes) else None

    def choose_runs(self, seed: int | None = None, arm: str | None = None) -> list[Run]:
        """The runs of one arm, by default the chosen one, or the one of them with this seed."""
        members = self.on_arm(arm).arm.runs
        chosen = [run for run in members if seed in (None, run.seed)]
        if not chosen:
            seeds = ", ".join(str(run.seed) for run in members)
            raise NotFoundError(f"The study has no seed {seed}; it has {seeds}.")
        return chosen
