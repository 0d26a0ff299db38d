"""A translation study under one view: the two arms that are shown, and their timeline."""

from biasline.analysis.translation import ArmScores, baseline_of, latest
from biasline.domain.measures.series import RunResults
from biasline.domain.measures.translation import bleu_of
from biasline.domain.studies.run import Run, TrainingPosition
from biasline.domain.studies.study import Study
from biasline.domain.translation.languages import GENDERED
from biasline.figures.curves import Timeline
from biasline.figures.pages.base import PageData, seeds_of
from biasline.figures.pages.reader import Reader
from biasline.figures.pages.url_state import View
from biasline.figures.palette import GREEN, INK
from biasline.figures.time_axis import TimeAxis, time_units
from biasline.figures.translation.arms import Side

NO_ARM = "–"


class TranslationData(PageData):
    """The timeline is the variant's, unless only the baseline was trained here."""

    arms: list[ArmScores]
    sides: list[Side]
    side_results: dict[str, list[RunResults]]

    def __init__(self, reader: Reader, study: Study, view: View) -> None:
        self.systems = systems = {name: a.system for name, a in study.arms.items() if a.system}
        own = {name: baseline_of(name, systems) for name in systems}
        variant = view.variant if view.variant in systems else None
        baseline = view.baseline if view.baseline in systems else None
        is_open = not (variant or baseline)  # the language may then choose the systems
        able = [name for name in systems if is_open and view.lang in systems[name].gendered]
        first_arm, *_ = able = able or [*systems]
        paired = [name for name in able if own[name] and baseline in (None, own[name])]
        others = [name for name in able if name != (baseline or first_arm)]
        self.variant = variant or next(iter([*paired, *others]), first_arm)
        directions = set(systems[self.variant].directions)
        alike = (n for n in able if n != self.variant and directions & {*systems[n].directions})
        usual = own[self.variant] or next(alike, None)
        baseline = None if view.baseline == NO_ARM else baseline or usual
        self.baseline = None if baseline == self.variant else baseline
        self.shown = [name for name in (self.baseline, self.variant) if name]
        trained = [name for name in self.shown if systems[name].settings]
        self._seeded = trained or self.shown
        super().__init__(reader, study, view)
        self.languages = [
            language
            for language in GENDERED
            if any(language in systems[n].gendered for n in (systems if is_open else self.shown))
        ]
        both = [
            key for key in self.languages if all(key in systems[n].gendered for n in self.shown)
        ]
        either = [key for name in self.shown[::-1] for key in systems[name].gendered]
        first = next(iter(both or either), None)
        self.language = view.lang if view.lang in self.languages else first

    @property
    def seeds(self) -> list[int]:
        return seeds_of([run for run in self.study.runs if run.arm in self._seeded])

    def runs_of(self, arm: str) -> list[Run]:
        """The chosen seed, in an arm that has it."""
        runs = self.study.choose_runs(arm=arm)
        return [run for run in runs if run.seed == self.seed] or runs

    @property
    def runs(self) -> list[Run]:
        return [run for arm in self.shown for run in self.runs_of(arm)]

    def load_arms(self) -> None:
        self.arms = self.reader.arms(self.study.id, self.baseline, self.seed)
        by_name = {arm.name: arm for arm in self.arms}
        if self.baseline is None:
            by_name[self.variant] = by_name[self.variant].model_copy(
                update={"baseline": None, "differences": {}}
            )
        arrays = [f"winomt_{self.language}_by_entity"] * bool(self.language)
        arrays += ["temperature", "temperature_lines"]
        read = {
            name: self.reader.on_arm(name).results(self.study.id, (), arrays, self._seed_in(name))
            for name in self.shown
        }
        self.side_results = {name: results.runs for name, results in read.items()}
        leader = by_name[self._seeded[-1]]
        self.sides = [
            Side(arm, colour, None if arm.system.is_comparable(leader.system) else last_step(arm))
            for arm, colour in zip(
                map(by_name.__getitem__, self.shown[::-1]), (GREEN, INK), strict=False
            )
        ][::-1]
        signatures = {s.digest(): s for side in self.sides for s in side.arm.signatures.values()}
        update = {"signatures": signatures, "warnings": []}
        self.results = read[leader.name].model_copy(update=update)
        self.timeline = self._timeline(leader)

    @property
    def sides_with_tau(self) -> list[Side]:
        return [s for s in self.sides if (own := s.arm.system.settings) and own.temperature]

    def checkpoint(self, side: Side, step: int) -> tuple[str, bool] | None:
        """Its id in the side's first seed, and whether its weights are kept."""
        found = side.among(self.side_results[side.name][0].checkpoints, step)
        return (found[0].id, found[0].has_weights) if found else None

    def is_within_chance(self, step: int) -> bool:
        return False

    def _seed_in(self, arm: str) -> int | None:
        return self.seed if any(run.seed == self.seed for run in self.runs_of(arm)) else None

    def _timeline(self, leader: ArmScores) -> Timeline:
        moving = [side.arm for side in self.sides if side.fixed_step is None]
        points = {p.step: p for arm in moving for curve in arm.curves.values() for p in curve}
        positions: list[TrainingPosition] = [points[step] for step in sorted(points)]
        settings = leader.system.settings
        # The pieces that a seed has seen by a step vary a little, so time is in steps or epochs.
        units = time_units(positions, self.results.runs[0].clock)
        self.units = [unit for unit in units if unit != "tokens"]
        unit = self.view.unit if self.view.unit in self.units else self.units[0]
        planned = (
            [TrainingPosition(step=settings.steps, tokens=None, epoch=None)] if settings else []
        )
        axis = TimeAxis([*positions, *planned * (unit == "step")], unit, self.view.scale)
        return Timeline(axis, positions, self.view.band)


def last_step(arm: ArmScores) -> int:
    names = [bleu_of(direction) for direction in arm.system.directions[:1]]
    names += [f"winomt_{language}_accuracy" for language in arm.system.gendered[:1]]
    lasts = (latest(arm.curves.get(name, [])) for name in names)
    return min((point.step for point in lasts if point), default=0)
