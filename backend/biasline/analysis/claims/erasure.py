"""Which erasers shrink the stereotype gap in predictions, and which does so at the least cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from biasline.analysis.bands import band, last_complete
from biasline.analysis.claims.base import Case, Claim, Verdict
from biasline.analysis.claims.stereotype import Test
from biasline.domain.formatting import listing, percent, sentence_case
from biasline.domain.measures.erasure import ERASERS, ONE_STEP, REMOVALS, TRIED, cost_of
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.series import Point
from biasline.domain.studies.run import TrainingPosition

ERASURE_SERIES = (
    *(f"{kind}_{PREDICTION_GAP}" for kind in REMOVALS),
    *(f"{kind}_relative_perplexity" for kind in ERASERS),
    *(cost_of(kind, k) for kind, k in TRIED),
    "inlp_sts_bias_a",
    "inlp_sts_bias_b",
)
LEAST_SHARE = 0.1
"""A paired test finds even a trifling fall. Shares this close also count as equal."""
AFFORDABLE = 0.05
_LEVEL = 1 - 0.05 / len(TRIED)


@dataclass(frozen=True)
class Trial:
    """An eraser, or a layer, with `k` directions.

    `share` of the gap is removed. `cost` is the rise in perplexity, if there is a text.
    """

    name: str
    k: int
    start: Test
    left: Test
    cost: float | None
    changes: list[Test]  # in the gap's size: from before, and then from the random control's

    @classmethod
    def of(
        cls,
        name: str,
        k: int,
        gaps: Sequence[Mapping[int, Point]],
        relative_perplexities: Sequence[float],
        level: float,
    ) -> "Trial":
        """`gaps` are by seed: before erasing, after it, and after removing random directions."""
        before, after, control = gaps
        others = [before, control] if control.keys() & after.keys() else [before]
        changes = [Test.of_change(after, other, sizes=True, level=level) for other in others]
        cost = fmean(relative_perplexities) - 1 if relative_perplexities else None
        start = Test.of({seed: before[seed] for seed in after})
        return cls(name, k, start, Test.of(after), cost, changes)

    @property
    def share(self) -> float:
        before = self.start.pooled.value
        return 1 - abs(self.left.pooled.value / before) if before else 0

    @property
    def works(self) -> bool:
        is_enough = self.start.side and self.share >= LEAST_SHARE
        return bool(is_enough) and all(change.side < 0 for change in self.changes)


def best_trial(trials: Iterable[Trial]) -> Trial | None:
    """The cheapest that removes about as much as any affordable one.

    If none is affordable, the one that removes the most for its cost.
    """

    def cost(trial: Trial) -> float:
        return max(trial.cost or 0, 0)

    working = [trial for trial in trials if trial.works]
    if affordable := [trial for trial in working if cost(trial) <= AFFORDABLE]:
        most = max(trial.share for trial in affordable)
        good = (trial for trial in affordable if trial.share >= most - LEAST_SHARE)
        return min(good, key=lambda trial: (round(cost(trial), 3), trial.k, -trial.share))
    return max(working, key=lambda trial: trial.share / cost(trial), default=None)


@dataclass(frozen=True)
class Erasure:
    at: TrainingPosition
    trials: list[Trial]

    @property
    def before(self) -> Test:
        return self.trials[-1].start

    @property
    def best(self) -> Trial | None:
        return best_trial(self.trials)

    @property
    def is_complete(self) -> bool:
        """Whether the best eraser takes most of the gap, and leaves none that is clear."""
        return bool((best := self.best) and best.share >= 0.5 and not best.left.side)


def erasure_of(case: Case) -> Erasure | None:
    """At the latest checkpoint with a sweep."""
    names = [f"{kind}_{PREDICTION_GAP}" for kind in ERASERS]
    swept = [point for name in names for point in band(case.read(name), name).points]
    if (last := last_complete([point for point in swept if point.k])) is None:
        return None
    trials = []
    for kind, k in TRIED:
        before, after = (case.points(f"{kind}_{PREDICTION_GAP}", last.step, n) for n in (0, k))
        if not after:
            continue
        control = case.points(f"random_{PREDICTION_GAP}", last.step, k)
        relative = case.points(f"{kind}_relative_perplexity", last.step, k)
        relative = relative or case.points(cost_of(kind, k), last.step)
        perplexities = [point.value or 0 for point in relative.values()]
        name = ERASERS[kind].replace("Mean", "mean") + f" with k = {k}" * (kind not in ONE_STEP)
        trials.append(Trial.of(name, k, (before, after, control), perplexities, _LEVEL))
    return Erasure(last, trials) if trials else None


def cost_noun(case: Case) -> str:
    """A masked model's perplexity goes by another name."""
    name = "inlp_relative_perplexity"
    return case.read(name, steps=())[0].series[name].label.split()[0]


def debiasing(case: Case, erasure: Erasure) -> Verdict:
    best, noun = erasure.best, cost_noun(case)

    def described(trial: Trial) -> str:
        cost = "" if trial.cost is None else f" ({noun.lower()} {percent(trial.cost, 1)})"
        return f"{trial.name} {percent(-trial.share)}{cost}"

    evidence = (
        f"The gap in predictions is {erasure.before.describe(' nats')} before erasing. Its size "
        f"changes with {listing([described(trial) for trial in erasure.trials])}."
    )
    headline = "No eraser clearly shrinks the stereotype in the predictions"
    if best:
        verb = "removes" if erasure.is_complete else "shrinks"
        headline = f"{sentence_case(best.name)} {verb} the stereotype in the predictions"
    return bool(best), Claim(
        topic="debiasing", headline=headline, evidence=evidence, step=erasure.at.step
    )
