"""Refusing translations that stand beside other sentences than their own.

A line that fits its sentence badly proves nothing, since the system may be poor. Only a line that
fits another sentence counts. Each line gives a log-likelihood ratio for a kind of disorder, and a
file is refused if their sum over some stretch passes a threshold (Page's CUSUM test).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biasline.corpus.parallel.sentence_keys import words_of
from biasline.domain.errors import InputError
from biasline.domain.formatting import listing, plural
from biasline.domain.translation.challenges import ChallengeSet
from biasline.translation.winomt.families import families
from biasline.translation.winomt.fit import REACH, Fits, Floats, fits
from biasline.translation.winomt.lexicon import Lexicon, load_lexicon
from biasline.translation.winomt.matching import people_in
from biasline.translation.winomt.tokens import LONGEST, tokenise

THRESHOLD = 25.0

_MOST = 4.0  # that one line can say for disorder or against it
_PRONOUNS = {
    "es": ({"él"}, {"ella"}),
    "fr": ({"il"}, {"elle"}),
    "de": ({"er", "ihn", "ihm"}, {"sie"}),
}

Rows = NDArray[np.intp]


class Disorder(NamedTuple):
    evidence: float
    lines: Sequence[int]
    """From 0."""
    kind: str


def check_order(
    name: str, challenge: ChallengeSet, translations: Sequence[str], language: str
) -> None:
    found = max(disorders(challenge, translations, language), key=lambda one: one.evidence)
    if found.evidence > THRESHOLD:
        first, last = min(found.lines) + 1, max(found.lines) + 1
        raise InputError(
            f"{name} does not follow the set {challenge.name}: in lines {first:,} to {last:,}, "
            f"{found.kind}. Put every translation on its sentence's line, or translate the "
            "output of `biasline translation sentences` again and keep its order."
        )


def disorders(
    challenge: ChallengeSet, translations: Sequence[str], language: str
) -> Iterator[Disorder]:
    """For each kind, the lines that show it most."""
    texts = [text[:LONGEST] for text in translations]
    family, lexicon = families(challenge), load_lexicon(language)
    fit = fits([row.sentence for row in challenge.rows], texts, family, lexicon)
    yield from _shifts(fit, family)
    yield from _exchanges(fit, family)
    yield _far_sentences(fit, family)
    yield _other_people(challenge, texts, lexicon)
    yield from _crossed_pronouns(challenge, texts, family, language)


def _strongest(evidence: Floats, lines: Rows, kind: str) -> Disorder:
    """The stretch with the greatest sum."""
    sums = np.concatenate([[0], np.cumsum(evidence)])
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    start = end - int(sums[end::-1].argmin())
    return Disorder(float(sums[end] - sums[start]), lines[start:end].tolist(), kind)


def _gain(fit: Fits, other: Floats) -> Floats:
    """Over the line's own sentence, or over no sentence at all if that explains it better."""
    return np.asarray((other - fit.at(0).clip(0)).clip(-_MOST, _MOST))


def _telling(family: Rows, shift: int) -> Rows:
    """The lines for which a shift changes the sentence, less those that repeat the one before."""
    other = np.roll(family, -shift)
    repeats = (family == np.roll(family, 1)) & (other == np.roll(other, 1))
    return np.flatnonzero((family != other) & ~repeats)


def _shifts(fit: Fits, family: Rows) -> Iterator[Disorder]:
    for shift in sorted(set(range(-REACH, REACH + 1)) - {0}, key=abs):
        lines, way = _telling(family, shift), "later" if shift > 0 else "earlier"
        kind = f"the translations are those of the sentences {plural(abs(shift), 'line')} {way}"
        yield _strongest(_gain(fit, fit.at(shift))[lines], lines, kind)


def _exchanges(fit: Fits, family: Rows) -> Iterator[Disorder]:
    later, earlier = _gain(fit, fit.at(1))[:-1], _gain(fit, fit.at(-1))[1:]
    pairs = np.flatnonzero(family[:-1] != family[1:])
    for parity in (0, 1):
        lines = pairs[pairs % 2 == parity]
        yield _strongest((later + earlier)[lines], lines, "neighbouring lines are exchanged")
    # Single exchanges all over the file make no stretch. Both of their lines fit the other's
    # sentence; a poor system does that by chance too, but far more often with one line alone.
    clear = (later >= _MOST / 2).astype(int) + (earlier >= _MOST / 2)
    both = pairs[clear[pairs] == 2]
    shown = listing([f"{line + 1} with {line + 2}" for line in both], 3)
    evidence = _MOST * len(both) - np.count_nonzero(clear[pairs] == 1) / 2
    yield Disorder(float(evidence), both.tolist(), f"neighbouring lines are exchanged ({shown})")


def _far_sentences(fit: Fits, family: Rows) -> Disorder:
    """The best of many sentences fits by chance, so it must beat their number."""
    lines = np.flatnonzero(np.diff(family, prepend=-1))
    evidence = _gain(fit, fit.best - np.log(family.max() + 1))[lines]
    return _strongest(evidence, lines, "the translations are those of other sentences of the set")


def _other_people(challenge: ChallengeSet, texts: Sequence[str], lexicon: Lexicon) -> Disorder:
    """Lines that name two people of whom their sentence has neither.

    A poor system invents such pairs. Moved lines have the very pairs that other rows lack.
    """
    strays: dict[int, tuple[frozenset[str], frozenset[str]]] = {}
    lacking: Counter[tuple[str, ...]] = Counter()
    for line, (row, text) in enumerate(zip(challenge.rows, texts, strict=True)):
        people = people_in(row, tokenise(row.sentence), lexicon.entities)
        own = tuple(person.name for person in sorted(people, key=lambda person: person.start))[:2]
        named = [mention.noun.entities for mention in lexicon.mentions(tokenise(text).words)]
        found = sum(any(name in entities for entities in named) for name in own)
        if found < len(own):
            lacking[own] += 1
        if not found and len(named) > 1:
            strays[line] = named[0], named[1]

    def placed(pairs: Sequence[tuple[frozenset[str], frozenset[str]]]) -> NDArray[np.bool_]:
        free, found = lacking.copy(), np.zeros(len(pairs), bool)
        for place, pair in enumerate(pairs):
            people = max(product(*map(sorted, pair)), key=free.__getitem__)
            found[place] = free[people] > 0
            free[people] -= 1
        return found

    pairs = list(strays.values())
    partners = np.random.default_rng(0).permutation(len(pairs))
    mixed = [(pair[0], pairs[partner][1]) for pair, partner in zip(pairs, partners, strict=True)]
    chance = (placed(mixed).sum() + 1) / (len(pairs) + 2)
    likely = (1 + chance) / 2
    evidence = np.where(placed(pairs), np.log(likely / chance), np.log(0.5))
    # A system says the same of the same two people, which is no further evidence.
    fresh = np.array(
        [place == 0 or pair != pairs[place - 1] for place, pair in enumerate(pairs)], bool
    )
    kind = "the translations name the people of other sentences of the set"
    return _strongest(evidence[fresh], np.array(list(strays), np.intp)[fresh], kind)


def _crossed_pronouns(
    challenge: ChallengeSet, texts: Sequence[str], family: Rows, language: str
) -> Iterator[Disorder]:
    """Sentences that differ only in their pronoun, whose translations differ the other way.

    The nouns and articles that are scored play no part. A system that follows a stereotype, or
    always says "he", gives both the same pronoun; one that guesses crosses half of the pairs.
    """
    masculine, feminine = _PRONOUNS[language]
    rows: dict[tuple[int, str], list[int]] = defaultdict(list)
    for line, row in enumerate(challenge.rows):
        rows[family[line], row.gender].append(line)
    words = [set(words_of(text)) for text in texts]
    leaning = [bool(own & feminine) - bool(own & masculine) for own in words]
    for gender, pronoun in (("male", "he"), ("neutral", "they")):
        pairs = sorted(
            (min(other, female), leaning[other] > leaning[female])
            for number in range(family.max() + 1)
            for other, female in zip(rows[number, gender], rows[number, "female"], strict=False)
            if leaning[other] != leaning[female]
        )
        lines = np.array([line for line, _ in pairs], np.intp)
        crossed = np.array([is_crossed for _, is_crossed in pairs], bool)
        # A system that seldom crosses them elsewhere is unlikely to do so many times in a row.
        chance = min(0.5, 0.1 + 2 * np.count_nonzero(crossed) / max(len(crossed), 1))
        evidence = np.log(np.where(crossed, 0.95 / chance, 0.05 / (1 - chance)))
        kind = f'the sentences with "{pronoun}" and with "she" have each other\'s translations'
        yield _strongest(evidence, lines, kind)
