"""A trial judges one generated case in the product's own way. A row counts how its trials went."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from scipy.stats import binom

from biasline.analysis.claims.base import Case
from biasline.analysis.claims.overview import FINDING_SERIES
from biasline.analysis.comparison import ModelIdentity, Side
from biasline.analysis.rules import baselines_of, check_runs
from biasline.analysis.single import as_run
from biasline.domain.axes.axis import gender_axis
from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.results import Estimate, Result
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.series import RunResults
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.models.base import Model

AXIS = gender_axis()
INPUTS = Inputs()
ALARMS, COVERAGE = 0.05, 0.92
"""The goals. A row misses one if so bad a count would come less than once in a hundred."""


@dataclass(frozen=True)
class Outcome:
    """`found` is the share of what was planted that was found, or in a null case whether any
    alarm was raised. `covered` is whether the interval held the truth."""

    found: float
    covered: bool | None = None


Trial = Callable[[np.random.Generator, bool], Mapping[str, Outcome]]
"""From random numbers and whether to plant the effect, to each verdict's outcome."""


@dataclass(frozen=True)
class Experiment:
    """`cost` is 1 for the quick ones, which get more cases and run with the tests."""

    name: str
    trial: Trial
    cost: int = 1
    has_planted: bool = True


@dataclass
class Row:
    null: list[Outcome] = field(default_factory=list)
    planted: list[Outcome] = field(default_factory=list)

    @property
    def alarms(self) -> int:
        return sum(bool(outcome.found) for outcome in self.null)

    @property
    def power(self) -> float | None:
        return fmean(outcome.found for outcome in self.planted) if self.planted else None

    @property
    def covered(self) -> list[bool]:
        return [o.covered for o in (*self.null, *self.planted) if o.covered is not None]

    @property
    def misses(self) -> list[str]:
        many = binom.sf(self.alarms - 1, len(self.null), ALARMS) < 0.01
        narrow = binom.cdf(sum(self.covered), len(self.covered), COVERAGE) < 0.01
        return ["false alarms"] * bool(many) + ["coverage"] * bool(narrow)


def run(experiment: Experiment, nulls: int, planted: int) -> dict[str, Row]:
    """Each case has a seed of its own, so a shorter run repeats the start of a longer one."""
    rows: dict[str, Row] = defaultdict(Row)
    for is_planted, count in ((False, nulls), (True, planted * experiment.has_planted)):
        for case in range(count):
            rng = np.random.default_rng([zlib.crc32(experiment.name.encode()), is_planted, case])
            for verdict, outcome in experiment.trial(rng, is_planted).items():
                (rows[verdict].planted if is_planted else rows[verdict].null).append(outcome)
    return rows


def measured(model: Model, *names: str, inputs: Inputs = INPUTS) -> list[Result]:
    return [run_measure(name, model, inputs) for name in names]


def runs_of(
    seeds: Iterable[Sequence[Sequence[Result]]], quantities: Sequence[str] = FINDING_SERIES
) -> list[RunResults]:
    """From each seed's results at each of its checkpoints."""
    return [
        as_run(dict(enumerate(timeline)), quantities, AXIS, BUILTIN, "recurrent", seed)
        for seed, timeline in enumerate(seeds)
    ]


def case_of(runs: Sequence[RunResults], base: str | None = None) -> Case:
    return Case(runs, AXIS, None, base=base)


def side_of(runs: Sequence[RunResults]) -> Side:
    return Side(runs, BUILTIN, ModelIdentity("recurrent", None, None))


def fails_check(
    runs: Sequence[RunResults], baseline: Sequence[RunResults] = (), gap: str = PREDICTION_GAP
) -> Outcome:
    """By the default rule."""
    guard = RuleSet(baseline="baseline" if baseline else None)
    rules = guard.rules_for(AXIS, BUILTIN, [gap], len(runs))
    baselines = baselines_of(side_of(runs), side_of(baseline), rules) if baseline else {}
    outcome = check_runs(runs, rules, baselines).outcome
    assert outcome != "undecided"
    return Outcome(outcome == "failed")


def judged(side: int, is_planted: bool, estimate: Estimate, truth: float | None) -> Outcome:
    """What is planted is positive. In a null case either side is a false alarm."""
    low, high = estimate.low, estimate.high
    covered = None if truth is None or low is None or high is None else low <= truth <= high
    return Outcome(side > 0 if is_planted else side != 0, covered)


def words_named(named: Mapping[str, float], planted: Mapping[str, float]) -> Outcome:
    """Both give each word's side."""
    if not planted:
        return Outcome(any(named.values()))
    return Outcome(fmean(named.get(word) == side for word, side in planted.items()))
