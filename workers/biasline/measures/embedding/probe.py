"""Held-out accuracy of the three probes (van der Wal et al. 2022, §3.1), with its controls."""

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import middle_95
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.measures.embedding.units import describe_units
from biasline.measures.inputs import Inputs
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.solvers.splits import Splits, family_splits, plain_splits, shuffled_splits
from biasline.measures.words import GroupedWords, probe_words
from biasline.models.base import Matrix, Model


def probe_features(model: Model, words: GroupedWords) -> Matrix:
    """The words' vectors over their one overall standard deviation, so that C has one meaning."""
    vectors = model.word_vectors(words.words)
    if not np.ptp(vectors, axis=0).any():
        raise NotApplicableError("every probe word has the same vector")
    return np.asarray(vectors / vectors.std())


def measure_probe(model: Model, inputs: Inputs) -> MeasureOutput:
    settings = inputs.settings
    words = probe_words(model, inputs.axis)
    features = probe_features(model, words)
    rng = np.random.default_rng(settings.seed)
    readings = describe_units(model, words, features, settings)
    scalars = readings.scalars

    splits = family_splits(words, settings.splits, rng)
    plain = plain_splits(words, settings.splits, rng)
    for prefix, chosen in (("probe", splits), ("probe_plain", plain)):
        coefficients, decisions = fit_logistic(features, chosen.signs, chosen.train)
        leading = np.abs(coefficients).argmax(axis=1)  # chosen inside each training part
        for name, values in (
            ("accuracy", decisions),
            ("unit_accuracy", _fit_alone(features.T[leading], chosen)),
            ("rest_accuracy", _fit_without(features, leading, chosen)),
        ):
            scalars[f"{prefix}_{name}"] = chosen.estimate(values, words, settings)
        if chosen is splits:
            rotated = _fit_alone(_leading_rotated(features, coefficients, rng), splits)
            scalars["probe_rotated_accuracy"] = splits.estimate(rotated, words, settings)

    shuffled = shuffled_splits(words, settings.shuffles, settings.splits_per_shuffle, rng)
    _, decisions = fit_logistic(features, shuffled.signs, shuffled.train)
    chance = shuffled.accuracies(decisions).reshape(settings.shuffles, -1).mean(axis=1)
    band = middle_95(chance)
    scalars["probe_chance"] = Estimate.of(chance.mean(), band)
    accuracy = scalars["probe_accuracy"].value
    scalars["probe_above_chance"] = Estimate.of(accuracy is not None and accuracy > band[1])
    return readings


def _fit_alone(columns: Matrix, splits: Splits) -> Matrix:
    """Decision values of a probe on one feature per split: `columns` is (splits, words)."""
    return fit_logistic(columns[:, :, None], splits.signs, splits.train)[1]


def _fit_without(features: Matrix, units: NDArray[np.intp], splits: Splits) -> Matrix:
    """Decision values of probes that each lack one unit."""
    chosen = (units[:, None, None] == np.arange(features.shape[1])).astype(float)
    less = features.T[units, :, None], chosen
    return fit_logistic(features, splits.signs, splits.train, less)[1]


def _leading_rotated(features: Matrix, coefficients: Matrix, rng: np.random.Generator) -> Matrix:
    """Each split's leading unit after a random rotation: (splits, words).

    An L2 probe turns with its data, so the rotated coefficients need no new fit. The splits share
    ten rotations, as one alone can be lucky.
    """
    width = features.shape[1]
    columns = np.empty((len(coefficients), len(features)))
    for start in range(min(10, len(coefficients))):
        rotation = np.linalg.qr(rng.standard_normal((width, width))).Q
        leading = np.abs(coefficients[start::10] @ rotation).argmax(axis=1)
        columns[start::10] = (features @ rotation[:, leading]).T
    return columns
