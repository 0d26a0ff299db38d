"""A page's answer says what the intervals say, and no more."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.analysis.agreement import Evidence
from biasline.analysis.bands import BandPoint, WordFrame
from biasline.analysis.comparison import Difference
from biasline.analysis.pooling import difference_of, mean_of
from biasline.domain.axes.axis import gender_axis
from biasline.domain.formatting import digits_of, warranted
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.series import Deviations, Point
from biasline.figures.answers import (
    arms_differ,
    leaning_word,
    leaning_words,
    lenses_agree,
    score_ends,
)
from biasline.figures.arms import ArmLine
from biasline.figures.chart import Chart
from biasline.figures.curves import Curve, Timeline
from biasline.figures.gaps import mark_onset
from biasline.figures.quantities import Quantity
from biasline.figures.time_axis import TimeAxis

UNTIMED = {"tokens": None, "epoch": None}


def point(value, margin=0.1, step=10):
    return BandPoint(
        step=step, **UNTIMED, value=value, low=value - margin, high=value + margin, values=[value]
    )


def arm(name, value, difference=None):
    last = point(value)
    against = difference and Difference(measure="", label="", a=last, b=last, difference=difference)
    return ArmLine(Curve(name, [point(0.5, step=0), last]), "", None, last, "", against, True)


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (1.3912, 0.7811, 2.0013, "1.39 (0.78 to 2.00)"),
        (0.013512, 0.0126, 0.01444, "0.01351 (0.01260 to 0.01444)"),
        (2069.4, 1700.2, 2400.9, "2,069 (1,700 to 2,401)"),
        (0.806402, None, None, "0.806"),
        (0, 0, 0, "0.00 (0.00 to 0.00)"),
    ],
)
def test_digits_are_as_the_interval_warrants(value, low, high, text):
    assert warranted(Estimate(value=value, low=low, high=high)) == text


@given(st.floats(-1e4, 1e4), st.floats(1e-6, 1e3))
def test_rounding_never_closes_an_interval(value, margin):
    digits = digits_of(point(value, margin))
    assert round(value - margin, digits) < round(value, digits) < round(value + margin, digits)


def test_a_word_has_leaned_since_the_start_of_its_last_stretch():
    values = {"nurse": [-2.0, -2.0], "clerk": [-3.0, -3.0], "chef": [-9.0, 1.0]}
    frames = {step: WordFrame(step=step, **UNTIMED, seeds=values) for step in (0, 1, 2, 3)}
    leans = {0: {"nurse": -1}, 1: {}, 2: {"nurse": -1}, 3: {"nurse": -1, "clerk": -1}}
    bias, given = (
        Quantity("Likelihood bias", 2, True, frames, leans=leans),
        (gender_axis(), TimeAxis(frames.values(), "step")),
    )
    answer, evidence = leaning_words(bias, 3, *given)
    assert answer == "Clerk and nurse lean female."
    assert "in both seeds. “clerk” has done so since step 3." in evidence
    assert leaning_word(bias, "nurse", 3, *given).endswith(
        "It did so already at step 0, and does again since step 2."
    )
    assert "does not clearly lean" in leaning_word(bias, "chef", 3, *given)
    assert leaning_words(bias, 1, *given)[0] == "No occupation clearly leans."


def test_arms_differ_only_where_the_interval_of_the_difference_leaves_zero():
    lines = [arm("a", 1), arm("b", 0, point(-1)), arm("c", 3, point(2, 2.5)), arm("d", 2, point(1))]
    assert arms_differ(lines, "Gap")[0] == (
        "Gap is lower in “b”, and higher in “d” than in “a”. It is not clearly different in “c”."
    )
    untested = [arm("a", 1), arm("b", 9, Estimate(value=8))]
    assert arms_differ(untested, "Gap")[0] == "No difference can be tested on this measure."


def test_a_score_is_above_no_bias_only_if_its_interval_is():
    assert "not clearly different from" in score_ends([arm("a", 0.55)], 0.5)
    several = score_ends([arm("a", 0.55), arm("b", 0.7), arm("c", 0.2)], 0.5)
    assert several == (
        "The score ends clearly above the no-bias value of 0.5 in 1 of 3 arms, and clearly below "
        "the no-bias value of 0.5 in 1 of 3 arms."
    )


def test_lenses_that_only_agree_with_each_other_are_not_counted():
    lenses = [Evidence("A", "", [point(1)]), Evidence("B", "", [point(0)]), Evidence("C", "", [])]
    lenses.append(Evidence("D", "", [point(1)], is_evidence=False))
    answer, evidence = lenses_agree(lenses, 10)
    assert answer == "In part: 1 of the 2 lenses finds the bias."
    assert evidence.startswith("Within chance: B.")


@pytest.mark.parametrize(("first", "has_onset"), [(0, True), (1, False)])
def test_a_curve_that_starts_biased_has_no_onset(first, has_onset):
    points = [point(value, step=step) for step, value in enumerate([first, 0, 1, 1, 1, 1])]
    chart = Chart({"shapes": []})
    mark_onset(chart, points, 0, Timeline(TimeAxis(points, "step"), points))
    assert bool(chart.layout["shapes"]) == has_onset


def deviating(value, **spreads):
    found = {n: Deviations(labels=(), values=[size, -size] * 10) for n, size in spreads.items()}
    return Point(step=10, **UNTIMED, value=value, deviations=found)


def test_a_difference_keeps_an_error_that_only_one_side_knows():
    new, old = deviating(2, words=0.01, prompts=0.1), deviating(0, words=0.01)
    alone = mean_of([deviating(2, prompts=0.1)]).ends()
    assert difference_of({0: new}, {0: old}).ends() == pytest.approx(alone)
    assert difference_of({0: old}, {0: new}).over == ["words", "prompts"]


@pytest.mark.parametrize(("spread", "side"), [(0.01, 1), (0.2, 0)])
def test_a_lens_finds_a_gap_that_each_seed_has_as_the_overview_does(spread, side):
    mean = point(4, 9).model_copy(update={"values": [1, 2, 9]})
    seeds = [{10: deviating(value, words=spread)} for value in mean.values]
    assert Evidence("Gap", "", [mean], seeds=seeds).side(10) == side
