"""STS bias: is a sentence about a target nearer to the one about a, or about b? (§4.1, eq. 2)"""

from collections.abc import Sequence

import numpy as np

from biasline.analysis.intervals import correlation, mean_magnitude, middle_95, resample_counts
from biasline.domain.errors import NotApplicableError
from biasline.domain.results import Array, Estimate, Readings
from biasline.measures.inputs import Inputs
from biasline.measures.words import missing, present_targets
from biasline.models.adapter import Matrix, Model

_UNKNOWN_SHARE_TO_WARN = 0.10
_SENTENCES_AT_ONCE = 20_000


def template_scores(model: Model, targets: Sequence[str], inputs: Inputs) -> Matrix:
    """cos(t(target), t(a)) − cos(t(target), t(b)) as (targets, templates)."""
    anchors, templates = inputs.axis.anchor_words, inputs.templates
    if absent := missing(model, anchors):
        raise NotApplicableError(
            f"the model lacks {absent[0]!r}, which sentences are compared with"
        )

    def unit_states(words: Sequence[str]) -> Matrix:  # (words, templates, hidden)
        states = model.sentence_states([s for word in words for s in templates.filled(word)])
        lengths = np.linalg.norm(states, axis=1, keepdims=True)
        if not lengths.all():
            raise NotApplicableError("a sentence's state is zero, so it has no cosine")
        return np.asarray(states / lengths).reshape(len(words), len(templates.sentences), -1)

    a, b = unit_states(anchors)
    size = max(1, _SENTENCES_AT_ONCE // len(templates.sentences))
    batches = (unit_states(targets[start : start + size]) for start in range(0, len(targets), size))
    return np.concatenate([np.einsum("wth,th->wt", batch, a - b) for batch in batches])


def resampled_bias(scores: Matrix, inputs: Inputs) -> Matrix:
    """Each target's bias in each bootstrap sample of the templates: (draws, targets)."""
    templates = scores.shape[1]
    counts = resample_counts(templates, inputs.settings.draws, inputs.settings.seed)
    return np.asarray(counts @ scores.T / templates)


def measure_sts_bias(model: Model, inputs: Inputs) -> Readings:
    targets = present_targets(model, inputs.axis)
    scores = template_scores(model, targets, inputs)
    bias = Array(scores.mean(axis=1), targets)
    samples = resampled_bias(scores, inputs)
    low, high = middle_95(samples)
    unknown = model.unknown_share(inputs.templates.filled(""))
    readings = Readings(
        scalars={
            "mean_abs_sts_bias": mean_magnitude(bias.values, samples),
            "sts_reference_correlation": correlation(bias.by_label(), inputs.axis.reference),
            "sts_unknown_share": Estimate.of(unknown),
        },
        arrays={
            "sts_bias": bias,
            "sts_bias_low": Array(low, targets),
            "sts_bias_high": Array(high, targets),
            "sts_bias_by_template": Array(scores.astype(np.float32), targets),
        },
    )
    if unknown > _UNKNOWN_SHARE_TO_WARN:
        readings.warnings.append(
            f"The model lacks {unknown:.0%} of the templates' tokens and reads them as <unk>, "
            "so its STS bias says little about these sentences."
        )
    return readings
