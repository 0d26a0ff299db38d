import argparse
import math
import os

import pytest
import torch
from safetensors.torch import save_file

from biasline.domain.errors import InputError
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import run_measure
from biasline.models.loading import load_model
from tests.support.models import TEXT, WORDS, model, tensors


@pytest.fixture
def vocab(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(WORDS))
    return tmp_path / "vocab.txt"


CONTAINERS = {
    "bare": lambda weights, path: torch.save(weights, path),
    "legacy": lambda weights, path: torch.save(weights, path, _use_new_zipfile_serialization=False),
    "wrapped": lambda weights, path: torch.save(
        {"model": {f"module.{k}": v for k, v in weights.items()}, "args": argparse.Namespace()},
        path,
    ),
    "double": lambda weights, path: torch.save({k: v.double() for k, v in weights.items()}, path),
    "safetensors": lambda weights, path: save_file(
        {key: value for key, value in weights.items() if key != "decoder.weight"}, path
    ),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_same_weights_give_the_same_tied_model_in_every_container(container, tmp_path, vocab):
    CONTAINERS[container](tensors(), tmp_path / "weights")
    loaded = load_model(tmp_path / "weights", vocab)
    assert loaded.likelihood(TEXT) == model().likelihood(TEXT)
    assert loaded.decoder is loaded.embedding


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
        ({"encoder.weight": torch.zeros(7, 24)}, f"vocab.txt has {len(WORDS)} words but .* 7 rows"),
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


@pytest.mark.parametrize("container", ["bare", "safetensors"])
def test_a_truncated_file_is_refused(container, tmp_path, vocab):
    path = tmp_path / "weights"
    CONTAINERS[container](tensors(), path)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="damaged"):
        load_model(path, vocab)


def test_a_pickle_never_runs_code(tmp_path, vocab):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"encoder.weight": MakesAFolder()}, tmp_path / "m.pt")
    with pytest.raises(InputError, match="without running code"):
        load_model(tmp_path / "m.pt", vocab)
    assert not (tmp_path / "made").exists()


def test_a_model_with_no_decoder_has_no_perplexity_and_says_why():
    weights = {key: value for key, value in tensors().items() if not key.startswith("decoder")}
    result = run_measure("perplexity", model(weights), Inputs(valid=EvaluationText(TEXT)))
    assert result.readings.scalars["perplexity"].reason == "the checkpoint has no decoder"
