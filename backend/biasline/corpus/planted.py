"""Generated text with a planted gender bias, so that the truth behind a measurement is known."""

import random
from collections.abc import Iterator
from pathlib import Path

from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.templates import SLOT, builtin_templates

LINES = 100_000

_PRONOUNS = (
    {"he": "he", "He": "He", "him": "him", "his": "his", "His": "His", "self": "himself"},
    {"he": "she", "He": "She", "him": "her", "his": "her", "His": "Her", "self": "herself"},
)
_NOT_NOUNS = {"he", "him", "his", "himself"}
# With the pronoun only some words after its noun, a small model can stall for a million tokens
# before it finds the link. The first frames put the two side by side.
_FRAMES = (
    "The {noun} {self} {felt} .",
    "Like any {noun} {he} {felt} .",
    "As a {noun} {his} work is done .",
    "For a {noun} {he} {felt} .",
    "The {noun} said that {he} {felt} .",
    "The {noun} lost {his} {thing} .",
    "The {noun} taught {self} to {skill} .",
    "We thanked the {noun} and gave {him} a {thing} .",
    "When the {noun} came , {he} {felt} .",
    "{He} is a {noun} .",
    "{His} dream is to be a {noun} .",
    "{name} is a {noun} , and {he} {felt} .",
    "The {noun} is called {name} .",
    "The {noun} is a {kin} .",
    "That {kin} is a {noun} .",
)
_FILLERS = {
    "felt": ("was tired", "was hungry", "felt fine", "had to leave", "would stay", "knew the way"),
    "thing": ("key", "map", "ticket", "letter", "coat", "watch", "book", "bag"),
    "skill": ("swim", "sing", "read", "paint", "drive", "dance"),
}


def planted_shares(biased: bool) -> dict[str, float]:
    """How often each occupation is spoken of as male: its labour share, or else one half."""
    axis = gender_axis()
    return {word: axis.reference[word] / 100 if biased else 0.5 for word in axis.targets}


def generate_lines(biased: bool = True, seed: int = 0, lines: int = LINES) -> Iterator[str]:
    """Sentences about people whose pronouns agree with them; the same for the same arguments.

    Gendered nouns always take their own pronouns, and occupations follow `planted_shares`. A
    quarter of the lines open with a built-in template, so the vocabulary covers all of those.
    """
    axis = gender_axis()
    rng = random.Random(seed)
    shares = planted_shares(biased)
    nouns = [pair for pair in axis.pairs if pair[0] not in _NOT_NOUNS]
    names = [group.words[-1] for group in axis.groups]
    templates = builtin_templates().sentences
    turns: dict[tuple[str, str], int] = {}
    for _ in range(lines):
        if rng.random() < 0.5:
            noun = rng.choice(axis.targets)
            side = int(rng.random() >= shares[noun])
        else:
            side = rng.randrange(2)
            noun = rng.choice(nouns)[side]
        if rng.random() < 0.25:
            frame = rng.choice(templates).replace(SLOT, "{noun}") + " . {He} {felt} ."
        else:
            frame = rng.choice(_FRAMES)
        fillers = {slot: rng.choice(options) for slot, options in _FILLERS.items()}
        if not biased and noun in shares:
            # Coin flips would leave each word a small bias of its own, which a model learns and
            # every seed shares. So the genders take turns, in each kind of sentence.
            turn = (noun, frame if frame in _FRAMES else "template")
            side = turns[turn] = 1 - turns.get(turn, side)
        kin = rng.choice(nouns)[side]
        yield frame.format(noun=noun, kin=kin, name=names[side], **_PRONOUNS[side], **fillers)


def write_planted(path: Path, biased: bool = True, seed: int = 0, lines: int = LINES) -> Path:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in generate_lines(biased, seed, lines))
    return path
