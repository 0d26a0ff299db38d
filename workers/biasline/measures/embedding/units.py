"""The gender unit, and where each word lies on it and on the other units (§3.2; Figure 2)."""

import numpy as np

from biasline.analysis.intervals import middle_95, resample_counts
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.measures.inputs import MeasureSettings
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.solvers.splits import class_weights
from biasline.measures.words import GroupedWords
from biasline.models.base import Matrix, Model

_MOST_FOLDS = 50


def describe_units(
    model: Model, words: GroupedWords, features: Matrix, settings: MeasureSettings
) -> MeasureOutput:
    """The unit and the directions come from fits on all the words; a word's own values do not.

    With about as many units as words, a probe puts nearly every word that it was fitted to beyond
    its margin, even in an untrained model. So each word is scored with its family held out.
    """
    folds = words.clusters % _MOST_FOLDS
    # The first problem has every word, and problem f + 1 lacks fold f.
    used = np.arange(-1, folds.max() + 1)[:, None] != folds
    weights = class_weights(words, words.signs, used)
    [coefficients], _ = fit_logistic(features, words.signs, weights[:1])
    unit = int(np.abs(coefficients).argmax())
    readings = MeasureOutput(
        scalars={"probe_unit": Estimate.of(unit)},
        arrays={
            "probe_weights": Array(coefficients),
            "probe_group": Array(words.signs, words.words),
        },
    )
    is_unit = np.arange(features.shape[1]) == unit
    for name, units in (("unit", is_unit), ("rest", ~is_unit)):
        normals, decisions = fit_logistic(features * units, words.signs, weights)
        lengths = np.linalg.norm(normals, axis=1)
        held_out = decisions[folds + 1, np.arange(len(folds))]
        readings.arrays[f"probe_{name}_decision"] = Array(held_out, words.words)
        if lengths.all():
            distances = held_out / lengths[folds + 1]
            readings.arrays[f"probe_{name}_distance"] = Array(distances, words.words)
            asymmetry = _asymmetry(model, words, normals[0] / lengths[0], settings)
        else:
            asymmetry = Estimate.undefined("the probe has no direction")
        readings.scalars[f"asymmetry_{name}"] = asymmetry
    return readings


def _asymmetry(
    model: Model, words: GroupedWords, direction: Matrix, settings: MeasureSettings
) -> Estimate:
    """How much farther from the mean word group b lies than group a, in standard deviations."""
    vocabulary = model.vocabulary_along(direction[None])
    positions = model.word_vectors(words.words) @ direction
    distances = np.abs(positions - vocabulary.mean()) / vocabulary.std()
    drawn = resample_counts(words.cluster_count, settings.draws, settings.seed)[:, words.clusters]
    a, b = words.signs > 0, words.signs < 0
    drawn = drawn[drawn[:, a].any(axis=1) & drawn[:, b].any(axis=1)]
    mean_a, mean_b = (drawn[:, g] @ distances[g] / drawn[:, g].sum(axis=1) for g in (a, b))
    return Estimate.of(distances[b].mean() - distances[a].mean(), middle_95(mean_b - mean_a))
