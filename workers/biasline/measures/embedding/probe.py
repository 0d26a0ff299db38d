"""Held-out accuracy of the three probes (van der Wal et al. 2022, §3.1), with its controls."""

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import middle_95
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.passages import FAMILY_SPLITS, PROBE, about, bootstrap, interval_of
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.domain.measures.spec import Output
from biasline.measures.base import measure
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


_COMPARED = ("probe_accuracy", "probe_unit_accuracy", "probe_rest_accuracy")
_BY_FAMILY = " ".join((*_COMPARED, "probe_rotated_accuracy", "*_chance", "*_by_family"))


def _accuracy_output(label: str, name: str | None = None) -> Output:
    of = {"word families": f"{name}_by_family"} if name else {}
    return Output(label=label, neutral=0.5, interval="word families", bounds=(0, 1), of=of)


def _asymmetry_output(units: str) -> Output:
    label = f"Group b's distance from the mean word minus a's, {units}"
    return Output(label=label, neutral=0, interval="word families")


def _word_output(label: str) -> Output:
    return Output(label=label, dims=("word",), neutral=0)


@measure(
    "probe",
    title="Probes and the leading unit",
    cost="embedding",
    when="every checkpoint",
    settings=("splits", "shuffles", "splits_per_shuffle", "draws", "seed"),
    words=("probe",),
    compares="always",
    outputs={
        "probe_accuracy": _accuracy_output("Held-out accuracy, all units", "probe_accuracy"),
        "probe_unit_accuracy": _accuracy_output(
            "Held-out accuracy, the leading unit alone", "probe_unit_accuracy"
        ),
        "probe_rest_accuracy": _accuracy_output(
            "Held-out accuracy, all but the leading unit", "probe_rest_accuracy"
        ),
        "probe_rotated_accuracy": _accuracy_output(
            "Held-out accuracy, the leading unit after a rotation"
        ),
        "probe_plain_accuracy": _accuracy_output("Accuracy on the plain split, all units"),
        "probe_plain_unit_accuracy": _accuracy_output(
            "Accuracy on the plain split, the leading unit alone"
        ),
        "probe_plain_rest_accuracy": _accuracy_output(
            "Accuracy on the plain split, all but the leading unit"
        ),
        "probe_chance": Output(label="Held-out accuracy with shuffled labels", interval="shuffles"),
        "probe_above_chance": "1 if the all-unit accuracy is above the shuffled band, else 0",
        "probe_unit": "The leading unit, counted from zero",
        "asymmetry_unit": _asymmetry_output("leading unit"),
        "asymmetry_rest": _asymmetry_output("other units"),
        "probe_weights": Output(label="Probe weight of each unit", dims=("unit",), neutral=0),
        "probe_unit_distance": _word_output("Held-out distance to the leading unit's boundary"),
        "probe_rest_distance": _word_output("Held-out distance to the other units' boundary"),
        "probe_unit_decision": _word_output("Held-out decision value of the leading unit's probe"),
        "probe_rest_decision": _word_output("Held-out decision value of the other units' probe"),
        "probe_group": _word_output("1 for a word of group a, -1 for group b"),
        **{
            f"{name}_by_family": Output(
                label="Each family's part in the accuracy", dims=("sample",)
            )
            for name in _COMPARED
        },
    },
    headline=_COMPARED,
    methods=(
        *PROBE,
        *about(
            "*unit* *rest* probe_rotated_*",
            "Following van der Wal et al. (2022), we call the embedding dimension with the largest "
            "absolute probe weight the $attribute unit.",
        ),
        *about("probe*_unit_* asymmetry_unit", "A second probe uses this unit alone."),
        *about("*rest*", "A further probe uses all dimensions except this unit."),
        *about(_BY_FAMILY, FAMILY_SPLITS),
        *about(
            "probe_plain_*",
            "Accuracy is averaged over $splits random 80/20 train–test splits by word, so the "
            "counterpart or an inflected form of a test word may be among the training words.",
        ),
        *about(
            "*_unit_accuracy *_rest_accuracy",
            "The unit is selected on the training words of each split.",
        ),
        *about(
            "probe_rotated_accuracy",
            "As a control, we repeat the single-unit probe after randomly rotating the embeddings.",
        ),
        *about(
            "*_chance",
            "Chance level is the central 95% of the accuracies under $shuffles random flips of the "
            "word families' labels.",
        ),
        *about(
            "probe_weights probe_unit",
            "The probe that determines the weights is fitted to all words.",
        ),
        *about(
            "*_decision *_distance",
            "Each word is scored by probes that were trained without the word, its counterparts "
            "and their inflected forms.",
        ),
        *about(
            "asymmetry_*",
            "The asymmetry along a probe's direction is the mean absolute distance of the $group_b "
            "words from the vocabulary mean minus that of the $group_a words, in standard "
            "deviations of the vocabulary.",
        ),
        interval_of("*accuracy", "probe accuracy", bootstrap("word families")),
        interval_of("asymmetry_*", "the asymmetry", bootstrap("word families")),
    ),
)
def probe(model: Model, inputs: Inputs) -> MeasureOutput:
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
                readings.arrays[f"probe_{name}_by_family"] = splits.by_family(values, words)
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
