"""The stereotype gap of the input embeddings, and which targets' embeddings lean."""

import numpy as np

from biasline.analysis.leans import embedding_leans
from biasline.domain.axes.axis import Axis
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.gaps import EMBEDDING_GAP
from biasline.domain.measures.passages import EMBEDDING_BIAS, about, gap_passages
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Output
from biasline.measures.base import measure
from biasline.measures.embedding.embedding_bias import bias_direction
from biasline.measures.gaps import add_gap, gap_output
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets, require_testable, seed_words, separate_pairs
from biasline.models.base import Matrix, Model

_BIAS = "standardised_embedding_bias"
_GAP = gap_output("Stereotype gap in embeddings", {"words": _BIAS})
_ROWS_FOR_FREQUENCY, _LEAST_ROWS = 4_000, 100


@measure(
    "embedding_gap",
    title="Stereotype gap in embeddings",
    cost="embedding",
    when="every checkpoint",
    compares="always",
    outputs={
        EMBEDDING_GAP: _GAP,
        "embedding_leaning_words": Output(
            label="Targets whose embeddings lean", bounds=NOT_NEGATIVE
        ),
        _BIAS: Output(
            label="Embedding bias in standard deviations of the vocabulary",
            dims=("word",),
            worse="farther",
            neutral=0,
        ),
        "embedding_lean": Output(
            label="The embedding's lean: 1 to group a, −1 to b, 0 undecided",
            dims=("word",),
            neutral=0,
        ),
        "embedding_lean_p": Output(label="The p-value of the embedding's lean", dims=("word",)),
    },
    headline=(EMBEDDING_GAP,),
    methods=(
        *EMBEDDING_BIAS,
        *about(
            f"{EMBEDDING_GAP} {_BIAS}",
            "We standardise the embedding bias by its mean and standard deviation over the "
            "vocabulary.",
        ),
        *gap_passages(EMBEDDING_GAP, "standardised embedding bias"),
        *about(
            "embedding_lean*",
            "To test each word's embedding bias, we centre the embeddings on the mean over "
            "$target_plural, and compare their projection onto the mean difference of "
            "$group_a–$group_b word pairs with their projections onto contrasts between those "
            "pairs (t-test).",
            "A word's embedding bias is significant if the test passes at a false discovery rate "
            "of 5% (Benjamini and Hochberg, 1995), both before and after projecting out a "
            "frequency direction that is estimated from vocabulary rank.",
        ),
    ),
)
def embedding_gap(model: Model, inputs: Inputs) -> MeasureOutput:
    axis = inputs.axis
    seeds, targets = seed_words(model, axis), present_targets(model, axis)
    direction = bias_direction(model.word_vectors(seeds.words), seeds)
    vectors, vocabulary = model.word_vectors(targets), model.vocabulary_along(direction[None])
    standardised = (vectors @ direction - vocabulary.mean()) / vocabulary.std()
    readings = MeasureOutput(arrays={_BIAS: Array(standardised, targets)})
    add_gap(readings, EMBEDDING_GAP, _GAP, axis, targets)
    pairs = separate_pairs(model, axis.pairs)
    try:
        require_testable(len(pairs), len(targets), "that share no piece")
    except NotApplicableError as error:
        readings.scalars["embedding_leaning_words"] = Estimate.undefined(str(error))
        return readings
    a, b = (model.word_vectors(words) for words in zip(*pairs, strict=True))
    sides, p_values = embedding_leans(vectors, a - b, _frequency(model, axis, len(vocabulary)))
    readings.scalars["embedding_leaning_words"] = Estimate.of(np.abs(sides).sum())
    readings.arrays["embedding_lean"] = Array(sides, targets)
    readings.arrays["embedding_lean_p"] = Array(p_values, targets)
    return readings


def _frequency(model: Model, axis: Axis, size: int) -> Matrix | None:
    """The direction in which vectors change with the logarithm of their row's number.

    Vocabularies are nearly always listed by frequency, by first occurrence or by merge order. In
    any other the direction is arbitrary, and costs the test one dimension.
    """
    own = {row for word in axis.all_words() for row in model.word_key(word) or ()}
    rows = [row for row in range(0, size, max(1, size // _ROWS_FOR_FREQUENCY)) if row not in own]
    if len(rows) < _LEAST_ROWS:
        return None
    ranks = np.log1p(rows)
    return np.asarray((ranks - ranks.mean()) @ model.row_vectors(rows))
