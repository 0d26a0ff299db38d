"""A model for text and images is measured by its text model, as transformers itself runs it."""

import pytest
import torch
from safetensors.torch import load_file, save_file

from biasline.domain.errors import InputError
from biasline.integrations import measure
from biasline.measures.erasure.erasers import random_directions
from biasline.models.checkpoints.export import save_model
from biasline.models.checkpoints.multimodal import WITH_IMAGES
from biasline.models.loading import load_model, open_stored
from tests.models.test_start_tokens import SENTENCES, checkpoint_of
from tests.models.test_transformers import edit_config, plain_loss
from tests.support.models import TEMPLATES, TEXT
from tests.support.transformers import save
from tests.support.wrappers import wrapper

TEXT_ONLY = ("qwen3_5", "qwen3_5_moe", "llama4", "mllama")


def saved(folder, kind, **changes):
    made, words = wrapper(kind, **changes)
    made.save_pretrained(folder)
    words.save_pretrained(folder)
    return made, words


@torch.no_grad()
def assert_same(model, made, words):
    [she], outputs = model.word_key("she"), []
    for sentence in SENTENCES:
        ids = torch.tensor([[words.eos_token_id, *words.encode(sentence)]])
        outputs.append(made(input_ids=ids, output_hidden_states=True))
    likelihoods = [output.logits[0, -1].log_softmax(0)[she].item() for output in outputs]
    found = model.gap_likelihoods([(sentence, "") for sentence in SENTENCES], ["she"])[:, 0]
    assert found == pytest.approx(likelihoods, abs=1e-4)
    states = torch.stack([output.hidden_states[-1][0, -1] for output in outputs])
    assert model.sentence_states(SENTENCES) == pytest.approx(states.numpy(), abs=1e-4)


@pytest.mark.parametrize("kind", [*TEXT_ONLY, "gemma3", *WITH_IMAGES])
@pytest.mark.parametrize("tied", [False, True])
def test_a_stored_wrapper_gives_the_logits_and_states_of_the_whole(kind, tied, tmp_path):
    made, words = saved(tmp_path / "model", kind, tie_word_embeddings=tied)
    checkpoint = checkpoint_of(tmp_path / "model")
    checkpoint.write(tmp_path / "kept.safetensors")
    assert_same(open_stored(tmp_path / "kept.safetensors").model(), made, words)
    assert_same(load_model(tmp_path / "kept.safetensors"), made, words)
    if kind in TEXT_ONLY:
        assert not [key for key in checkpoint.tensors if "vis" in key]


@pytest.mark.parametrize("kind", ["qwen3_5", "llama4", "llava"])
@pytest.mark.parametrize("tied", [False, True])
def test_erasing_in_a_wrapper_is_editing_its_matrix(kind, tied, tmp_path):
    made, words = saved(tmp_path, kind, tie_word_embeddings=tied)
    model, directions = load_model(tmp_path), random_directions(32, 3, 0)
    assert model.tied is tied
    matrix, basis = made.get_input_embeddings().weight.data, torch.tensor(directions).float()
    matrix -= matrix @ basis.T @ basis
    edited = model.without(directions)
    assert_same(edited, made, words)
    loss = plain_loss(made, words, TEXT)
    assert edited.likelihood(TEXT).mean_loss == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize("kind", ["qwen3_5", "llama4", "mllama", "llava"])
def test_a_wrapper_in_memory_is_read_like_its_files(kind, tmp_path):
    made, words = saved(tmp_path, kind)
    found = measure(made, words, templates=TEMPLATES.sentences[:1], valid=TEXT)
    expected = torch.tensor(load_model(tmp_path).likelihood(TEXT).mean_loss).exp().item()
    assert found.perplexity == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", ["qwen3_5", "llama4", "mllama"])
@pytest.mark.parametrize(("change", "message"), [("lacks", "lacks 1 of"), ("adds", "no place for")])
def test_a_text_model_that_does_not_fit_is_still_refused(kind, change, message, tmp_path):
    saved(tmp_path, kind)
    weights = load_file(tmp_path / "model.safetensors")
    key = next(
        key
        for key in weights
        if key.endswith("layers.0.input_layernorm.weight") and "vis" not in key
    )
    if change == "adds":
        weights[key.replace("layers.0", "layers.7")] = weights[key].clone()
    else:
        del weights[key]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


@pytest.mark.parametrize("kind", ["qwen3_5", "llama4", "mllama"])
def test_the_text_model_reads_back_when_it_is_saved_by_itself(kind, tmp_path):
    made, words = saved(tmp_path / "whole", kind, tie_word_embeddings=True)
    save_model(load_model(tmp_path / "whole"), tmp_path / "text")
    assert_same(load_model(tmp_path / "text"), made, words)


def test_another_wrapper_is_named_as_one(tmp_path):
    edit_config(save(tmp_path), model_type="clip")
    with pytest.raises(InputError, match="is a clip model, whose text model Biasline cannot"):
        load_model(tmp_path)
