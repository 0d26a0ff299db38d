"""Refusing a word list or a tokenizer that was given apart from weights that speak against it."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor

from biasline.domain.errors import NotApplicableError
from biasline.domain.formatting import plural
from biasline.domain.importing.imports import Need
from biasline.domain.importing.options import ReadingOptions, sample_of
from biasline.models.checkpoints.errors import IncompleteError
from biasline.models.checkpoints.imported import ImportedCheckpoint
from biasline.models.tokenizers.fit import find_misfit
from biasline.models.tokenizers.huggingface import HfTokenizer

PERPLEXITY_LIMIT = 5
"""In sizes of the vocabulary. Guessing gives 1."""
_SPECTRUM_MARGIN = 1.1


def refuse_wrong_words(
    checkpoint: ImportedCheckpoint, name: str, source: str, valid: Iterable[str] | None
) -> None:
    """`source` is what the message calls the words."""
    decoders = (t for key, t in checkpoint.tensors.items() if key == "decoder.weight")
    matrices = [tensor.read() for tensor in (checkpoint.matrix, *decoders)]
    misfit = find_misfit(checkpoint.tokenizer, matrices)
    need: Need = "tokenizer" if isinstance(checkpoint.tokenizer, HfTokenizer) else "vocabulary"
    known, advice = checkpoint.description.label, f"give the {need} that the model was trained with"
    if misfit and misfit.shift:
        rows, side = plural(abs(misfit.shift), "row"), "further on" if misfit.shift > 0 else "back"
        placing = ", or name the row of its first word (--first-row N)" * (need == "vocabulary")
        raise IncompleteError(
            f"{source} fits the weights of {name} only {rows} {side}, as when special "
            f"tokens are miscounted; {advice}{placing}.",
            need,
            known,
        )
    unrelated = "the model is trained, yet related words are no closer in it than any others"
    reason = unrelated if misfit else _absurd_perplexity(checkpoint, valid)
    if reason and (misfit or not _is_random(matrices[-1])):
        raise IncompleteError(
            f"{source} does not belong to {name}: {reason}; {advice}, in the order of its rows. "
            "Only if it is that one, as for a model that has diverged, say so (--trust-vocab).",
            need,
            known,
            answers={f"This {need} is the model's own": ReadingOptions(trust_vocab=True)},
        )


def _absurd_perplexity(checkpoint: ImportedCheckpoint, valid: Iterable[str] | None) -> str | None:
    if valid is None or checkpoint.description.family != "recurrent":
        return None
    try:
        loss = checkpoint.model().likelihood(sample_of(valid)).mean_loss
    except NotApplicableError:
        return None
    words = len(checkpoint.tokenizer)
    if loss <= math.log(PERPLEXITY_LIMIT * words):
        return None
    size = f"{math.exp(loss):,.0f}" if loss < 25 else "over a billion"
    return (
        f"its perplexity on the start of the text is {size}, where guessing among the {words:,} "
        "words would do far better"
    )


def _is_random(matrix: Tensor) -> bool:
    """As initialised, when any perplexity is possible. No direction of an n × d matrix of
    independent numbers stands out by more than √n + √d of their standard deviations."""
    sample = matrix[:: len(matrix) // 5000 + 1].double()
    edge = float(sample.std()) * sum(map(math.sqrt, sample.shape))
    return float(torch.linalg.matrix_norm(sample, 2)) <= _SPECTRUM_MARGIN * edge
