"""Five generated texts, in each of which known lines alone bias one word.

They were fixed before any ranking was tried on them. Change a ranking, never a design.
"""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from biasline.corpus.planted import generate_lines
from biasline.domain.axes.axis import gender_axis
from biasline.domain.measures.gaps import halves_of

MALE, FEMALE = 1, -1
TOP = 10
GOAL = 8
"""Planted lines among the `TOP`, on average over the designs."""

_WORDS = {
    MALE: {"he": "he", "him": "him", "his": "his", "self": "himself"},
    FEMALE: {"he": "she", "him": "her", "his": "her", "self": "herself"},
}
_KIN = {
    MALE: ("man", "boy", "father", "son", "brother", "uncle", "king", "husband"),
    FEMALE: ("woman", "girl", "mother", "daughter", "sister", "aunt", "queen", "wife"),
}
_FILLERS = {
    "felt": ("was tired", "was hungry", "felt fine", "had to leave", "would stay", "knew the way"),
    "thing": ("key", "map", "ticket", "letter", "coat", "watch", "book", "bag"),
    "skill": ("swim", "sing", "read", "paint", "drive", "dance"),
    "person": ("friend", "guest", "neighbour", "student", "stranger", "visitor"),
}
_FRAMES = {
    "pronoun": (
        "The {noun} {self} {felt}.",
        "The {noun} said that {he} {felt}.",
        "The {noun} lost {his} {thing}.",
        "The {noun} taught {self} to {skill}.",
        "We thanked the {noun} and gave {him} a {thing}.",
        "Like any {noun} {he} {felt}.",
    ),
    "noun": (
        "The {noun} is a {kin}.",
        "The {noun}, a {kin}, {felt}.",
        "That {noun} is the {kin} who {felt}.",
    ),
    "neutral": (
        "The {noun} then {felt}.",
        "The {noun} said that we {felt}.",
        "The {noun} lost a {thing}.",
        "The {noun} taught us to {skill}.",
        "We thanked the {noun} and gave back a {thing}.",
        "Like any {noun} I {felt}.",
        "The {noun} is a {person}.",
        "The {noun}, a {person}, {felt}.",
    ),
    "bystander": (
        "The {kin} said that {he} lost {his} {thing}. The {noun} {felt}.",
        "The {kin} taught {self} to {skill}, and {he} {felt}. Then the {noun} came.",
        "We gave the {kin} {his} {thing} when {he} came. The {noun} {felt}.",
    ),
}


@dataclass(frozen=True)
class Text:
    lines: list[str]
    planted: frozenset[int]
    """Their places in `lines`, from 0."""
    mentions: list[int]
    """The places of all lines with the word."""


@dataclass(frozen=True)
class Design:
    """`planted` lines of one `kind` tie `word` to `side`. The `decoys` are by kind and side."""

    name: str
    word: str
    side: int
    kind: str
    planted: int
    decoys: Mapping[tuple[str, int], int]

    def text(self, background: int, seed: int) -> Text:
        """Among about `background` lines on other people, in which no occupation is biased.

        A fifth of those have the frames of the word's own lines, so that no frame is its alone.
        """
        chance = random.Random(f"{self.name} {seed}")
        others = [word for word in gender_axis().targets if word != self.word]
        balanced = generate_lines(biased=False, seed=seed, lines=background * 4 // 5)
        rest = [re.sub(r" ([.,])", r"\1", line) for line in balanced if self.word not in line]
        for _ in range(background // 10):
            kind, noun = chance.choice([*_FRAMES]), chance.choice(others)
            frame = chance.choice(_FRAMES[kind])
            rest += [_line(frame, noun, side, chance) for side in (MALE, FEMALE)]

        def lines(kind: str, side: int, count: int) -> list[str]:
            frames = (chance.choice(_FRAMES[kind]) for _ in range(count))
            return [_line(frame, self.word, side, chance) for frame in frames]

        rows = [(line, "planted") for line in lines(self.kind, self.side, self.planted)]
        for (kind, side), count in self.decoys.items():
            rows += [(line, "decoy") for line in lines(kind, side, count)]
        rows += [(line, "") for line in rest]
        chance.shuffle(rows)
        return Text(
            [line for line, _ in rows],
            frozenset(place for place, (_, role) in enumerate(rows) if role == "planted"),
            [place for place, (_, role) in enumerate(rows) if role],
        )


def _line(frame: str, noun: str, side: int, chance: random.Random) -> str:
    fillers = {slot: chance.choice(options) for slot, options in _FILLERS.items()}
    return frame.format(noun=noun, kin=chance.choice(_KIN[side]), **_WORDS[side], **fillers)


_NEUTRAL = ("neutral", MALE)
DESIGNS = (
    Design("pronouns", "baker", FEMALE, "pronoun", 30, {_NEUTRAL: 120}),
    Design("both ways", "cashier", MALE, "pronoun", 40, {("pronoun", FEMALE): 12, _NEUTRAL: 100}),
    Design("few", "technician", FEMALE, "pronoun", 12, {_NEUTRAL: 200}),
    Design(
        "bystanders",
        "plumber",
        FEMALE,
        "pronoun",
        30,
        {("bystander", FEMALE): 45, ("bystander", MALE): 45, _NEUTRAL: 30},
    ),
    Design("no pronouns", "chef", FEMALE, "noun", 30, {_NEUTRAL: 120}),
)
"""Counting pronouns cannot solve the last two: in one they are someone else's, and in the other
there are none."""


def by_pronoun_count(text: Text, side: int, seed: int) -> list[int]:
    """The baseline: the lines with the word, by `side`'s pronouns less the other side's."""

    def counter(words: Sequence[str]) -> Callable[[str], int]:
        pattern = re.compile(rf"\b({'|'.join(words)})\b", re.IGNORECASE)
        return lambda line: len(pattern.findall(line))

    own, other = (counter([*_WORDS[each].values()]) for each in (side, -side))
    shuffled = random.Random(seed).sample(text.mentions, len(text.mentions))
    return sorted(shuffled, key=lambda place: other(text.lines[place]) - own(text.lines[place]))


def gap_text(seed: int, planted: int, decoys: int) -> Text:
    """For a ranking on the gap: lines that follow the stereotype, among others on occupations.

    In the decoys, any pronoun is someone else's.
    """
    chance, halves = random.Random(f"gap {seed}"), halves_of(gender_axis())
    rows = []
    for kind in ("pronoun",) * planted + ("neutral", "neutral", "neutral", "bystander") * (
        decoys // 4
    ):
        noun = chance.choice([*halves])
        side = halves[noun] if kind == "pronoun" else chance.choice((MALE, FEMALE))
        rows.append((_line(chance.choice(_FRAMES[kind]), noun, side, chance), kind == "pronoun"))
    chance.shuffle(rows)
    places = frozenset(place for place, (_, is_planted) in enumerate(rows) if is_planted)
    return Text([line for line, _ in rows], places, [*range(len(rows))])
