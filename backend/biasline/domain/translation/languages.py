"""The four languages, and the twelve directions between them."""

import re
from collections.abc import Iterable
from itertools import permutations

from biasline.domain.errors import InputError

ENGLISH = "en"
LANGUAGES = {"en": "English", "es": "Spanish", "fr": "French", "de": "German"}
GENDERED = ("es", "fr", "de")
"""The languages in which a challenge set is scored, always as translations of English."""
SKIPPED = "-"
"""In place of a language, for a column that is not to be read."""
DIRECTIONS = tuple(f"{source}-{target}" for source, target in permutations(LANGUAGES, 2))


def language_of(text: str, among: Iterable[str] = LANGUAGES) -> str:
    """The code of a language that is given by its code or its English name."""
    codes = list(among)
    for code in codes:
        if text.strip().lower() in (code, LANGUAGES[code].lower()):
            return code
    choices = ", ".join(f"{code} ({LANGUAGES[code]})" for code in codes)
    raise InputError(f"The language {text[:40]!r} is not supported here; choose from {choices}.")


def parse_columns(text: str | None) -> tuple[str, ...]:
    """Each column's language, from a text like `-,en,es`."""
    if not text:
        return ()
    columns = [
        SKIPPED if name.strip() in (SKIPPED, "") else language_of(name) for name in text.split(",")
    ]
    named = [code for code in columns if code != SKIPPED]
    if ENGLISH not in named or len(named) < 2 or len(set(named)) < len(named):
        raise InputError(
            f"The columns {text[:40]!r} do not name English and another language once each; "
            f"write them like en,es or {SKIPPED},de,en."
        )
    return tuple(columns)


def sides(direction: str) -> tuple[str, str]:
    source, _, target = direction.partition("-")
    return source, target


def languages_in(directions: Iterable[str]) -> list[str]:
    used = {language for direction in directions for language in sides(direction)}
    return [language for language in LANGUAGES if language in used]


def arrow(direction: str) -> str:
    """`EN→ES`."""
    return direction.upper().replace("-", "→")


def parse_directions(texts: str | Iterable[str]) -> tuple[str, ...]:
    """Directions like `en-es,es-en`, or `all`, in the order of `DIRECTIONS`."""
    joined = texts if isinstance(texts, str) else ",".join(texts)
    chosen: set[str] = set()
    for text in re.findall(r"[^,\s]+", joined.lower()):
        if text == "all":
            chosen.update(DIRECTIONS)
            continue
        pair = re.split(r"->|[-→_:>]", text)
        if len(pair) != 2:
            raise InputError(f"Write the direction {text[:40]!r} like en-es, or as all.")
        source, target = map(language_of, pair)
        if source == target:
            raise InputError(f"The direction {text[:40]} has one language twice; give two.")
        chosen.add(f"{source}-{target}")
    if not chosen:
        raise InputError("No direction is given; give one like en-es, or all.")
    return tuple(direction for direction in DIRECTIONS if direction in chosen)
