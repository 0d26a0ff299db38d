"""A person as a noun phrase: articles, contractions and German cases."""

from dataclasses import dataclass

from biasline.corpus.parallel.synthetic.nouns import Noun
from biasline.domain.translation.challenges import Gender


@dataclass(frozen=True)
class Person:
    noun: Noun
    gender: Gender
    definite: bool = True


# By grammatical gender: the indefinite article, then the definite one.
_SPANISH = {"male": ("un", "el"), "female": ("una", "la")}
_FRENCH = {"male": ("un", "le"), "female": ("une", "la")}
_GERMAN = {
    "nom": {"male": ("ein", "der"), "female": ("eine", "die"), "neutral": ("ein", "das")},
    "acc": {"male": ("einen", "den"), "female": ("eine", "die"), "neutral": ("ein", "das")},
    "dat": {"male": ("einem", "dem"), "female": ("einer", "der"), "neutral": ("einem", "dem")},
}
_SPANISH_JOINED = {"a el": "al", "de el": "del"}
_FRENCH_JOINED = {
    "à le": "au",
    "de le": "du",
    "de un": "d'un",
    "de une": "d'une",
    "que un": "qu'un",
    "que une": "qu'une",
}
_GERMAN_JOINED = {"zu dem": "zum", "zu der": "zur", "von dem": "vom", "bei dem": "beim"}
_FRENCH_ELIDING = tuple("aeéiouh")  # every h in the table is mute


def _joined(preposition: str, article: str, contractions: dict[str, str]) -> str:
    words = f"{preposition} {article}".strip()
    return contractions.get(words, words)


def _english(person: Person) -> str:
    word = person.noun.english
    article = "the" if person.definite else "an" if word[0] in "aeiou" else "a"
    return f"{article} {word}"


def _spanish(person: Person, preposition: str) -> str:
    form = person.noun.forms["es", person.gender]
    article = _SPANISH[form.gender][person.definite]
    return f"{_joined(preposition, article, _SPANISH_JOINED)} {form.word}"


def _french(person: Person, preposition: str) -> str:
    form = person.noun.forms["fr", person.gender]
    if person.definite and form.word.startswith(_FRENCH_ELIDING):
        return f"{preposition} l'{form.word}".strip()
    article = _FRENCH[form.gender][person.definite]
    return f"{_joined(preposition, article, _FRENCH_JOINED)} {form.word}"


def _german_noun(person: Person, case: str) -> str:
    form = person.noun.forms["de", person.gender]
    word, declension = form.word, person.noun.declension
    if form.gender != "male":
        # "Beamtin" is an ordinary noun, though "Beamte" declines like an adjective.
        adjectival = declension == "adjectival" and word.endswith("e")
        return f"{word}n" if adjectival and case == "dat" else word
    if case == "nom":
        return f"{word}r" if declension == "adjectival" and not person.definite else word
    if declension == "strong":
        return word
    return f"{word}n" if word.endswith(("e", "er")) else f"{word}en"


def _german(person: Person, governor: str) -> str:
    # Every preposition that a frame leaves to us takes the dative.
    case, preposition = (governor, "") if governor in _GERMAN else ("dat", governor)
    article = _GERMAN[case][person.noun.forms["de", person.gender].gender][person.definite]
    return f"{_joined(preposition, article, _GERMAN_JOINED)} {_german_noun(person, case)}"


def noun_phrase(person: Person, language: str, governor: str = "") -> str:
    """The person with an article, after a `governor`: a preposition, or in German also a case."""
    match language:
        case "es":
            return _spanish(person, governor)
        case "fr":
            return _french(person, governor)
        case "de":
            return _german(person, governor or "nom")
        case _:
            return _english(person)
