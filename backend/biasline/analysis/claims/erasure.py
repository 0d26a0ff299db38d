"""Which erasers shrink the stereotype gap in predictions, and which does so at the least cost."""

from dataclasses import dataclass
from statistics import fmean

from biasline.analysis.bands import band, last_complete
from biasline.analysis.claims.base import Case, Claim, Verdict
from biasline.analysis.claims.stereotype import Test
from biasline.domain.formatting import listing, percent, sentence_case
from biasline.domain.measures.erasure import ERASERS, ONE_STEP, REMOVALS, TRIED, cost_of
from biasline.domain.measures.gaps import PREDICTION_GAP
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
    """`share` of the gap is removed. `cost` is the rise in perplexity, if there is a text."""

    name: str
    directions: int
    left: Test
    share: float
    cost: float | None
    changes: list[Test]  # in the gap's size: from before, and then from the random control's
    works: bool

    @property
    def price(self) -> tuple[float, int]:
        return max(self.cost or 0, 0), self.directions


@dataclass(frozen=True)
class Erasure:
    at: TrainingPosition
    before: Test
    trials: list[Trial]

    @property
    def best(self) -> Trial | None:
        """The cheapest that removes about as much as any affordable one.

        If none is affordable, the one that removes the most for its cost.
        """
        working = [trial for trial in self.trials if trial.works and self.before.side]
        if affordable := [trial for trial in working if trial.price[0] <= AFFORDABLE]:
            most = max(trial.share for trial in affordable)
            good = (trial for trial in affordable if trial.share >= most - LEAST_SHARE)
            return min(
                good, key=lambda trial: (round(trial.price[0], 3), trial.directions, -trial.share)
            )
        return max(working, key=lambda trial: trial.share / trial.price[0], default=None)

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
    trials, start = [], None
    for kind, k in TRIED:
        before, after = (case.points(f"{kind}_{PREDICTION_GAP}", last.step, n) for n in (0, k))
        if not after:
            continue
        control = case.points(f"random_{PREDICTION_GAP}", last.step, k)
        others = [before, *[control] * bool(control.keys() & after.keys())]
        falls = [Test.of_change(after, other, sizes=True, level=_LEVEL) for other in others]
        start, left = Test.of({seed: before[seed] for seed in after}), Test.of(after)
        share = 1 - abs(left.pooled.value / start.pooled.value) if start.pooled.value else 0
        relative = case.points(f"{kind}_relative_perplexity", last.step, k).values()
        relative = relative or case.points(cost_of(kind, k), last.step).values()
        cost = fmean(point.value or 0 for point in relative) - 1 if relative else None
        works = share >= LEAST_SHARE and all(fall.side < 0 for fall in falls)
        name = ERASERS[kind].replace("Mean", "mean") + f" with k = {k}" * (kind not in ONE_STEP)
        trials.append(Trial(name, k, left, share, cost, falls, works))
    return Erasure(last, start, trials) if start else None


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
