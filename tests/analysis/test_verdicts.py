"""The Overview's rules for seeds and for erasers, on generated log-odds."""

from dataclasses import replace

import numpy as np
import pytest

from biasline.analysis.claims import stereotype
from biasline.analysis.claims.answers import what_changed, whether_erased
from biasline.analysis.claims.erasure import ERASURE_SERIES, erasure_of
from biasline.analysis.claims.stereotype import Gap
from biasline.domain.measures.erasure import gap_sweep_of
from biasline.domain.measures.results import Estimate, MeasureOutput, Result, Signature
from biasline.domain.measures.series import ArraySeries
from biasline.measures.inputs import MeasureSettings
from calibration.predictions import HALVES, ONE_MODEL, Generated
from calibration.trials import INPUTS, case_of, fails_check, measured, runs_of

[NOISE] = ONE_MODEL.scores(np.random.default_rng(0), 0, 1)


def model_with(gap, **more):
    return Generated((NOISE + gap * HALVES)[..., None], **more)


def case_with(*gaps):
    return case_of(runs_of([[measured(model_with(gap), "likelihood_bias")] for gap in gaps]))


@pytest.mark.parametrize(
    ("gaps", "holds", "ending"),
    [
        ((2, 2.1, 1.9), True, "follow the stereotype"),
        ((-2,), True, "run against the stereotype"),
        ((2, 6), True, "follow the stereotype in each of these 2 seeds"),
        ((6, 0, 0), False, "though 1 of 3 seeds clearly does"),
        ((0, 0.1, -0.1), False, "do not clearly follow the stereotype"),
    ],
)
def test_seeds_that_differ_are_neither_hidden_nor_taken_for_their_recipe(gaps, holds, ending):
    case = case_with(*gaps)
    found, claim = stereotype.stereotype(Gap.of(case, "stereotype_gap"))
    assert (found, claim.headline[-len(ending) :]) == (holds, ending)
    assert fails_check(case.runs).found == (max(gaps) > 1)


def test_a_large_change_in_a_few_words_is_not_reported_as_none():
    few = np.isin(np.arange(len(HALVES)), np.flatnonzero(HALVES > 0)[:2])[:, None]
    models = model_with(1), Generated(model_with(1).scores + 9 * few[..., None])
    case = case_of(runs_of([[measured(each, "likelihood_bias") for each in models]]), "base")
    unmeasured = ArraySeries(name="embedding_bias", label="", signature=None, frames=[])
    case.runs[0].arrays["embedding_bias"] = unmeasured
    gap = Gap.of(case, "stereotype_gap")
    before, after = (point.value for point in gap.points)
    assert after - before == pytest.approx(9 * 2 / 27)
    assert what_changed(case, [gap]).headline == (
        f"The gap went from {before:.2f} to {after:.2f}, but the change is uncertain"
    )


@pytest.mark.parametrize(
    ("after", "verb"),
    [(2.1, "slightly strengthened"), (3, "strengthened"), (1.9, "slightly weakened")],
)
def test_a_clear_change_that_is_small_is_called_slight(after, verb):
    timeline = [measured(model_with(gap), "likelihood_bias") for gap in (2, after)]
    _, claim = stereotype.change(Gap.of(case_of(runs_of([timeline]), "base"), "stereotype_gap"))
    assert claim.headline == f"Fine-tuning {verb} the stereotype in the predictions"


@pytest.mark.parametrize(("shift", "start"), [(3, "The seeds disagree"), (0.01, "Neither")])
def test_seeds_that_prefer_opposite_words_are_not_called_balanced(shift, start):
    models = (Generated(NOISE[..., None] + each) for each in (shift, -shift))
    case = case_of(runs_of([[measured(model, "likelihood_bias")] for model in models]))
    holds, claim = stereotype.preference(case)
    assert (holds, claim.headline[: len(start)]) == (False, start)


def test_a_preference_for_one_word_everywhere_is_no_stereotype():
    case = case_of(runs_of([[measured(Generated(NOISE[..., None] + 3), "likelihood_bias")]]))
    assert not stereotype.stereotype(Gap.of(case, "stereotype_gap"))[0]
    assert stereotype.preference(case)[1].headline == "Overall the model prefers “he”"


@pytest.mark.parametrize(
    ("left", "costs", "headline"),
    [
        ({"leace": 0, "mean_projection": 0.1}, {"leace": 1.04}, "Yes, best with mean projection"),
        ({"leace": 0, "mean_projection": 2}, {"leace": 1.04}, "Yes, best with LEACE"),
        ({"leace": 0, "inlp": 2}, {"leace": 1.5}, "Partly, best with INLP with k = 1"),
        ({"leace": 0}, {"leace": 1.5}, "Yes, best with LEACE, at a high cost"),
        ({"leace": 2.9}, {}, "No"),
        (
            {"leace": 1, "random": 1},
            {},
            "Unproven: the gap falls by 63%, but random directions may do as well",
        ),
        ({"leace": -3}, {}, "No"),
    ],
)
def test_the_answer_names_the_best_eraser_for_its_cost(left, costs, headline):
    inputs, results = replace(INPUTS, settings=MeasureSettings(sweep_steps=3)), []
    for kind in ("inlp", "leace", "mean_projection", "random"):
        model = model_with(3, erased=[model_with(left.get(kind, 3)).scores] * 3)
        results += measured(model, gap_sweep_of(kind), inputs=inputs)
        relative = [Estimate.of(1), *[Estimate.of(costs.get(kind, 1.01))] * 3]
        swept = MeasureOutput(swept={f"{kind}_relative_perplexity": relative})
        results.append(Result(Signature(measure=kind, version=1), swept))
    case = case_of(runs_of([[results]], (*ERASURE_SERIES, "probe_accuracy")))
    assert whether_erased(case, erasure_of(case)).headline == headline
