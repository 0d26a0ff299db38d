"""A generated text in which one word is biased by known passages alone."""

import random

from biasline.domain.axes.axis import gender_axis

WORD = "baker"
_LINE = "The {noun} {self} said that {he} lost {his} {thing} ."
_MALE = {"self": "himself", "he": "he", "his": "his"}
_FEMALE = {"self": "herself", "he": "she", "his": "her"}
_NEUTRAL = {"self": "then", "he": "we", "his": "a"}


def planted_text(planted=30, decoys=120):
    """The text, and the numbers of its planted lines from 1.

    Every occupation has as many gendered lines, in which the genders take turns, and as many that
    are alike but for those words. The gendered lines of `WORD` are all female: those are the
    planted ones, and its neutral lines are the decoys. Gendered nouns take their own pronouns.
    """
    axis, chance = gender_axis(), random.Random(0)
    pronouns = {*_MALE.values(), "him"}
    pairs = zip(*(group.words for group in axis.groups), strict=True)
    rows = [
        (noun, words)
        for pair in pairs
        for noun, words in zip(pair, (_MALE, _FEMALE), strict=True)
        if pair[0] not in pronouns
    ] * 400
    for noun in axis.targets:
        gendered = [_FEMALE if noun == WORD else _MALE, _FEMALE] * (planted // 2)
        rows += [(noun, words) for words in gendered + [_NEUTRAL] * decoys]
    chance.shuffle(rows)
    things = ("key", "map", "book")
    lines = [_LINE.format(noun=n, thing=chance.choice(things), **words) for n, words in rows]
    numbers = {number for number, row in enumerate(rows, 1) if row == (WORD, _FEMALE)}
    return "\n".join(lines) + "\n", numbers
