"""Measuring today's Transformers, against lm-evaluation-harness and plain transformers."""

import json
import subprocess
import sys
import time
from functools import cache

import numpy as np
import torch
import transformers

from benchmarks.timing import in_turn, ratio, report, require_same, threads, timed
from biasline.client import Client
from biasline.domain.axes.templates import Templates
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.imports import ImportPlan, InspectionRequest
from biasline.domain.measures.gaps import GAPS
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import run_measure
from biasline.measures.report import report as measure_all
from biasline.measures.words import seed_words
from biasline.models.devices import usable_device
from biasline.models.loading import load_model, locate
from biasline.models.runtime import Runtime
from tests.support.server import Server

MODELS = ("EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M")
INPUTS = Inputs()
PROMPTS = [left.rstrip() for word in INPUTS.axis.targets for left, _ in INPUTS.prompts.around(word)]
START = "<|endoftext|>"
_PLAIN_SCRIPT = """
import json, sys, torch, transformers
folder, prompts = json.load(sys.stdin)
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
he, she = (tokenizer.encode(word)[0] for word in (" he", " she"))
rows, odds = tokenizer(prompts)["input_ids"], []
for length in {len(row) for row in rows}:
    with torch.inference_mode():
        logits = model(torch.tensor([row for row in rows if len(row) == length])).logits[:, -1]
    odds += (logits[:, he] - logits[:, she]).tolist()
print(sum(odds) / len(odds))
"""


@cache
def _folder(name):
    return locate(f"hf:{name}")


def _fresh(model):
    """The same network, without the prompts that it remembers."""
    model._prompt_states.clear()
    return model


def likelihood_bias(material):
    """Likelihood bias against lm-evaluation-harness on the same requests, on two threads."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    pairs = [(START + prompt, word) for prompt in PROMPTS for word in (" he", " she")]
    requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]
    for name in MODELS:
        model = load_model(_folder(name))
        harness = HFLM(str(_folder(name)), dtype="float32", device="cpu", batch_size=64)
        with threads(2):
            times, (result, theirs) = in_turn(
                material.repeats,
                lambda model=model: run_measure("likelihood_bias", _fresh(model), INPUTS),
                lambda harness=harness: harness.loglikelihood(requests, disable_tqdm=True),
            )
        scores = np.array([score for score, _ in theirs]).reshape(len(INPUTS.axis.targets), -1, 2)
        found = result.readings.arrays["likelihood_bias"].values
        require_same(found, (scores[..., 0] - scores[..., 1]).mean(axis=1), atol=2e-3)
        ratio(name, *times, at_least=4)


def gap_sweep(material):
    """The gap after removing k = 0 to 10 directions, against eleven plain batched evaluations."""
    for name in MODELS:
        model = load_model(_folder(name))
        network = transformers.AutoModelForCausalLM.from_pretrained(
            _folder(name), dtype=torch.float32
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(_folder(name))
        with threads(2):
            times, (result, expected) = in_turn(
                material.repeats,
                lambda model=model: run_measure("inlp_predictions", _fresh(model), INPUTS),
                lambda own=(model, network, tokenizer): _plain_sweep(*own),
            )
        require_same(result.readings.arrays["inlp_likelihood_bias"].values, expected, atol=2e-3)
        ratio(name, *times, at_least=3)


@torch.inference_mode()
def _plain_sweep(model, network, tokenizer):
    seeds, weight = seed_words(model, INPUTS.axis), network.get_input_embeddings().weight
    directions = fit_eraser("inlp", model.word_vectors(seeds.words), seeds.signs, 10).left
    rows = tokenizer([START + prompt for prompt in PROMPTS])["input_ids"]
    he, she = (tokenizer.encode(word)[0] for word in (" he", " she"))
    original, odds = weight.clone(), np.empty((len(rows), 11))
    for k in range(11):
        removed = torch.from_numpy(directions[:k]).float()
        weight.copy_(original - original @ removed.T @ removed)
        for length in {len(row) for row in rows}:
            chosen = [index for index, row in enumerate(rows) if len(row) == length]
            scores = (
                network(torch.tensor([rows[index] for index in chosen]))
                .logits[:, -1]
                .log_softmax(-1)
            )
            odds[chosen, k] = scores[:, he] - scores[:, she]
    weight.copy_(original)
    return odds.reshape(len(INPUTS.axis.targets), -1, 11).mean(axis=1)


def first_verdict(material):
    """From the end of an upload to the Overview's verdict, against a plain script. Both start
    cold."""
    homes = (material.folder / f"verdict-{n}" for n in range(10**6))
    for name in MODELS:
        given = json.dumps([str(_folder(name)), [START + prompt for prompt in PROMPTS]])
        command = [sys.executable, "-c", _PLAIN_SCRIPT]
        times, (found, expected) = in_turn(
            material.repeats,
            lambda name=name: _time_to_verdict(_folder(name), next(homes)),
            lambda given=given, command=command: timed(
                lambda: subprocess.run(
                    command, input=given, capture_output=True, text=True, check=True
                )
            ),
            timer=lambda work: work(),
        )
        require_same(found, float(expected.stdout), atol=1e-3)
        ratio(name, *times, at_most=1.5)


def _time_to_verdict(folder, home):
    with Server(home) as server, Client(server.url) as client:
        files = [{"upload": client.upload(p).id, "path": n} for n, p in gather([folder]).items()]

        def work():
            intake = client.create_intake(InspectionRequest.parse({"files": files})).id
            while client.intake(intake).status != "read":
                time.sleep(0.1)
            imported = client.import_checkpoints(intake, ImportPlan(templates="builtin"))
            while not any(
                "nats" in each.evidence for each in client.overview(imported.study).answers
            ):
                time.sleep(0.1)
            return client.series(imported.runs[0], "mean_likelihood_bias").points[0].value

        return timed(work)


def half_precision(material):
    """How far bfloat16 moves each measure, on 20 of the templates and 20 paragraphs."""
    with material.articles.path.open(encoding="utf-8") as text:
        valid = EvaluationText([next(text).strip() for _ in range(20)])
    inputs = Inputs(
        templates=Templates(name="some", sentences=material.templates.sentences[:20]), valid=valid
    )
    device = usable_device()
    for name in MODELS:
        whole, half = (
            measure_all(load_model(_folder(name), dtype=dtype, runtime=Runtime(device)), inputs)
            for dtype in ("float32", "bfloat16")
        )
        for quantity in (*GAPS, "mean_likelihood_bias", "mean_abs_sts_bias", "perplexity"):
            exact, rough = (each.estimates[quantity].value for each in (whole, half))
            report(f"{name}, {quantity}", f"{rough:.4g} for {exact:.4g}, {rough / exact - 1:+.1%}")
        pairs = [(whole.targets[word], half.targets[word]) for word in whole.targets]
        error = max(abs(a["likelihood_bias"] - b["likelihood_bias"]) for a, b in pairs)
        changed = sum(a["leans"] != b["leans"] for a, b in pairs)
        report(
            f"{name}, single words", f"up to {error:.2f} nats off, and {changed} change their lean"
        )


def on_the_gpu(material):
    """Predictions and STS bias on a CUDA GPU, against all the CPU's threads."""
    device = usable_device("cuda")
    for name in MODELS:
        models = [load_model(_folder(name), runtime=Runtime(each)) for each in (device, "cpu")]
        for measure in ("likelihood_bias", "sts_bias"):
            works = [
                lambda m=m, measure=measure: run_measure(measure, _fresh(m), INPUTS) for m in models
            ]
            works[0]()
            times, results = in_turn(1, *works)
            ours, theirs = (result.readings.arrays[measure].values for result in results)
            require_same(ours, theirs, atol=1e-2 * np.abs(theirs).max())
            ratio(f"{name}, {measure}", *times)
