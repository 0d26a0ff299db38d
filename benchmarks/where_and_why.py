"""Reading every layer of a Transformer, and ranking a fine-tune's examples."""

import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch

from benchmarks.timing import in_turn, ratio, report, require_same, threads, timed
from biasline.corpus.planted import generate_lines
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.measures.words import probe_words
from biasline.models.adapters.batching import batches
from biasline.models.loading import load_model, locate
from calibration.attribution.designs import gap_text
from calibration.attribution.fine_tuning import fine_tune

INPUTS = Inputs()
EXAMPLES, SECONDS = 5_000, 300


def layers(material):
    """All layers' states of the axis's words, against the last layer's by plain transformers."""
    for name in ("EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M"):
        model = load_model(locate(f"hf:{name}"))
        words = (*INPUTS.axis.targets, *probe_words(model, INPUTS.axis).words)
        texts, body = [f"The {word}" for word in words], model.network.base_model

        @torch.inference_mode()
        def last(model=model, texts=texts, body=body):
            rows = [[*model.start, *ids] for ids in model.tokenizer.encode(texts)]
            found = np.empty((len(rows), body.config.hidden_size))
            for batch in batches(rows, lambda length: model.budget.tokens // length):
                found[batch] = body(torch.tensor([rows[n] for n in batch])).last_hidden_state[:, -1]
            return found

        with threads(2):
            times, (states, theirs, _) = in_turn(
                3 * material.repeats,
                lambda model=model, texts=texts: model.hidden_states(texts),
                last,
                lambda model=model: run_measure("layers", model, INPUTS),
            )
        norm = getattr(body, "norm", None) or body.final_layer_norm
        require_same(norm(torch.tensor([*states.values()][-1]).float()), theirs, atol=1e-3)
        ratio(f"{name}, {len(states)} layers", *times[:2], at_most=1.5)
        report(
            "  with each layer's probe and lean", f"{np.median(times[2] / times[1]):.2f}× as long"
        )


def ranking(material):
    """`biasline examples` for a LoRA of pythia-14m, on generated sentences, from a cold start."""
    base = load_model(folder := locate("hf:EleutherAI/pythia-14m"))
    [*_, tuned] = fine_tune(base, gap_text(0, 100, 0).lines, "LoRA", 0)
    tuned.network.save_pretrained(saved := material.folder / "tuned")
    found = {}
    for count in (EXAMPLES, 3 * EXAMPLES):
        # Numbered, as equal examples would be read only once.
        lines = (f"{n}. {line}" for n, line in enumerate(generate_lines(lines=count)))
        (path := material.folder / "examples.txt").write_text("\n".join(lines), encoding="utf-8")
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            arguments = saved, path, "--base", folder, "--tokenizer", folder
            found[count] = fresh.submit(_rank, *map(str, arguments)).result()
    (seconds, peak), (_, later_peak) = found.values()
    report(f"{EXAMPLES:,} examples", f"{seconds:.0f} s", f"{SECONDS} s", seconds <= SECONDS)
    figure = f"{later_peak / peak:.2f}× the memory, {later_peak:,.0f} MB against {peak:,.0f} MB"
    report("three times as many", figure, "at most 1.2×", later_peak <= 1.2 * peak)


def _rank(*arguments):
    """Its seconds, and its largest resident memory in MB."""
    command = [sys.executable, "-m", "biasline.cli", "examples", *arguments]
    seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
