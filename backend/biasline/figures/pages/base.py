"""What a page of a study declares, and what it is given to fill itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from biasline.analysis.claims.base import Claim, Overview, Topic
from biasline.analysis.claims.stereotype import FROZEN
from biasline.domain.errors import InputError, NotFoundError
from biasline.domain.formatting import as_pseudo
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.results import Signature
from biasline.domain.measures.rules import Check
from biasline.domain.measures.series import CorpusStatistics, Point, RunResults, StudyResults
from biasline.domain.studies.run import ACTIVE, Clock, Run, TrainingPosition
from biasline.domain.studies.study import Study
from biasline.figures.chart import WAITING, Chart, Json, not_applicable
from biasline.figures.curves import Timeline
from biasline.figures.pages.reader import Reader
from biasline.figures.pages.url_state import View
from biasline.figures.palette import ARMS
from biasline.figures.time_axis import TimeAxis, TimeUnit, time_units
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

MOST_POINTS = 500
"""About so many of a logged curve's values are drawn."""
NO_REFERENCE = "The axis has no reference statistics."
# Embedding bias comes after the probes, and before the slow measures.
PACE = "mean_abs_embedding_bias"
_ALWAYS = (PACE, "probe_above_chance", "mean_abs_sts_bias", "perplexity", "reference_correlation")


@dataclass(frozen=True)
class Control:
    """Sets the URL parameter `key`. Its options and value come with the page's content."""

    key: str
    label: str
    kind: Literal["select", "search", "multiple", "segments", "slider"] = "select"
    width: int = 190


@dataclass(frozen=True)
class Card:
    """A page's first card that applies is its main one."""

    key: str
    title: str
    how_to_read: str
    kind: Literal["chart", "table"] = "chart"
    wide: bool = False
    height: int | None = 320
    controls: Sequence[Control] = ()  # that change this card alone
    needs_reference: bool = False
    shown: Shown = field(default_factory=Shown)  # for its methods paragraph
    actions: Mapping[str, str] = field(default_factory=dict)  # its own buttons' labels, by action
    links: Mapping[str, str] = field(default_factory=dict)  # to the study's other pages, by slug
    folded: bool = False  # it shows only its title, and is drawn when opened


@dataclass(frozen=True)
class Choice:
    options: Mapping[str, str]
    value: str | Sequence[str] | None


@dataclass(frozen=True)
class Prompt:
    """A line above the charts for one checkpoint, with the actions that it offers."""

    text: str
    actions: Sequence[str] = ()


@dataclass(frozen=True)
class Basis:
    """What a chart is made of, where that is not all that its page shows."""

    runs: Sequence[Run]
    signatures: Mapping[str, Signature] | None = None
    fixed_steps: Mapping[str, int] = field(default_factory=dict)  # of arms off the timeline
    beside: str = ""  # what else it holds, for its caption


@dataclass(frozen=True)
class Other:
    """Side B of a comparison, or one of several arms that are overlaid."""

    study: Study
    results: StudyResults
    checkpoint: str | None  # its name

    @property
    def runs(self) -> list[Run]:
        shown = {run.run for run in self.results.runs}
        return [run for run in self.study.runs_and_forks if run.id in shown]


@dataclass
class Content:
    """`answer` is a plain sentence on the page's question, and `evidence` has its figures. Each
    holds for all checkpoints, or is given by step. `notes` change the conclusion, and `remarks` do
    not. `marked` steps stand out on the timeline."""

    charts: dict[str, Chart]
    choices: dict[str, Choice] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    marked: Sequence[int] = ()
    prompts: dict[int, Prompt] = field(default_factory=dict)
    default_step: int | None = None  # else the latest
    bases: dict[str, Basis] = field(default_factory=dict)  # by card; else the source's runs
    other: Other | None = None
    overlays: dict[str, Sequence[Other]] = field(
        default_factory=dict
    )  # by card, in place of A and B
    shown: dict[str, Shown] = field(default_factory=dict)  # replaces the cards' own
    question: str = ""  # replaces the page's own
    answer: str | Mapping[int, str] = ""
    evidence: str | Mapping[int, str] = ""
    remarks: list[str] = field(default_factory=list)
    warnings: Sequence[str] | None = None  # of the results behind its answer; else of all it read
    extra: Json = field(default_factory=dict)  # for a script of the page's own

    def show_only(self, *keys: str) -> None:
        """Folds all other cards."""
        for key, chart in self.charts.items():
            self.charts[key] = replace(chart, folded=key not in keys)


class PageData:
    """One arm of a study under one view. `load` fetches the results, and sets up the timeline."""

    results: StudyResults
    timeline: Timeline
    units: list[TimeUnit]  # that the timeline can run in
    has_room: bool  # for the other study's checkpoints

    def __init__(self, reader: Reader, study: Study, view: View) -> None:
        self.study, self.axis = study, study.axis
        self.reader = reader.on_axis(study.added_axis).on_arm(study.arm.name)
        self.view = view
        self.seed = view.seed if view.seed in self.seeds else None

    @property
    def seeds(self) -> list[int]:
        """Those that can be chosen."""
        return seeds_of(self.study.choose_runs())

    @property
    def runs(self) -> list[Run]:
        """Those that the page shows."""
        return self.study.choose_runs(self.seed)

    def load(
        self,
        series: Sequence[str] = (),
        arrays: Sequence[str] = (),
        word: str | None = None,
        paired: bool = False,
    ) -> list[RunResults]:
        names = list(dict.fromkeys((*_ALWAYS, *series)))
        self.results = self.reader.results(
            self.study.id, names, arrays, self.seed, word, paired=paired, points=MOST_POINTS
        )
        self.timeline = self.timeline_with()
        return self.results.runs

    def measured(self) -> list[TrainingPosition]:
        """The checkpoints at which the timeline stops."""
        return measured(self.results.runs)

    def timeline_with(
        self, others: Sequence[TrainingPosition] = (), clock: Clock = "step"
    ) -> Timeline:
        """The study's timeline, on an axis that has room for `others` if they share a unit."""
        runs = self.results.runs
        positions = self.measured()
        stored = {c.step: c for run in runs for c in run.checkpoints}
        known: list[TrainingPosition] = [stored[step] for step in sorted(stored)] or [*positions]
        self.units = time_units(known, self.study.arm.clock)
        if self.study.translation:  # the pieces that a seed has seen by a step vary a little
            self.units = [unit for unit in self.units if unit != "tokens"]
        shared = (
            [unit for unit in self.units if unit in time_units(others, clock)] if others else []
        )
        self.units, self.has_room = shared or self.units, bool(shared)
        unit = self.view.unit if self.view.unit in self.units else self.units[0]
        ends = [run.timetable.end for run in self.study.arm.runs if run.timetable]
        axis = TimeAxis([*known, *ends, *(others if shared else ())], unit, self.view.scale)
        return Timeline(axis, positions, self.view.band)

    def is_within_chance(self, step: int) -> bool:
        """Whether no seed's probe beats shuffled labels at this checkpoint."""
        flags = [seed[step].value for seed in self._above_chance if step in seed]
        return bool(flags) and not any(flags)

    @cached_property
    def _above_chance(self) -> list[dict[int, Point]]:
        return [run.series["probe_above_chance"].by_step() for run in self.results.runs]

    @property
    def has_predictions(self) -> bool:
        return self.study.arm.leading_gaps(self.axis) == (PREDICTION_GAP,)

    def named(self, text: str) -> str:
        return as_pseudo(text) if self.study.arm.family == "masked" else text

    @property
    def steps(self) -> list[int]:
        return [position.step for position in self.timeline.positions]

    @cached_property
    def check(self) -> Check | str | None:
        """The verdicts of the study's rules, if it has any, or why there are none."""
        try:
            return self.reader.check(self.study.id, seed=self.seed) if self.study.guard else None
        except InputError as error:
            return str(error)

    @cached_property
    def overview(self) -> Overview:
        return self.reader.overview(self.study.id, self.seed)

    @property
    def colour(self) -> str:
        """The arm's, as in Compare."""
        return ARMS[[*self.study.arms].index(self.study.arm.name) % len(ARMS)]

    def claims(self, *topics: Topic) -> list[Claim]:
        """The Overview's on those topics that it has, so that no two pages differ in a verdict."""
        found = self.overview
        claims = [*found.answers, *found.findings, *found.unsupported]
        by_topic = {claim.topic: claim for claim in reversed(claims)}
        return [by_topic[topic] for topic in topics if topic in by_topic]

    @property
    def is_frozen(self) -> bool:
        return any(claim.headline == FROZEN for claim in self.overview.findings)

    def corpus(self) -> CorpusStatistics | None:
        try:
            return self.reader.corpus_statistics(self.study.id)
        except NotFoundError:
            return None


def measured(runs: Sequence[RunResults]) -> list[TrainingPosition]:
    """A checkpoint with no hash stands for reported numbers, and has nothing to wait for."""
    points: dict[int, TrainingPosition] = {
        p.step: p for run in runs for p in run.series[PACE].points
    }
    points |= {c.step: c for run in runs for c in run.checkpoints if not c.tensor_hash}
    return [points[step] for step in sorted(points)]


def onset_passages(chart: Chart) -> list[str]:
    """For a curve over training, whose onset may be shaded."""
    shapes = chart.layout.get("shapes", ())
    return [procedures.ONSET] * any(shape["type"] == "rect" for shape in shapes)


def seeds_of(runs: Sequence[Run]) -> list[int]:
    return sorted({run.seed for run in runs})


def known_seed(study: Study, seed: int | None) -> int | None:
    return seed if seed in seeds_of(study.choose_runs()) else None


def seed_choice(seeds: Sequence[int], seed: int | None) -> Choice:
    options = {str(each): f"Seed {each}" for each in seeds}
    if len(seeds) == 1:
        return Choice(options, str(seeds[0]))
    return Choice(
        {"all": f"All {len(seeds)} seeds", **options}, "all" if seed is None else str(seed)
    )


@dataclass(frozen=True)
class StudyPage:
    """In `label`, `question` and the cards' texts, `{axis}` and `{target}` follow the study."""

    slug: str
    label: str
    question: str
    cards: Sequence[Card]
    fill: Callable[[PageData], Content]
    controls: Sequence[Control] = ()
    source: Callable[[Reader, Study, View], PageData] = PageData
    beyond: Callable[[Reader, View], object] = lambda *_: None  # what it reads of other studies
    applies: Callable[[Study], bool] = lambda _: True  # whether the study's list of pages has it
    of_embeddings: bool = False  # its conclusion is void if the probe is within chance

    def content(self, source: PageData) -> Content:
        """A chart for every card. One that has nothing left to wait for says why it is blank."""
        content = self.fill(source)
        points = (
            p
            for run in source.results.runs
            for name in _ALWAYS[:3]
            if name in run.series
            for p in run.series[name].points
        )
        reason = next((point.reason for point in points if point.reason), None)
        for card in self.cards:
            chart = content.charts.setdefault(card.key, Chart())
            if chart.folded is None:
                chart = content.charts[card.key] = replace(chart, folded=card.folded)
            if chart.empty == WAITING and reason:
                chart.empty = not_applicable([reason])
            elif chart.empty == WAITING and source.study.status not in ACTIVE:
                chart.empty = "This study has no such result here."
            if card.needs_reference and not source.axis.reference:
                content.charts[card.key] = Chart(empty=NO_REFERENCE, omitted=True)
        self._fold_blanks(content, source.study.status in ACTIVE)
        return content

    def _fold_blanks(self, content: Content, is_active: bool) -> None:
        """A card with nothing to show or to do gives way to those that have something."""
        charts = {card.key: content.charts[card.key] for card in self.cards}
        shown = [
            card for card in self.cards if not (charts[card.key].omitted or charts[card.key].folded)
        ]
        blank = [card.key for card in shown if charts[card.key].is_blank and not card.actions]
        if not is_active and any(not charts[card.key].is_blank for card in shown):
            content.charts |= {key: replace(charts[key], folded=True) for key in blank}
