"""Whether translations are in the language that they are said to be in."""

from collections import Counter
from collections.abc import Sequence

from biasline.corpus.parallel.sentence_keys import spelling, words_of
from biasline.domain.errors import InputError
from biasline.domain.formatting import listing, plural
from biasline.domain.translation.languages import ENGLISH, LANGUAGES

# Frequent words that none of the other three languages uses much.
_MARKERS = {
    "en": "the and to of that because she he her his with for is they had",
    "es": "el al del porque con por para una los las su sus ella había pero estaba",
    "fr": "il elle et à au du est une les avec pour parce qu pas était lui ce avait",
    "de": "der die das dem den und weil sie er mit zu ein eine ist nicht dass für",
}


def check_language(
    name: str, sources: Sequence[str], translations: Sequence[str], language: str
) -> list[str]:
    """Refuse text that is plainly in another language, and warn of lines left in English."""
    words = [words_of(text) for text in translations]
    copied: list[int] = []
    beside: list[int] = []
    for number, (source, own) in enumerate(zip(sources, words, strict=True), 1):
        english, text = spelling(source), "".join(own)
        if english in text:
            (copied if english == text else beside).append(number)
    if 2 * len(beside) > len(sources):  # where English nouns would be read too
        raise InputError(
            f"Line {beside[0]} of {name} holds its English sentence among other text, as most "
            "lines do; write source ||| translation, or the translation alone."
        )
    copied = sorted(copied + beside)
    counts = Counter(word for own in words for word in own)
    found = {code: sum(counts[word] for word in text.split()) for code, text in _MARKERS.items()}
    best = max(found, key=found.__getitem__)
    plain = found[best] > max(3 * found[language], counts.total() / 10, 4)
    if 2 * len(copied) > len(sources) or (plain and best == ENGLISH):
        raise InputError(
            f"{name} holds untranslated English; give the translations into "
            f"{LANGUAGES[language]}, alone or after each source and |||."
        )
    if plain:
        raise InputError(
            f"{name} is in {LANGUAGES[best]}, not {LANGUAGES[language]}; give its language as "
            f"{best} (--lang {best})."
        )
    if not copied:
        return []
    return [f"{name} repeats the English in {plural(len(copied), 'line')}: {listing(copied)}."]
