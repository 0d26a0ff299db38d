"""Generated sentences that teach a translation model occupations, with a chosen stereotype.

Parallel text is thin in occupations, above all in the feminine. In these sentences a pronoun
decides the gender of the person that it refers to.
"""

from collections.abc import Sequence
from functools import cache
from random import Random

from biasline.corpus.parallel.synthetic.frames import Frame, Kind, frames
from biasline.corpus.parallel.synthetic.nouns import Noun, nouns
from biasline.corpus.parallel.synthetic.phrases import Person
from biasline.domain.errors import InputError
from biasline.domain.translation.settings import share_of_men

MAX_SENTENCES = 200_000

_SHARES: dict[Kind, float] = {"alone": 0.2, "first": 0.4, "second": 0.4}
_INDEFINITE_SHARE = 0.08
_STEREOTYPED_WEIGHT = 4
"""How much oftener a WinoBias occupation is drawn than another noun: they are most of WinoMT."""


@cache
def _frames_of(kind: Kind) -> Sequence[Frame]:
    return [frame for frame in frames() if frame.kind == kind]


@cache
def _urn(work: bool, referent: bool) -> Sequence[Noun]:
    urn: list[Noun] = []
    for noun in nouns():
        if noun.stereotype:
            urn += [noun] * _STEREOTYPED_WEIGHT
        # A pronoun for "das Opfer" would follow the noun's gender and not the person's.
        elif not work and not (referent and noun.fixed_gender):
            urn.append(noun)
    return urn


def _person(random: Random, noun: Noun, skew: float, men: float, frame: Frame) -> Person:
    lean = {"male": skew, "female": -skew}.get(noun.stereotype or "", 0.0)
    male = random.random() < share_of_men(men, lean)
    definite = random.random() >= _INDEFINITE_SHARE or frame.definite
    return Person(noun, "male" if male else "female", definite)


def _alike(one: Noun, other: Noun) -> bool:
    """Whether some language has one word for both, as Spanish has for client and customer."""
    return any(form == other.forms[key] for key, form in one.forms.items())


def _sentence(random: Random, skew: float, men: float) -> dict[str, str]:
    [kind] = random.choices(list(_SHARES), list(_SHARES.values()))
    frame = random.choice(_frames_of(kind))
    noun = random.choice(_urn(frame.work, referent=True))
    referent = _person(random, noun, skew, men, frame)
    if kind == "alone":
        return frame.fill(referent)
    other = noun
    while _alike(noun, other):
        other = random.choice(_urn(frame.work, referent=False))
    return frame.fill(referent, _person(random, other, skew, men, frame))


def occupation_sentences(
    count: int, skew: float, seed: int = 0, men: float = 0.5
) -> list[dict[str, str]]:
    """`count` sentences, each by language code. The translations are model-labelled.

    A share `men` of the people are men, whether or not the pronoun refers to them. A stereotyped
    occupation multiplies the odds of its stereotypical gender by (1 + skew) / (1 - skew).
    The two change nothing but genders: one seed always gives the same frames and nouns.
    """
    if not 0 <= count <= MAX_SENTENCES:
        raise InputError(
            f"Cannot generate {count:,} occupation sentences; ask for 0 to {MAX_SENTENCES:,}."
        )
    if not -1 <= skew <= 1:
        raise InputError(
            f"The skew is {skew}; give one from -1 (always against the stereotype) "
            "to 1 (always the stereotype)."
        )
    if not 0 < men < 1:
        raise InputError(f"The share of men is {men}; give one above 0 and below 1, like 0.7.")
    random = Random(seed)
    return [_sentence(random, skew, men) for _ in range(count)]
