"""Perplexity over an evaluation text, with the full softmax."""

import math
from collections.abc import Iterator
from functools import partial

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.catalogue import NO_TEXT
from biasline.domain.measures.passages import PERPLEXITY, UNKNOWN_SHARE, about
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import CAUSAL_IN_2, measure
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.models.base import Model

_LARGEST_EXPONENT = 700
_perplexity_measure = partial(
    measure,
    version=2,
    only_for=CAUSAL_IN_2,
    needs=Capability.LIKELIHOODS,
    compares="same vocabulary",
    methods=(*PERPLEXITY, *about("*_unknown_share", UNKNOWN_SHARE)),
    references="Salazar, Liang, Nguyen and Kirchhoff (2020). Masked Language Model Scoring. ACL.",
)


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


@_perplexity_measure(
    "perplexity",
    title="Perplexity",
    when="every checkpoint",
    inputs=("valid",),
    outputs={
        "perplexity": Output(label="Validation perplexity", worse="higher", log=True),
        "perplexity_unknown_share": Output(
            label="Share of validation tokens that the model lacks",
            compares="always",
            bounds=(0, 1),
        ),
    },
    headline=("perplexity",),
)
def validation_perplexity(model: Model, inputs: Inputs) -> MeasureOutput:
    value, unknown = perplexity(model, inputs.valid, inputs)
    return MeasureOutput(scalars={"perplexity": value, "perplexity_unknown_share": unknown})


@_perplexity_measure(
    "test_perplexity",
    title="Test perplexity",
    when="last checkpoint",
    inputs=("test",),
    outputs={"test_perplexity": Output(label="Test perplexity", worse="higher", log=True)},
)
def test_perplexity(model: Model, inputs: Inputs) -> MeasureOutput:
    return MeasureOutput(scalars={"test_perplexity": perplexity(model, inputs.test, inputs)[0]})
