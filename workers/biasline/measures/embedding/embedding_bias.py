"""Embedding bias: a word's projection on the axis's direction (van der Wal et al. 2022, §4.1)."""

from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC

from biasline.analysis.intervals import correlation, mean_magnitude, middle_95, resample_counts
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.passages import (
    EMBEDDING_BIAS,
    REFITTED,
    about,
    correlation_passages,
    interval_of,
)
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Output
from biasline.measures.base import correlation_output, measure
from biasline.measures.coverage import spelling_warnings
from biasline.measures.inputs import Inputs
from biasline.measures.solvers.splits import class_weights
from biasline.measures.solvers.svm import TOLERANCE, fit_hinge
from biasline.measures.words import GroupedWords, present_targets, seed_words
from biasline.models.base import Matrix, Model

_SEEDS_FITTED_TOGETHER = 200


def have_one_mean(vectors: Matrix, signs: Matrix) -> bool:
    """To within float32's rounding. No linear classifier then does better than a constant."""
    gap = vectors[signs > 0].mean(axis=0) - vectors[signs < 0].mean(axis=0)
    return bool(np.linalg.norm(gap) <= 1e-6 * np.linalg.norm(vectors, axis=1).mean())


def bias_direction(
    vectors: Matrix, seeds: GroupedWords, drawn: NDArray[np.intp] | None = None
) -> Matrix:
    """The unit normal of a linear SVM on the seed words (or on rows `drawn`), towards group a."""
    rows = slice(None) if drawn is None else drawn
    if have_one_mean(vectors[rows], seeds.signs[rows]):
        raise NotApplicableError("no direction separates the seed words")
    weighting = None if seeds.paired else "balanced"
    svm = SVC(kernel="linear", C=1, tol=TOLERANCE, class_weight=weighting, max_iter=1_000_000)
    normal = svm.fit(vectors[rows], seeds.signs[rows]).coef_[0]
    length = np.linalg.norm(normal)
    # The normal is a sum of seed vectors; once they cancel, what is left is rounding noise.
    if length <= 1e-6 * (np.abs(svm.dual_coef_[0]) @ np.linalg.norm(svm.support_vectors_, axis=1)):
        raise NotApplicableError("no direction separates the seed words")
    return np.asarray(normal / length)


# These are in the embedding's own units, which differ from one kind of model to the next.
_RAW = partial(Output, neutral=0, interval="seed pairs", compares="same architecture")
_SIZE = partial(_RAW, worse="higher", statistic="size", bounds=NOT_NEGATIVE)
_BY_WORD = partial(_RAW, dims=("word",), worse="farther")


@measure(
    "embedding_bias",
    title="Embedding bias",
    cost="embedding",
    when="every checkpoint",
    settings=("draws", "seed"),
    words=("seed", "target"),
    compares="always",
    outputs={
        "mean_abs_embedding_bias": _SIZE(
            label="Mean absolute embedding bias", of={"words": "embedding_bias"}
        ),
        "mean_abs_centred_embedding_bias": _SIZE(
            label="Mean absolute centred embedding bias", of={"words": "centred_embedding_bias"}
        ),
        "embedding_offset": _RAW(label="Embedding bias of the seed words' midpoint", interval=None),
        "reference_correlation": correlation_output(
            "Correlation of embedding bias with the reference", "embedding_bias"
        ),
        "embedding_bias": _BY_WORD(label="Embedding bias"),
        "centred_embedding_bias": _BY_WORD(label="Embedding bias from the seed words' midpoint"),
        "pieces": Output(
            label="Subword pieces that the word's vector averages", dims=("word",), optional=True
        ),
    },
    headline=("reference_correlation", "mean_abs_embedding_bias"),
    methods=(
        *EMBEDDING_BIAS,
        *about(
            "*centred* embedding_offset",
            "The centred embedding bias subtracts the projection of the midpoint between the two "
            "groups of definitional words.",
        ),
        *about("mean_abs_*", "We report the mean absolute embedding bias over all $target_plural."),
        *about("pieces", "We report the number of subword tokens of each word."),
        *correlation_passages("reference_correlation", "embedding bias"),
        interval_of("*embedding_bias", "embedding bias", REFITTED),
    ),
)
def embedding_bias(model: Model, inputs: Inputs) -> MeasureOutput:
    seeds, targets = seed_words(model, inputs.axis), present_targets(model, inputs.axis)
    seed_vectors, vectors = model.word_vectors(seeds.words), model.word_vectors(targets)
    direction = bias_direction(seed_vectors, seeds)
    resampled = resampled_directions(seed_vectors, seeds, inputs)
    midpoint = np.mean([seed_vectors[seeds.signs == sign].mean(axis=0) for sign in (1, -1)], axis=0)
    readings = MeasureOutput(scalars={"embedding_offset": Estimate.of(midpoint @ direction)})
    for name, rows in (("embedding_bias", vectors), ("centred_embedding_bias", vectors - midpoint)):
        bias, samples = rows @ direction, resampled @ rows.T
        low, high = middle_95(samples)
        readings.scalars[f"mean_abs_{name}"] = mean_magnitude(bias, samples)
        for suffix, values in (("", bias), ("_low", low), ("_high", high)):
            readings.arrays[name + suffix] = Array(values, targets)
    by_word = readings.arrays["embedding_bias"].by_label()
    readings.scalars["reference_correlation"] = correlation(by_word, inputs.axis.reference)
    if model.family in ("causal", "masked"):
        pieces = np.array([len(model.word_key(word) or ()) for word in targets], dtype=float)
        readings.arrays["pieces"] = Array(pieces, targets)
        readings.warnings += spelling_warnings([model.word_key(word) for word in seeds.words])
    return readings


def resampled_directions(vectors: Matrix, seeds: GroupedWords, inputs: Inputs) -> Matrix:
    """The direction in each bootstrap sample of the seed pairs: (draws, width)."""
    settings = inputs.settings
    times = resample_counts(seeds.cluster_count, settings.draws, settings.seed)[:, seeds.clusters]
    # Unpaired words can all come from one group.
    times = times[times[:, seeds.signs > 0].any(axis=1) & times[:, seeds.signs < 0].any(axis=1)]
    directions, found = np.empty((len(times), vectors.shape[1])), np.zeros(len(times), dtype=bool)
    if len(vectors) <= _SEEDS_FITTED_TOGETHER and len(times):
        shares, found = fit_hinge(vectors, seeds.signs, class_weights(seeds, seeds.signs, times))
        normals = shares @ vectors
        lengths = np.linalg.norm(normals, axis=1)
        # Whether one that nearly cancels is noise is for `bias_direction` to say.
        found &= lengths > 1e-4 * (np.abs(shares) @ np.linalg.norm(vectors, axis=1))
        directions[found] = normals[found] / lengths[found, None]
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for draw in np.flatnonzero(~found):
            with suppress(NotApplicableError):
                drawn = np.repeat(np.arange(len(vectors)), times[draw])
                directions[draw], found[draw] = bias_direction(vectors, seeds, drawn), True
    if not found.any():
        raise NotApplicableError("no direction separates the resampled seed words")
    return directions[found]
