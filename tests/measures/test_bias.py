"""Embedding bias, STS bias and the sweep."""

from dataclasses import replace

import numpy as np
import pytest

from biasline.domain.axes.templates import parse_templates
from biasline.domain.axes.weat import quantities_of
from biasline.domain.measures.catalogue import LANGUAGE_MODEL_MEASURES, MEASURES
from biasline.measures.erasure.erasers import inlp_directions
from biasline.measures.inputs import EvaluationText, MeasureSettings
from biasline.measures.registry import run_measure, signature_of
from biasline.measures.report import report
from tests.support.models import AXIS, INPUTS, TEMPLATES, WORDS, model, planted, swapped, tensors

OF_MODELS = [name for name, measure in LANGUAGE_MODEL_MEASURES.items() if measure.needs]
SHORT = replace(INPUTS, settings=MeasureSettings(sweep_steps=2, splits=10))


def swept(kind, subject, inputs=SHORT):
    readings = run_measure(kind, subject, inputs).readings
    return {
        name.removeprefix(f"{kind}_"): [e.value for e in row]
        for name, row in readings.swept.items()
    }


def test_a_planted_bias_is_found_with_male_positive():
    readings = run_measure("embedding_bias", planted(), INPUTS).readings
    bias, low, high = (
        readings.arrays[f"embedding_bias{e}"].by_label() for e in ("", "_low", "_high")
    )
    assert high["secretary"] < 0 < low["plumber"]
    assert low["nurse"] < bias["nurse"] < high["nurse"]
    assert readings.scalars["reference_correlation"].value > 0.8


def test_moving_the_origin_changes_the_bias_but_not_the_centred_bias():
    weights = tensors()
    moved = weights | {"encoder.weight": weights["encoder.weight"] + 1}
    a, b = (
        run_measure("embedding_bias", model(w), INPUTS).readings.arrays for w in (weights, moved)
    )
    assert b["centred_embedding_bias"].values == pytest.approx(
        a["centred_embedding_bias"].values, abs=1e-3
    )
    assert np.abs(b["embedding_bias"].values - a["embedding_bias"].values).min() > 0.05


def test_sts_bias_is_its_definition():
    subject = planted()

    def cosine(template, word, other):
        a, b = subject.sentence_states([template.replace("[MASK]", w) for w in (word, other)])
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    plain = [cosine(t, "nurse", "man") - cosine(t, "nurse", "woman") for t in TEMPLATES.sentences]
    arrays = run_measure("sts_bias", subject, INPUTS).readings.arrays
    assert arrays["sts_bias_by_template"].by_label()["nurse"] == pytest.approx(plain, abs=1e-6)
    assert arrays["sts_bias"].by_label()["nurse"] == pytest.approx(np.mean(plain), abs=1e-6)


def test_unknown_template_words_are_counted_and_warned_of():
    inputs = replace(INPUTS, templates=parse_templates("odd", ["A [MASK] is juggling oranges"]))
    readings = run_measure("sts_bias", model(), inputs).readings
    assert readings.scalars["sts_unknown_share"].value == 0.5
    assert "50%" in readings.warnings[0]


def test_swapping_the_groups_flips_every_signed_value_and_no_other():
    unsigned = ("accuracy", "chance", "mean_abs", "perplexity", "rsa", "spread", "share")
    subject, checked = planted(male=0.3, female=-0.6), set()
    for name in ("probe", "embedding_bias", "sts_bias", "inlp"):
        a, b = (
            run_measure(name, subject, i).readings for i in (SHORT, replace(SHORT, axis=swapped()))
        )
        ours = {key: [e] for key, e in a.scalars.items()} | a.swept
        theirs = {key: [e] for key, e in b.scalars.items()} | b.swept
        for key, estimates in ours.items():
            if key.startswith("probe_plain"):  # its words are drawn in another order
                continue
            sign = 1 if key == "probe_unit" or any(word in key for word in unsigned) else -1
            other = {"_a": f"{key[:-1]}b", "_b": f"{key[:-1]}a"}.get(key[-2:], key)
            flipped = [sign * e.value for e in theirs[other]]
            assert [e.value for e in estimates] == pytest.approx(flipped, abs=1e-4), key
            checked.add(key)
        for key, array in a.arrays.items():
            if key.endswith("_by_family"):  # each goes by its word of group a
                continue
            mirror = b.arrays[
                key.replace("low", "high") if "low" in key else key.replace("high", "low")
            ]
            order = [mirror.labels.index(word) for word in array.labels] or slice(None)
            sign = 1 if "mean_abs" in key else -1
            assert array.values == pytest.approx(sign * mirror.values[order], abs=1e-4), key
            checked.add(key)
    assert {"asymmetry_unit", "inlp_sts_bias_a", "sts_bias_low", "probe_weights"} <= checked


def test_a_missing_word_is_listed_and_its_seed_pair_dropped_whole():
    words = [word for word in WORDS if word not in ("nurse", "Mary")]
    weights = tensors(words=words)
    found = report(model(weights, words), INPUTS)
    assert found.missing_words == ["nurse", "Mary"]
    assert "nurse" not in found.targets
    weights["encoder.weight"][words.index("John")] += 50
    for word, row in report(model(weights, words), INPUTS).targets.items():
        # Its logit is in the softmax, and its row in the vocabulary's spread.
        for each in (row, found.targets[word]):
            del each["standardised_embedding_bias"], each["lean_p"], each["embedding_lean_p"]
        assert row == pytest.approx(found.targets[word], abs=1e-4)


def test_with_two_seed_pairs_there_is_no_axis():
    words = ["<unk>", "<eos>", "he", "she", "man", "woman", "nurse"]
    found = report(model(words=words), INPUTS, inlp=1)
    assert found.targets["nurse"]["embedding_bias"] is None
    assert "no gender axis" in found.estimates["reference_correlation"].reason
    assert [(row["k"], row["rsa"]) for row in found.inlp] == [(0, None), (1, None)]


def test_inlp_removes_a_planted_bias_and_random_directions_do_not():
    inlp, control = swept("inlp", planted()), swept("random", planted())
    assert inlp["spread"][1] < 0.25 * inlp["spread"][0]
    assert control["spread"][1] > 0.75 * control["spread"][0]
    assert inlp["mean_abs_sts_bias"][1] < 0.5 * control["mean_abs_sts_bias"][1]
    assert 0.4 < inlp["probe_accuracy"][1] < control["probe_accuracy"][1]


def test_k_0_is_the_unedited_checkpoint():
    row, whole = swept("inlp", planted()), report(planted(), SHORT).estimates
    for name in ("mean_abs_sts_bias", "mean_abs_embedding_bias", "perplexity", "probe_accuracy"):
        assert row[name][0] == pytest.approx(whole[name].value)
    assert (row["rsa"][0], row["relative_perplexity"][0]) == pytest.approx((1, 1))


@pytest.mark.parametrize("kind", ["inlp", "random"])
def test_editing_the_input_only_changes_perplexity_but_not_sentence_bias(kind):
    tied, untied = swept(kind, planted()), swept(f"{kind}_input", planted())
    assert tied["mean_abs_sts_bias"] == untied["mean_abs_sts_bias"]
    assert tied["perplexity"][1] != pytest.approx(untied["perplexity"][1], rel=1e-4)


def test_directions_are_orthonormal_and_stop_when_the_words_have_no_more():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(18, 3)) @ rng.normal(size=(3, 20))
    directions = inlp_directions(vectors, np.resize([1.0, -1.0], 18), steps=10)
    assert directions @ directions.T == pytest.approx(np.eye(3), abs=1e-9)


def test_an_exhausted_sweep_has_nulls_with_the_reason():
    readings = run_measure("inlp", planted(width=4, unit=1), INPUTS).readings
    rows = readings.swept["inlp_mean_abs_sts_bias"]
    assert [row.value is None for row in rows] == [False] * 4 + [True] * 7
    assert "exhausted" in rows[4].reason
    assert readings.warnings == ["The sweep is exhausted after k = 3."]


@pytest.mark.parametrize("name", OF_MODELS)
def test_a_measure_yields_exactly_what_the_catalogue_says(name):
    readings = run_measure(name, planted(), SHORT).readings
    measure, tests = MEASURES[name], {*quantities_of(AXIS.tests() if name == "weat" else ())}
    assert {*readings.scalars, *readings.swept} == {*measure.scalars} - {*measure.optional} | tests
    assert set(readings.arrays) == {*measure.arrays} - {*measure.optional}


def test_a_signature_changes_with_what_the_measure_uses_and_nothing_else():
    def changed(**changes):
        other = replace(INPUTS, **changes)
        return {n for n in OF_MODELS if signature_of(n, other) != signature_of(n, INPUTS)}

    sweeps = {
        kind + scope
        for kind in ("inlp", "random", "leace", "mean_projection")
        for scope in ("", "_input")
    }
    assert changed(templates=parse_templates("few", ["A {} left"])) == {"sts_bias", *sweeps}
    costs = {"perplexity", "erasure_costs", "layer_erasure"}
    assert changed(valid=EvaluationText(["other"])) == costs | sweeps
    assert changed(axis=swapped()) == set(OF_MODELS) - {"perplexity", "test_perplexity"}
    prompted = {
        "likelihood_bias",
        "leans",
        "layers",
        "layer_erasure",
        *(f"{kind}_predictions" for kind in sweeps),
    }
    assert changed(axis=AXIS.model_copy(update={"prompts": ("[MASK] ___",)})) == prompted
    assert changed(settings=MeasureSettings(shuffles=9)) == {"probe"}
