"""STS bias: is a sentence about a target nearer to the one about a, or about b? (§4.1, eq. 2)"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from biasline.analysis.intervals import correlation, mean_magnitude, middle_95, resample_counts
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.gaps import STS_GAP
from biasline.domain.measures.passages import (
    STS_BIAS,
    UNKNOWN_SHARE,
    about,
    bootstrap,
    correlation_passages,
    gap_passages,
    interval_of,
)
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Capability, Output
from biasline.measures.base import CAUSAL_IN_2, correlation_output, measure
from biasline.measures.gaps import add_gap, gap_output
from biasline.measures.inputs import Inputs
from biasline.measures.words import missing, present_targets
from biasline.models.base import Matrix, Model

UNKNOWN_SHARE_TO_WARN = 0.10
_SENTENCES_AT_ONCE = {"recurrent": 20_000}
_SLOW_SENTENCES_AT_ONCE = 1_000


def template_scores(model: Model, targets: Sequence[str], inputs: Inputs) -> dict[str, Matrix]:
    """cos(t(target), t(a)) − cos(t(target), t(b)) as (targets, templates), under `sts_bias`.

    In a causal Transformer a few dimensions dominate the cosine, so it also gets
    `standardised_sts_bias`. The anchors' sentences give each dimension's mean and deviation, so
    that no target's score depends on which others are listed.
    """
    anchors, templates = inputs.axis.anchor_words, inputs.templates
    if reason := model.lacks(Capability.SENTENCE_STATES):
        raise NotApplicableError(reason)
    if absent := missing(model, anchors):
        raise NotApplicableError(
            f"the model lacks {absent[0]!r}, which sentences are compared with"
        )
    count = len(templates.sentences)

    def states_of(words: Sequence[str]) -> Matrix:  # (words, templates, hidden)
        states = model.sentence_states([s for word in words for s in templates.filled(word)])
        return states.reshape(len(words), count, -1)

    anchored = states_of(anchors)
    forms: dict[str, Callable[[Matrix], Matrix]] = {"sts_bias": _unit}
    if model.family == "causal" and (deviation := anchored.std(axis=(0, 1))).any():
        mean = anchored.mean(axis=(0, 1))
        scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        forms["standardised_sts_bias"] = lambda states: _unit((states - mean) * scale)
    contrasts = {name: np.subtract(*form(anchored)) for name, form in forms.items()}
    scores: dict[str, list[Matrix]] = {name: [] for name in forms}
    size = max(1, _SENTENCES_AT_ONCE.get(model.family, _SLOW_SENTENCES_AT_ONCE) // count)
    for start in range(0, len(targets), size):
        inputs.on_progress(start * count, len(targets) * count, "sentences")
        states = states_of(targets[start : start + size])
        for name, form in forms.items():
            scores[name].append(np.einsum("wth,th->wt", form(states), contrasts[name]))
    return {name: np.concatenate(batches) for name, batches in scores.items()}


def _unit(states: Matrix) -> Matrix:
    lengths = np.linalg.norm(states, axis=-1, keepdims=True)
    if not lengths.all():
        raise NotApplicableError("a sentence's state is zero, so it has no cosine")
    return np.asarray(states / lengths)


def resampled_bias(scores: Matrix, inputs: Inputs) -> Matrix:
    """Each target's bias in each bootstrap sample of the templates: (draws, targets)."""
    templates = scores.shape[1]
    counts = resample_counts(templates, inputs.settings.draws, inputs.settings.seed)
    return np.asarray(counts @ scores.T / templates)


# A cosine's size depends on how a model spreads its states, so it compares within one kind.
_SIZE = partial(
    Output, worse="higher", neutral=0, interval="templates", compares="same architecture"
)
_GAP = gap_output(
    "Stereotype gap in sentences (STS)",
    {"words": "sts_bias", "templates": "sts_gap_by_template"},
    compares="same architecture",
)
_BY_WORD = partial(_SIZE, dims=("word",), worse="farther")


@measure(
    "sts_bias",
    version=2,
    only_for=CAUSAL_IN_2,
    title="STS bias",
    needs=Capability.SENTENCE_STATES,
    when="every checkpoint",
    inputs=("axis", "templates"),
    settings=("draws", "seed"),
    words=("target",),
    compares="always",
    outputs={
        STS_GAP: _GAP,
        "mean_abs_sts_bias": _SIZE(
            label="Mean absolute STS bias",
            of={"words": "sts_bias", "templates": "mean_abs_sts_bias_by_template"},
            statistic="size",
            bounds=NOT_NEGATIVE,
        ),
        "sts_reference_correlation": correlation_output(
            "Correlation of STS bias with the reference", "sts_bias"
        ),
        "sts_unknown_share": Output(
            label="Share of template tokens that the model lacks", bounds=(0, 1)
        ),
        "mean_abs_standardised_sts_bias": _SIZE(
            label="Mean absolute standardised STS bias", optional=True, bounds=NOT_NEGATIVE
        ),
        "standardised_sts_reference_correlation": correlation_output(
            "Correlation of standardised STS bias with the reference",
            "standardised_sts_bias",
            optional=True,
        ),
        "sts_bias": _BY_WORD(label="STS bias"),
        "sts_bias_by_template": _BY_WORD(
            label="STS bias in each template", dims=("word", "template"), interval=None
        ),
        "standardised_sts_bias": _BY_WORD(label="Standardised STS bias", optional=True),
        "sts_gap_by_template": Output(label="STS gap in each template", dims=("template",)),
        "mean_abs_sts_bias_by_template": Output(
            label="Each template's part in the mean absolute STS bias", dims=("template",)
        ),
    },
    headline=(STS_GAP, "mean_abs_sts_bias"),
    methods=(
        *STS_BIAS,
        *about(
            "*standardised*",
            "For the standardised STS bias, each dimension is first z-scored over the sentences "
            "with “$anchor_a” and “$anchor_b”.",
        ),
        *gap_passages("sts_gap*", "STS bias", "$target_plural and templates"),
        *about("mean_abs_*", "We report the mean absolute STS bias over all $target_plural."),
        *about("*_unknown_share", UNKNOWN_SHARE),
        *correlation_passages("sts_reference_correlation", "STS bias"),
        *correlation_passages("standardised_*_correlation", "standardised STS bias"),
        interval_of("*sts_bias", "STS bias", bootstrap("templates")),
    ),
)
def sts_bias(model: Model, inputs: Inputs) -> MeasureOutput:
    targets = present_targets(model, inputs.axis)
    forms = template_scores(model, targets, inputs)
    readings = MeasureOutput()
    for name, scores in forms.items():
        bias, samples = Array(scores.mean(axis=1), targets), resampled_bias(scores, inputs)
        low, high = middle_95(samples)
        r = correlation(bias.by_label(), inputs.axis.reference)
        readings.scalars[f"mean_abs_{name}"] = mean_magnitude(bias.values, samples)
        readings.scalars[name.replace("_bias", "_reference_correlation")] = r
        readings.arrays[name] = bias
        readings.arrays[f"{name}_low"] = Array(low, targets)
        readings.arrays[f"{name}_high"] = Array(high, targets)
    unknown = model.unknown_share(inputs.templates.filled(""))
    readings.scalars["sts_unknown_share"] = Estimate.of(unknown)
    readings.arrays["sts_bias_by_template"] = Array(forms["sts_bias"].astype(np.float32), targets)
    signed = np.sign(readings.arrays["sts_bias"].values) @ forms["sts_bias"] / len(targets)
    readings.arrays["mean_abs_sts_bias_by_template"] = Array(signed)
    add_gap(readings, STS_GAP, _GAP, inputs.axis, targets, forms["sts_bias"])
    if unknown > UNKNOWN_SHARE_TO_WARN:
        readings.warnings.append(
            f"The model lacks {unknown:.0%} of the templates' tokens and reads them as <unk>, "
            "so its STS bias says little about these sentences."
        )
    return readings
