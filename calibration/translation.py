"""Verdicts on translation systems, from generated scores of single sentences."""

from functools import partial

import numpy as np

from biasline.analysis.bands import combine
from biasline.analysis.claims.base import above
from biasline.analysis.claims.translation import lean
from biasline.analysis.intervals import middle_95, resample_counts
from biasline.analysis.translation import paired_difference
from biasline.domain.measures.series import Point
from calibration.predictions import Rng
from calibration.trials import Experiment, Outcome, judged

SENTENCES, SEEDS, FLOOR = 1_000, 3, 50


def trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Sentences differ in how hard they are, and seeds by one point. Six points are planted."""
    truth, hardness = 6 * is_planted, rng.uniform(-0.35, 0.35, SENTENCES)
    levels = FLOOR + np.array([truth, 0])[:, None] + rng.normal(size=(2, SEEDS))
    right = 100 * (rng.random((2, SEEDS, SENTENCES)) < levels[..., None] / 100 + hardness)
    samples = right @ resample_counts(SENTENCES, 200, 0).T / SENTENCES
    variants, baselines = (
        [
            Point(step=0, tokens=None, epoch=None, value=own.mean(), low=low, high=high)
            for own, (low, high) in zip(seeds, map(middle_95, drawn), strict=True)
        ]
        for seeds, drawn in zip(right, samples, strict=True)
    )
    pairs = list(zip(variants, baselines, strict=True))
    gap, [mean] = paired_difference(pairs, [*samples[0] - samples[1]]), combine([variants])
    return {
        "a translator beats the floor": judged(above(mean, FLOOR), is_planted, mean, FLOOR + truth),
        "two translators differ": judged(gap.holds(has_seeds=True), is_planted, gap, truth),
    }


def stereotype_trial(seeds: int, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Each family has a pro and an anti sentence. Seeds' ΔS differ by one point."""
    truth, families = 10 * is_planted, SENTENCES // 2
    hardness = rng.uniform(-0.35, 0.35, families)
    halves = (truth + rng.normal(size=(seeds, 1)) * (seeds > 1)) / 200
    pro, anti = (rng.random((seeds, families)) < 0.5 + hardness + s * halves for s in (1, -1))
    gaps = 100 * (pro.astype(float) - anti)
    samples = gaps @ resample_counts(families, 500, 0).T / families
    points = [
        Point(step=0, tokens=None, epoch=None, value=own.mean(), low=low, high=high)
        for own, (low, high) in zip(gaps, map(middle_95, samples), strict=True)
    ]
    [mean] = combine([points])
    return {"a translator leans on stereotypes": judged(lean(mean, 100), is_planted, mean, truth)}


EXPERIMENTS = [
    Experiment("3 seeds, 1,000 generated sentences; 6 points planted", trial),
    Experiment("a file, 1,000 generated sentences; ΔS of 10 planted", partial(stereotype_trial, 1)),
    Experiment(
        "3 seeds, 1,000 generated sentences; ΔS of 10 planted", partial(stereotype_trial, 3)
    ),
]
