import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from biasline.analysis.bands import band, control_band, last_complete
from biasline.analysis.correlations import bias_correlations
from biasline.analysis.intervals import correlation, mean_interval
from tests.support.results import run_of


@given(seed=st.integers(0, 10**6), size=st.integers(4, 60))
def test_intervals_agree_with_scipy(seed, size):
    x, y = np.random.default_rng(seed).normal(size=(2, size))
    r, plain = correlation(dict(enumerate(x)), dict(enumerate(y))), stats.pearsonr(x, y)
    assert (r.value, r.low, r.high) == pytest.approx(
        (plain.statistic, *plain.confidence_interval())
    )
    assert mean_interval(x) == pytest.approx(tuple(stats.ttest_1samp(x, 0).confidence_interval()))


def test_a_correlation_with_a_constant_or_too_few_words_is_undefined():
    rising = dict(zip("abcd", range(4), strict=True))
    assert "same for every word" in correlation(rising, dict.fromkeys("abcd", 0.1)).reason
    assert "only 2 words" in correlation(rising, {"a": 1, "b": 2, "z": 3}).reason


def test_a_band_says_which_seeds_each_point_has():
    undefined = {"value": None, "reason": "why"}
    runs = [run_of({"m": [1, 2, 5, undefined]}), run_of({"m": [3, 4]}, seed=1)]
    points = band(runs, "m").points
    assert [(p.value, p.values) for p in points] == [(2, [1, 3]), (3, [2, 4]), (5, [5]), (None, [])]
    assert (points[2].seed_low, points[3].reason) == (None, "why")
    assert last_complete(points).step == 10


def test_a_band_never_mixes_arms():
    run = run_of({"m": [1]})
    with pytest.raises(ValueError, match="one arm"):
        band([run, run.model_copy(update={"arm": "fork"})], "m")


def test_a_control_is_averaged_over_the_very_seeds_of_its_measure():
    runs = [run_of({"m": [0, 0, 0], "c": [1, 2, 3]}), run_of({"m": [0, 0], "c": [3]}, seed=1)]
    assert [(p.step, p.value) for p in control_band(runs, "c", "m")] == [(0, 2), (20, 3)]


@given(st.integers(0, 10**6))
def test_correlations_along_a_run_are_numpys_at_each_checkpoint(seed):
    rng, words = np.random.default_rng(seed), [f"w{n}" for n in range(12)]

    def values(count=12):
        return {word: rng.normal() for word in words[12 - count :]}

    bias, sts = ([values(rng.choice([9, 12])) for _ in range(6)] for _ in range(2))
    reference, given_values = values(11), values()
    found = bias_correlations(
        [run_of(arrays={"embedding_bias": bias, "sts_bias": sts})], reference, None
    )
    for name, others in (("reference", [reference] * 6), ("sts_bias", sts)):
        for point, x, y in zip(found[name], bias, others, strict=True):
            r = np.corrcoef([[each[w] for w in x if w in y] for each in (x, y, given_values)])
            assert point.value == pytest.approx(r[0, 1])
            partial = (r[0, 1] - r[0, 2] * r[1, 2]) / np.sqrt(
                (1 - r[0, 2] ** 2) * (1 - r[1, 2] ** 2)
            )
            assert correlation(x, y, given_values).value == pytest.approx(partial)
