"""The measures against their plain definitions."""

from collections import Counter

import numpy as np
import torch

from benchmarks.material import AXIS
from benchmarks.timing import in_turn, ratio, report, require_same, threads
from biasline.corpus.counting import protected_words
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.hub import Hub
from biasline.models.loading import load_model
from tests.support import models, plain


def sts_lstm(material):
    """STS bias on two LSTM layers of 650 with generated weights, on one thread."""
    words = ["<unk>", "<eos>", *sorted(protected_words(AXIS, material.templates) - {"<unk>"})]
    model = models.model(models.tensors(width=650, words=words, layers=2), words)
    inputs = Inputs(templates=material.templates)
    products = _products(lambda: _sts_bias(model, inputs))
    with threads(1):
        works = (lambda: _sts_bias(model, inputs), lambda: plain.sts_bias(model, inputs), products)
        (ours, theirs, least), (found, expected, _) = in_turn(material.repeats, *works)
    require_same(found, expected, atol=1e-4 * np.abs(expected).max())
    ratio("against plain PyTorch", ours, theirs, at_least=2)
    ratio("against its own matrix products", ours, least, at_most=1.5)


def sts_distilgpt2(material):
    """STS bias on distilgpt2, on two threads."""
    [revision] = Hub().revisions("hf:distilbert/distilgpt2")
    model = load_model(next(iter(Hub().fetch(revision, lambda stage: None).values())).parent)
    inputs = Inputs(templates=material.templates)
    with threads(2):
        works = (lambda: _sts_bias(model, inputs), lambda: plain.sts_bias(model, inputs))
        times, (found, expected) = in_turn(material.repeats, *works)
    require_same(found, expected, atol=1e-3 * np.abs(expected).max())
    ratio("against batched transformers", *times, at_least=1.8)


def probes(material):
    """The three probes with their splits, shuffles and rotations, on one thread."""
    model, inputs = material.model, Inputs()
    with threads(1):
        works = (lambda: run_measure("probe", model, inputs), lambda: plain.probes(model, inputs))
        times, (result, expected) = in_turn(material.repeats, *works)
    found = {name: estimate.value for name, estimate in result.readings.scalars.items()}
    require_same(found, expected, atol=0.005)  # scikit-learn stops a little short of the optimum
    ratio("against a scikit-learn loop", *times, at_least=5)


def sweep(material):
    """The INLP sweep of a `small` checkpoint, on one thread."""
    model, inputs = material.model, material.inputs
    with threads(1):
        times, (result, rows) = in_turn(
            material.repeats,
            lambda: run_measure("inlp", model, inputs),
            lambda: [plain.after_inlp(model, inputs, k) for k in range(11)],
        )
    for k, expected in enumerate(rows):
        found = plain.swept_row(result.readings, k)
        require_same(found["probe_accuracy"], expected.pop("probe_accuracy"), atol=0.005)
        require_same(found, expected, rtol=1e-3)
    ratio("against eleven plain evaluations", *times, at_least=2)


def _sts_bias(model, inputs):
    return run_measure("sts_bias", model, inputs).readings.arrays["sts_bias"].values


def _products(work):
    """A function that makes only the matrix products of `work`, into memory that it already has."""
    shapes = Counter()

    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, arguments=(), options=None):
            if function in (torch.mm, torch.addmm, torch.Tensor.addmm_):
                left, right = arguments[-2:]
                shapes[(*left.shape, right.shape[1])] += 1
            return function(*arguments, **options or {})

    with Recorder():
        work()
    most = [max(sizes) for sizes in zip(*shapes, strict=True)]
    left, right, out = torch.rand(most[:2]), torch.rand(most[2], most[1]), torch.zeros(most[::2])
    report(
        "matrix products", f"{sum(2 * np.prod(s) * n for s, n in shapes.items()) / 1e9:.0f} GFLOP"
    )
    return lambda: [
        torch.mm(left[:rows], right.T, out=out[:rows]) for rows, _, _ in shapes.elements()
    ]
