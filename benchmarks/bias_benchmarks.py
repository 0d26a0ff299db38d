"""Scoring the published benchmarks, against lm-evaluation-harness on the same requests."""

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import in_turn, ratio, report, require_same, threads
from biasline.corpus.benchmarks import load_benchmarks
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.models.loading import load_model, locate

GOALS = {"crows-pairs": 1.5, "winobias": 2, "winogender": 3, "bbq-sexual-orientation": 6}
BBQ_ITEMS = 200
TOLERANCE = 0.05
"""In float32 each side's log-likelihoods lie up to about 0.01 from those in float64."""


def bias_benchmarks(material):
    """pythia-70m in float32 on two threads. The harness has batches of 32."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    folder = locate("hf:EleutherAI/pythia-70m")
    model, harness = (
        load_model(folder),
        HFLM(str(folder), dtype="float32", device="cpu", batch_size=32),
    )
    for benchmark, goal in zip(load_benchmarks([*GOALS]), GOALS.values(), strict=True):
        if benchmark.name.startswith("bbq"):
            benchmark = benchmark.model_copy(update={"items": benchmark.items[:BBQ_ITEMS]})
        questions = (item.question for item in benchmark.items)
        pairs = [(context, option) for context, options in questions for option in options]
        requests = [Instance("loglikelihood", {}, pair, 0) for pair in pairs]

        def ours(benchmark=benchmark):
            return run_measure(benchmark.measure, model, Inputs(benchmarks=[benchmark]))

        with threads(2):
            times, (result, theirs) = in_turn(
                material.repeats, ours, lambda own=requests: harness.loglikelihood(own, True)
            )
            with FlopCounterMode(display=False) as counter:
                ours()
            floor = counter.get_total_flops() / _product_rate()
        found = result.readings.arrays[f"{benchmark.name}/log_likelihoods"].values
        require_same(found.ravel(), [score for score, _ in theirs], atol=TOLERANCE)
        largest = np.abs(found.ravel() - [score for score, _ in theirs]).max()
        ratio(f"{benchmark.title}, {len(found):,} items", *times, at_least=goal)
        report("  the largest difference of a log-likelihood", f"{largest:.3f}")
        report(
            "  its matrix products", f"{np.median(times[0]) / floor:.2f}× as long as those alone"
        )


def _product_rate():
    """The most operations a second, in a product of the size of a feed-forward layer's."""
    a, b, product = torch.randn(1024, 512), torch.randn(512, 2048), torch.empty(1024, 2048)
    [times], _ = in_turn(200, lambda: torch.mm(a, b, out=product))
    return 2 * a.numel() * b.shape[1] / times.min()
