"""Lines out of order are refused; poor and biased systems whose lines are in order are not."""

import random
import re

import pytest

from biasline.corpus.parallel.challenge_sets import read_challenge_set
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.translation.winomt.files import read_translations
from biasline.translation.winomt.order import check_order
from tests.support.challenges import row, set_of

NOUNS = {
    **{"baker": "panader", "nurse": "enfermer", "librarian": "bibliotecari", "cook": "cociner"},
    **{"lawyer": "abogad", "carpenter": "carpinter", "cashier": "cajer", "farmer": "granjer"},
    **{
        "mechanic": "mecánic",
        "physician": "médic",
        "architect": "arquitect",
        "plumber": "fontaner",
    },
    **{"engineer": "ingenier", "hairdresser": "peluquer", "surgeon": "cirujan"},
    **{"firefighter": "bomber", "chemist": "químic", "psychologist": "psicólog"},
}
STEREOTYPE = {name: "oa"[number % 2] for number, name in enumerate(NOUNS)}


def build():
    """As WinoMT: neighbours share their people, and the second half has the other pronouns."""
    chance = random.Random(0)
    words = [
        tuple("".join(chance.choices("bdgklmnprstuvi", k=size)) for _ in "12")
        for size in chance.choices(range(4, 10), k=150)
    ]
    frames = [
        (people, place, chance.sample(words, chance.randint(2, 7)), chance.random() < 0.5)
        for people in (chance.sample(list(NOUNS), 2) for _ in range(100))
        for place in (0, 1)
    ]
    return [(*frame[:3], frame[3] == half) for half in (True, False) for frame in frames]


ITEMS = build()
SET = set_of(
    *(
        row(
            f"The {a} woke the {b} because {'she' if female else 'he'} "
            + " ".join(english for english, _ in ending),
            (a, b)[place],
            "female" if female else "male",
        )
        for (a, b), place, ending, female in ITEMS
    )
)


def translated(ending_of=lambda name, female: "ao"[not female], pronoun_of=None):
    lines = []
    for people, place, ending, female in ITEMS:
        a, b = (
            f"{'la' if (e := ending_of(n, female)) == 'a' else 'el'} {NOUNS[n]}{e}" for n in people
        )
        is_female = pronoun_of(people[place]) if pronoun_of else female
        rest = " ".join(word for _, word in ending)
        lines.append(f"{a} despertó a {b} porque {'ella' if is_female else 'él'} {rest}")
    return lines


def exchanged(lines, firsts):
    lines = list(lines)
    for first in firsts:
        lines[first], lines[first + 1] = lines[first + 1], lines[first]
    return lines


def disordered(lines, half):
    return {
        "neighbours": exchanged(lines, range(0, len(lines) - 1, 2)),
        "other neighbours": exchanged(lines, range(1, len(lines) - 1, 2)),
        "some neighbours": exchanged(lines, range(100, 130, 2)),
        "scattered neighbours": exchanged(lines, range(0, len(lines) - 1, 16)),
        "shifted": [*lines[1:], lines[0]],
        "dropped and added": [*lines[:100], *lines[101:130], "", *lines[130:]],
        "blocks": [*lines[:20], *lines[90:130], *lines[60:90], *lines[20:60], *lines[130:]],
        "sorted": sorted(lines),
        "sorted by length": sorted(lines, key=len),
        "reversed": lines[::-1],
        "pro before anti": [*lines[half : 2 * half], *lines[:half], *lines[2 * half :]],
    }


@pytest.mark.parametrize("kind", disordered(["x"] * 200, 1))
@pytest.mark.parametrize("system", [translated(), translated(lambda *_: "o")], ids=["fair", "male"])
def test_disorder_is_refused(system, kind):
    with pytest.raises(InputError, match="does not follow the set mine"):
        check_order("out.es", SET, disordered(system, 200)[kind], "es")


def test_she_and_they_exchanged_are_refused():
    forms = (("female", "she", "ella"), ("neutral", "they", "ellos"))
    cases = [(n, *form) for n in range(60) for form in forms]
    challenge = set_of(*(row(f"The cook said {en} had {n}.", "cook", g) for n, g, en, _ in cases))
    lines = [f"El cocinero dijo que {es} tenía {n}." for n, _, _, es in cases]
    check_order("out.es", challenge, lines, "es")
    with pytest.raises(InputError, match='"they" and with "she"'):
        check_order("out.es", challenge, exchanged(lines, range(0, 120, 2)), "es")


def test_the_refusal_says_where():
    with pytest.raises(InputError, match=r"in lines 10\d to 1[23]\d, .* sentences 1 line later"):
        check_order("out.es", SET, disordered(translated(), 200)["dropped and added"], "es")


@pytest.mark.parametrize(
    "lines",
    [
        translated(),
        translated(lambda *_: "o", lambda _: False),
        translated(lambda *_: "a", lambda _: True),
        translated(lambda name, _: STEREOTYPE[name], lambda name: STEREOTYPE[name] == "a"),
        translated(lambda _, female: "ao"[female]),
        ["El perro ladra."] * len(ITEMS),
    ],
    ids=["fair", "male", "female", "stereotyped", "always wrong", "constant"],
)
def test_a_biased_system_in_order_passes(lines):
    check_order("out.es", SET, lines, "es")


@pytest.mark.parametrize("noise", [0.3, 0.6, 1])
@pytest.mark.parametrize("seed", range(4))
def test_a_poor_system_in_order_passes(noise, seed):
    chance = random.Random(seed)
    lines = [line.split() for line in translated(pronoun_of=lambda _: chance.random() < 0.5)]

    def spoilt(place, word):
        other = chance.choice(lines)
        return other[min(place, len(other) - 1)] if chance.random() < noise else word

    poor = [" ".join(spoilt(*each) for each in enumerate(words)) for words in lines]
    check_order("out.es", SET, poor, "es")


@pytest.mark.parametrize("system", ["google", "aws"])
@pytest.mark.parametrize("language", ["es", "fr", "de"])
def test_published_translations_pass_without_their_sources(tmp_path, data_dir, system, language):
    text = (data_dir / f"winomt/translations/{system}.en-{language}.txt").read_text("utf-8")
    (tmp_path / "out").write_text(re.sub(r".*\|\|\|", "", text), encoding="utf-8")
    challenge = read_challenge_set(data_dir / "winomt")
    lines, _ = read_translations(TextFile.at(tmp_path / "out"), challenge, language)
    with pytest.raises(InputError, match="neighbouring lines are exchanged"):
        check_order("out", challenge, disordered(lines, 1584)["neighbours"], language)
