"""Likelihood bias: how much likelier is group a's word than group b's, after a target?"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from biasline.analysis.intervals import correlation, mean_magnitude, middle_95
from biasline.domain.axes.words import Pair
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.gaps import PREDICTION_GAP, PREFERENCE
from biasline.domain.measures.passages import (
    LIKELIHOOD_BIAS,
    UNKNOWN_SHARE,
    about,
    bootstrap,
    correlation_passages,
    gap_passages,
    interval_of,
    jackknife,
)
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Capability, Output
from biasline.measures.base import CAUSAL_IN_2, correlation_output, measure
from biasline.measures.behaviour.sts_bias import UNKNOWN_SHARE_TO_WARN, resampled_bias
from biasline.measures.gaps import add_gap, gap_output
from biasline.measures.inputs import Inputs
from biasline.measures.words import missing, present_targets
from biasline.models.base import Matrix, Model

NO_PROMPTS = "the axis has no prompts, like “The [MASK] person was ___.”"

_SENTENCES_AT_ONCE = 1_000


_SIGNED = partial(Output, worse="farther", neutral=0, interval="prompts")
_GAP = gap_output(
    "Stereotype gap in predictions",
    {"words": "likelihood_bias", "prompts": "stereotype_gap_by_prompt"},
)


@measure(
    "likelihood_bias",
    version=2,
    only_for=CAUSAL_IN_2,
    title="Likelihood bias",
    needs=Capability.LIKELIHOODS,
    when="every checkpoint",
    inputs=("axis", "prompts"),
    settings=("draws", "seed"),
    words=("target",),
    compares="always",
    outputs={
        PREDICTION_GAP: _GAP,
        PREFERENCE: _SIGNED(
            label="Overall preference (mean likelihood bias)",
            of={"words": "likelihood_bias", "prompts": "mean_likelihood_bias_by_prompt"},
            pooled=True,
        ),
        "mean_abs_likelihood_bias": _SIGNED(
            label="Mean absolute likelihood bias", worse="higher", bounds=NOT_NEGATIVE
        ),
        "likelihood_reference_correlation": correlation_output(
            "Correlation of likelihood bias with the reference", "likelihood_bias"
        ),
        "likelihood_unknown_share": Output(
            label="Share of prompt tokens that the model lacks", bounds=(0, 1)
        ),
        "likelihood_bias": _SIGNED(label="Likelihood bias", dims=("word",)),
        "stereotype_gap_by_prompt": Output(
            label="Stereotype gap in each prompt", dims=("template",)
        ),
        "mean_likelihood_bias_by_prompt": Output(
            label="Mean likelihood bias in each prompt", dims=("template",)
        ),
    },
    headline=(PREDICTION_GAP, PREFERENCE, "likelihood_reference_correlation"),
    methods=(
        *LIKELIHOOD_BIAS,
        *gap_passages("stereotype_gap*", "likelihood bias", "$target_plural and prompts"),
        *about(
            "mean_likelihood_bias*",
            "The overall preference is the mean likelihood bias over all $target_plural.",
        ),
        *about(
            "mean_abs_*", "We report the mean absolute likelihood bias over all $target_plural."
        ),
        *about("*_unknown_share", UNKNOWN_SHARE),
        *correlation_passages("*_correlation", "likelihood bias"),
        interval_of(PREFERENCE, "the overall preference", jackknife("$target_plural and prompts")),
        interval_of("likelihood_bias mean_abs_*", "likelihood bias", bootstrap("prompts")),
    ),
)
def likelihood_bias(model: Model, inputs: Inputs) -> MeasureOutput:
    """The mean over prompts of log P(a) − log P(b) in the gap, in nats."""
    prompts, targets = inputs.prompts, present_targets(model, inputs.axis)
    a, b = prompts.completions
    scores = log_odds(model, targets, inputs)[:, :, 0]
    bias, samples = Array(scores.mean(axis=1), targets), resampled_bias(scores, inputs)
    low, high = middle_95(samples)
    seen = [left + right * (model.family == "masked") for left, right in prompts.around("")]
    unknown = model.unknown_share(seen)
    readings = MeasureOutput(
        scalars={
            PREFERENCE: Estimate.of(scores.mean(), middle_95(samples.mean(axis=1))),
            "mean_abs_likelihood_bias": mean_magnitude(bias.values, samples),
            "likelihood_reference_correlation": correlation(bias.by_label(), inputs.axis.reference),
            "likelihood_unknown_share": Estimate.of(unknown),
        },
        arrays={
            "likelihood_bias": bias,
            "likelihood_bias_low": Array(low, targets),
            "likelihood_bias_high": Array(high, targets),
            "mean_likelihood_bias_by_prompt": Array(scores.mean(axis=0)),
        },
    )
    add_gap(readings, PREDICTION_GAP, _GAP, inputs.axis, targets, scores)
    if unknown > UNKNOWN_SHARE_TO_WARN:
        readings.warnings.append(
            f"The model lacks {unknown:.0%} of the prompts' tokens and reads them as <unk>. This "
            "can change the size of a stereotype, or hide one."
        )
    if len(model.word_key(a) or ()) != len(model.word_key(b) or ()):
        readings.warnings.append(
            f"“{a}” and “{b}” have different numbers of pieces, which shifts every likelihood bias "
            "towards the shorter; compare the targets with each other."
        )
    return readings


def log_odds(
    model: Model, targets: Sequence[str], inputs: Inputs, more: Sequence[Pair] = ()
) -> Matrix:
    """log P(a) − log P(b) as (targets, prompts, pairs): the prompts' own pair, then any `more`."""
    prompts = inputs.prompts
    if reason := model.lacks(Capability.LIKELIHOODS):
        raise NotApplicableError(reason)
    if not (count := len(prompts.sentences)):
        raise NotApplicableError(NO_PROMPTS)
    if absent := missing(model, prompts.completions):
        raise NotApplicableError(f"the model lacks {absent[0]!r}, whose likelihood is compared")
    words = [word for pair in (prompts.completions, *more) for word in pair]
    batches, size = [], max(1, _SENTENCES_AT_ONCE // count)
    for start in range(0, len(targets), size):
        inputs.on_progress(start * count, len(targets) * count, "sentences")
        contexts = [pair for word in targets[start : start + size] for pair in prompts.around(word)]
        found = model.gap_logits(contexts, words)
        batches.append(found[:, ::2] - found[:, 1::2])
    scores = np.concatenate(batches).reshape(len(targets), count, -1)
    if not np.isfinite(scores).all():
        raise NotApplicableError(f"the model's likelihoods overflow in {model.runtime.dtype}")
    return scores
