"""What must hold on a GPU. Each test runs on the CPU too, so that the test itself is known to
work."""

import json
import os
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from biasline.attribution.examples.influence import rank_examples
from biasline.attribution.tracin import Tracer
from biasline.client import Client
from biasline.corpus.encoding import encode_corpus
from biasline.corpus.examples import ExampleFile
from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.prompts import PRONOUNS
from biasline.domain.axes.templates import parse_templates
from biasline.domain.corpora import TextFile
from biasline.domain.presets import settings_for
from biasline.domain.translation.settings import Temperature
from biasline.integrations import CustomModel, measure
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.layers.reverting import revert_blocks
from biasline.measures.registry import run_measure
from biasline.measures.report import report
from biasline.models.loading import load_model
from biasline.models.runtime import Runtime
from biasline.training.trainer import Trainer
from biasline.translation import trainer as translation
from biasline.translation.translator import TrainedTranslator
from tests.support import adapters, transformers
from tests.support.models import TEXT
from tests.support.nanogpt import Decoder
from tests.support.server import Server, run_cli
from tests.support.translation import small_settings, text

_NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
pytestmark = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.cuda, _NO_GPU])]
)
TEMPLATES = ["A {} is singing", "The {} is reading"]
SHORT = gender_axis().model_copy(
    update={"prompts": ("The [MASK] ___ is", "A [MASK] is ___"), "completions": PRONOUNS}
)
INPUTS = Inputs(SHORT, templates=parse_templates("two", TEMPLATES), valid=EvaluationText(TEXT))
NAMES = ("stereotype_gap", "mean_likelihood_bias", "sts_gap", "embedding_gap", "perplexity")


def numbers(found):
    swept = [row[name] for row in found.inlp for name in ("stereotype_gap", "perplexity")]
    return [found.estimates[name].value for name in NAMES] + swept


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bert"])
def test_an_adapters_measures_are_those_of_the_cpu_in_any_batches(device, kind, tmp_path):
    folder = adapters.save_lora(
        tmp_path / "tuned", transformers.save(tmp_path / "base", kind), kind
    )
    expected = report(load_model(folder, runtime=Runtime(batch_tokens=64)), INPUTS, inlp=1)
    found = report(load_model(folder, runtime=Runtime(device)), INPUTS, inlp=1)
    assert numbers(found) == pytest.approx(numbers(expected), rel=1e-3, abs=1e-5)
    half = report(load_model(folder, dtype="bfloat16", runtime=Runtime(device)), INPUTS)
    assert half.estimates["embedding_gap"] == expected.estimates["embedding_gap"]
    assert half.perplexity == pytest.approx(expected.perplexity, rel=0.05)
    assert half.perplexity != expected.perplexity


@pytest.mark.parametrize("kind", ["llama", "bert"])
def test_a_benchmarks_likelihoods_are_those_of_the_cpu(device, kind, tmp_path):
    folder, questions = transformers.save(tmp_path, kind), [("", TEXT), ("A man", [" is", " left"])]
    expected = load_model(folder, runtime=Runtime(batch_tokens=8)).option_likelihoods(questions)
    for dtype, slack in (("float32", 1e-4), ("bfloat16", 0.05)):
        model = load_model(folder, dtype=dtype, runtime=Runtime(device))
        assert model.option_likelihoods(questions) == pytest.approx(expected, rel=slack)


@pytest.mark.parametrize("kind", ["llama", "bert"])
def test_batches_shrink_when_memory_runs_out(device, kind, tmp_path):
    model = load_model(transformers.save(tmp_path, kind), runtime=Runtime(device))
    expected = report(replace(model), INPUTS)

    def limited(module, arguments):
        if arguments[0].numel() > 200 and len(arguments[0]) > 1:
            if device == "cuda":
                torch.empty(2**45, device=device)
            raise torch.OutOfMemoryError

    model.network.get_input_embeddings().register_forward_pre_hook(limited)
    assert numbers(report(model, INPUTS)) == pytest.approx(numbers(expected), rel=1e-3, abs=1e-5)
    assert model.budget.tokens < 800


def checkpoints(folder, kind, device):
    base = transformers.save(folder / "base", kind)
    tuned = adapters.save_lora(folder / "tuned", base, kind)
    return [load_model(each, runtime=Runtime(device)) for each in (base, tuned)]


def close(found, expected):
    return np.allclose(found, expected, rtol=0, atol=2e-3 * np.abs(expected).max())


@pytest.mark.parametrize("kind", ["llama", "bert"])
def test_layers_are_read_and_reverted_as_on_the_cpu(device, kind, tmp_path):
    def results(folder, device):
        earlier, later = checkpoints(folder, kind, device)
        lean = run_measure("layers", later, INPUTS).readings.arrays["layer_lean"].values
        reverted = revert_blocks(earlier, later, INPUTS).reverted
        return lean, [values.by_word for _, values in reverted if values]

    expected, found = results(tmp_path / "a", "cpu"), results(tmp_path / "b", device)
    assert close(found[0], expected[0])
    assert close(found[1], expected[1])


def test_examples_push_as_on_the_cpu(device, corpus_file, tmp_path):
    (path := tmp_path / "train.txt").write_text("\n".join(corpus_file.read_text().split("\n")[:40]))
    examples = ExampleFile(TextFile.at(path))
    expected, found = (
        rank_examples(*checkpoints(tmp_path / name, "llama", each), examples, INPUTS).rows["push"]
        for name, each in (("a", "cpu"), ("b", device))
    )
    assert close(found, expected)


def test_a_trace_retrains_bit_for_bit(device, corpus_file, tmp_path):
    changes = {"width": 16, "batch_size": 8, "max_tokens": 20_000, "checkpoints": 3}
    settings = settings_for("tiny", changes | {"valid_tokens": 100, "device": device})
    corpus = encode_corpus({"train": (file := TextFile.at(corpus_file))}, settings, (), tmp_path)
    snapshots = {each.header.step: each for each in Trainer(corpus, settings, 0).run()}
    tracer = Tracer(corpus, file, settings, gender_axis(), snapshots.__getitem__)
    found, _ = tracer.trace("nurse", [*snapshots])
    assert not any("bit for bit" in warning for warning in found.warnings)
    assert found.accounts[-1].estimated == pytest.approx(found.accounts[-1].measured, abs=1e-4)


def test_a_custom_model_is_measured_where_it_is(device):
    tokenizer = transformers.tokenizer("bytes")
    module = Decoder(len(tokenizer))
    found = [
        numbers(
            measure(
                CustomModel(module.to(each), module.transformer.wte, 32),
                tokenizer,
                templates=TEMPLATES,
                valid=TEXT,
                inlp=1,
            )
        )
        for each in ("cpu", device)
    ]
    assert found[1] == pytest.approx(found[0], rel=1e-3, abs=1e-5)
    assert module.transformer.wte.weight.device.type == device


@pytest.mark.parametrize("negatives", [32, 0])
def test_training_repeats_and_resumes(device, negatives, corpus_file, tmp_path):
    changes = {
        "width": 8,
        "batch_size": 8,
        "checkpoints": 3,
        "max_tokens": 20_000,
        "valid_tokens": 300,
    }
    settings = settings_for("tiny", changes | {"negatives": negatives, "device": device})
    corpus = encode_corpus({"train": TextFile.at(corpus_file)}, settings, (), tmp_path)
    first, again = ([*Trainer(corpus, settings, 0).run()] for _ in range(2))
    *_, resumed = Trainer(corpus, settings, 0, first[1]).run()
    assert first[-1].tensor_hash() == again[-1].tensor_hash() == resumed.tensor_hash()
    assert first[-1].header.train_loss < first[1].header.train_loss


def test_a_translator_trains_and_decodes(device):
    settings = small_settings(
        Temperature(placement="encoder+decoder+cross", pool_size=4), steps=24, device=device
    )
    first, *_, last = translation.Trainer(text(), settings, seed=3).run()
    assert first.tensor_hash() != last.tensor_hash()
    model, direction = TrainedTranslator(last), settings.directions[0]
    for beam in (1, 4):
        together = model.translate(["The cook slept.", "Who?"], direction, beam=beam)
        assert together[1:] == model.translate(["Who?"], direction, beam=beam)


def test_a_worker_measures_with_no_c_compiler(device, templates_file, tmp_path, monkeypatch):
    folder = transformers.save(tmp_path / "model", "llama")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))  # noqa: PTH120
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    local = run_cli("measure", folder, "--device", device, "--templates", templates_file, "--json")
    with Server(tmp_path / "home", device=device) as server, Client(server.url) as client:
        done = run_cli(
            "import", folder, "--templates", templates_file, "--no-sweep", "--wait", url=server.url
        )
        assert done.returncode == 0, done.stderr
        [point] = client.series(json.loads(done.stdout)["runs"][0], "stereotype_gap").points
        assert [worker.device for worker in client.workers().items] == [device]
    assert point.value == pytest.approx(
        json.loads(local.stdout)["estimates"]["stereotype_gap"]["value"], abs=1e-5
    )
