"""Which noun of a translation is the entity, when the sentence names several people."""

from collections.abc import Container, Sequence
from itertools import product
from typing import NamedTuple

from biasline.domain.translation.challenges import ChallengeRow
from biasline.translation.winomt.lexicon import Mention, Words
from biasline.translation.winomt.tokens import Tokens, tokenise

_MOST = 3  # other people, and nouns for each, that are weighed: the nearest ones
_DETERMINERS = frozenset({"the", "a", "an"})


class Person(NamedTuple):
    name: str
    start: int
    end: int


def people_in(row: ChallengeRow, source: Tokens, known: Container[str]) -> list[Person]:
    """The entity, then the nearest other people of the English sentence, by token."""
    words = source.words
    name = tokenise(row.entity).words
    name = name[1:] if len(name) > 1 and name[0] in _DETERMINERS else name
    guess = len(tokenise(" ".join(row.sentence.split()[: row.index])).words)
    places = [place for place in range(len(words)) if words[place : place + len(name)] == name]
    start = min(places, key=lambda place: abs(place - guess), default=guess)
    entity = Person(" ".join(name), start, start + len(name))
    others: list[Person] = []
    taken = set(range(entity.start, entity.end))
    for length in (2, 1):
        for place in range(len(words) - length + 1):
            text, own = " ".join(words[place : place + length]), range(place, place + length)
            if text in known and taken.isdisjoint(own):
                others.append(Person(text, place, place + length))
                taken.update(own)
    return [entity, *sorted(others, key=lambda other: abs(other.start - start))[:_MOST]]


def match(
    people: Sequence[Person], mentions: Sequence[Mention], source: Words, target: Words
) -> tuple[Mention | None, ...]:
    """A different noun for each person: as many as can be, each as near its place as can be.

    Two people may share a word (asistente), so none is matched without the others.
    """

    def distance(person: Person, mention: Mention) -> float:
        return (person.start / max(len(source), 1) - mention.start / len(target)) ** 2

    def worth(choice: tuple[Mention | None, ...]) -> float:
        pairs = [(person, noun) for person, noun in zip(people, choice, strict=True) if noun]
        if len({noun.start for _, noun in pairs}) < len(pairs):
            return -1.0
        return sum(1 - 4 * distance(*pair) for pair in pairs)

    options: list[list[Mention | None]] = []
    for person in people:
        fitting = [(distance(person, m), m) for m in mentions if person.name in m.noun.entities]
        options.append([*(mention for _, mention in sorted(fitting)[:_MOST]), None])
    return max(product(*options), key=worth)
