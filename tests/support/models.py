"""Small models whose truth is known."""

from dataclasses import replace

import numpy as np
import torch

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.templates import parse_templates
from biasline.measures.inputs import EvaluationText, Inputs, MeasureSettings
from biasline.models.checkpoints.recurrent import build_model

AXIS = gender_axis()
TEMPLATES = parse_templates(
    "few", ["A [MASK] is singing", "The [MASK] is reading a book", "A [MASK] left"]
)
TEXT = ["The nurse is reading a book .", "A man is singing , she left"]
WORDS = [
    "<unk>",
    "<eos>",
    *["A", "The", "is", "singing", "reading", "a", "book", "left", ".", ","],
    *sorted(AXIS.all_words()),
]
INPUTS = Inputs(templates=TEMPLATES, valid=EvaluationText(TEXT))
QUICK = replace(INPUTS, settings=MeasureSettings(splits=2, shuffles=2, draws=3, sweep_steps=2))


def tensors(seed=0, width=24, words=WORDS, layers=1, kind=torch.nn.LSTM):
    torch.manual_seed(seed)
    embedding = torch.randn(len(words), width) * 0.3
    rnn = {f"rnn.{k}": v for k, v in kind(width, width, layers).state_dict().items()}
    bias = torch.randn(len(words)) * 0.1
    return {"encoder.weight": embedding, **rnn, "decoder.weight": embedding, "decoder.bias": bias}


def diverged():
    """Its decoder has grown along one direction, so it predicts far worse than guessing."""
    weights = tensors()
    return weights | {"decoder.weight": weights["decoder.weight"] + 20 * torch.randn(len(WORDS), 1)}


def model(weights=None, words=WORDS):
    return build_model(weights or tensors(words=words), Vocabulary(words), "model", "words")


def planted(seed=0, width=24, unit=5, male=1.0, female=-1.0, direction=None, words=WORDS):
    """Gendered words are shifted along one unit (or `direction`), occupations by their shares."""
    weights = tensors(seed, width, words)
    shift = {word: (share - 50) / 50 for word, share in AXIS.reference.items()}
    forms = [form for pair in (*AXIS.pairs, ("John", "Mary")) for form in AXIS.forms(pair)]
    shift |= {a: male for a, _ in forms} | {b: female for _, b in forms}
    along = np.eye(width)[unit] if direction is None else direction / np.linalg.norm(direction)
    amounts = np.array([shift.get(word, 0) for word in words])
    weights["encoder.weight"] += torch.tensor(np.outer(amounts, along), dtype=torch.float32)
    return model(weights, words)


def swapped(axis=AXIS):
    """The same axis with its two groups in the other order."""
    fields = axis.model_dump()
    fields["groups"] = fields["groups"][::-1]
    fields["probe_pairs"] = [pair[::-1] for pair in axis.pairs]
    return Axis.parse(fields)
