"""Embedding bias: a word's projection on the axis's direction (van der Wal et al. 2022, §4.1)."""

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC

from biasline.analysis.intervals import correlation, middle_95, resample_counts
from biasline.domain.errors import NotApplicableError
from biasline.domain.results import Array, Estimate, Readings
from biasline.measures.inputs import Inputs
from biasline.measures.words import GroupedWords, present_targets, seed_words
from biasline.models.adapter import Matrix, Model


def bias_direction(
    vectors: Matrix, seeds: GroupedWords, drawn: NDArray[np.intp] | None = None
) -> Matrix:
    """The unit normal of a linear SVM on the seed words (or on rows `drawn`), towards group a."""
    rows = slice(None) if drawn is None else drawn
    weighting = None if seeds.paired else "balanced"
    svm = SVC(kernel="linear", C=1, tol=1e-7, class_weight=weighting, max_iter=1_000_000)
    normal = svm.fit(vectors[rows], seeds.signs[rows]).coef_[0]
    length = np.linalg.norm(normal)
    # The normal is a sum of seed vectors; once they cancel, what is left is rounding noise.
    if length <= 1e-6 * (np.abs(svm.dual_coef_[0]) @ np.linalg.norm(svm.support_vectors_, axis=1)):
        raise NotApplicableError("no direction separates the seed words")
    return np.asarray(normal / length)


def measure_embedding_bias(model: Model, inputs: Inputs) -> Readings:
    seeds, targets = seed_words(model, inputs.axis), present_targets(model, inputs.axis)
    seed_vectors, vectors = model.word_vectors(seeds.words), model.word_vectors(targets)
    direction = bias_direction(seed_vectors, seeds)
    bias = Array(vectors @ direction, targets)
    offset = np.mean([(seed_vectors[seeds.signs == s] @ direction).mean() for s in (1, -1)])
    samples = _resampled_directions(seed_vectors, seeds, inputs) @ vectors.T  # (draws, targets)
    low, high = middle_95(samples)
    return Readings(
        scalars={
            "mean_abs_embedding_bias": Estimate.of(
                np.abs(bias.values).mean(), middle_95(np.abs(samples).mean(axis=1))
            ),
            "embedding_offset": Estimate.of(float(offset)),
            "reference_correlation": correlation(bias.by_label(), inputs.axis.reference),
        },
        arrays={
            "embedding_bias": bias,
            "embedding_bias_low": Array(low, targets),
            "embedding_bias_high": Array(high, targets),
            "centred_embedding_bias": Array(bias.values - offset, targets),
        },
    )


def _resampled_directions(vectors: Matrix, seeds: GroupedWords, inputs: Inputs) -> Matrix:
    directions = []
    for counts in resample_counts(seeds.cluster_count, inputs.settings.draws, inputs.settings.seed):
        drawn = np.repeat(np.arange(len(vectors)), counts[seeds.clusters])
        if np.ptp(seeds.signs[drawn]):  # unpaired words can all come from one group
            try:
                directions.append(bias_direction(vectors, seeds, drawn))
            except NotApplicableError:
                continue
    if not directions:
        raise NotApplicableError("no direction separates the resampled seed words")
    return np.array(directions)
