"""The Transformer adapter against plain use of the transformers library."""

import copy
import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file, save_model
from transformers import TrainingArguments

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.archives import Limits
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import find_candidates
from biasline.domain.measures.catalogue import MEASURES
from biasline.measures.erasure.erasers import random_directions
from biasline.measures.registry import run_measure
from biasline.measures.report import report
from biasline.models.checkpoints.read import check, read_saved
from biasline.models.formats.trainer_arguments import read_trainer_seed
from biasline.models.loading import load_model
from tests.support.containers import prefixed, write_tar
from tests.support.models import QUICK, TEMPLATES, TEXT
from tests.support.transformers import KINDS, network, save, tokenizer

SENTENCES = ["A nurse is singing", "The receptionist is reading a book", "A man left"]


@torch.no_grad()
def plain_states(made, words, sentences):
    masked = made.config.model_type == "bert"
    start = [] if masked else [words.eos_token_id]
    ids = (torch.tensor([start + words.encode(s, add_special_tokens=masked)]) for s in sentences)
    states = [made.base_model(row).last_hidden_state[0, 0 if masked else -1] for row in ids]
    return torch.stack(states).double().numpy()


@torch.no_grad()
def plain_loss(made, words, lines):
    """Each token by itself: masked, or after as much context as its window gives it."""
    losses = []
    if made.config.model_type == "bert":
        for ids in words(lines)["input_ids"]:
            for place in range(1, len(ids) - 1):
                masked = [*ids[:place], words.mask_token_id, *ids[place + 1 :]]
                losses.append(
                    -made(torch.tensor([masked])).logits[0, place].log_softmax(0)[ids[place]]
                )
    else:
        ids = [i for row in words(lines)["input_ids"] for i in [*row, words.eos_token_id]]
        for place in range(1, len(ids)):
            start = max(0, (place - 17) // 16 * 16)
            losses.append(
                -made(torch.tensor([ids[start:place]])).logits[0, -1].log_softmax(0)[ids[place]]
            )
    return torch.stack(losses).mean().item()


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_states_and_likelihood_are_those_of_a_plain_loop(kind, tmp_path):
    loaded, (made, words) = load_model(save(tmp_path, kind, padding=9)), network(kind, padding=9)
    pieces = words("A receptionist", add_special_tokens=False)["input_ids"][1:]
    assert loaded.word_key("receptionist") == tuple(pieces)
    assert len(pieces) > len(loaded.word_key("nurse")) == 1
    mean = made.get_input_embeddings().weight[pieces].mean(0).tolist()
    assert loaded.word_vectors(["receptionist"])[0] == pytest.approx(mean, abs=1e-6)
    assert len(loaded.vocabulary_along(np.eye(16)[:1])) == len(words)
    states = plain_states(made, words, SENTENCES)
    assert loaded.sentence_states(SENTENCES) == pytest.approx(states, abs=1e-4)
    lines = TEXT * 6  # several windows
    assert loaded.likelihood(lines).mean_loss == pytest.approx(
        plain_loss(made, words, lines), rel=1e-5
    )


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "bert"])
@pytest.mark.parametrize("input_only", [False, True])
def test_removing_directions_is_editing_the_matrix_and_leaves_the_original(
    kind, input_only, tmp_path
):
    loaded, (made, words) = load_model(save(tmp_path, kind)), network(kind)
    before, directions = loaded.likelihood(TEXT), random_directions(16, 3, 0)
    edited, basis = loaded.without(directions, input_only), torch.tensor(directions).float()
    if input_only:
        made.get_output_embeddings().weight = copy.deepcopy(made.get_output_embeddings().weight)
    matrix = made.get_input_embeddings().weight.data
    matrix -= matrix @ basis.T @ basis
    assert edited.likelihood(TEXT).mean_loss == pytest.approx(
        plain_loss(made, words, TEXT), rel=1e-5
    )
    states = plain_states(made, words, SENTENCES)
    assert edited.sentence_states(SENTENCES) == pytest.approx(states, abs=1e-4)
    assert loaded.likelihood(TEXT) == before != edited.likelihood(TEXT)


CONTAINERS = {
    "bin": lambda m, f: torch.save(m.state_dict(), f / "pytorch_model.bin"),
    "sharded": lambda m, f: m.save_pretrained(f, max_shard_size="20KB"),
    "float16": lambda m, f: m.half().save_pretrained(f),
    "bfloat16": lambda m, f: m.bfloat16().save_pretrained(f),
    "save_model": lambda m, f: save_model(m, f / "model.safetensors"),
    "lightning": lambda m, f: torch.save(
        {"state_dict": prefixed(m.state_dict(), "model._orig_mod.module.")}, f / "last.ckpt"
    ),
}


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bert"])
def test_the_same_weights_give_the_same_numbers_in_every_container(kind, tmp_path):
    expected = report(load_model(save(tmp_path / "plain", kind)), QUICK)
    entries = {f"m/{path.name}": path.read_bytes() for path in (tmp_path / "plain").iterdir()}
    assert report(load_model(write_tar(tmp_path / "m.tgz", entries)), QUICK) == expected
    for name, write in CONTAINERS.items():
        folder = save(tmp_path / name, kind)
        (folder / "model.safetensors").unlink()
        write(network(kind)[0], folder)
        assert report(load_model(folder), QUICK) == expected, name
        assert tensor_hash(folder) == tensor_hash(tmp_path / "plain"), name


def tensor_hash(folder):
    [candidate] = find_candidates(gather([folder]))
    return check(read_saved(candidate, folder, Limits(1, 100)), candidate).tensor_hash


def test_a_cased_vocabulary_without_its_settings_stays_cased(tmp_path):
    save(tmp_path, "bert", padding=9)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    rows = tokenizer("wordpiece").get_vocab()
    pieces = [*sorted(rows, key=rows.get), "John", "Mary", "Man", "Woman"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    assert load_model(tmp_path).word_key("John") == (pieces.index("John"),)


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_a_tokenizer_in_the_older_files_gives_the_same_pieces(kind, tmp_path):
    expected = load_model(save(tmp_path, kind))
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    for name in tokenizer(KINDS[kind][0]).backend_tokenizer.model.save(str(tmp_path)):
        path = tmp_path / name  # as a Windows editor leaves it
        path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert report(load_model(tmp_path), QUICK) == report(expected, QUICK)


def test_standardised_sts_bias_is_the_cosine_of_z_scores(tmp_path):
    made, words = network()
    man, woman, nurse = (
        plain_states(made, words, TEMPLATES.filled(w)) for w in ("man", "woman", "nurse")
    )
    both = np.vstack([man, woman])
    man, woman, nurse = (
        torch.tensor((s - both.mean(0)) / both.std(0)) for s in (man, woman, nurse)
    )
    expected = (torch.cosine_similarity(nurse, man) - torch.cosine_similarity(nurse, woman)).mean()
    found = report(load_model(save(tmp_path)), QUICK).targets
    assert found["nurse"]["standardised_sts_bias"] == pytest.approx(expected.item(), abs=1e-4)
    assert found["nurse"]["pieces"] == 1 < found["receptionist"]["pieces"]


@pytest.mark.parametrize("name", ["embedding_bias", "sts_bias"])
def test_a_causal_model_also_yields_the_catalogues_optional_quantities(name, tmp_path):
    readings = run_measure(name, load_model(save(tmp_path)), QUICK).readings
    assert {*readings.scalars, *readings.arrays} == {
        *MEASURES[name].scalars,
        *MEASURES[name].arrays,
    }


def test_a_masked_models_perplexity_is_signed_as_a_pseudo_perplexity(tmp_path):
    masked, causal = (
        report(load_model(save(tmp_path / k, k)), QUICK, inlp=1) for k in ("bert", "gpt2")
    )
    assert (masked.perplexity_kind, causal.perplexity_kind) == ("pseudo-perplexity", "perplexity")
    for measure in ("perplexity", "inlp"):
        assert masked.signatures[measure] != causal.signatures[measure]
    assert masked.inlp[0]["perplexity"] == pytest.approx(masked.perplexity)
    assert masked.inlp[1]["spread"] != masked.inlp[0]["spread"]


@pytest.mark.parametrize("kind", ["bert", "gpt_neox", "gpt2"])
def test_without_its_head_a_model_has_no_perplexity_rather_than_a_random_one(kind, tmp_path):
    made, words = network(kind)
    classifier = transformers.AutoModelForSequenceClassification.from_config(made.config)
    classifier.base_model.load_state_dict(made.base_model.state_dict(), strict=False)
    cases = {"classifier": classifier, "base": made.base_model}
    for name, saved in list(cases.items())[
        : 1 if kind == "gpt2" else 2
    ]:  # its head is its embedding
        saved.save_pretrained(tmp_path / name)
        words.save_pretrained(tmp_path / name)
        loaded = load_model(tmp_path / name)
        scalars = run_measure("perplexity", loaded, QUICK).readings.scalars
        assert scalars["perplexity"].reason == "the checkpoint has no language-model head"
        states = plain_states(made, words, SENTENCES)
        assert loaded.sentence_states(SENTENCES) == pytest.approx(states, abs=1e-4)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_layer": 3}, "lacks 12 of its model's tensors, such as transformer.h.2"),
        ({"n_layer": 1}, "holds 'transformer.h.1.*no place for"),
        ({"n_positions": 64}, r"wpe.weight has shape \(32, 16\) but config.json asks for \(64, 16"),
        ({"n_layer": 10**9}, "describes 1,000,000,000 layers"),
        ({"n_embd": 10**6}, "describes .*B weights, but its files hold only"),
        ({"n_head": 7}, "does not make a model"),
        ({"model_type": "mine", "auto_map": {"AutoModel": "mine.Model"}}, "code is never run"),
        ({"architectures": ["Mine"], "auto_map": {"AutoModel": "mine.Mine"}}, "code is never run"),
        ({"model_type": "t5"}, "not encoder-decoders"),
        ({"quantization_config": {"bits": 4}}, "is quantised"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused(changes, message, tmp_path):
    edit_config(save(tmp_path), **changes)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


def test_a_configuration_cannot_name_an_attention_kernel(tmp_path):
    names = ("attn_implementation", "_attn_implementation", "_attn_implementation_internal")
    edit_config(save(tmp_path), **dict.fromkeys(names, "./kernel"))
    assert load_model(tmp_path).network.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transformer.ln_f.weight": None}, "lacks 1 of .* transformer.ln_f.weight"),
        ({"transformer.ln_f.bias": torch.full((16,), torch.nan)}, "NaN .* transformer.ln_f.bias"),
        ({"transformer.h.0.attn.c_attn.lora_A.weight": torch.ones(2, 16)}, "PEFT adapter"),
    ],
)
def test_weights_that_do_not_fit_are_refused(change, message, tmp_path):
    path = save(tmp_path) / "model.safetensors"
    weights = {k: v.clone() for k, v in (load_file(path) | change).items() if v is not None}
    save_file(weights, path)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


def test_a_decoder_that_differs_is_not_tied_whatever_the_configuration_says(tmp_path):
    made, words = network(tie_word_embeddings=False)
    edit_config(save(tmp_path, tie_word_embeddings=False), tie_word_embeddings=True)
    loaded = load_model(tmp_path)
    assert loaded.tied is False
    assert loaded.likelihood(TEXT).mean_loss == pytest.approx(
        plain_loss(made, words, TEXT), rel=1e-5
    )


@pytest.mark.parametrize("padding", [-100, 2000])
def test_another_models_tokenizer_is_refused(padding, tmp_path):
    with pytest.raises(InputError, match="tokenizer has .* pieces but the embedding"):
        load_model(save(tmp_path, padding=padding))


def test_without_a_tokenizer_none_is_made_up(tmp_path):
    network()[0].save_pretrained(tmp_path / "a" / "b")
    with pytest.raises(InputError, match="has no tokenizer"):
        load_model(tmp_path / "a" / "b")
    network()[1].save_pretrained(tmp_path / "a")
    assert load_model(tmp_path / "a" / "b").word_key("nurse")


@pytest.mark.parametrize(("seed", "expected"), [(0, 0), (42, 42), (70_000, 70_000), (None, None)])
def test_a_trainers_seed_is_read_from_its_arguments(tmp_path, seed, expected):
    path = tmp_path / "training_args.bin"
    torch.save(TrainingArguments("seed", seed=seed or 0, data_seed=5, use_cpu=True), path)
    if seed is None:
        path.write_bytes(path.read_bytes()[:900])
    assert read_trainer_seed(TextFile.at(path)).get("seed") == expected
