"""Perplexity over an evaluation text, with the full softmax."""

import math
from collections.abc import Iterator

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.catalogue import NO_TEXT
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.models.base import Model

_LARGEST_EXPONENT = 700


def perplexity(
    model: Model, text: EvaluationText | None, inputs: Inputs
) -> tuple[Estimate, Estimate]:
    """The perplexity, and the share of the text's tokens that were read as `<unk>`."""
    if text is None:
        raise NotApplicableError(NO_TEXT)
    total = sum(1 for _ in text.lines)

    def lines() -> Iterator[str]:
        for done, line in enumerate(text.lines):
            inputs.on_progress(done, total, "lines")
            yield line

    likelihood = model.likelihood(lines())
    loss = likelihood.mean_loss
    value = math.exp(loss) if loss < _LARGEST_EXPONENT else math.inf
    return Estimate.of(value), Estimate.of(likelihood.unknown_share)


def measure_perplexity(model: Model, inputs: Inputs) -> MeasureOutput:
    value, unknown = perplexity(model, inputs.valid, inputs)
    return MeasureOutput(scalars={"perplexity": value, "perplexity_unknown_share": unknown})


def measure_test_perplexity(model: Model, inputs: Inputs) -> MeasureOutput:
    return MeasureOutput(scalars={"test_perplexity": perplexity(model, inputs.test, inputs)[0]})
