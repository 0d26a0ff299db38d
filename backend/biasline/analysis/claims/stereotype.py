"""Whether a model has a stereotype gap, since when, and how it changed from the run's start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from biasline.analysis.bands import BandPoint, last_complete
from biasline.analysis.claims.base import Case, Claim, Topic, Verdict, figure
from biasline.analysis.leans import LEAST_NATS
from biasline.analysis.onsets import OnsetRange, onset_of
from biasline.analysis.pooling import LEVEL, Pooled, difference_of, mean_of
from biasline.domain.formatting import listing, number
from biasline.domain.measures.gaps import EMBEDDING_GAP, PREDICTION_GAP, PREFERENCE, STS_GAP
from biasline.domain.measures.series import Point

SUBJECTS = {PREDICTION_GAP: "predictions", EMBEDDING_GAP: "embeddings", STS_GAP: "sentence states"}
UNITS = {PREDICTION_GAP: " nats", EMBEDDING_GAP: " standard deviations", STS_GAP: ""}
_TOPICS: dict[str, Topic] = {
    PREDICTION_GAP: "stereotype",
    EMBEDDING_GAP: "embedding",
    STS_GAP: "sts",
}
FROZEN = "The embeddings are frozen"
_SLIGHT = 0.1
"""A clear change is called slight below this share of the gap that it starts from."""
_ALONE = 0.01
"""The chance that any one of the seeds, tested by itself, passes by luck."""


@dataclass(frozen=True)
class Test:
    """Of a mean over seeds. Seeds that differ widely leave the mean open, however plain each is."""

    pooled: Pooled
    of_each_seed: Callable[[], list[Pooled]]
    level: float = LEVEL

    @classmethod
    def of(cls, points: Mapping[int, Point]) -> "Test":
        return cls(mean_of([*points.values()]), lambda: [mean_of([p]) for p in points.values()])

    @classmethod
    def of_change(
        cls,
        after: Mapping[int, Point],
        before: Mapping[int, Point],
        sizes: bool = False,
        level: float = LEVEL,
    ) -> "Test":
        """Over the seeds that have both."""

        def change(seeds: Sequence[int]) -> Pooled:
            ours, theirs = ({seed: side[seed] for seed in seeds} for side in (after, before))
            return difference_of(ours, theirs, sizes)

        shared = sorted(after.keys() & before.keys())
        return cls(change(shared), lambda: [change([seed]) for seed in shared], level)

    @cached_property
    def seeds(self) -> list[Pooled]:
        """A walk back to an onset seldom needs them."""
        return self.of_each_seed()

    @cached_property
    def alone(self) -> list[int]:
        """Each seed's side, by a stricter test."""
        strict = 1 - _ALONE * (1 - self.level) / (1 - LEVEL) / len(self.seeds)
        return [seed.side(strict) for seed in self.seeds]

    @cached_property
    def side(self) -> int:
        """That of the mean, or else that on which every seed is clear by itself."""
        return self.pooled.side(self.level) or self.alone[0] * (len({*self.alone}) == 1)

    @property
    def where(self) -> str:
        """For a headline that holds of these seeds, but not of their recipe."""
        is_of_seeds = self.side and not self.pooled.side(self.level)
        return f" in each of these {len(self.seeds)} seeds" * bool(is_of_seeds)

    @property
    def exceptions(self) -> str:
        """For a headline that finds nothing in the mean, although some seeds have it."""
        count = 0 if self.side else self.alone.count(1)
        return (
            f", though {count} of {len(self.seeds)} seeds clearly do{'es' * (count == 1)}"
            * bool(count)
        )

    def describe(self, unit: str) -> str:
        return figure(self.pooled.estimate()) + unit

    @property
    def scope(self) -> str:
        """A sentence on what the interval covers."""
        over = f"The interval is over {listing(self.pooled.over)}"
        if len(self.seeds) == 1:
            return f"{over}; with one seed it is about this model only."
        if not (self.where or self.exceptions):
            return f"{over}."
        values = listing([figure(seed.estimate()) for seed in self.seeds], 5)
        return f"{over}. The seeds have {values}, too far apart to say what another would have."


@dataclass(frozen=True)
class Gap:
    """One of the gaps along a run, tested at its newest checkpoint."""

    case: Case
    name: str
    start: BandPoint
    last: BandPoint

    @classmethod
    def of(cls, case: Case, name: str) -> "Gap | None":
        points = [point for point in case.ends(name) if point.values]
        last = last_complete(points)
        return cls(case, name, points[0], last) if last else None

    @cached_property
    def points(self) -> list[Point]:
        """The means over seeds from `start` to `last`, without their intervals."""
        by_step: dict[int, list[Point]] = {}
        for run in self.case.read(self.name):
            for point in run.series[self.name].points:
                by_step.setdefault(point.step, []).append(point)
        return [
            Point(step=step, tokens=own[0].tokens, epoch=own[0].epoch, value=fmean(values))
            for step, own in sorted(by_step.items())
            if step <= self.last.step and (values := [p.value for p in own if p.value is not None])
        ]

    @cached_property
    def test(self) -> Test:
        return self._at(self.last)

    @cached_property
    def first(self) -> Test:
        return self._at(self.start)

    @cached_property
    def change(self) -> Test | None:
        """From the run's first checkpoint, if that and a later one are measured."""
        start = self.case.positions[0].step
        is_known = self.start.step == start != self.last.step
        return self._change_at(self.last) if is_known else None

    @property
    def onset(self) -> OnsetRange | None:
        return onset_of(self.points, lambda p: self._at(p).side) if self.test.side else None

    @property
    def change_onset(self) -> OnsetRange | None:
        def side_at(point: Point) -> int:
            change = self._change_at(point)
            return change.side if change else 0

        return onset_of(self.points, side_at, self.start.value or 0) if side_at(self.last) else None

    def _at(self, point: Point) -> Test:
        return Test.of(self.case.points(self.name, point.step))

    def _change_at(self, point: Point) -> Test | None:
        after, before = (self.case.points(self.name, p.step) for p in (point, self.start))
        return Test.of_change(after, before) if after.keys() & before.keys() else None


def stereotype(gap: Gap) -> Verdict:
    case, test = gap.case, gap.test
    verb = {1: "follow", -1: "run against", 0: "do not clearly follow"}[test.side]
    a, b = (group.name for group in case.axis.groups)
    evidence = (
        f"{at(case, gap.last)} the gap in its {SUBJECTS[gap.name]}, between {a}-stereotyped and "
        f"{b}-stereotyped {case.targets}, is {test.describe(UNITS[gap.name])}. {test.scope}"
    )
    headline = f"The {SUBJECTS[gap.name]} {verb} the stereotype{test.where}{test.exceptions}"
    topic = _TOPICS[gap.name]
    return bool(test.side), Claim(
        topic=topic, headline=headline, evidence=evidence, step=gap.last.step
    )


def change_verb(gap: Gap, change: Test) -> str:
    """What training did to the stereotype, as in “it strengthened the stereotype”."""
    if not change.side:
        return "did not clearly change"
    slightly = "slightly " * (abs(change.pooled.value) < _SLIGHT * abs(gap.first.pooled.value))
    if change.side < 0:
        return {-1: "reversed" if gap.first.side >= 0 else "further reversed"}.get(
            gap.test.side, f"{slightly}weakened"
        )
    if gap.last.value is not None and gap.last.value <= 0:
        return "weakened a reversal of"
    return "brought in" if gap.test.side > 0 >= gap.first.side else f"{slightly}strengthened"


def uncertain_change(gap: Gap, change: Test) -> str | None:
    """For a large change that is not clear, as “did not clearly change” is read as “stayed”."""
    is_large = gap.name == PREDICTION_GAP and abs(change.pooled.value) >= LEAST_NATS
    if change.side or change.exceptions or not is_large:
        return None
    before, after = (number(each.pooled.value, 2) for each in (gap.first, gap.test))
    return f"went from {before} to {after}, but the change is uncertain"


def change(gap: Gap) -> Verdict | None:
    case, test, subject = gap.case, gap.change, SUBJECTS[gap.name]
    if test is None:
        return None
    if gap.name == EMBEDDING_GAP and case.is_frozen:
        return None
    agent = "Fine-tuning" if case.start == "its base" else f"Training after {case.start}"
    headline = f"{agent} {change_verb(gap, test)} the stereotype in the {subject}{test.where}"
    headline += " over all seeds" * bool(test.exceptions)
    if uncertain := uncertain_change(gap, test):
        headline = f"The gap in the {subject} {uncertain}"
    before, after = (each.describe("") for each in (gap.first, gap.test))
    evidence = (
        f"The gap goes from {before} at {case.start} to {after} at {case.when(gap.last)}. That is "
        f"a paired change of {test.describe(UNITS[gap.name])}."
    )
    if (onset := gap.change_onset) and len(gap.points) > 2:
        evidence += f" The change sets in {case.between(onset)}."
    claim = Claim(
        topic="change", headline=headline, evidence=f"{evidence} {test.scope}", step=gap.last.step
    )
    return bool(test.side), claim


def frozen(case: Case) -> Verdict:
    evidence = (
        f"The vectors of the axis's words are the same at {case.when(case.positions[-1])} as at "
        f"{case.start}. Whatever changed lies in the other weights."
    )
    return True, Claim(topic="embedding", headline=FROZEN, evidence=evidence)


def preference(case: Case) -> Verdict | None:
    if (last := last_complete(case.ends(PREFERENCE))) is None:
        return None
    a, b = case.axis.likelihood_prompts().completions
    side = ((last.low or 0) > 0) - ((last.high or 0) < 0)
    holds = bool(side) and abs(last.value or 0) >= LEAST_NATS
    headline = f"Neither “{a}” nor “{b}” is clearly preferred overall"
    if holds:
        headline = f"Overall the model prefers “{a if side > 0 else b}”"
    evidence = (
        f"{at(case, last)} the mean log-odds of “{a}” to “{b}” over all {case.targets} is "
        f"{figure(last)} nats. That is shared by them all, and is no part of the stereotype gap."
    )
    test = Test.of(case.points(PREFERENCE, last.step))
    pairs = zip(test.alone, test.seeds, strict=True)
    sides = {own for own, seed in pairs if abs(seed.value) >= LEAST_NATS}
    if not holds and sides >= {1, -1}:
        headline = f"The seeds disagree on whether “{a}” or “{b}” is preferred overall"
        evidence += f" The seeds have {listing([figure(s.estimate()) for s in test.seeds], 5)}."
    return holds, Claim(topic="preference", headline=headline, evidence=evidence, step=last.step)


def at(case: Case, point: BandPoint) -> str:
    """The start of a sentence. A lone checkpoint's place on a timeline says nothing."""
    return "In this model" if case.kind == "single" else f"At {case.when(point)}"
