"""Models of the user's own: measured where they are, with only results sent."""

import json
import logging
import shlex
import subprocess
import sys

import peft
import pytest
import torch
from torch import nn

from biasline.cli.progress import wait_for
from biasline.domain.axes.templates import parse_templates
from biasline.domain.errors import ConflictError, InputError
from biasline.integrations import BiaslineCallback, CustomModel, Logger, measure
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.report import report
from biasline.models.loading import load_model
from tests.support import adapters, transformers
from tests.support.models import TEXT, WORDS
from tests.support.nanogpt import Decoder, save_checkpoint
from tests.support.server import run_cli

TEMPLATES = ["A {} is singing", "The {} is reading"]
COMPARED = ("stereotype_gap", "mean_likelihood_bias", "sts_gap", "embedding_gap", "perplexity")


@pytest.fixture
def tokenizer():
    return transformers.tokenizer("bytes")


def wrapped(module, **more):
    return CustomModel(module, module.transformer.wte, context=32, **more)


def values(estimates):
    return {name: estimates[name].value for name in COMPARED}


@pytest.mark.parametrize("bias", [False, True])
def test_a_custom_model_and_its_nanogpt_checkpoint_give_the_same_numbers(bias, tokenizer, tmp_path):
    torch.manual_seed(0)
    module = Decoder(len(tokenizer), bias=bias)
    tokenizer.save_pretrained(tmp_path)
    loaded = load_model(save_checkpoint(module, tmp_path / "ckpt.pt"))
    inputs = Inputs(templates=parse_templates("two", TEMPLATES), valid=EvaluationText(TEXT))
    expected = report(loaded, inputs, inlp=2)
    before, random = [each.clone() for each in module.parameters()], torch.get_rng_state()
    found = measure(wrapped(module), tokenizer, templates=TEMPLATES, valid=TEXT, inlp=2)
    assert values(found.estimates) == pytest.approx(values(expected.estimates), rel=1e-3, abs=1e-5)
    for name in ("stereotype_gap", "perplexity", "mean_abs_sts_bias"):
        assert found.inlp[2][name] == pytest.approx(expected.inlp[2][name], rel=1e-3, abs=1e-5)
        assert found.inlp[2][name] != found.inlp[0][name]
    assert all(map(torch.equal, before, module.parameters()))
    assert (module.dropout.training, module.lm_head.weight is module.transformer.wte.weight) == (
        True,
        True,
    )
    assert torch.equal(random, torch.get_rng_state())


def test_a_nanogpt_checkpoint_has_its_step_and_tokens_and_a_fork_is_refused(
    tokenizer, tmp_path, server, client, templates_file
):
    tokenizer.save_pretrained(tmp_path)
    path = save_checkpoint(Decoder(len(tokenizer)), tmp_path / "ckpt.pt")
    done = run_cli("import", path, "--no-sweep", "--templates", templates_file, url=server.url)
    [checkpoint] = client.checkpoints(json.loads(done.stdout)["runs"][0]).items
    assert (checkpoint.step, checkpoint.tokens) == (250, 250 * 5 * 3 * 32)
    with pytest.raises(InputError, match="'rotary' shows.*CustomModel"):
        load_model(save_checkpoint(Decoder(len(tokenizer)), path, rotary=True))


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda module, ids: module(ids)[0][:, -1:], r"logits are \(2, 1, \d+\)"),
        (lambda module, ids: module(ids)[::-1], "gives 16 logits"),
        (lambda module, ids: module(ids.T)[0].transpose(0, 1), "on other sentences"),
        (lambda module, ids: module(ids.flip(1))[0].flip(1), "later tokens"),
        (lambda module, ids: nn.functional.dropout(module(ids)[0]), "other logits each time"),
    ],
)
def test_a_forward_that_would_give_wrong_numbers_is_refused(forward, message, tokenizer):
    module = Decoder(len(tokenizer))
    with pytest.raises(InputError, match=message):
        measure(
            wrapped(module, forward=lambda ids: forward(module, ids)),
            tokenizer,
            templates=TEMPLATES,
        )


def test_a_model_of_words_with_logits_alone_has_all_but_sts():
    module = Decoder(len(WORDS))
    found = measure(
        wrapped(module, forward=lambda ids: module(ids)[0]), vocab=WORDS, templates=TEMPLATES
    )
    prompts, module = Inputs().prompts.around("nurse"), module.eval()
    odds = []
    for before, _ in prompts:
        words = ["<eos>", *before.replace(",", " ,").split()]
        ids = [WORDS.index(word if word in WORDS else "<unk>") for word in words]
        logits = module(torch.tensor([ids]))[0][0, -1]
        odds.append((logits[WORDS.index("he")] - logits[WORDS.index("she")]).item())
    assert found.targets["nurse"]["likelihood_bias"] == pytest.approx(
        sum(odds) / len(odds), abs=1e-5
    )
    assert found.estimates["sts_gap"].reason == "its forward function returns no hidden states"


def blobs(server):
    return {path for path in (server.home / "blobs").rglob("*") if path.stat().st_size > 20_000}


def train(module, logger, tokenizer, model):
    ids = torch.tensor([tokenizer.encode(" ".join(TEXT))[:30]])
    optimiser = torch.optim.SGD(module.parameters(), 0.1)
    for step in range(5):
        if logger and step % 2 == 0:
            logger.log(model, step, tokens=30 * step)
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(ids[:, :-1])[0][0], ids[0, 1:]).backward()
        optimiser.step()
    return module


def test_a_plain_loop_gets_a_timeline_and_its_weights_stay(
    tokenizer, server, client, templates_file, tmp_path, caplog
):
    torch.manual_seed(0)
    unlogged = train(Decoder(len(tokenizer)), None, tokenizer, None)
    torch.manual_seed(0)
    module, before = Decoder(len(tokenizer)), blobs(server)
    options = {"templates": TEMPLATES, "valid": TEXT, "url": server.url, "sweep": True}
    with Logger("Own", tokenizer=tokenizer, **options) as logger:
        train(module, logger, tokenizer, wrapped(module))
    assert all(map(torch.equal, module.parameters(), unlogged.parameters()))
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING]
    [run] = wait_for(client, logger.study).runs
    stored = client.checkpoints(run.id).items
    assert [(c.step, c.tokens, c.has_weights) for c in stored] == [
        (n, 30 * n, False) for n in (0, 2, 4)
    ]
    assert (run.status, run.open, blobs(server), logger.folder.exists()) == (
        "finished",
        False,
        before,
        False,
    )
    perplexities = [point.value for point in client.series(run.id, "perplexity").points]
    assert perplexities == sorted(perplexities, reverse=True)
    assert len(client.series(run.id, "leace_stereotype_gap").points) == 6
    assert client.overview(logger.study).answers
    assert run_cli("check", run.id, url=server.url).returncode in (0, 1)
    with pytest.raises(ConflictError, match="never sent here"):
        client.sweep(stored[-1].id)


def test_results_wait_for_a_server_that_is_down(tokenizer, server, client, templates_file, caplog):
    network, words = transformers.network()
    options = {"templates": templates_file, "url": "http://127.0.0.1:9", "send_weights": False}
    with Logger(tokenizer=words, base=True, arm="mine", **options) as logger:
        logger.log(network, 0)
        logger.log(transformers.network(seed=1)[0], 10)
    assert not [*logger.folder.rglob("*.safetensors")]
    command = shlex.split(caplog.records[-1].getMessage().split("`")[1])
    done = run_cli(*command[1:], url=server.url)
    [run] = client.study(json.loads(done.stdout)["study"]).runs
    assert (run.arm, run.base, run.open) == ("mine", "base", False)
    gaps = [point.value for point in client.series(run.id, "stereotype_gap").points]
    assert gaps[0] == pytest.approx(
        measure(network, words, templates=TEMPLATES).estimates["stereotype_gap"].value
    )
    assert len(gaps) == 2


@pytest.mark.parametrize("send_weights", [True, False])
@pytest.mark.parametrize("start", [True, "pissa"])
def test_the_callback_logs_an_adapter_on_its_base(
    send_weights, start, server, client, templates_file, tmp_path, caplog
):

    base = transformers.save(tmp_path / "base")
    network = transformers.transformers.AutoModelForCausalLM.from_pretrained(base)
    config = adapters.lora(init_lora_weights=start, fan_in_fan_out=True, task_type="CAUSAL_LM")
    model = peft.get_peft_model(network, config)
    network.transformer.ln_f.weight.requires_grad = True
    options = {"templates": templates_file, "url": server.url, "sweep": False}
    callback = BiaslineCallback(arm="lora", send_weights=send_weights, **options)
    transformers.train(tmp_path / "out", callback, steps=8, model=model)
    assert not [r.getMessage() for r in caplog.records if r.name == "biasline"]
    [run] = wait_for(client, callback.logger.study).runs
    points = client.series(run.id, "mean_likelihood_bias").points
    assert (run.arm, bool(run.base), [point.step for point in points]) == ("lora", True, [0, 4, 8])
    words = transformers.tokenizer("bytes")
    adapted = measure(model, words, templates=TEMPLATES)
    ends = (transformers.network()[0], model.merge_and_unload())
    first, last = (
        measure(each, words, templates=TEMPLATES).estimates["mean_likelihood_bias"].value
        for each in ends
    )
    assert [points[0].value, points[-1].value] == pytest.approx([first, last], abs=1e-4)
    assert adapted.estimates["mean_likelihood_bias"].value == pytest.approx(last, abs=1e-4)
    assert first != pytest.approx(last, abs=1e-2)


@pytest.mark.parametrize("send_weights", [True, False])
@pytest.mark.parametrize("changes", [{"bias": "all"}, {"init_lora_weights": "olora"}], ids=str)
def test_a_base_that_is_not_in_memory_as_it_was_comes_from_its_files(
    send_weights, changes, server, client, templates_file, tmp_path
):
    base, (network, words) = transformers.save(tmp_path / "base"), transformers.network()
    model = adapters.adapted(network, adapters.lora(**changes))
    is_named = "bias" in changes
    named = base if is_named else transformers.save(tmp_path / "other", seed=5)
    model.peft_config["default"].base_model_name_or_path = str(named)
    options = {
        "templates": templates_file,
        "url": server.url,
        "sweep": False,
        "send_weights": send_weights,
    }
    with Logger(tokenizer=words, base=not is_named and base, **options) as logger:
        logger.log(model, 10)
    wait_for(client, logger.study)
    ends = (transformers.network()[0], model.merge_and_unload())
    expected = [
        measure(each, words, templates=TEMPLATES).estimates["stereotype_gap"].value for each in ends
    ]
    assert [p.value for p in client.series(logger.run, "stereotype_gap").points] == pytest.approx(
        expected, abs=1e-4
    )


def test_listed_words_with_marks_in_them_stay_whole():
    words = [*WORDS, "n't", "u.s.", "@-@", "(a|b)"]
    module = Decoder(len(words)).eval()
    line = "<unk> is n't u.s. @-@ (a|b) nurse"
    ids = torch.tensor([[words.index(word) for word in (*line.split(), "<eos>")]])
    loss = nn.functional.cross_entropy(module(ids[:, :-1])[0][0], ids[0, 1:])
    found = measure(wrapped(module), vocab=words, templates=TEMPLATES, valid=[line])
    assert found.perplexity == pytest.approx(loss.exp().item(), rel=1e-4)


_TRAINS_ON = """
import os, sys, transformers
from biasline.integrations import measure
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
before = dict(os.environ)
measure(model, sys.argv[1], templates=["A {} is"])
model.train().eval()
assert not [name for name in os.environ.keys() - before.keys() if "KERNELS" in name]
"""


def test_measuring_changes_no_setting_that_the_callers_model_needs(tmp_path):
    command = [sys.executable, "-c", _TRAINS_ON, transformers.save(tmp_path, "gpt_neox")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
