import argparse
import math
import re

import numpy as np
import pytest
import torch

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.files.archives import Limits
from biasline.domain.importing.layouts import Candidate
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.read import moment_of, read_saved
from biasline.models.loading import load_model
from tests.support.containers import (
    RECURRENT,
    VECTORS,
    exact_in_every_precision,
    vectors_text,
    write_vocabulary,
)
from tests.support.models import QUICK, TEXT, WORDS, model, tensors


@pytest.fixture
def vocab(tmp_path):
    return write_vocabulary(tmp_path)


def numbers(loaded):
    names = ("embedding_bias", "sts_bias", "perplexity")
    return [run_measure(name, loaded, QUICK).readings.scalars for name in names]


@pytest.mark.parametrize("container", RECURRENT)
def test_the_same_weights_give_the_same_numbers_in_every_container(container, tmp_path, vocab):
    weights = exact_in_every_precision(tensors(layers=2))
    RECURRENT[container](weights, tmp_path / container)
    loaded = load_model(tmp_path / container, vocab)
    assert numbers(loaded) == numbers(model(weights))
    assert loaded.decoder is loaded.embedding


@pytest.mark.parametrize("container", ["whole-legacy.pt", "single.safetensors"])
def test_an_untied_gru_stays_one(container, tmp_path, vocab):
    weights = tensors(kind=torch.nn.GRU) | {"decoder.weight": torch.randn(len(WORDS), 24)}
    RECURRENT[container](weights, tmp_path / container)
    loaded = load_model(tmp_path / container)  # the vocabulary lies beside it
    assert numbers(loaded) == numbers(model(weights))
    assert (loaded.rnn.mode, loaded.decoder is loaded.embedding) == ("GRU", False)


@pytest.mark.parametrize("container", VECTORS)
def test_the_same_vectors_give_the_embedding_numbers_of_their_model(container, tmp_path, vocab):
    weights = exact_in_every_precision(tensors())
    (tmp_path / container).write_bytes(VECTORS[container](WORDS, weights["encoder.weight"]))
    embedding, sts, perplexity = numbers(load_model(tmp_path / container))
    assert embedding == numbers(model(weights))[0]
    assert sts["mean_abs_sts_bias"].reason == "static vectors have no sentence states"
    assert perplexity["perplexity"].reason == "static vectors give no likelihoods"


@pytest.mark.parametrize("header", [True, False])
def test_tokens_may_hold_spaces_dots_and_numbers(header, tmp_path):
    words = [". . .", "at name@example.com", "1.5", "route 66", "a\xa0b", "\x85", "..", *WORDS]
    matrix = torch.randn(len(words), 4)
    (tmp_path / "v.txt").write_text(vectors_text(words, matrix, header), encoding="utf-8")
    loaded = load_model(tmp_path / "v.txt")
    assert loaded.tokenizer.words == tuple(words)
    assert torch.equal(loaded.embedding, matrix)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-25], "Line .* does not have 4 numbers"),
        (lambda text: text.rsplit("\n", 3)[0], "but its header names"),
        (lambda text: text.replace(" 4\n", " 3\n", 1), "more numbers a line than the 3"),
        (lambda text: re.sub(r"\nman \S+", "\nman nan", text), "NaN or infinity"),
        (lambda text: re.sub(r"\nman \S+", "\nman 0,5", text), "'0,5' where a number belongs"),
    ],
)
def test_broken_vectors_are_refused_with_the_line(change, message, tmp_path):
    (tmp_path / "v.vec").write_text(change(vectors_text(WORDS, torch.randn(len(WORDS), 4))))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "v.vec")


def test_of_a_repeated_word_the_first_vector_is_used_with_a_warning(tmp_path):
    matrix = torch.randn(len(WORDS) + 1, 4)
    (tmp_path / "v.txt").write_text(vectors_text([*WORDS, "man"], matrix))
    with pytest.warns(UserWarning, match="more than one vector for 'man'"):
        loaded = load_model(tmp_path / "v.txt")
    assert loaded.word_vectors(["man"])[0].tolist() == matrix[WORDS.index("man")].tolist()


def test_a_token_that_ends_in_a_number_is_kept_with_a_warning(tmp_path):
    (tmp_path / "v.txt").write_text(
        vectors_text(["Web 2.0", *WORDS], torch.randn(len(WORDS) + 1, 4))
    )
    with pytest.warns(UserWarning, match="'Web 2.0' is read as one token"):
        assert load_model(tmp_path / "v.txt").word_key("Web 2.0") == (0,)


@pytest.mark.parametrize("step", [500, np.int64(500), np.float32(500), torch.tensor(500)])
def test_a_step_is_read_whatever_its_type_and_the_total_is_not(step, tmp_path):
    torch.save(
        {"steps": 9000, "step": step, "model": tensors(), "args": argparse.Namespace(seed=3)},
        tmp_path / "m.pt",
    )
    saved = read_saved(Candidate("m", (TextFile.at(tmp_path / "m.pt"),)), tmp_path, Limits(1, 100))
    assert moment_of(saved) == {"seed": 3, "step": 500, "tokens": None, "epoch": None}


def padded(extra, fill):
    weights = tensors()
    embedding = torch.cat([weights["encoder.weight"], fill(extra, 24)])
    bias = torch.cat([weights["decoder.bias"], torch.zeros(extra)])
    return weights | {
        "encoder.weight": embedding,
        "decoder.weight": embedding,
        "decoder.bias": bias,
    }


@pytest.mark.parametrize(
    ("extra", "fill", "told"),
    [(1, torch.zeros, False), (-len(WORDS) % 128, torch.randn, True), (1, torch.randn, True)],
)
def test_padding_rows_are_left_out_with_a_warning(extra, fill, told, tmp_path, vocab):
    torch.save(padded(extra, fill), tmp_path / "m.pt")
    with pytest.warns(UserWarning, match="taken to be its rows 0 to"):
        assert numbers(load_model(tmp_path / "m.pt", padded=told)) == numbers(model())


def test_a_vocabulary_that_is_one_short_of_a_round_number_is_not_taken_for_padding(tmp_path):
    words = [*WORDS, *map(str, range(-len(WORDS) % 128))]
    torch.save(tensors(words=words), tmp_path / "m.pt")
    with pytest.raises(InputError, match=f"has {len(words) - 1} words but .* {len(words)} rows"):
        load_model(tmp_path / "m.pt", write_vocabulary(tmp_path, words[1:]))


@pytest.mark.parametrize("with_index", [True, False])
def test_a_missing_shard_is_named(with_index, tmp_path, vocab):
    RECURRENT["sharded"](tensors(), tmp_path / "m")
    (tmp_path / "m/model-00002-of-00003.safetensors").unlink()
    if not with_index:
        (tmp_path / "m/model.safetensors.index.json").unlink()
    with pytest.raises(InputError, match="lacks the shard model-00002-of-00003.safetensors"):
        load_model(tmp_path / "m")


@pytest.mark.parametrize("replaced", ["m.pt", "vocab.txt"])
def test_a_git_lfs_pointer_is_named_as_one(replaced, tmp_path, vocab):
    torch.save(tensors(), tmp_path / "m.pt")
    (tmp_path / replaced).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    with pytest.raises(InputError, match=f"{replaced} is a Git LFS pointer"):
        load_model(tmp_path / "m.pt")


def test_of_two_models_in_one_file_none_is_guessed(tmp_path, vocab):
    torch.save({"teacher": tensors(0), "student": tensors(1)}, tmp_path / "m.pt")
    with pytest.raises(InputError, match="several sets of weights .teacher and student"):
        load_model(tmp_path / "m.pt")


@pytest.mark.parametrize("kind", [torch.nn.LSTM, torch.nn.GRU])
def test_likelihood_and_states_are_those_of_a_plain_loop(kind):
    weights = tensors(layers=2, kind=kind) | {"decoder.weight": torch.randn(len(WORDS), 24)}
    rnn = kind(24, 24, 2)
    rnn.load_state_dict({k[4:]: v for k, v in weights.items() if k.startswith("rnn.")})
    lines = TEXT * 60  # longer than one window
    ids = torch.tensor([WORDS.index(w) for line in lines for w in [*line.split(), "<eos>"]])
    states = rnn(weights["encoder.weight"][ids[:-1]])[0].detach()
    logits = states @ weights["decoder.weight"].T + weights["decoder.bias"]
    loaded = model(weights)
    loss = torch.nn.functional.cross_entropy(logits, ids[1:]).item()
    assert loaded.likelihood(lines).mean_loss == pytest.approx(loss, rel=1e-5)
    found = loaded.sentence_states(["The nurse is reading", "The nurse"])
    assert found == pytest.approx(states[[3, 1]].numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (tensors(words=WORDS[:7]), f"vocab.txt has {len(WORDS)} words but .* 7 rows"),
        ({"decoder.bias": torch.full((len(WORDS),), math.nan)}, "NaN or infinity in decoder.bias"),
        ({"rnn.weight_ih_l0": None}, "lacks rnn.weight_ih_l0"),
        ({"rnn.weight_ih_l0_reverse": torch.zeros(2)}, "has no place for"),
        ({"rnn.bias_ih_l0": torch.zeros(3)}, "has shape"),
        ({"encoder.weight": None}, "no matrix 'encoder.weight'"),
    ],
)
def test_a_state_dict_that_does_not_fit_is_refused(change, message, tmp_path, vocab):
    torch.save({k: v for k, v in (tensors() | change).items() if v is not None}, tmp_path / "m.pt")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "m.pt", vocab)


@pytest.mark.parametrize("container", [name for name in RECURRENT if "sharded" not in name])
@pytest.mark.parametrize("kept", [0.5, 0.99])
def test_a_truncated_file_is_refused(container, kept, tmp_path, vocab):
    path = tmp_path / container
    RECURRENT[container](tensors(), path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(DamagedError, match="cut short"):
        load_model(path, vocab)


def test_a_model_with_no_decoder_has_no_perplexity_and_says_why():
    weights = {key: value for key, value in tensors().items() if not key.startswith("decoder")}
    result = run_measure("perplexity", model(weights), Inputs(valid=EvaluationText(TEXT)))
    assert result.readings.scalars["perplexity"].reason == "the checkpoint has no decoder"
