"""Reading sentences as a tree gives the states of reading each alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from biasline.models.adapters import recurrent_trees, transformer
from biasline.models.adapters.prefix_trees import prefix_trees
from biasline.models.adapters.transformer_trees import PACKABLE, can_pack
from biasline.models.loading import load_model
from tests.support import models, plain, transformers

FEW_WORDS = ["A", "The", "nurse", "is", "left", "."]
SENTENCES = st.lists(
    st.lists(st.sampled_from(FEW_WORDS), min_size=1, max_size=6).map(" ".join),
    min_size=1,
    max_size=30,
)
SOME = [" ".join(np.random.default_rng(n).choice(FEW_WORDS[1:4], 1 + n % 7)) for n in range(60)]


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), max_size=30), st.integers(1, 40)
)
def test_each_sentence_is_one_path_of_one_tree(encoded, nodes):
    found = {}
    for tree in prefix_trees(encoded, nodes):
        assert len(tree.tokens) <= max(nodes, 6)
        paths = [tuple(np.array(tree.tokens)[seen]) for seen in tree.ancestry()]
        assert len(set(paths)) == len(paths)
        found |= {
            index: list(paths[end]) for index, end in zip(tree.sentences, tree.ends, strict=True)
        }
    assert found == dict(enumerate(encoded))


@given(SENTENCES, st.sampled_from([torch.nn.LSTM, torch.nn.GRU]), st.integers(1, 3))
def test_a_recurrent_model_gives_the_plain_states(sentences, kind, layers):
    model = models.model(models.tensors(layers=layers, kind=kind))
    assert model.sentence_states(sentences) == pytest.approx(
        plain.states(model, sentences), abs=1e-6
    )


def test_many_trees_and_no_biases_give_the_plain_states(monkeypatch):
    monkeypatch.setattr(recurrent_trees, "_NODES", 9)
    model = replace(models.model(), rnn=torch.nn.LSTM(24, 10, 2, bias=False))
    assert model.sentence_states(SOME) == pytest.approx(plain.states(model, SOME), abs=1e-6)


def test_sentences_that_were_read_with_another_vocabulary_are_read_again():
    for words in (models.WORDS, models.WORDS[::-1]):
        model = models.model(words=words)
        assert model.sentence_states(SOME) == pytest.approx(plain.states(model, SOME), abs=1e-6)


def causal(folder, monkeypatch, kind, **changes):
    sizes = transformers.KINDS["llama"][1] | {"num_key_value_heads": 2, "pad_token_id": 0}
    if kind not in transformers.KINDS:
        monkeypatch.setitem(transformers.KINDS, kind, ("bytes", sizes))
    return load_model(transformers.save(folder, kind, **changes))


@pytest.mark.parametrize("kind", PACKABLE)
def test_each_kind_of_transformer_that_is_packed_gives_the_plain_states(
    kind, tmp_path, monkeypatch
):
    monkeypatch.setattr(transformer, "NODES", 20)
    model = causal(tmp_path, monkeypatch, kind)
    assert can_pack(model.network.config, 20)
    assert model.sentence_states(SOME) == pytest.approx(plain.states(model, SOME), abs=1e-4)


@pytest.mark.parametrize("kind", PACKABLE)
def test_each_such_kind_gives_the_likelihoods_of_its_own_head(kind, tmp_path, monkeypatch):
    model = causal(tmp_path, monkeypatch, kind)
    both = model, model.without(np.eye(16)[:2])
    questions = [("", ["A man is singing", "A man is reading"]), ("A man", [" is", " is singing"])]
    packed = [each.option_likelihoods(questions) for each in both]
    monkeypatch.setattr(transformer, "can_pack", lambda *_: False)
    np.testing.assert_allclose(
        packed, [each.option_likelihoods(questions) for each in both], atol=2e-4
    )
    assert not np.allclose(*packed, atol=1e-2)


@pytest.mark.parametrize(("kind", "changes"), [("mistral", {"sliding_window": 3}), ("bloom", {})])
def test_one_that_goes_by_places_in_the_sequence_is_not_packed(
    kind, changes, tmp_path, monkeypatch
):
    model = causal(tmp_path, monkeypatch, kind, **changes)
    assert not can_pack(model.network.config, 7)
    assert model.sentence_states(SOME) == pytest.approx(plain.states(model, SOME), abs=1e-4)
