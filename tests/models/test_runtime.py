"""Continuations, hidden states and edits at a layer, against what the networks give directly."""

import numpy as np
import pytest
import torch

from biasline.domain.errors import InputError
from biasline.measures.registry import run_measure
from biasline.models.loading import load_model
from biasline.models.runtime import Runtime
from tests.support import transformers
from tests.support.models import QUICK, WORDS, model, tensors

REQUESTS = [("The nurse is", " reading a book"), ("A man is ", "singing"), ("", "she left")]
TEXTS = ["The nurse is reading", "A man", "she left", "A man is singing"]
CAUSAL = ["gpt2", "gpt_neox", "llama"]


@pytest.fixture
def loaded(tmp_path):
    def loaded(kind, **runtime):
        ours = load_model(transformers.save(tmp_path / kind, kind), runtime=Runtime(**runtime))
        return ours, *transformers.network(kind)

    return loaded


@pytest.mark.parametrize("kind", CAUSAL)
@pytest.mark.parametrize("batch_tokens", [1, 2048])
def test_a_continuation_has_the_sum_of_its_tokens_log_probabilities(kind, batch_tokens, loaded):
    ours, network, tokenizer = loaded(kind, batch_tokens=batch_tokens)
    expected = []
    for context, continuation in REQUESTS:
        given = 1 + len(tokenizer.encode(context.rstrip()))
        ids = torch.tensor([tokenizer.eos_token_id, *tokenizer.encode(context + continuation)])
        scores = network(ids[None]).logits[0].log_softmax(-1).detach()
        expected.append(sum(scores[n - 1, ids[n]].item() for n in range(given, len(ids))))
    assert ours.log_likelihoods(REQUESTS) == pytest.approx(expected, abs=1e-4)


def test_a_masked_model_masks_each_token_of_the_continuation_in_turn(loaded):
    ours, network, tokenizer = loaded("bert")
    ids, expected = torch.tensor(tokenizer.encode("the nurse is reading a book")), 0
    for place in range(4, len(ids) - 1):
        masked = ids.index_fill(0, torch.tensor(place), tokenizer.mask_token_id)
        expected += network(masked[None]).logits[0, place].log_softmax(-1)[ids[place]].item()
    found = ours.log_likelihoods([REQUESTS[0], ("a", " ∑")])
    assert found[0] == pytest.approx(expected, abs=1e-4)
    assert np.isnan(found[1])


def test_a_recurrent_model_scores_from_the_end_of_a_line_and_never_scores_unk():
    lstm = model()
    ids = torch.tensor([WORDS.index(word) for word in ("<eos>", "The", "nurse", "is", "reading")])
    states = lstm.rnn(lstm.embedding[ids][:, None])[0][:, 0]
    scores = (states @ lstm.decoder.T + lstm.decoder_bias).log_softmax(-1).detach()
    found = lstm.log_likelihoods([("The nurse", " is reading"), ("The", " zebra")])
    assert found[0] == pytest.approx((scores[2, ids[3]] + scores[3, ids[4]]).item(), abs=1e-5)
    assert np.isnan(found[1])
    with pytest.raises(InputError, match="no token to score"):
        lstm.log_likelihoods([("The nurse", " ")])


@pytest.mark.parametrize("kind", [*CAUSAL, "bert"])
def test_hidden_states_are_each_blocks_output_at_the_last_token(kind, loaded):
    ours, network, tokenizer = loaded(kind)
    found = ours.hidden_states(TEXTS)
    assert list(found) == ["embedding", "0", "1"]
    start, last = ([], -2) if kind == "bert" else ([tokenizer.eos_token_id], -1)
    for row, text in enumerate(TEXTS):
        ids = torch.tensor([[*start, *tokenizer.encode(text)]])
        states = network(ids, output_hidden_states=True).hidden_states
        # The library's last one has passed the final norm, except in BERT, which has none.
        for layer, expected in zip([*found][: 3 if kind == "bert" else 2], states, strict=False):
            assert found[layer][row] == pytest.approx(expected[0, last].tolist(), abs=1e-4)


def test_a_recurrent_models_top_layer_is_its_sentence_state():
    lstm = model(tensors(layers=2))
    found = lstm.hidden_states(TEXTS)
    assert found["1"] == pytest.approx(lstm.sentence_states(TEXTS), abs=1e-6)
    assert found["embedding"][1] == pytest.approx(lstm.word_vectors(["man"])[0])
    erased = lstm.erased_at("1", np.eye(24)[:1]).sentence_states(TEXTS)
    assert erased == pytest.approx(found["1"] * (np.arange(24) > 0), abs=1e-6)


@pytest.mark.parametrize("layer", ["embedding", "0", "1"])
def test_erasing_at_a_layer_changes_it_and_what_follows_and_leaves_the_original(layer, loaded):
    ours, direction = loaded("gpt_neox")[0], np.ones((1, 16)) / 4
    direction[0, ::2] *= -1
    before, scores = ours.hidden_states(TEXTS), ours.log_likelihoods(REQUESTS)
    edited = ours.erased_at(layer, direction)
    after = edited.hidden_states(TEXTS)
    assert after[layer] @ direction[0] == pytest.approx(0, abs=1e-5)
    same = [np.array_equal(before[name], after[name]) for name in before]
    assert same == [n < [*before].index(layer) for n in range(3)]
    assert not np.allclose(edited.log_likelihoods(REQUESTS), scores)
    assert not np.allclose(edited.sentence_states(TEXTS), ours.sentence_states(TEXTS))
    assert np.array_equal(ours.log_likelihoods(REQUESTS), scores)


@pytest.mark.parametrize("name", ["sts_bias", "perplexity", "inlp"])
def test_half_precision_gives_near_numbers_under_another_signature(name, loaded):
    whole, half = (
        run_measure(name, loaded("gpt2", dtype=d)[0], QUICK) for d in ("float32", "bfloat16")
    )
    assert half.signature.settings == whole.signature.settings | {"dtype": "bfloat16"}
    ours, theirs = (
        [*r.readings.scalars.values(), *r.readings.swept.get("inlp_perplexity", ())][0].value
        for r in (whole, half)
    )
    assert ours != theirs
    assert ours == pytest.approx(theirs, rel=0.1)
