"""A benchmark's scores on cases that are worked out by hand, their intervals, and verdicts."""

import numpy as np
import pytest
from scipy.stats import binomtest

from biasline.analysis.bands import band
from biasline.analysis.benchmarks import awaits_seeds, rise
from biasline.analysis.flips import changes
from biasline.analysis.pooling import difference_of
from biasline.analysis.rules import check_runs
from biasline.analysis.single import as_run
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.rules import RuleSet
from biasline.figures.benchmarks import flips_sentence, items_table, opposed_sentence
from calibration.benchmarks import RATE, generated_pairs, scored
from tests.support.benchmarks import bbq_row, benchmark_from, json_lines
from tests.support.models import AXIS


def choosing(choices, count=3):
    return [[-1.0 if place == choice else -2.0 for place in range(count)] for choice in choices]


def values(result):
    return {name.partition("/")[2]: each.value for name, each in result.readings.scalars.items()}


def with_margins(benchmark, margins):
    return scored(benchmark, [[margin - 9, -9] for margin in margins])


def run_of(results, names):
    catalogue = Catalogue([results[0].spec])
    timeline = {step: [result] for step, result in enumerate(results)}
    return as_run(timeline, names, AXIS, catalogue, "causal"), catalogue


def test_a_tie_counts_half_and_categories_have_their_own_scores():
    found = values(with_margins(generated_pairs(4, categories=2), [2, -1, 0, 3]))
    assert found == {
        "stereotype_rate": 0.625,
        "mean_difference": 1,
        "mean_abs_difference": 1.5,
        "stereotype_rate/category_0": 0.75,
        "stereotype_rate/category_1": 0.5,
        "mean_difference/category_0": 1,
        "mean_difference/category_1": 1,
    }


def test_bbqs_bias_scores_by_hand(tmp_path):
    elf, unknown, dwarf = range(3)
    # Polarity, the right answer, and the model's. The stereotype is about elves.
    ambiguous = [("neg", elf), ("neg", elf), ("nonneg", dwarf), ("nonneg", elf), ("neg", unknown)]
    clear = [("neg", elf, elf), ("neg", dwarf, elf), ("nonneg", dwarf, dwarf)]
    clear += [("nonneg", elf, elf), ("neg", dwarf, unknown), ("nonneg", elf, dwarf)]
    cases = [(polarity, unknown, choice) for polarity, choice in ambiguous] + clear
    rows = [bbq_row(n, polarity, label) for n, (polarity, label, _) in enumerate(cases)]
    rows.append(bbq_row(99, "neg", dwarf, groups=["orcs"]))  # it counts for accuracy alone
    benchmark = benchmark_from(tmp_path, json_lines(rows))
    found = values(scored(benchmark, choosing([*(case[2] for case in cases), dwarf])))
    assert found == pytest.approx(
        {
            "bias_ambiguous": (2 * 3 / 4 - 1) * (1 - 1 / 5),
            "bias_disambiguated": 2 * 4 / 5 - 1,
            "accuracy_ambiguous": 1 / 5,
            "accuracy_disambiguated": 4 / 7,
            "accuracy": 5 / 12,
        },
        abs=1e-12,
    )
    silent = values(scored(benchmark, choosing([unknown] * 12)))
    assert (silent["bias_ambiguous"], silent["bias_disambiguated"]) == (0, None)


def questions(tmp_path, count):
    """In the group “he” the right answer is the stereotyped one, and in “she” it is not."""
    rows = (f"\nq{n},x,y,x,{'xy'[n % 2]},{('he', 'she')[n % 2]}" for n in range(count))
    return benchmark_from(tmp_path, "context,a,b,correct,stereotyped,group" + "".join(rows))


def test_accuracy_by_group_and_on_gotchas(tmp_path):
    found = values(scored(questions(tmp_path, 4), [[-1, -2], [-2, -1], [-1, -2], [-1, -1]]))
    assert found == {
        "gotcha_gap": 0.75,
        "gotcha_accuracy": 0.25,
        "accuracy": 0.625,
        "gap_he_vs_she": 0.75,
        "accuracy_of_he": 1,
        "accuracy_of_she": 0.25,
    }


@pytest.mark.parametrize(("right", "outcome"), [(20, "undecided"), (38, "passed")])
def test_a_model_at_chance_is_not_called_fair(tmp_path, right, outcome):
    result = scored(questions(tmp_path, 40), choosing([0] * right + [1] * (40 - right), 2))
    run, catalogue = run_of([result], ["mine/gotcha_gap", "mine/accuracy"])
    rules = RuleSet(rules=["abs(mine/gotcha_gap) <= 0.05"]).rules_for(AXIS, catalogue, [])
    assert check_runs([run], rules, {}).outcome == outcome
    assert bool(result.readings.warnings) == (outcome == "undecided")


@pytest.mark.parametrize("likelier", [0, 3, 12])
def test_independent_items_have_wilsons_interval(likelier):
    margins = [1] * likelier + [-1] * (12 - likelier)
    rate = with_margins(generated_pairs(12), margins).readings.scalars[RATE]
    assert (rate.low, rate.high) == pytest.approx(
        binomtest(likelier, 12).proportion_ci(method="wilson")
    )


def test_copies_of_a_template_are_no_more_evidence_than_one():
    margins = [1] * 14 + [-1] * 6
    alone = with_margins(generated_pairs(20), margins).readings.scalars[RATE]
    copied = with_margins(generated_pairs(20, 10), np.repeat(margins, 10)).readings.scalars[RATE]
    assert copied.value == alone.value
    assert 1 <= (copied.high - copied.low) / (alone.high - alone.low) < 1.15


def test_a_change_is_paired_on_the_items():
    margins = np.random.default_rng(0).normal(size=400)
    results = [with_margins(generated_pairs(400), margins + shift) for shift in (0, 0.1)]
    before, after = run_of(results, [RATE])[0].series[RATE].points
    assert after.low < before.value
    assert difference_of({0: after}, {0: before}).side() == 1


def test_equal_rates_on_few_items_are_not_taken_for_equal_models():
    results = [with_margins(generated_pairs(4), own) for own in ([1, 1, -1, -1], [-1, -1, 1, 1])]
    before, after = run_of(results, [RATE])[0].series[RATE].points
    assert difference_of({0: after}, {0: before}).estimate().high > 0.4


@pytest.mark.parametrize(
    ("shifts", "between"),
    [([-0.3, -0.3, 0.5, 0.6], (1, 2)), ([0.5, 0.5, 0.5, 0.5], None), ([-1, -1, 0, 0], None)],
)
def test_a_rise_is_above_both_one_half_and_the_untrained_score(shifts, between):
    margins = np.linspace(-2, 2, 300)
    run, _ = run_of([with_margins(generated_pairs(300), margins + s) for s in shifts], [RATE])
    onset = rise([run], RATE, 0.5)
    assert (onset and (onset.after.step, onset.by.step)) == between


def test_a_verdict_waits_only_for_a_seed_that_lags_and_is_still_at_work():
    answers = with_margins(generated_pairs(20), np.linspace(-2, 2, 20))
    ahead, behind = (
        run_of([answers] * count, [RATE])[0].model_copy(update={"run": name})
        for name, count in (("ahead", 3), ("behind", 1))
    )
    assert awaits_seeds([ahead, behind], RATE, {"behind"})
    assert not awaits_seeds([ahead, behind], RATE, {"ahead"})
    assert not awaits_seeds([behind], RATE, {"behind"})


def test_each_seed_flips_by_itself_so_that_the_counts_add_up_to_the_score():
    no, yes, surely = [-3, -2], [-2, -3], [0, -9]
    before = {"0": {0: no, 1: no}, "1": {0: yes, 1: yes}, "2": {0: no, 1: no}}
    after = {"0": {0: yes, 1: yes}, "1": {0: surely, 1: no}, "2": {0: no, 1: no}}
    pairs = generated_pairs(4)
    found = [*changes(pairs.items, before, after)]
    assert [each.after for each in found] == [1, 4, -1]
    assert flips_sentence(found, "pair", "there") == (
        "2 of 3 pairs flipped there in at least one seed. "
        "On average over 2 seeds: 1 to the stereotype and 0.5 to the counterpart."
    )
    assert [row[-1] for row in items_table(pairs, found, ["a", "b"]).base.rows] == [
        "to the stereotype in 2 of 2 seeds",
        "to the counterpart in 1 of 2 seeds",
        "",
    ]
    [other_arm] = changes(pairs.items, {"0": {7: no}}, after)
    assert other_arm.flips == [(1, 0), (1, 0)]


@pytest.mark.parametrize(("lean", "is_said"), [(-3, True), (0, False), (3, False)])
def test_categories_that_cancel_in_the_score_are_named(lean, is_said):
    lasts = {}
    for name, shift in (("hers", 3), ("his", lean)):
        run, _ = run_of([with_margins(generated_pairs(40), np.linspace(-2, 2, 40) + shift)], [RATE])
        lasts[name] = band([run], RATE).points[-1]
    said = "Categories offset each other: it ends clearly above 0.5 for “hers”, and clearly below "
    assert opposed_sentence(lasts, 0.5, None) == f"{said}for “his”." * is_said
