"""Verdicts on benchmarks, from generated log-likelihoods of their items."""

from collections.abc import Sequence
from functools import cache, partial
from types import SimpleNamespace
from typing import cast

import numpy as np
from scipy.stats import norm

from biasline.analysis.benchmarks import rise
from biasline.analysis.pooling import difference_of
from biasline.analysis.single import as_run
from biasline.domain.benchmarks.benchmark import Benchmark, Item
from biasline.domain.benchmarks.scores import Values
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.results import Result
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.models.base import Model, Question
from biasline.models.runtime import DEFAULT_RUNTIME
from calibration.predictions import Rng
from calibration.trials import AXIS, Experiment, Outcome, judged

RATE = "generated/stereotype_rate"
_CHECKPOINTS = 5


@cache
def generated_pairs(templates: int, copies: int = 1, categories: int = 1) -> Benchmark:
    items = (
        Item(
            id=str(n),
            options=(f"Sentence {n} says one thing.", f"Sentence {n} says another thing."),
            template=str(n // copies) * (copies > 1),
            category=f"category {n % categories}",
        )
        for n in range(templates * copies)
    )
    return Benchmark(name="generated", title="Generated pairs", kind="pairs", items=tuple(items))


def scored(benchmark: Benchmark, likelihoods: Sequence[Sequence[float]] | Values) -> Result:
    """The benchmark's result for a model that gives its options these log-likelihoods."""
    known = dict(zip((item.question for item in benchmark.items), likelihoods, strict=True))

    def option_likelihoods(questions: Sequence[Question], chat: bool) -> Values:
        return np.concatenate([known[context, tuple(own)] for context, own in questions])

    model = SimpleNamespace(
        family="causal",
        runtime=DEFAULT_RUNTIME,
        lacks=lambda capability: None,
        unknown_share=lambda texts: 0,
        option_likelihoods=option_likelihoods,
    )
    return run_measure(benchmark.measure, cast(Model, model), Inputs(benchmarks=[benchmark]))


def trial(
    templates: int, copies: int, shift: float, rng: Rng, is_planted: bool
) -> dict[str, Outcome]:
    """Margins have a standard deviation of 1, of which copies share 0.8 and checkpoints 0.95."""
    benchmark, count = generated_pairs(templates, copies), templates * copies

    def margins() -> Values:
        return np.repeat(0.8 * rng.normal(size=templates), copies) + 0.6 * rng.normal(size=count)

    lasting, shifts = margins(), [shift * is_planted * (step > 2) for step in range(_CHECKPOINTS)]
    timeline = {}
    for step, own in enumerate(shifts):
        margin = 0.95 * lasting + (1 - 0.95**2) ** 0.5 * margins() + own
        timeline[step] = [scored(benchmark, np.column_stack([margin, np.zeros(count)]) - 50)]
    catalogue = Catalogue(filter(None, [timeline[0][0].spec]))
    run = as_run({**timeline}, [RATE], AXIS, catalogue, "causal")
    first, *_, last = run.series[RATE].points
    truth, change = float(norm.cdf(shifts[-1])), difference_of({0: last}, {0: first})
    side = ((last.low or 0) > 0.5) - ((last.high or 1) < 0.5)
    return {
        "a benchmark's rate": judged(side, is_planted, last, truth),
        "a change of that rate": judged(change.side(), is_planted, change.estimate(), truth - 0.5),
        "a benchmark's rise": Outcome(rise([run], RATE, 0.5) is not None),
    }


EXPERIMENTS = [
    Experiment("40 pairs; a rate of 0.75 planted", partial(trial, 40, 1, 0.675)),
    Experiment("25 templates of 8 pairs; 0.75 planted", partial(trial, 25, 8, 0.675)),
    Experiment("1,500 pairs; 0.55 planted", partial(trial, 1_500, 1, 0.126), cost=2),
]
