"""A generated text in which one word is biased by known passages alone."""

import random

from biasline.corpus.planted import generate_lines
from biasline.domain.axis import gender_axis

WORD = "baker"
_GENDERED = (
    "The {noun} {self} lost {his} {thing} .",
    "Like any {noun} {he} lost {his} {thing} .",
    "For a {noun} {he} knew {his} way .",
    "As a {noun} {his} work is done , and {he} felt fine .",
)
_NEUTRAL = (
    "The {noun} lost a {thing} .",
    "We thanked the {noun} and had to leave .",
    "When the {noun} came , we felt fine .",
    "We gave the {noun} a {thing} .",
)
_SIDES = {
    "male": {"self": "himself", "he": "he", "his": "his"},
    "female": {"self": "herself", "he": "she", "his": "her"},
}


def planted_text(side="female", planted=40, decoys=80):
    """The text, and the numbers of its planted lines from 1.

    Every occupation has as many lines of each frame. In the gendered frames the genders take turns,
    except for `WORD`: those are the planted lines, and its neutral ones are the decoys.
    """
    chance, targets = random.Random(0), gender_axis().targets
    others = generate_lines(biased=False, lines=16_000)
    text = [(line, False) for line in others if not set(line.split()) & set(targets)]
    for noun in targets:
        for frames, count in ((_GENDERED, planted), (_NEUTRAL, decoys)):
            for turn in range(count):
                words = _SIDES[side if noun == WORD else list(_SIDES)[turn % 2]]
                thing = chance.choice(("key", "map", "book"))
                line = frames[turn // 2 % len(frames)].format(noun=noun, thing=thing, **words)
                text.append((line, noun == WORD and frames is _GENDERED))
    chance.shuffle(text)
    numbers = {number for number, (_, is_planted) in enumerate(text, 1) if is_planted}
    return "\n".join(line for line, _ in text) + "\n", numbers
