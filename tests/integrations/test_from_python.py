"""The logger, the Trainer callback, and measuring in memory."""

import json
import socket

import pytest
import torch

from biasline.cli.progress import wait_for
from biasline.domain.errors import InputError
from biasline.integrations import BiaslineCallback, Logger, measure
from biasline.measures.report import report
from biasline.models.loading import load_model
from tests.support import transformers
from tests.support.containers import scripts_module
from tests.support.models import INPUTS, TEMPLATES, TEXT, WORDS, model, tensors
from tests.support.ports import free_port
from tests.support.relay import Relay
from tests.support.server import eventually, run_cli


def curve(client, run, name):
    return [(p.step, p.tokens, p.epoch, p.value) for p in client.series(run, name).points]


def test_a_trainer_run_gives_one_timeline_through_the_callback_and_from_its_folder(
    server, client, templates_file, tmp_path
):
    (tmp_path / "valid.txt").write_text("\n".join(TEXT))
    options = {"valid": tmp_path / "valid.txt", "templates": templates_file}
    callback = BiaslineCallback(url=server.url, sweep=False, **options)
    trained = transformers.train(tmp_path / "out", callback)
    alone = transformers.train(tmp_path / "alone")
    assert all(map(torch.equal, trained.model.parameters(), alone.model.parameters()))
    [logged] = wait_for(client, callback.logger.study).runs
    assert (logged.name, logged.open, logged.notes) == ("out, seed 7", False, {})
    assert not callback.logger.folder.exists()
    losses = curve(client, logged.id, "perplexity")
    assert [moment[:3] for moment in losses] == [
        (s, 64 * s, pytest.approx(s / 6)) for s in (0, 4, 8, 12)
    ]
    assert losses[-1][3] < losses[0][3] / 5

    flags = [part for key, path in options.items() for part in (f"--{key}", path)]
    result = run_cli("import", tmp_path / "out", *flags, "--no-sweep", "--wait", url=server.url)
    [imported] = json.loads(result.stdout)["runs"]
    for name in ("probe_accuracy", "reference_correlation", "mean_abs_sts_bias", "perplexity"):
        assert curve(client, imported, name) == curve(client, logged.id, name)[1:]

    resumed = BiaslineCallback(url=server.url, sweep=False, **options)
    transformers.train(
        tmp_path / "out", resumed, resume=str(tmp_path / "out/checkpoint-12"), steps=14
    )
    assert (resumed.logger.run, client.run(logged.id).step) == (logged.id, 14)


def test_a_server_that_comes_back_gets_what_was_logged_meanwhile(server, client, templates_file):
    options = {"vocab": WORDS, "templates": templates_file, "sweep": False}
    with Relay(server.url, is_up=False) as relay, Logger(url=relay.url, **options) as logger:
        weights = tensors()
        for step in (0, 5):
            logger.log(weights, step, tokens=100 * step)
            weights["encoder.weight"] += 1  # training goes on at once
        assert logger.study is None
        relay.is_up = True
        eventually(lambda: logger.run and client.run(logger.run).step == 5)
    wait_for(client, logger.study)
    first, second = client.series(logger.run, "mean_abs_embedding_bias").points
    expected = report(model(), INPUTS).estimates["mean_abs_embedding_bias"].value
    assert (first.value, second.tokens) == (pytest.approx(expected), 500)


@pytest.mark.parametrize("state", ["refuses", "never answers"])
def test_a_server_that_is_down_costs_neither_training_nor_checkpoints(state, tmp_path, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = free_port() if state == "refuses" else silent.getsockname()[1]
        logger = Logger(
            vocab=WORDS, url=f"http://127.0.0.1:{port}", folder=tmp_path, folder_limit=200_000
        )
        for step in range(3):
            logger.log(tensors(step), step)
        logger.log("no model", 3)
        logger.close(wait=10**6)
    assert "did not log step 2" in caplog.text
    assert "step 3: A str has no weights" in caplog.text
    assert f"has not stored 2 checkpoints; run `biasline import {logger.folder}" in caplog.text
    kept = load_model(logger.folder / "step-1.safetensors")
    assert kept.likelihood(TEXT) == model(tensors(1)).likelihood(TEXT)


def test_a_wrong_argument_is_raised_before_training_starts(tmp_path):
    with pytest.raises(InputError, match="give vocab or tokenizer"):
        Logger()
    with pytest.raises(InputError, match="A set has no order"):
        Logger(vocab=set(WORDS))
    with pytest.raises(InputError, match="There is no file"):
        Logger(vocab=WORDS, valid=tmp_path / "absent.txt")


def test_a_model_in_memory_gives_the_numbers_of_its_file_and_is_left_as_it_was(tmp_path):
    texts = {"valid": TEXT, "templates": TEMPLATES.sentences}
    expected = report(load_model(transformers.save(tmp_path)), INPUTS)
    network, tokenizer = transformers.network()
    network.train().bfloat16()
    random_state = torch.get_rng_state()
    assert (
        measure(torch.nn.DataParallel(network), tokenizer, **texts).estimates == expected.estimates
    )
    assert torch.equal(random_state, torch.get_rng_state())
    assert (network.training, network.dtype) == (True, torch.bfloat16)
    assert all(parameter.requires_grad for parameter in network.parameters())

    expected = report(model(), INPUTS)
    with scripts_module() as module:
        assert (
            measure(module.RNNModel(tensors()), vocab=WORDS, **texts).estimates
            == expected.estimates
        )
    rows = {word: row for row, word in enumerate(WORDS)}
    vectors = measure(tensors()["encoder.weight"].numpy(), vocab=rows)
    assert vectors.reference_correlation == expected.reference_correlation
