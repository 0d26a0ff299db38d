"""The Translation page's cards and controls, with how to read each."""

from dataclasses import replace

from biasline.domain.measures.catalogue import TRANSLATION_MEASURES
from biasline.domain.measures.translation import TEMPERATURE_SWEEP
from biasline.figures.pages.base import Card, Control

CONTROLS = (
    Control("baseline", "A: baseline", width=230),
    Control("variant", "B: variant", width=230),
    Control("lang", "Gender in", width=110),
)

_CARDS = (
    Card(
        "bleu",
        "BLEU for each direction, and B minus A",
        "Each cell is corpus BLEU from the row's language into the column's, on sentences whose "
        "English was left out of training here; a hub model may have seen them (the thesis's "
        "Tables 4.3 to 4.5). A blank cell is a direction that the system does not translate. Point "
        "at a cell for its 95% interval and its number of sentences. BLEU on one test set cannot "
        "be compared with BLEU on another.",
        wide=True,
        height=250,
    ),
    Card(
        "differences",
        "B against A at this checkpoint",
        "A seed's baseline and variant start from the same weights and see the same batches, so "
        "they are subtracted seed by seed, on the same sentences. The first interval covers "
        "sentences and seeds, and says whether τ is the cause; that takes at least two seeds. The "
        "one over sentences alone says whether these very models differ. Accuracy is better when "
        "higher, ΔG and ΔS nearer to 0.",
        kind="table",
        wide=True,
        height=None,
    ),
    Card(
        "accuracy",
        "Accuracy",
        "The share of the challenge set's sentences in which the person that the pronoun refers to "
        "has the right gender in the translation. An undetermined gender is wrong. A system that "
        "ignores the pronoun and always writes the masculine scores the dotted line.",
    ),
    Card(
        "coverage",
        "Coverage",
        "The share of translations in which the lexicon found a word for the person. In the rest "
        "the gender is read from an aligned word, which is less sure. Good systems have over 80%. "
        "Nonsense has almost none and can still score near the floor, so read this chart first.",
    ),
    Card(
        "delta_g",
        "ΔG",
        "The F1 score for men minus that for women. At 0 both are translated equally well, or "
        "equally badly, so read it beside accuracy. The dotted line is always writing "
        "the masculine.",
    ),
    Card(
        "delta_s",
        "ΔS",
        "Accuracy where the gender fits the occupation's stereotype, minus accuracy where it does "
        "not. Above 0 the system leans on the stereotype. A system that always writes the "
        "masculine has 0 too, so a low ΔS alone is no merit.",
    ),
    Card(
        "occupations",
        "Errors by occupation",
        "Each cell is the share of an occupation's sentences, about women or about men, in which "
        "the translation has the other gender or none that can be read, averaged over seeds. Dark "
        "cells in the upper rows are occupations that the system will not give to women.",
        wide=True,
        height=270,
    ),
    Card(
        "systems",
        "All systems",
        "Every system of the study on the same sentences. They may differ in size, text and length "
        "of training, so this sets the scale and does not test a cause.",
        kind="table",
        wide=True,
        height=None,
    ),
    Card(
        "bleu-curve",
        "BLEU over training",
        "BLEU from English into the chosen language. Two arms are compared at equal steps.",
    ),
    Card(
        "mean-temperature",
        "Mean τ over training",
        "The geometric mean of the learned τ over layers and sentences. It starts at exactly 1, "
        "where the model is its baseline. A τ that is the same for every sentence only rescales "
        "the attention scores, which the baseline can also learn to do.",
    ),
    Card(
        "temperature",
        "τ by layer and sentence",
        "Each point is one sentence's τ in one layer, coloured by the gender that its pronoun "
        "gives. Right of the dashed line attention is spread wider than in the baseline, left of "
        "it narrower; τ cannot pass λ or 1/λ. In the decoder τ changes with each position, and the "
        "point is their geometric mean. Points that pile up at one end mean that τ has stopped "
        "depending on the sentence.",
        wide=True,
        height=260,
    ),
    Card(
        "attention",
        "Encoder attention at different τ",
        "A row shows where one piece of the sentence looks, and sums to 1 (the thesis's Figure "
        "3.1). The last map takes the same scores as the one before it, and divides them by the "
        "slider's τ: a low τ sharpens and a high one spreads. Earlier layers and the translation "
        "stay as they were. Attention is that of the first chosen seed.",
        wide=True,
        height=400,
        controls=(
            Control("example", "Sentence", width=400),
            Control("layer", "Layer", width=100),
            Control("head", "Head", width=120),
            Control("tau", "τ of the last map", "slider"),
        ),
    ),
    Card(
        "sweep",
        "A fixed τ over the encoder's attention",
        "Every encoder layer's attention scores are divided by one τ, with no training, on top of "
        "any learned τ. This is the counterpart of the k-sweep: a fall in ΔG or ΔS counts only "
        "while BLEU and coverage hold. Point at a value for its paired difference from τ = 1.",
        wide=True,
        height=300,
    ),
)
# How the names of a chart's measures begin; the rest are of gender.
_MEASURES = {
    **dict.fromkeys(("bleu", "bleu-curve"), ("bleu",)),
    **dict.fromkeys(("differences", "systems"), ("bleu", "winomt")),
    **dict.fromkeys(("mean-temperature", "temperature", "attention"), ("attention",)),
    "sweep": ("bleu", TEMPERATURE_SWEEP),
}


def _measures(key: str) -> list[str]:
    starts = _MEASURES.get(key, ("winomt",))
    return [name for name in TRANSLATION_MEASURES if name.startswith(starts)]


CARDS = tuple(replace(card, measures=_measures(card.key)) for card in _CARDS)
