"""LEACE and mean projection, what they leave behind, and saving a model after them."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from biasline.domain.errors import NotApplicableError
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.registry import run_measure
from biasline.measures.report import report
from biasline.measures.words import seed_words
from biasline.models.adapters.vectors import VectorModel
from biasline.models.checkpoints.export import save_model
from biasline.models.loading import load_model
from tests.support.models import AXIS, QUICK, TEXT, WORDS, model, planted, tensors
from tests.support.transformers import KINDS, network, save


@given(
    st.sampled_from(["leace", "mean_projection"]),
    st.integers(0, 999),
    st.sampled_from([4, 64]),
    st.sampled_from([1e-3, 1.0, 50.0]),
    st.integers(3, 9),
)
def test_a_linear_probe_on_the_fitted_words_is_at_chance(kind, seed, width, scale, others):
    rng, signs = np.random.default_rng(seed), np.repeat([1.0, -1.0], [9, others])
    vectors = scale * (rng.normal(size=(len(signs), width)) + 2 * signs[:, None] + 1)
    eraser = fit_eraser(kind, vectors, signs, 10)
    erased = eraser(vectors)

    def margins(rows):
        probe = LogisticRegression(class_weight="balanced").fit(rows / vectors.std(), signs)
        return probe.decision_function(rows / vectors.std()) * signs

    assert margins(vectors).min() > 0
    assert np.abs(margins(erased)).max() < 1e-6
    assert eraser(erased) == pytest.approx(erased)
    with pytest.raises(NotApplicableError, match="already have the same mean"):
        fit_eraser(kind, erased, signs, 1)


def test_leace_changes_the_words_less_than_mean_projection():
    rng, signs = np.random.default_rng(0), np.repeat([1.0, -1.0], 200)
    vectors = rng.normal(size=(400, 3)) * [5, 0.3, 1] + signs[:, None]
    leace, mean = (fit_eraser(k, vectors, signs, 1)(vectors) for k in ("leace", "mean_projection"))
    assert np.linalg.norm(leace - vectors) < 0.7 * np.linalg.norm(mean - vectors)


def recovered(hidden):
    """Words lean along unit 0; if `hidden`, the sides also lie on two rings in other units."""
    words = [*WORDS, *(f"w{i}" for i in range(3000))]
    weights = tensors(width=8, words=words)
    matrix = weights["encoder.weight"]
    for sign, group in zip((1, -1), AXIS.groups, strict=True):
        matrix[[words.index(word) for word in group.words]] = sign * torch.eye(8)[0]
    if hidden:
        ring = torch.nn.functional.normalize(matrix[len(WORDS) :, 1:3], dim=1)
        matrix[len(WORDS) :, 1:3] = ring * torch.where(matrix[len(WORDS) :, :1] > 0, 2.0, 0.2)
    swept = run_measure("recovery", model(weights, words), QUICK).readings.swept
    return {name.removeprefix("recovery_"): [e.value for e in row] for name, row in swept.items()}


def test_a_non_linear_probe_recovers_a_hidden_bias_and_no_other():
    hidden, gone = recovered(True), recovered(False)
    for found in (hidden, gone):
        assert found["leace_fitted"] == found["mean_projection_fitted"] == [1, 0.5]
        assert min(found["leace_nonlinear"][0], found["random_nonlinear"][1]) > 0.9
        assert found["leace_linear"][1] < 0.65
    assert gone["leace_nonlinear"][1] < 0.58 < 0.95 < hidden["leace_nonlinear"][1]


def test_a_one_step_eraser_has_two_rows_and_removes_a_planted_bias():
    swept = run_measure("leace", planted(male=3, female=-3), QUICK).readings.swept
    before, after = (estimate.value for estimate in swept["leace_spread"])
    assert after < 0.2 * before
    assert "no direction separates" in swept["leace_reference_correlation"][1].reason


def test_a_report_has_each_eraser_and_the_control_of_the_recovery_check():
    found = report(planted(words=[*WORDS, *(f"w{i}" for i in range(200))]), QUICK, erasers=True)
    assert [row["fitted_probe_accuracy"] for row in found.erasers.values()] == [0.5, 0.5]
    control = found.estimates["recovery_shuffled_nonlinear"]
    assert 0 < control.low < control.value < control.high <= 1


def erased(subject, kind):
    seeds = seed_words(subject, AXIS)
    eraser = fit_eraser(kind, subject.word_vectors(seeds.words), seeds.signs, 1)
    return subject.without(eraser, input_only=kind.endswith("_input"))


@pytest.mark.parametrize("eraser", ["leace", "leace_input"])
@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_a_saved_transformer_loads_in_transformers_and_keeps_the_edit(kind, eraser, tmp_path):
    made, words = network(kind)
    save(tmp_path / "a", kind)
    edited = erased(load_model(tmp_path / "a"), eraser)
    loss, matrix = edited.likelihood(TEXT).mean_loss, edited.words.matrix()
    save_model(edited, tmp_path / "b")
    auto = (
        transformers.AutoModelForMaskedLM if kind == "bert" else transformers.AutoModelForCausalLM
    )
    loaded, about = auto.from_pretrained(tmp_path / "b", output_loading_info=True)
    assert not about["missing_keys"]
    assert torch.equal(loaded.get_input_embeddings().weight, matrix)
    follows = made.config.tie_word_embeddings and eraser == "leace"
    decoder = matrix if follows else made.get_output_embeddings().weight
    assert torch.equal(loaded.get_output_embeddings().weight, decoder)
    again = transformers.AutoTokenizer.from_pretrained(tmp_path / "b")
    assert again(TEXT)["input_ids"] == words(TEXT)["input_ids"]
    assert load_model(tmp_path / "b").likelihood(TEXT).mean_loss == pytest.approx(loss)


@pytest.mark.parametrize("eraser", ["inlp", "mean_projection_input"])
def test_a_saved_lstm_and_saved_vectors_read_back_the_same(eraser, tmp_path):
    lstm = planted()
    for name, subject in {
        "lstm": lstm,
        "vectors": VectorModel(lstm.vocabulary, lstm.embedding),
    }.items():
        save_model(edited := erased(subject, eraser), tmp_path / name)
        loaded = load_model(tmp_path / name)
        assert loaded.word_vectors(WORDS[2:]) == pytest.approx(
            edited.word_vectors(WORDS[2:]), abs=1e-6
        )
        ours, theirs = (run_measure("perplexity", m, QUICK).readings for m in (loaded, edited))
        assert ours.scalars == theirs.scalars
