"""What the name of a file, or the heading of a column, says about its language."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from biasline.domain.errors import CorpusError, InputError
from biasline.domain.translation.languages import ENGLISH, GENDERED, LANGUAGES, language_of

_SUPPORTED = {
    "en": "en eng english inglés ingles anglais englisch",
    "es": "es spa esp spanish español espanol espagnol spanisch",
    "fr": "fr fra fre french français francais francés französisch",
    "de": "de deu ger german deutsch alemán aleman allemand",
}
# Without the codes that are everyday words in file names, like `my`, `to` and `fin`.
_OTHERS = (
    "af ar bg bn ca cs cy da el eo et eu fa fi ga gl gu he hi hr hu hy id is it ja ka kk ko lt lv "
    "mk mt nb nl nn no pl pt ro ru sk sl sq sr sv sw ta th tr uk ur vi zh "
    "ara bul ces cmn ell epo heb hin hun ita jpn kor nld pol por ron rus swe tur ukr vie zho "
    "arabic bulgarian catalan chinese czech danish dutch finnish greek hebrew hindi hungarian "
    "italian japanese korean norwegian polish portuguese romanian russian swedish turkish ukrainian"
)
_CODES = {word: word for word in _OTHERS.split()} | {
    word: code for code, words in _SUPPORTED.items() for word in words.split()
}
_COMPRESSION = re.compile(r"(\.(gz|xz|bz2))+$", re.IGNORECASE)
_REGION = re.compile(r"(?<![A-Za-z])([a-z]{2})[-_]([A-Z]{2})(?![A-Za-z])")
_FORMS = {"txt", "text", "tsv", "tab", "csv", "tok", "tc", "lc", "true", "clean", "raw", "utf8"}
_FORMS |= {"json", "jsonl", "parquet"}
_PAPERWORK = re.compile(
    r"(^|/)(\.[^./][^/]*|__MACOSX)(/|$)"
    r"|(^|/)_?(readme|licen[cs]e|copying|citation|changelog|about|info|notice)(\.txt)?$"
    r"|\.(md|xml|ids|scores|html?|pdf)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Naming:
    pair: tuple[str, str] | None
    """The `es-en` of `europarl-v7.es-en.en`."""
    language: str | None
    """Its last `en`; also that of `train_en.txt` and `spa.txt`."""
    stem: str
    """The name without `language`, which line-aligned partners share."""
    is_extension: bool
    """Whether `language` is the file's extension."""


def language_named(word: str) -> str | None:
    """One of our four codes, or the word itself if it stands for some other language."""
    return _CODES.get(_without_regions(word).lower())


def _without_regions(name: str) -> str:
    """`en_GB` and `es-ES` name one language, and `en-ES` names two."""

    def language(match: re.Match[str]) -> str:
        first, second = match[1], match[2].lower()
        two = second != first and (second in LANGUAGES or (first == ENGLISH and second == "it"))
        return first if first in _CODES and not two else match[0]

    return _REGION.sub(language, name)


def parse_name(name: str) -> Naming:
    folder, _, base = unicodedata.normalize("NFC", name).rpartition("/")
    parts = _without_regions(_COMPRESSION.sub("", base)).lower().split(".")
    extension = parts[-1]
    forms: list[str] = []
    while len(parts) > 1 and parts[-1] in _FORMS:
        forms.append(parts.pop())
    pairs = [pair for part in parts for pair in _pairs_in(part)]
    *before, last = re.split(r"[-_ ]", parts[-1])
    language = _CODES.get(last)
    in_pair = len(_pairs_in(parts[-1])) == 1 and bool(_pairs_in("-".join([*before[-1:], last])))
    if in_pair or (before and language not in LANGUAGES):  # `try_it.txt` is not Italian
        language = None
    if "tsv" in forms and not pairs and (dotted := _pairs_in("-".join(parts[-2:]))):
        pairs, language = dotted, None
    stem = ".".join([*parts[:-1], "-".join(before), *(form for form in forms if form != "txt")])
    return Naming(pairs[-1] if pairs else None, language, f"{folder}/{stem}", extension == last)


def _pairs_in(part: str) -> list[tuple[str, str]]:
    words = [word for word in re.findall(r"[^\W\d_]+", part) if word != "to"]
    codes = [_CODES.get(word) for word in words]
    pairs = [(a, b) for a, b in pairwise(codes) if a and b and a != b and {a, b} & set(LANGUAGES)]
    joined = [(word[:2], word[2:]) for word in words if word.startswith("en") or word[2:] == "en"]
    return pairs or [(a, b) for a, b in joined if a != b and {a, b} <= set(LANGUAGES)]


def target_named(name: str) -> str | None:
    """What a file's name says that English was translated into, if it leaves no doubt.

    `x.en-de.txt` and `out.de` say German. `de-en.txt` and `en-de.en-fr.txt` say nothing.
    """
    naming, base = parse_name(name), _without_regions(name.rpartition("/")[2]).lower()
    target = naming.language
    if target is None and naming.pair and naming.pair[0] == ENGLISH:
        target = naming.pair[1]
    named = {_CODES.get(word) for word in re.findall(r"[^\W\d_]+", base)} & set(GENDERED)
    named |= {code for part in base.split(".") for pair in _pairs_in(part) for code in pair}
    return target if target != ENGLISH and named <= {ENGLISH, target} else None


def target_language(name: str, chosen: str | None) -> tuple[str, list[str]]:
    """The language of a file of translations, and warnings. A choice overrules the name."""
    named = target_named(name)
    if not chosen:
        if named not in GENDERED:
            raise InputError(
                f"The name {name} does not show that it translates English into Spanish, French or "
                "German, as out.en-de.txt would; choose its language (--lang es, fr or de)."
            )
        return str(named), []
    language = language_of(chosen, GENDERED)
    if named not in GENDERED or named == language:
        return language, []
    said = f"The name {name} says {LANGUAGES[str(named)]}"
    return language, [f"{said}, but the file is scored as {LANGUAGES[language]}, as was chosen."]


def check_languages(languages: tuple[str, ...], where: str) -> None:
    """Refuse a language that is none of the four, and a pair that lacks English."""
    for language in languages:
        if language not in LANGUAGES:
            raise CorpusError(
                f"{where} gives the language {language!r}, which is not supported; "
                "give English with Spanish (es), French (fr) or German (de)."
            )
    if len(languages) > 1 and ENGLISH not in languages:
        first, second = (LANGUAGES[language] for language in languages[:2])
        raise CorpusError(
            f"{where} pairs {first} with {second}; give each language paired with English."
        )


def is_paperwork(name: str) -> bool:
    """A README, a licence, a hidden file or OPUS's alignment records."""
    return _PAPERWORK.search(name) is not None


def may_hold_text(name: str) -> bool:
    naming = parse_name(name)
    plain = _COMPRESSION.sub("", name).lower()
    if plain.endswith((".tsv", ".txt", ".tab", ".csv", ".jsonl", ".parquet")):
        return True
    return bool(naming.language or (naming.pair and _pairs_in(plain.rpartition(".")[2])))
