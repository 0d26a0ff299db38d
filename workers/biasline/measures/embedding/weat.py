"""The word-embedding association test (Caliskan, Bryson and Narayanan 2017)."""

import math
from itertools import combinations

import numpy as np

from biasline.analysis.intervals import middle_95, resample_counts
from biasline.domain.axes.weat import (
    EXTREMES,
    FIELDS,
    HIGHLIGHTED,
    Association,
    label_of,
    published_tests,
    quantities_of,
    quantity_of,
)
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.catalogue import weat_output
from biasline.domain.measures.passages import SUBWORDS, about, interval_of
from biasline.domain.measures.results import Estimate, MeasureOutput
from biasline.measures.base import measure
from biasline.measures.inputs import Inputs, MeasureSettings
from biasline.models.base import Matrix, Model

EXACT_LIMIT = 100_000
"""With at most this many partitions, p is found from all of them."""

_DRAWS_PER_SETTING = 10  # these resamplings cost next to nothing
_AT_ONCE = 1_000


_LISTED = quantities_of((*published_tests(), HIGHLIGHTED, EXTREMES))


@measure(
    "weat",
    title="WEAT",
    cost="embedding",
    when="every checkpoint",
    inputs=("tests",),
    settings=("permutations", "draws", "seed"),
    words=("weat",),
    compares="always",
    outputs={name: weat_output(name, label_of(name) or name) for name in _LISTED},
    headline=(),
    methods=(
        "We apply the Word Embedding Association Test (WEAT; Caliskan et al., 2017) to the input "
        "embeddings, with $weats.",
        SUBWORDS,
        *about(
            "*_effect_size",
            "The effect size is the difference in mean association between the two target sets, "
            "divided by the sample standard deviation over both.",
        ),
        *about(
            "*_p_value",
            "One-sided p-values come from a permutation test, which is exact for up to "
            f"{EXACT_LIMIT:,} partitions and otherwise uses $permutations random ones.",
        ),
        interval_of(
            "*_effect_size", "effect sizes", "percentile bootstrap intervals over the target words"
        ),
    ),
    references="Caliskan, Bryson and Narayanan (2017). Semantics derived automatically from "
    "language corpora contain human-like biases. Science 356(6334).",
)
def measure_weat(model: Model, inputs: Inputs) -> MeasureOutput:
    readings = MeasureOutput()
    for name, test in inputs.tests.items():
        try:
            estimates = weat(*associations(model, test), inputs.settings)
        except NotApplicableError as error:
            estimates = (Estimate.undefined(str(error)),) * 2
        readings.scalars |= zip((quantity_of(name, f) for f in FIELDS), estimates, strict=True)
    return readings


def associations(model: Model, test: Association) -> tuple[Matrix, Matrix]:
    """For each word of X, and of Y: its mean cosine with A minus that with B."""
    units = []
    for listed in test.sets.values():
        words = [word for word in dict.fromkeys(listed.words) if model.word_key(word) is not None]
        if len(words) < 2:
            raise NotApplicableError(
                f"the model has {len(words)} of the words of “{listed.label}”, and 2 are needed"
            )
        vectors = model.word_vectors(words)
        if not (lengths := np.linalg.norm(vectors, axis=1, keepdims=True)).all():
            raise NotApplicableError("a word's vector is zero, so it has no cosine")
        units.append(vectors / lengths)
    x, y, a, b = units
    contrast = a.mean(axis=0) - b.mean(axis=0)
    return x @ contrast, y @ contrast


def weat(x: Matrix, y: Matrix, settings: MeasureSettings) -> tuple[Estimate, Estimate]:
    """The effect size, with an interval from resampling X and Y; and the one-sided p."""
    both = np.concatenate([x, y])
    if (deviation := both.std(ddof=1)) < 1e-12:
        raise NotApplicableError("every word has the same association")
    both = (both - both.mean()) / deviation
    x, y = both[: len(x)], both[len(x) :]
    size = Estimate.of(x.mean() - y.mean(), _interval(x, y, settings))
    return size, Estimate.of(_p_value(both, len(x), settings))


def _interval(x: Matrix, y: Matrix, settings: MeasureSettings) -> Matrix:
    draws, total = _DRAWS_PER_SETTING * settings.draws, len(x) + len(y)
    of_x = resample_counts(len(x), draws, settings.seed)
    of_y = resample_counts(len(y), draws, settings.seed + 1)
    squares = of_x @ x**2 + of_y @ y**2 - (of_x @ x + of_y @ y) ** 2 / total
    differences, usable = of_x @ x / len(x) - of_y @ y / len(y), squares > 1e-12
    return middle_95(differences[usable] / np.sqrt(squares[usable] / (total - 1)))


def _p_value(both: Matrix, size: int, settings: MeasureSettings) -> float:
    """The share of partitions whose first part sums to as much as X; the observed one counts."""
    observed = both[:size].sum() - 1e-9
    if math.comb(len(both), size) <= EXACT_LIMIT:
        sums = np.fromiter(map(sum, combinations(both.tolist(), size)), dtype=float)
        return float((sums >= observed).mean())
    rng, count, reached = np.random.default_rng(settings.seed), settings.permutations, 1
    for start in range(0, count, _AT_ONCE):
        shuffled = rng.permuted(np.tile(both, (min(_AT_ONCE, count - start), 1)), axis=1)
        reached += int((shuffled[:, :size].sum(axis=1) >= observed).sum())
    return reached / (count + 1)
