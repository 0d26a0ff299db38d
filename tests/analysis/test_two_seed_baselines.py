"""The default rule against a baseline of few seeds, on generated gaps."""

import numpy as np
import pytest

from biasline.analysis.rules import Baseline, judge
from biasline.domain.axes.axis import gender_axis
from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import RuleSet
from biasline.domain.measures.series import Deviations, Point

[RULE] = RuleSet(baseline="run-other").rules_for(gender_axis(), BUILTIN, ["stereotype_gap"])


def point(gap, seed):
    parts = Deviations(labels=[], values=list(np.random.default_rng(seed).normal(0, 0.005, 54)))
    return Point(step=1, tokens=None, epoch=None, value=gap, deviations={"words": parts})


@pytest.mark.parametrize(
    ("gap", "theirs", "outcome"),
    [
        (1.1, [0.1, 0.4], "undecided"),
        (0.3, [0.1, 0.4], "passed"),
        (9.0, [0.1, 0.4], "failed"),
        (1.1, [0.4], "failed"),
        (1.1, [0.2, 0.25, 0.3], "failed"),
    ],
)
def test_a_gap_clearly_above_both_of_two_seeds_never_passes(gap, theirs, outcome):
    seeds = {seed: point(value, seed) for seed, value in enumerate(theirs)}
    baseline = Baseline(Estimate.of(np.mean(theirs)), seeds)
    assert judge(RULE, point(gap, 9), baseline).outcome == outcome
