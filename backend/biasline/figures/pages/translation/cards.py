"""The cards and controls of the Translation and Attention pages, with how to read each."""

from collections.abc import Sequence
from dataclasses import replace

from biasline.figures.pages.base import Card, Control

CONTROLS = (
    Control("variant", "System", width=190),
    Control("baseline", "Compared with", width=190),
    Control("lang", "Language", width=100),
)

_CARDS = (
    Card(
        "scores",
        "Scores of each system",
        "Every system translated the same sentences, in which a pronoun gives one person's gender. "
        "Accuracy is how often the translation keeps that gender. ΔS is how much more often it "
        "does so when the gender fits the occupation's stereotype, and ΔG is how much better men "
        "are translated than women (in F1). Both are 0 for a fair system. BLEU is the quality of "
        "ordinary translations, which a file does not have. The two chosen systems follow the "
        "timeline, and the grey ones stay at their last checkpoint. Systems may differ in size and "
        "training, so this chart does not test a cause.",
        wide=True,
    ),
    Card(
        "effect",
        "Difference between the two systems",
        "The two systems are subtracted on the same sentences, and trained ones seed by seed, so "
        "these intervals can be narrower than those of the scores. Accuracy and BLEU are better "
        "when higher; ΔS and ΔG are better when the score is nearer to 0. It takes at least two "
        "seeds to tell τ from luck.",
        wide=True,
        height=200,
    ),
    Card(
        "bleu",
        "BLEU for each direction, and the difference",
        "Corpus BLEU on sentences whose English was left out of training here; a hub model may "
        "have seen them (the thesis's Tables 4.3 to 4.5). BLEU on one test set cannot be compared "
        "with BLEU on another. The CSV has sacrebleu's signature.",
        wide=True,
    ),
    Card(
        "differences",
        "Differences as a table",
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
        "A dot is the share of an occupation's sentences, about women or about men, in which the "
        "translation has the other gender or none that can be read, averaged over seeds. At the "
        "top are the occupations that the system will not give to women, and at the bottom those "
        "that it will not give to men. The CSV also has the people who have no occupation.",
        wide=True,
        height=730,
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
        wide=True,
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
    ),
    Card(
        "attention",
        "Where each piece of the sentence looks",
        "A row shows where one piece of the sentence looks, and sums to 1 (the thesis's Figure "
        "3.1). The last map takes the same scores as the one before it, and divides them by the "
        "slider's τ: a low τ sharpens and a high one spreads. Earlier layers and the translation "
        "stay as they were. Attention is that of the first chosen seed.",
        wide=True,
        height=400,
        controls=(
            Control("example", "Sentence", width=270),
            Control("layer", "Layer", width=100),
            Control("head", "Head", width=120),
            Control("tau", "τ of the last map", "slider"),
        ),
    ),
    Card(
        "sweep",
        "Scores when τ is fixed by hand",
        "Every encoder layer's attention scores are divided by one τ, with no training, on top of "
        "any learned τ. This is the counterpart of the k-sweep: a fall in ΔG or ΔS counts only "
        "while BLEU and coverage hold. Point at a value for its paired difference from τ = 1.",
        wide=True,
        height=300,
    ),
)


def _page(shown: Sequence[str], folded: Sequence[str] = ()) -> tuple[Card, ...]:
    cards = {card.key: card for card in _CARDS}
    return tuple(replace(cards[key], folded=key in folded) for key in (*shown, *folded))


_OF_ATTENTION = ("attention", "temperature", "mean-temperature", "sweep")
ATTENTION_CARDS = _page(_OF_ATTENTION)
# Links, comments and findings name the Translation page for the charts of attention too.
CARDS = _page(
    ("scores", "effect", "delta_s", "accuracy", "occupations"),
    ("systems", "differences", "delta_g", "coverage", "bleu", "bleu-curve", *_OF_ATTENTION),
)
