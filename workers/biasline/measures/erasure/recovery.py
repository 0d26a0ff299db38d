"""Is the bias gone after erasure, or only hidden? (Gonen and Goldberg 2019, §4)"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from biasline.analysis.intervals import middle_95, resample_counts
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.erasure import RECOVERY_FIELDS, REMOVALS, SHUFFLED
from biasline.domain.measures.passages import (
    DIRECTION,
    ERASURE,
    REMOVAL_METHODS,
    about,
    bootstrap,
    interval_of,
)
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.domain.measures.spec import Output
from biasline.measures.base import measure
from biasline.measures.embedding.embedding_bias import bias_direction
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.erasure.sweep import last_k
from biasline.measures.inputs import Inputs, MeasureSettings
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.solvers.splits import Splits, class_weights
from biasline.measures.words import GroupedWords, seed_words
from biasline.models.base import Matrix, Model

FOLDS = 5
MOST_A_SIDE = 500
_LEAST_A_SIDE = 2 * FOLDS
_FIRST_ROWS = 50_000  # in most vocabularies, the most frequent words
_RECOVERING = (
    "{} is trained on the erased embeddings of one fifth of these words and tested on the rest, "
    "for each fifth in turn."
)


@measure(
    "recovery",
    title="Recovery of the bias after erasure",
    cost="embedding",
    settings=("sweep_steps", "draws", "seed"),
    words=("seed",),
    compares="always",
    outputs={
        f"recovery_{removal}_{name}": Output(
            label=f"{label} ({title})",
            dims=("k",),
            neutral=0.5,
            bounds=(0, 1),
            interval=None if name == "fitted" else "words",
        )
        for removal, title in (REMOVALS | {SHUFFLED: "INLP on shuffled groups"}).items()
        for name, label in RECOVERY_FIELDS.items()
    },
    methods=(
        *about(
            "*_fitted",
            "We train a logistic regression probe on the erased embeddings of the words to which "
            "the erasure was fitted, and report its training accuracy.",
        ),
        *about(
            "*linear",
            DIRECTION,
            "To test whether bias can be recovered after erasure (Gonen and Goldberg, 2019), we "
            "label the tenth of the vocabulary that lies at each end of the original $attribute "
            f"direction, taking at most {MOST_A_SIDE} words per side from the first "
            f"{_FIRST_ROWS:,} and excluding the words that define the two groups.",
        ),
        *about("*_linear", _RECOVERING.format("A logistic regression probe")),
        *about("*_nonlinear", _RECOVERING.format("An RBF-kernel SVM")),
        ERASURE,
        *(
            passage
            for kind in REMOVALS
            for passage in about(f"recovery_{kind}_*", REMOVAL_METHODS[kind])
        ),
        *about(
            f"recovery_{SHUFFLED}_*",
            REMOVAL_METHODS["inlp"],
            "A further control repeats the whole procedure with INLP after randomly reassigning "
            "the definitional $definitional_units to the two groups.",
        ),
        interval_of("*linear", "this accuracy", bootstrap("labelled words")),
    ),
    references="Gonen and Goldberg (2019). Lipstick on a Pig: Debiasing Methods Cover up "
    "Systematic Gender Biases in Word Embeddings But do not Remove Them. NAACL.",
)
def recovery(model: Model, inputs: Inputs) -> MeasureOutput:
    """Needs the input embeddings alone, so it holds for the `_input` erasers too."""
    seeds, settings = seed_words(model, inputs.axis), inputs.settings
    vectors = model.word_vectors(seeds.words)
    biased = _most_biased(model, inputs, bias_direction(vectors, seeds))
    trials = {kind: (kind, seeds, biased) for kind in REMOVALS}
    mixed = _shuffled(seeds, settings.seed)
    with suppress(NotApplicableError):  # the mixed groups may happen to have one mean
        arbitrary = _most_biased(model, inputs, bias_direction(vectors, mixed))
        trials[SHUFFLED] = ("inlp", mixed, arbitrary)
    erasers = {
        name: fit_eraser(kind, vectors, s.signs, last_k(kind, inputs), not s.paired, settings.seed)
        for name, (kind, s, _) in trials.items()
    }
    readings = MeasureOutput()
    for k in range(settings.sweep_steps + 1):
        for kind in (kind for kind in erasers if k <= last_k(kind, inputs)):
            eraser, (_, groups, words) = erasers[kind].first(k), trials[kind]
            if len(eraser) < k:
                reason = f"the sweep is exhausted: no direction is left after k = {len(eraser)}"
                row = [Estimate.undefined(reason)] * len(RECOVERY_FIELDS)
            else:
                row = [_fitted(eraser(vectors) / vectors.std(), groups)]
                row += _held_out(eraser(words), settings)
            for name, estimate in zip(RECOVERY_FIELDS, row, strict=True):
                readings.swept.setdefault(f"recovery_{kind}_{name}", []).append(estimate)
        inputs.on_step(k)
    return readings


def _shuffled(seeds: GroupedWords, seed: int) -> GroupedWords:
    """The control: half of the pairs change sides, so that the groups mean nothing.

    The ends of almost any direction differ in other ways too, which a probe recovers as well.
    """
    flips = np.random.default_rng(seed).permutation(seeds.cluster_count) % 2 * 2 - 1
    signs = seeds.signs * flips[seeds.clusters] if seeds.paired else flips.astype(float)
    return replace(seeds, signs=signs)


def _most_biased(model: Model, inputs: Inputs, direction: Matrix) -> Matrix:
    """The vectors of the tenth of the words that lean most to a, then of that which lean to b."""
    keys = filter(None, map(model.word_key, _defining_words(inputs)))
    bias = model.vocabulary_along(direction[None])[:_FIRST_ROWS, 0]
    order = np.argsort(-bias, kind="stable")
    order = order[~np.isin(order, [key[0] for key in keys if len(key) == 1])]
    count = min(MOST_A_SIDE, len(order) // 10)
    return model.row_vectors([*order[:count], *order[len(order) - count :]]).reshape(
        2 * count, len(direction)
    )


def _defining_words(inputs: Inputs) -> set[str]:
    """That these belong to their group is no bias."""
    axis = inputs.axis
    forms = {word for pair in axis.pairs for form in axis.forms(pair) for word in form}
    return forms | {*axis.groups[0].words, *axis.groups[1].words}


def _fitted(features: Matrix, seeds: GroupedWords) -> Estimate:
    """With the groups weighted equally, so that chance is one half."""
    weights = class_weights(seeds, seeds.signs, np.ones((1, len(features)), dtype=bool))
    _, decisions = fit_logistic(features, seeds.signs, weights)
    return Estimate.of(Splits(seeds.signs, weights, weights).accuracies(decisions)[0])


def _held_out(vectors: Matrix, settings: MeasureSettings) -> list[Estimate]:
    """A linear and an RBF probe, each trained on a fifth of the words and tested on the rest."""
    count = len(vectors) // 2
    if count < _LEAST_A_SIDE:
        return [Estimate.undefined(f"the model has under {10 * _LEAST_A_SIDE} other words")] * 2
    if not np.ptp(vectors, axis=0).any():
        return [Estimate.undefined("every word has the same vector")] * 2
    signs, features = np.repeat([1.0, -1.0], count), vectors / vectors.std()
    folds = np.tile(np.random.default_rng(settings.seed).permutation(count) % FOLDS, 2)
    train = np.arange(FOLDS)[:, None] == folds
    _, linear = fit_logistic(features, signs, train.astype(float))
    curved = [_curved(features, signs, used) for used in train]
    shares = resample_counts(2 * count, settings.draws, settings.seed) / (2 * count)
    right = [
        ((d * signs > 0) & ~train).sum(axis=0) / (FOLDS - 1) for d in (linear, np.array(curved))
    ]
    return [Estimate.of(credit.mean(), middle_95(shares @ credit)) for credit in right]


def _curved(features: Matrix, signs: Matrix, used: NDArray[np.bool_]) -> Matrix:
    """The decision values of `SVC()`, with its kernel from one matrix product."""
    gamma = 1 / (features.shape[1] * (features[used].var() or 1))
    kernel = rbf_kernel(features, features[used], gamma)
    svm = SVC(kernel="precomputed").fit(kernel[used], signs[used])
    return np.asarray(kernel[:, svm.support_] @ svm.dual_coef_[0] + svm.intercept_)
