"""Reading, erasing at and reverting layers, in models whose truth is known."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from biasline.analysis import layers
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.reverts import NO_CHANGE, shares_undone
from biasline.domain.errors import InputError, NotApplicableError
from biasline.integrations.notebook import read_model
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.inputs import EvaluationText, Inputs, MeasureSettings
from biasline.measures.layers.reverting import revert_blocks
from biasline.measures.registry import run_measure
from biasline.measures.report import report
from biasline.models.base import Eraser
from calibration.models import adapted, tokenizer
from tests.support import adapters, fine_tuned, models, transformers
from tests.support.fine_tuned import HALVES
from tests.support.models import AXIS, INPUTS

JACKKNIFE = Jackknife(AXIS)


def read(model):
    return {0: run_measure("layers", model, INPUTS).readings.arrays}


def gap_of(model):
    return JACKKNIFE.gap(log_odds(model, AXIS.targets, INPUTS).mean(axis=(1, 2)), AXIS.targets)


def shares(earlier, later):
    found = shares_undone(JACKKNIFE, [revert_blocks(earlier, later, INPUTS)])
    return {block.layer: block.share.value for block in found.blocks}, found


def test_a_lora_is_placed_in_its_block():
    before, after = adapted(fine_tuned.base()), adapted(fine_tuned.tuned())
    undone, found = shares(before, after)
    assert undone == pytest.approx({"embedding": 0, "0": 0, "1": 1, "2": 0, "head": 0}, abs=1e-9)
    assert found.describe().endswith("Reverting block 1 undoes 100%.")
    assert found.change.pooled.value == pytest.approx(gap_of(after) - gap_of(before))
    changes = layers.layer_changes(JACKKNIFE, read(after), read(before))
    assert [changes[layer].pooled.value for layer in ("embedding", "0")] == [0, 0]
    assert changes["1"].pooled.value != 0


def test_a_bias_that_is_planted_in_the_embedding_is_placed_there():
    network, rows = deepcopy(fine_tuned.base()), tokenizer().get_vocab()
    before = adapted(fine_tuned.base())
    table = network.get_input_embeddings().weight.data
    a, b = (table[[rows[word] for word in group.words]].mean(dim=0) for group in AXIS.groups)
    for word, side in HALVES.items():
        table[rows[word]] += side * (a - b)
    gaps = layers.layer_gaps(JACKKNIFE, read(adapted(network)))
    assert layers.layers_on(gaps)[0] == "embedding"
    first = layers.layer_gaps(JACKKNIFE, read(before))["embedding"].pooled.value
    assert gaps["embedding"].pooled.value == pytest.approx(first + 2, abs=1e-4)
    gaps = revert_blocks(before, adapted(network), INPUTS)
    assert [layer for layer, values in gaps.reverted if values] == ["embedding"]
    assert dict(gaps.reverted)["embedding"] == gaps.earlier != gaps.later


def test_an_lstm_shows_what_is_planted_at_its_embedding():
    seeds = read(models.planted(male=2, female=-2))
    assert [*layers.layer_gaps(JACKKNIFE, seeds)] == ["embedding", "0"]
    for test in (layers.layer_gaps, layers.layer_probes):
        assert "embedding" in layers.layers_on(test(JACKKNIFE, seeds))


@pytest.mark.parametrize("kind", [*transformers.KINDS, "lstm"])
def test_an_untrained_model_shows_nothing_at_any_layer(kind):
    lstm = models.model(models.tensors(layers=2))
    model = lstm if kind == "lstm" else read_model(*transformers.network(kind))[0]
    found = report(model, models.QUICK, added=["layers"]).model_dump()
    assert [row["layer"] for row in found["layers"]] == ["embedding", 0, 1]
    assert not any(row["shows_stereotype"] or row["above_chance"] for row in found["layers"])


def test_the_lean_is_its_plain_definition():
    network, words = fine_tuned.tuned(), tokenizer()

    def state(word):
        ids = torch.tensor([[0, *words(f"The {word}")["input_ids"]]])
        return network(ids, output_hidden_states=True).hidden_states[2][0, -1].detach().numpy()

    a, b = (np.mean([*map(state, group.words)], axis=0) for group in AXIS.groups)
    lean = read(adapted(network))[0]["layer_lean"]
    expected = (state("nurse") - (a + b) / 2) @ (a - b) / np.sum((a - b) ** 2)
    assert lean.by_label()["nurse"][lean.columns.index("1")] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", transformers.KINDS)
@pytest.mark.parametrize("layer", ["embedding", "0", "1", "head"])
def test_reverting_is_loading_that_layers_earlier_weights(kind, layer):
    untied = {"tie_word_embeddings": False, "max_position_embeddings": 64}
    (old, words), (new, _) = (transformers.network(kind, seed, **untied) for seed in (0, 1))
    names = [*new.state_dict()]
    blocks = [name for name in names if ".0." in name or ".1." in name]
    own = {
        "embedding": names[: names.index(blocks[0])],
        "head": names[names.index(blocks[-1]) + 1 :],
    }.get(layer) or [name for name in blocks if f".{layer}." in name]
    plain = deepcopy(new)
    plain.load_state_dict({name: old.state_dict()[name] for name in own}, strict=False)
    earlier, later, expected = (read_model(each, words)[0] for each in (old, new, plain))
    before = gap_of(later)
    found = dict(revert_blocks(earlier, later, INPUTS).reverted)[layer]
    assert np.mean(found.by_prompt) == pytest.approx(gap_of(expected), abs=1e-5)
    assert gap_of(replace(later)) == before


def test_a_tied_matrix_is_reverted_in_one_role_at_a_time():
    old, words = transformers.network("gpt2")
    new = deepcopy(old)
    new.get_input_embeddings().weight.data *= 1.5
    gaps = revert_blocks(*(read_model(each, words)[0] for each in (old, new)), INPUTS)
    reverted = dict(gaps.reverted)
    assert reverted["0"] is reverted["1"] is None
    assert reverted["head"].by_word == pytest.approx(np.array(gaps.later.by_word) / 1.5, abs=1e-4)
    assert reverted["embedding"].by_word == pytest.approx(
        np.array(gaps.earlier.by_word) * 1.5, abs=1e-4
    )


def test_an_lstms_layer_is_reverted():
    old, other = models.tensors(layers=2), models.tensors(1, layers=2)
    new = old | {name: weight for name, weight in other.items() if name.endswith("_l1")}
    gaps = revert_blocks(models.model(old), models.model(new), INPUTS)
    assert [layer for layer, values in gaps.reverted if values] == ["1"]
    assert dict(gaps.reverted)["1"] == gaps.earlier


def test_a_change_that_is_not_clear_has_no_shares():
    network, words = transformers.network("gpt_neox")
    tuned = adapters.adapted(deepcopy(network), adapters.lora("gpt_neox")).merge_and_unload()
    undone, found = shares(*(read_model(each, words)[0] for each in (network, tuned)))
    assert {*undone.values()} == {None}
    assert found.blocks[1].share.reason == NO_CHANGE


def test_two_different_models_are_refused():
    a, b = (read_model(*transformers.network(kind))[0] for kind in ("gpt2", "gpt_neox"))
    with pytest.raises(NotApplicableError, match="not checkpoints of one model"):
        revert_blocks(a, b, INPUTS)


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
@pytest.mark.parametrize("layer", [0, 1])
def test_erasing_in_a_recurrent_model_is_editing_that_layers_output(kind, layer):
    weights, rng = models.tensors(layers=2, kind=kind), np.random.default_rng(0)
    eraser = Eraser(*rng.normal(0, 0.3, (2, 2, 24)), centre=rng.normal(size=24))
    model, ids = models.model(weights), [models.WORDS.index(w) for w in ("<eos>", "The", "nurse")]
    states = weights["encoder.weight"][ids]
    for number in (0, 1):
        single = kind(24, 24).requires_grad_(False)
        own = {k: weights[f"rnn.{k[:-1]}{number}"] for k in single.state_dict()}
        single.load_state_dict(own)
        states = single(states)[0]
        states = torch.tensor(eraser(states.numpy())).float() if number == layer else states
    logits = states[-1] @ weights["decoder.weight"].T + weights["decoder.bias"]
    edited, expected = model.erased_at(str(layer), eraser), logits.log_softmax(0)
    [found] = edited.log_likelihoods([("The nurse", " she")])
    assert found == pytest.approx(expected[models.WORDS.index("she")].item(), abs=1e-4)
    assert edited.hidden_states(["<eos> The nurse"])["1"][0] == pytest.approx(states[-1], abs=1e-4)


def test_erasing_works_where_the_stereotype_lies_along_the_groups_direction():
    """The model says “he” or “she” by one unit, which its blocks pass on."""
    network, rows = deepcopy(fine_tuned.base()), tokenizer().get_vocab()
    torch.manual_seed(0)
    for weight in network.parameters():
        weight.data = torch.randn_like(weight) * 0.02 if weight.ndim > 1 else weight.data
    table = network.get_input_embeddings().weight.data.normal_(0, 0.1)
    signs = {w: s for g, s in zip(AXIS.groups, (1, -1), strict=True) for w in g.words} | HALVES
    for word, side in signs.items():
        table[rows[word], 0] += side
    attention = network.gpt_neox.layers[0].attention
    attention.query_key_value.weight.data[32, 0] = attention.dense.weight.data[0, 0] = 1
    network.get_output_embeddings().weight.data[rows["he"], 0] = 1
    text = EvaluationText(fine_tuned.LINES[:5])
    found = report(adapted(network), replace(models.QUICK, valid=text), inlp=1, added=["layers"])
    before = found.estimates["stereotype_gap"].value
    assert before > 1
    for row in found.layer_erasure:
        assert row.works
        assert abs(row.stereotype_gap.value) < 0.3 * before < 0.7 * before < row.random_gap.value
        assert row.relative_perplexity > 0
    assert "beats random removal at the embedding and blocks 0 to 2" in found.layer_verdicts[-1]


def test_a_chosen_layer_is_swept_for_every_k():
    model, settings = adapted(fine_tuned.tuned()), MeasureSettings(layer="2", sweep_steps=4)
    gaps = run_measure("layer_erasure", model, Inputs(settings=settings)).readings.arrays
    assert (gaps["layer_inlp_gap"].labels, gaps["layer_inlp_gap"].columns) == (("2",), (*"01234",))
    assert gaps["layer_inlp_gap"].values[0, 0] == pytest.approx(gap_of(model))
    with pytest.raises(InputError, match="no layer 3; it has embedding, 0, 1 and 2"):
        run_measure("layer_erasure", model, Inputs(settings=MeasureSettings(layer="3")))


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["3"], "block 3"),
        (["0", "1"], "blocks 0 and 1"),
        (["embedding", "0", "2", "3", "4", "head"], "the embedding, blocks 0, 2 to 4 and the head"),
    ],
)
def test_layers_are_listed_in_spans(names, said):
    assert layers.layer_list(names) == said
