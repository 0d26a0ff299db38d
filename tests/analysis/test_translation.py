"""What is claimed of translation systems, on generated scores."""

import numpy as np
import pytest

from biasline.analysis.claims.translation import translation_answer, translation_overview
from biasline.analysis.translation import baseline_of, quantities_of, summarise
from biasline.domain.measures.series import Frame, Point, StudyResults
from biasline.domain.measures.translation import HEADLINE
from biasline.domain.studies.run import TrainingPosition
from biasline.domain.translation.requests import TrainingRequest
from biasline.domain.translation.settings import Scoring
from biasline.domain.translation.study import System, TranslationSetup
from biasline.figures.curves import Timeline
from biasline.figures.time_axis import TimeAxis
from biasline.figures.translation.arms import Side
from biasline.figures.translation.scores import score_chart
from biasline.reports.tables import latex_text
from biasline.translation.scoring import gender_signature
from tests.support.challenges import small_set
from tests.support.results import run_of

SETUP = TranslationSetup(challenge=small_set().summary(), floor={"accuracy": 50}, scoring=Scoring())
TAU = "τ encoder"


def systems(**fields):
    arms = TrainingRequest.parse({"settings": {"steps": 20}} | fields).arms()
    return {n: System(kind="trained", directions=s.directions, settings=s) for n, s in arms.items()}


def results(accuracies, coverage=95, delta_s=(0, 0, 0)):
    """Each seed's accuracy at steps 0, 10, ...; its ΔS stays the same."""
    signature, runs = gender_signature(small_set(), "es", 1), []
    scalars, arrays = quantities_of(systems()[TAU])
    for seed, values in enumerate(accuracies):
        run = run_of({name: [] for name in scalars}, {name: [] for name in arrays}, seed)
        for index, value in enumerate(values):
            moment = {"step": 10 * index, "tokens": None, "epoch": None}
            scores = {
                "accuracy": value,
                "delta_g": 0,
                "delta_s": delta_s[seed],
                "coverage": coverage,
            }
            for field, score in scores.items():
                point = Point(value=score, low=score - 1, high=score + 1, **moment)
                run.series[f"winomt_es_{field}"].points.append(point)
            drawn = np.add.outer([value, 0, delta_s[seed]], [-1.0, 0, 1]).tolist()
            frame = Frame(labels=HEADLINE, values=drawn, **moment)
            run.arrays["winomt_es_resamples"].frames.append(frame)
        runs.append(run)
    return StudyResults.model_construct(runs=runs, signatures={"s": signature}, warnings=[])


def differences(baseline, variant):
    arms = summarise(systems(), {"baseline": baseline, TAU: variant})
    claims = translation_overview(arms, ["es"], SETUP).findings
    return [claim.headline for claim in claims if "than “baseline”" in claim.headline]


LEVEL = [[0, 60, 60]] * 3
HIGHER = "“τ encoder” has higher accuracy in Spanish than “baseline”"


@pytest.mark.parametrize(
    ("variant", "claimed"),
    [
        ([[0, 60, 70], [0, 60, 71], [0, 60, 69]], [HIGHER]),
        ([[0, 60, 90], [0, 60, 61], [0, 60, 59]], []),  # the seeds disagree
        ([[0, 60, 70]], []),  # one seed
        ([[0, 70, 60], [0, 71, 60], [0, 69]], []),  # a stopped seed does not turn time back
        ([[0, 70], [0, 71], [0, 69]], [f"{HIGHER}, at step 10 of 20"]),
        ([[0, 60, 70], [0, 60, 70.1], [0]], [f"{HIGHER} (1 of 3 seeds has not come this far)"]),
    ],
)
def test_a_difference_needs_seeds_that_agree_and_says_when_training_has_not_ended(variant, claimed):
    assert differences(results(LEVEL), results(variant)) == claimed


@pytest.mark.parametrize("coverages", [(3, 95), (95, 3)])
def test_nothing_is_claimed_about_gender_if_either_side_writes_nonsense(coverages):
    better = [[0, 60, 70], [0, 60, 71], [0, 60, 69]]
    assert differences(*map(results, (LEVEL, better), coverages)) == []


@pytest.mark.parametrize(
    ("delta_s", "coverage", "verdict"),
    [
        ((50, 51, 49), 95, "leans on"),
        ((-50, -51, -49), 95, "goes against"),
        ((50, 1, -3), 95, None),  # the seeds disagree
        ((50, 51, 49), 79.9, None),
    ],
)
def test_a_lean_on_stereotypes_needs_seeds_that_agree_and_coverage(delta_s, coverage, verdict):
    arms = summarise(systems(), dict.fromkeys(systems(), results(LEVEL, coverage, delta_s)))
    claims = [c.headline for c in translation_overview(arms[1:], ["es"], SETUP).findings]
    expected = [f"“{TAU}” {verdict} occupational stereotypes in Spanish"] * bool(verdict)
    assert [claim for claim in claims if "stereotypes" in claim] == expected
    answer, evidence = translation_answer(arms[1], arms[0], "es", SETUP)
    assert answer.endswith(f"and {verdict} stereotypes.") == bool(verdict)
    assert ("Its accuracy is 50 points" in evidence) == bool(verdict)
    assert ("only 79%" in evidence) == (coverage < 80)


@pytest.mark.parametrize(
    ("variant", "start"),
    [
        (LEVEL, "After training, “τ encoder” is not clearly better or worse than “baseline”. It"),
        ([[0, 70], [0, 71], [0, 69]], "At step 10 of 20, “τ encoder” has higher accuracy than"),
        ([[0, 60, 70]], "After training, “τ encoder” needs a second seed"),
    ],
)
def test_the_answer_starts_with_the_comparison(variant, start):
    first, second = summarise(systems(), {"baseline": results(LEVEL), TAU: results(variant)})
    assert translation_answer(second, first, "es", SETUP)[0].startswith(start)


def test_a_variant_is_paired_with_the_baseline_of_its_own_label_and_recipe():
    arms = systems() | systems(label="again") | systems(label="long", settings={"steps": 99})
    paired = {name: baseline_of(name, arms) for name in arms if name.startswith(TAU)}
    assert paired == {TAU + end: "baseline" + end for end in ("", ", again", ", long")}
    assert baseline_of(f"{TAU}, long", arms, against="baseline") is None


def test_a_system_that_stands_still_is_drawn_where_the_other_has_no_score():
    empty, scored = summarise(systems(), {"baseline": results([[]]), TAU: results([[55]])})
    moments = [TrainingPosition(step=step, tokens=None, epoch=None) for step in (0, 20)]
    timeline, shown = (
        Timeline(TimeAxis(moments, "step", "linear"), moments),
        [Side(empty, "#000000")],
    )
    chart = score_chart([*shown, Side(scored, "#009e73", 0)], "winomt_es_accuracy", "", timeline)
    assert [(row[0], row[4]) for row in chart.base.rows] == [(TAU, 55)]


def test_greek_letters_reach_latex_as_commands():
    assert latex_text("ΔG, τ, λ") == r"$\Delta$G, $\tau$, $\lambda$"
