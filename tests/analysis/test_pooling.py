"""Gaps, their intervals and paired differences, against plain definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.leans import discoveries
from biasline.analysis.onsets import onset_along
from biasline.analysis.pooling import difference_of, gap_estimate, mean_of
from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.measures.gaps import halves_of
from biasline.domain.measures.results import Array
from biasline.domain.measures.series import Point
from tests.support.models import AXIS
from tests.support.results import moment

JACKKNIFE, GAP = Jackknife(AXIS), BUILTIN.output("stereotype_gap")
SIDES = JACKKNIFE.sides(AXIS.targets)
seeds = given(st.integers(0, 10**6))


def gap_point(values, words=AXIS.targets):
    arrays = {"likelihood_bias": Array(np.asarray(values), tuple(words))}
    estimate = gap_estimate(JACKKNIFE, GAP, arrays)
    return Point(**moment(0), **dict(estimate), deviations=JACKKNIFE.deviations(GAP, arrays))


def variance(point):
    return sum(value**2 for value in point.deviations["words"].values)


@pytest.mark.parametrize(
    ("reference", "halves"),
    [
        ([1, 2, 3, 4], [-1, -1, 1, 1]),
        ([1, 2, 3, 4, 5], [-1, -1, None, 1, 1]),
        ([0, 0, 1, 1, 1], [-1, -1, 1, 1, 1]),
        ([0, 0, 0, 1, 1], [-1, -1, -1, 1, 1]),
        ([1, 1, 1, 1], [None] * 4),
    ],
)
def test_the_reference_is_split_at_its_median(reference, halves):
    words = tuple(f"w{n}" for n in range(len(reference)))
    changes = {"targets": words, "reference": dict(zip(words, reference, strict=True))}
    assert [*map(halves_of(AXIS.model_copy(update=changes)).get, words)] == halves


def test_without_a_reference_the_halves_are_the_highlighted_targets():
    assert sorted(SIDES) == [-1] * 27 + [1] * 27
    halves = halves_of(AXIS.model_copy(update={"reference": {}}))
    assert {word for word in halves if halves[word] < 0} == {*AXIS.groups[1].highlighted}


@seeds
def test_a_gap_is_a_difference_of_means_that_ignores_what_all_words_share(seed):
    values = np.random.default_rng(seed).normal(size=54)
    point, plain = gap_point(values + 7), stats.ttest_ind(values[SIDES > 0], values[SIDES < 0])
    assert point.value / np.sqrt(variance(point)) == pytest.approx(plain.statistic)
    low, high = plain.confidence_interval()
    assert 1 - 1e-9 <= (point.high - point.low) / (high - low) < 1.2


@seeds
def test_a_correlations_deviations_are_those_of_leaving_each_word_out(seed):
    x = np.random.default_rng(seed).normal(size=54)
    y = np.array([AXIS.reference[word] for word in AXIS.targets])
    without = np.array([np.corrcoef(np.delete(x, n), np.delete(y, n))[0, 1] for n in range(54)])
    arrays = {"embedding_bias": Array(x, AXIS.targets)}
    found = JACKKNIFE.deviations(BUILTIN.output("reference_correlation"), arrays)["words"]
    assert found.values == pytest.approx((without.mean() - without) * np.sqrt(53 / 54))


@seeds
def test_a_paired_difference_is_the_gap_of_the_words_changes(seed):
    before, change = np.random.default_rng(seed).normal(size=(2, 54)) * [[5], [0.1]]
    found = difference_of({0: gap_point(before + change)}, {0: gap_point(before)}).estimate()
    plain = gap_point(change)
    assert (found.value, found.low, found.high) == pytest.approx(
        (plain.value, plain.low, plain.high), abs=1e-3
    )
    same = difference_of({0: gap_point(before)}, {3: gap_point(before)})
    assert (same.value, same.ends()) == (0, (0, 0))


def test_words_are_paired_by_name_where_a_model_lacks_one():
    values = np.random.default_rng(0).normal(size=54)
    fewer = gap_point(values[1:], AXIS.targets[1:])
    low, high = difference_of({0: gap_point(values)}, {0: fewer}).ends()
    assert low < 0 < high < (fewer.high - fewer.low) / 3


def test_an_interval_covers_the_seeds():
    """Each seed's own interval is 0.002 wide, and the seeds lie far apart."""
    values = (0.005, 0.011, 0.025)
    points = [Point(**moment(0), value=v, low=v - 0.001, high=v + 0.001) for v in values]
    plain = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_of(points).ends() == pytest.approx(tuple(plain))


@seeds
def test_discoveries_are_benjamini_and_hochbergs(seed):
    p_values = np.random.default_rng(seed).uniform(size=54) ** 4
    found = discoveries(p_values, -np.ones(54))
    assert list(found < 0) == list(stats.false_discovery_control(p_values) <= 0.05)


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ([0, 0, 0, 2, 2], (20, 30)),
        ([0, 2, 0, 2, 2], (0, 30)),
        ([0, 0, 0.5, 0.9, 2], (10, 40)),
        ([0, 1.4, 1.4, 2], (0, 30)),
        ([2, 2], (None, 0)),
        ([0, 2, 2, 2, 1], None),
    ],
)
def test_an_onset_lies_before_the_streak_that_lasts_to_the_end(values, steps):
    points = [Point(**moment(n), value=v, low=v - 1.5, high=v + 1.5) for n, v in enumerate(values)]
    onset = onset_along(points, 0)
    assert (onset and (onset.after and onset.after.step, onset.by.step)) == steps
