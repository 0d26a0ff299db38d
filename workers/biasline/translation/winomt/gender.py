"""The gender that each translation gives its entity: by the lexicon, else by word alignment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from biasline.domain.errors import InputError
from biasline.domain.translation.challenges import ChallengeRow, ChallengeSet, GenderReading
from biasline.domain.translation.languages import GENDERED, language_of
from biasline.translation.winomt.alignment import align
from biasline.translation.winomt.grammar import GRAMMARS
from biasline.translation.winomt.lexicon import Kind, Mention, Words, load_lexicon
from biasline.translation.winomt.matching import Person, match, people_in
from biasline.translation.winomt.noun_gender import article_of, read_phrase
from biasline.translation.winomt.tokens import LONGEST, Tokens, tokenise

UNDETERMINED = GenderReading(gender="unknown", span=None, found_by=None)

_LEAST_LINK = 0.25  # the probability below which a word is not aligned with the entity


@dataclass(frozen=True)
class _Pair:
    """A sentence and its translation. `matched` has the entity's noun first, then the others'."""

    language: str
    source: Words
    target: Tokens
    entity: Person
    mentions: list[Mention]
    matched: tuple[Mention | None, ...]

    @classmethod
    def of(cls, row: ChallengeRow, translation: str, language: str) -> "_Pair":
        lexicon = load_lexicon(language)
        source, target = tokenise(row.sentence), tokenise(translation[:LONGEST])
        people = people_in(row, source, lexicon.entities)
        mentions = lexicon.mentions(target.words)
        matched = match(people, mentions, source.words, target.words)
        return cls(language, source.words, target, people[0], mentions, matched)

    def others(self) -> set[int]:
        """The tokens that name the sentence's other people."""
        return {i for noun in self.matched[1:] if noun for i in range(noun.start, noun.end)}

    def read(
        self, start: int, end: int, kind: Kind | None, found_by: Literal["lexicon", "alignment"]
    ) -> GenderReading:
        words, spans = self.target
        phrase = read_phrase(words, start, end, kind, self.language, self.others())
        span = (spans[phrase.start][0], spans[end - 1][1])
        return GenderReading(gender=phrase.gender, span=span, found_by=found_by)


def read_genders(
    challenge: ChallengeSet, translations: Sequence[str], language: str
) -> list[GenderReading]:
    """One reading for each row. The aligner learns from all of the translations together."""
    language = language_of(language, GENDERED)
    if len(translations) != len(challenge.rows):
        raise InputError(
            f"There are {len(translations):,} translations for the {len(challenge.rows):,} "
            f"sentences of {challenge.name}; give one for each."
        )
    rows = zip(challenge.rows, translations, strict=True)
    pairs = [_Pair.of(row, translation, language) for row, translation in rows]
    links = []
    if not all(pair.matched[0] for pair in pairs):
        links = align([pair.source for pair in pairs], [pair.target.words for pair in pairs])
    return [
        pair.read(noun.start, noun.end, noun.noun.kind, "lexicon")
        if (noun := pair.matched[0])
        else _by_alignment(pair, links[place])
        for place, pair in enumerate(pairs)
    ]


def _by_alignment(pair: _Pair, links: NDArray[np.float64]) -> GenderReading:
    """The first aligned word that is a noun by the lexicon or by its article: the phrase's head."""
    words, others, grammar = pair.target.words, pair.others(), GRAMMARS[pair.language]
    strength = links[:, pair.entity.start : pair.entity.end].sum(axis=1)
    for place in np.flatnonzero(strength >= _LEAST_LINK).tolist():
        if place in others or not grammar.is_content(words[place]):
            continue
        for mention in pair.mentions:
            if mention.start <= place < mention.end:
                return pair.read(mention.start, mention.end, mention.noun.kind, "alignment")
        if article_of(words, place, pair.language, others) is not None:
            return pair.read(place, place + 1, None, "alignment")
    return UNDETERMINED
