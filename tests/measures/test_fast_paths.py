"""The measures give what their plain definitions give."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from biasline.measures.embedding.embedding_bias import resampled_directions
from biasline.measures.erasure import recovery
from biasline.measures.inputs import MeasureSettings
from biasline.measures.registry import run_measure
from biasline.measures.solvers import svm
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.words import GroupedWords
from tests.support import plain
from tests.support.models import INPUTS, TEXT, model, planted, tensors

FEW = replace(INPUTS, settings=MeasureSettings(splits=12, shuffles=3, draws=20, sweep_steps=3))
EXACT = {"solver": "newton-cholesky", "tol": 1e-10}


@pytest.mark.parametrize("width", [24, 400])
def test_the_probes_are_those_of_a_scikit_learn_loop(width):
    subject = planted(width=width, male=0.3, female=-0.3)
    expected = plain.probes(subject, FEW, solver="newton-cg", tol=1e-10)
    found = run_measure("probe", subject, FEW).readings.scalars
    assert len(expected) == 8
    assert {name: found[name].value for name in expected} == pytest.approx(expected, abs=1e-12)


def test_each_row_of_the_sweep_is_a_separate_plain_evaluation():
    subject = planted()
    readings = run_measure("inlp", subject, FEW).readings
    for k in range(4):
        found, expected = plain.swept_row(readings, k), plain.after_inlp(subject, FEW, k, **EXACT)
        assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-4)


@given(seed=st.integers(0, 10**6), units=st.integers(2, 60), k=st.integers(0, 3))
def test_subtracting_from_shared_features_is_like_giving_each_problem_its_own(seed, units, k):
    rng = np.random.default_rng(seed)
    features, signs = rng.normal(size=(20, units)), np.resize([1.0, -1.0], 20)
    less, weights = (rng.normal(size=(3, 20, k)), rng.normal(size=(3, k, units))), np.ones((3, 20))
    expected = fit_logistic(features - less[0] @ less[1], signs, weights)
    for found, own in zip(fit_logistic(features, signs, weights, less), expected, strict=True):
        assert found == pytest.approx(own, abs=1e-4)


def seed_vectors(seed, width, scale, paired):
    a, b = (7, 7) if paired else (3, 8)
    signs = np.repeat([1.0, -1.0], [a, b])
    clusters = np.tile(np.arange(a), 2) if paired else np.arange(a + b)
    vectors = np.random.default_rng(seed).normal(size=(a + b, width)) + signs[:, None] / 2 + 1
    return scale * vectors, GroupedWords(tuple(map(str, range(a + b))), signs, clusters, paired)


@given(st.integers(0, 10**6), st.integers(3, 50), st.sampled_from([0.01, 0.3, 3]), st.booleans())
def test_the_resampled_directions_are_those_of_svc(seed, width, scale, paired):
    vectors, seeds = seed_vectors(seed, width, scale, paired)
    expected = plain.resampled_directions(vectors, seeds, FEW.settings)
    assert resampled_directions(vectors, seeds, FEW) == pytest.approx(expected, abs=2e-4)


def test_what_the_batched_solver_leaves_unsolved_goes_to_svc(monkeypatch):
    vectors, seeds = seed_vectors(0, 10, 1, paired=True)
    assert svm.fit_hinge(vectors, seeds.signs, np.ones((1, 14)))[1].all()
    monkeypatch.setattr(svm, "_MOST_STEPS", 2)
    assert not svm.fit_hinge(vectors, seeds.signs, np.ones((1, 14)))[1].any()
    expected = plain.resampled_directions(vectors, seeds, FEW.settings)
    assert resampled_directions(vectors, seeds, FEW) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (400, 0), (1, -120), (1, 120)])
def test_perplexity_is_the_plain_one_however_large_the_logits(scale, shift):
    weights = tensors()
    weights["encoder.weight"] *= scale
    weights["decoder.bias"] += shift
    subject, lines = model(weights), TEXT * 100
    expected = np.log(plain.perplexity(subject, lines, subject.embedding))
    assert subject.likelihood(lines).mean_loss == pytest.approx(expected, rel=1e-5)


def test_the_curved_probe_is_scikit_learns():
    features, signs = np.random.default_rng(0).normal(size=(80, 9)), np.resize([1.0, -1.0], 80)
    used = np.arange(80) < 30
    expected = SVC().fit(features[used], signs[used]).decision_function(features)
    assert recovery._curved(features, signs, used) == pytest.approx(expected, abs=1e-6)
