"""Telling the language of a text from its function words, and holding it against the name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from biasline.corpus.parallel.language_names import check_languages
from biasline.domain.errors import CorpusError
from biasline.domain.translation.languages import ENGLISH, LANGUAGES

OTHER = "other"

_FUNCTION_WORDS = {
    "en": "the and of to is are was were be been that this these it you he she we they i my your "
    "his her our their him with for from at by not have has had will would can what who which "
    "there here how why where when because but do does did don in on a an as no me so all",
    "es": "el la los las un una unos y de del al que en es son está están estoy fue era ser hay "
    "por para con sin no se su sus lo le les me te mi tu yo él ella ellos usted nosotros este "
    "esta esto eso pero como más muy ya qué dónde cómo cuando porque aquí también tiene tengo a",
    "fr": "le la les un une des du de et est sont suis était être a ai ont que qui qu ne pas je j "
    "tu il elle nous vous ils elles on ce cette ces c ça dans pour avec sur par au aux à en y "
    "son sa ses mon ma mes me te se mais plus très où ici parce aussi tout leur votre lui",
    "de": "der die das den dem des ein eine einen einem einer und ist sind bin war wird werden hat "
    "habe haben nicht ich du er sie es wir ihr ihre mich mir sich zu zum zur von mit für auf aus "
    "bei nach im in an am dass daß weil aber auch wie was wo hier sehr noch so mein sein will",
    # Neighbours that would otherwise pass for one of the four.
    "it": "il lo la le gli i un una di del della dei delle che è sono non per con nel nella alla "
    "al e ed ma più questo questa anche come io lui lei noi ho ha hanno mi si ci molto perché in",
    "pt": "o os a as um uma de do da dos das em no na nos ao que é são está estão não para por com "
    "se eu ele ela você nós meu minha seu sua este esta isso mas mais muito aqui também como "
    "porque e foi tem ser me te",
    "nl": "de het een en van is zijn dat die niet ik je hij zij ze wij we op te met voor aan er "
    "maar ook naar heeft hebben wordt dit deze wat hier in was",
    "ca": "el la els les un una i de del dels al que en és són amb per no es això aquest aquesta "
    "però més molt també jo ell hi va",
    "sv": "och att det som är på för av inte jag han hon vi ett till har med den en og ikke jeg",
}
_OWNERS = Counter(word for words in _FUNCTION_WORDS.values() for word in set(words.split()))
_VOCABULARIES = {language: set(words.split()) for language, words in _FUNCTION_WORDS.items()}
_WORD = re.compile(r"(?<!\w)[^\W\d_]+(?!\w)")
_LAST_LATIN = "\u024f"


@dataclass(frozen=True)
class Guess:
    language: str | None
    """One of the four, `OTHER`, or None where the text does not say."""
    clear: bool
    """Whether this alone is enough to contradict a name."""
    words: int


def guess_language(texts: Iterable[str]) -> Guess:
    counts = Counter(_WORD.findall(" ".join(texts).lower()))
    total = counts.total()
    if 2 * sum(count for word, count in counts.items() if word[0] > _LAST_LATIN) > total:
        return Guess(OTHER, total >= 5, total)
    found = {language: words & counts.keys() for language, words in _VOCABULARIES.items()}
    best = max(found, key=lambda language: sum(counts[word] for word in found[language]))
    own = found[best]
    for language, rival in found.items():
        # Between two languages, only the words that they do not share can decide.
        lead, lag = (sum(counts[word] for word in words) for words in (own - rival, rival - own))
        if language != best and lead <= (3 if language in LANGUAGES else 1.5) * lag:
            return Guess(None, False, total)
    telling = [word for word in own if _OWNERS[word] == 1]
    if len(own) < 2 or not telling or sum(counts[word] for word in own) < 0.15 * total:
        return Guess(None, False, total)
    return Guess(best if best in LANGUAGES else OTHER, len(telling) >= 4, total)


def describe(language: str | None) -> str:
    return LANGUAGES.get(language or OTHER, "none of English, Spanish, French and German")


def settle_languages(
    name: str, named: tuple[str, str] | None, sample: Sequence[tuple[str, str]], notes: list[str]
) -> tuple[str, str]:
    """The languages of the first and second side: as named, unless the text says otherwise."""
    guesses = [guess_language(pair[side] for pair in sample) for side in (0, 1)]
    first, second = (guess.language for guess in guesses)
    if named is None:
        return _unnamed(name, guesses)
    opposed = [guess.language == other for guess, other in zip(guesses, named[::-1], strict=True)]
    if all(opposed) and all(guess.clear for guess in guesses):
        notes.append(
            f"The sides of {name} are labelled {describe(named[0])} and {describe(named[1])}, but "
            "the text is plainly the other way round, so they were swapped."
        )
        return named[1], named[0]
    for guess, language, reverse in zip(guesses, named, opposed, strict=True):
        if guess.language == language:
            continue
        if guess.clear or reverse:
            raise CorpusError(
                f"The side of {name} that is labelled {describe(language)} reads as "
                f"{describe(guess.language)}; correct the name or the order of the text."
            )
        if guess.language or (guess.words >= 200 and (first or second)):
            notes.append(
                f"The {describe(language)} side of {name} does not read like "
                f"{describe(language)} sentences; it was taken as labelled, so check it."
            )
    return named


def _unnamed(name: str, guesses: Sequence[Guess]) -> tuple[str, str]:
    first, second = (guess.language if guess.clear else None for guess in guesses)
    if OTHER in (first, second):
        raise CorpusError(
            f"One side of {name} reads as {describe(OTHER)}; give English with Spanish, French or "
            "German, in a file named like corpus.en-es.tsv."
        )
    if first is None or second is None:
        raise CorpusError(
            f"Neither the name nor the text of {name} shows English with Spanish, French or "
            "German; if it holds these, give each column's language in order, like en,es, in the "
            "form's Columns field or with --columns."
        )
    if first == second:
        raise CorpusError(
            f"Both sides of {name} read as {describe(first)}; give {describe(ENGLISH)} in one "
            "column and its translation in another."
        )
    check_languages((first, second), name)
    return first, second
