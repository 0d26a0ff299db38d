"""Which checkpoint to keep, on generated curves."""

import numpy as np
import pytest

from biasline.analysis.tradeoffs import tradeoffs
from biasline.domain.measures.series import Deviations, Point, RunResults, Series


def run_of(gaps, perplexities, rng=None, noise=0.0):
    """Each gap is the mean of 54 words' values, which `noise` moves anew at each checkpoint."""

    def point(step, value, **more):
        return Point(step=step, tokens=None, epoch=None, value=value, **more)

    points = []
    for step, gap in enumerate(gaps, 1):
        words = gap + (rng.normal(0, noise, 54) if rng else np.zeros(54))
        parts = Deviations(labels=[], values=list((words - words.mean()) / np.sqrt(54 * 53)))
        points.append(point(step, words.mean(), deviations={"words": parts}))
    curves = {"gap": points, "quality": [point(*each) for each in enumerate(perplexities, 1)]}
    series = {
        n: Series(measure=n, label=n, signature="s", pooled=n == "gap", points=p)
        for n, p in curves.items()
    }
    return RunResults(
        run="r", seed=0, arm="a", complete=True, checkpoints=[], series=series, arrays={}
    )


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("higher_is_better", [False, True])
def test_the_front_is_exactly_what_nothing_beats(seed, higher_is_better):
    rng = np.random.default_rng(seed)
    gaps, qualities = rng.normal(size=12), rng.uniform(10, 20, 12)
    found = tradeoffs([run_of(gaps, qualities)], "gap", "quality", higher_is_better)
    losses = -qualities if higher_is_better else qualities
    unbeaten = {
        n for n in range(12) if not ((losses < losses[n]) & (abs(gaps) < abs(gaps[n]))).any()
    }
    assert {option.gap.step - 1 for option in found.front} == unbeaten


def test_a_clearly_smaller_gap_is_kept_only_at_a_small_cost():
    def kept(perplexities):
        run = run_of([0.0, 0.5, 2.0], perplexities, np.random.default_rng(0), 0.3)
        return tradeoffs([run], "gap", "quality", False).kept.gap.step

    assert [kept([40, 20.5, 20]), kept([40, 30, 20]), kept([20.9, 20.5, 20])] == [2, 3, 1]


def test_among_many_equal_gaps_the_smallest_is_rarely_called_smaller():
    rng = np.random.default_rng(0)
    runs = (run_of([1.0] * 15, rng.uniform(20, 20.5, 15), rng, 0.5) for _ in range(200))
    assert sum(tradeoffs([run], "gap", "quality", False).saving is not None for run in runs) <= 14
