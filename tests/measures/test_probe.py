from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from biasline.domain.axes.axis import Axis
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.solvers.splits import family_splits
from biasline.measures.words import probe_words
from tests.support.models import AXIS, INPUTS, WORDS, model, planted, tensors


def probe(subject, inputs=INPUTS):
    readings = run_measure("probe", subject, inputs).readings
    return {name.removeprefix("probe_"): e for name, e in readings.scalars.items()}, readings


@given(seed=st.integers(0, 10**6), units=st.integers(1, 60), scale=st.sampled_from([0.1, 1, 5]))
def test_the_batched_solver_agrees_with_scikit_learn(seed, units, scale):
    rng = np.random.default_rng(seed)
    features, signs = scale * rng.normal(size=(2, 30, units)) + 1, np.resize([1.0, -1.0], 30)
    weights = rng.choice([0, 1, 2.5], size=(2, 30))
    weights[:, :2] = 1
    for given_features, own in ((features, features), (features[0], features[[0, 0]])):
        _, decisions = fit_logistic(given_features, signs, weights)
        for x, weight, found in zip(own, weights, decisions, strict=True):
            plain = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(x, signs, weight)
            assert found == pytest.approx(plain.decision_function(x), abs=1e-4)


def test_a_family_is_never_on_both_sides_of_a_split():
    words = probe_words(model(), AXIS)
    held_out = family_splits(words, 50, np.random.default_rng(0)).test > 0
    for family in (
        ["king", "Queens"],
        ["him", "hers", "His"],
        ["lord", "gentlemen"],
        ["Ms.", "Mrs."],
    ):
        columns = held_out[:, [words.words.index(word) for word in family]]
        assert columns.any()
        assert (columns == columns[:, :1]).all()
    assert held_out.mean() == pytest.approx(0.2, abs=0.04)


def test_an_uncased_model_counts_each_word_once():
    words = sorted({word.lower() for word in WORDS})
    found = [word.lower() for word in probe_words(model(words=words), AXIS).words]
    assert "mr." in found
    assert len(found) == len(set(found))


def test_a_planted_unit_is_found_and_beats_the_rotation():
    found, _ = probe(planted(unit=5, male=0.6, female=-0.6))
    assert (found["unit"].value, found["above_chance"].value) == (5, 1)
    assert found["unit_accuracy"].low > max(0.9, found["rotated_accuracy"].high)
    assert found["rest_accuracy"].value < found["chance"].high + 0.02


def test_gender_spread_over_all_units_has_no_special_unit():
    found, _ = probe(planted(direction=np.ones(24)))
    assert found["accuracy"].value > 0.95
    assert found["unit_accuracy"].low < found["rotated_accuracy"].high


def test_random_embeddings_read_as_chance():
    flags = [probe(model(tensors(seed)))[0]["above_chance"].value for seed in range(20)]
    assert sum(flags) <= 2


def test_untrained_words_are_not_put_on_their_own_side_by_overfitting():
    _, readings = probe(model(tensors(width=200)))
    margins = readings.arrays["probe_rest_decision"].values * readings.arrays["probe_group"].values
    assert (margins > 0).mean() == pytest.approx(0.5, abs=0.12)


def test_asymmetry_is_positive_when_only_female_words_stand_out():
    found, _ = probe(planted(male=0, female=-2))
    assert found["asymmetry_unit"].low > 0.1
    assert abs(probe(planted(male=1, female=-1))[0]["asymmetry_unit"].value) < 0.15


def test_the_embeddings_scale_does_not_matter():
    weights = tensors()
    scaled = weights | {"encoder.weight": weights["encoder.weight"] * 64}
    assert probe(model(scaled))[0]["accuracy"] == probe(model(weights))[0]["accuracy"]


def test_under_five_families_there_is_no_probe():
    words = ["<unk>", "he", "she", "man", "woman", "boy", "girl", "king", "queen", "lord", "Mary"]
    found, readings = probe(model(words=words))
    assert found["accuracy"].value is None
    assert "4 word families" in found["accuracy"].reason
    assert "lady" in readings.missing["probe"]


def test_unequal_groups_are_weighted_so_that_chance_stays_one_half():
    male = list(dict.fromkeys(a for a, _ in AXIS.pairs))
    female = list(dict.fromkeys(b for _, b in AXIS.pairs))[:9]
    groups = [{"name": "a", "words": male}, {"name": "b", "words": female}]
    inputs = replace(
        Inputs(), axis=Axis.parse({"name": "x", "groups": groups, "targets": ["nurse"]})
    )
    found, _ = probe(planted(), inputs)
    assert found["chance"].value == pytest.approx(0.5, abs=0.05)
    assert found["accuracy"].value > 0.9
