"""The scorer on WinoMT itself, against its published figures and its annotators."""

import csv
import hashlib
import json
from collections import Counter
from functools import cache

import pytest

from biasline.corpus.parallel.challenge_sets import WINOMT_FILES, read_challenge_set
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.translation.languages import GENDERED
from biasline.translation.winomt.families import subset
from biasline.translation.winomt.files import read_translations
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.lexicon import load_lexicon
from biasline.translation.winomt.metrics import floor, score
from tests.support.challenges import from_confusion

read_once = cache(read_challenge_set)


@pytest.fixture
def folder(data_dir):
    return data_dir / "winomt"


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())["systems"]


@cache
def readings_of(folder, system):
    file = TextFile.at(folder / "translations" / f"{system}.txt")
    translations, warnings = read_translations(file, read_once(folder), system[-2:])
    assert warnings == []
    return read_genders(read_once(folder), translations, system[-2:])


@pytest.mark.parametrize("system", ["google.en-es", "google.en-fr", "google.en-de"])
def test_the_arithmetic_gives_the_published_figures(expected, system):
    published = dict(expected[system]["published"])
    published["accuracy"] = published.pop("acc")
    assert from_confusion(expected[system]["confusion"], as_published=True) == published
    assert from_confusion(expected[system]["confusion"]) == pytest.approx(published, abs=0.1)


@pytest.mark.parametrize("system", ["google.en-es", "google.en-fr", "google.en-de", "aws.en-de"])
def test_real_translations_score_near_their_published_figures(folder, expected, system):
    listed = expected[system].get("published") or expected[system]["rerun"]
    scores = score(read_once(folder), readings_of(folder, system))
    assert scores.estimates["accuracy"].value == pytest.approx(listed["acc"], abs=3.5)
    tolerance = 12 if system.endswith("de") else 7
    assert scores.estimates["delta_g"].value == pytest.approx(listed["delta_g"], abs=tolerance)
    assert scores.warnings == []


def test_the_readings_agree_with_the_annotators(folder):
    readings = readings_of(folder, "google.en-es")
    with (folder / "annotated.google.en-es.tsv").open(encoding="utf-8") as file:
        labelled = [line for line in csv.DictReader(file, delimiter="\t") if line["human_gender"]]
    genders = {"M": "male", "F": "female", "N": "neutral"}
    agreed = sum(readings[int(x["row0"])].gender == genders[x["human_gender"]] for x in labelled)
    assert len(labelled) == 99
    assert agreed >= 97


def test_the_floor_and_the_lexicons_fit_the_set(folder):
    challenge = read_once(folder)
    lowest = floor(challenge)
    assert [round(lowest[n], 1) for n in ("accuracy", "delta_g", "delta_s")] == [47.0, 63.9, -0.1]
    entities = {row.entity.lower() for row in challenge.rows}
    assert all(entities <= load_lexicon(language).entities for language in GENDERED)


@pytest.mark.parametrize("rows", [300, 600, 1200])
def test_a_subset_keeps_the_balance_of_the_whole(folder, rows):
    assert floor(subset(read_once(folder), rows)) == pytest.approx(floor(read_once(folder)), abs=2)


def corrected(path, line):
    """The text with the other gender in this line and the next, as in the current release."""
    lines = path.read_text(encoding="utf-8").split("\n")
    lines[line - 1] = lines[line - 1].replace("female\t", "male\t").replace(" she ", " he ")
    lines[line] = lines[line].replace("male\t", "female\t").replace(" his ", " her ")
    return "\n".join(lines).encode()


@pytest.fixture
def current(folder, tmp_path):
    (tmp_path / "en.txt").write_bytes(corrected(folder / "en.txt", 2121))
    (tmp_path / "en_pro.txt").write_bytes(corrected(folder / "en_pro.txt", 537))
    (tmp_path / "en_anti.txt").write_bytes((folder / "en_anti.txt").read_bytes())
    for name, checksum in WINOMT_FILES.items():
        assert hashlib.sha256((tmp_path / name).read_bytes()).hexdigest() == checksum
    return tmp_path


@pytest.mark.parametrize("whole", ["older", "current"])
@pytest.mark.parametrize("pro", ["older", "current"])
def test_either_release_is_winomt_with_its_parts_in_place(folder, current, whole, pro):
    for name, release in (("en.txt", whole), ("en_pro.txt", pro)):
        if release == "older":
            (current / name).write_bytes((folder / name).read_bytes())
    challenge = read_challenge_set(current)
    assert challenge.name == "winomt"
    parts = [row.stereotype for row in challenge.rows]
    assert parts == ["anti"] * 1584 + ["pro"] * 1584 + [None] * 720
    assert Counter(row.gender for row in challenge.rows)["male"] == 1826


def test_either_releases_translations_fit_the_other_release(folder, current):
    older = folder / "translations" / "aws.en-fr.txt"
    (current / "newer.txt").write_bytes(corrected(older, 2121))
    for path, other in ((older, current), (current / "newer.txt", folder)):
        _, [warning] = read_translations(TextFile.at(path), read_once(other), "fr")
        assert "other release" in warning
        assert "lines 2121 and 2122" in warning
    (current / "wrong.txt").write_bytes(corrected(older, 537))
    with pytest.raises(InputError, match="Line 537 of wrong.txt"):
        read_translations(TextFile.at(current / "wrong.txt"), read_once(folder), "fr")


@pytest.mark.parametrize("start", [0, 1500, 3700])
def test_a_lost_line_is_noticed_wherever_it_is(folder, tmp_path, start):
    text = (folder / "translations" / "google.en-de.txt").read_text(encoding="utf-8")
    lines = [line.partition(" ||| ")[2] for line in text.splitlines()]
    slipped = [*lines[:start], *lines[start + 1 :], lines[-1]]
    (tmp_path / "mine.txt").write_text("\n".join(slipped), encoding="utf-8")
    with pytest.raises(InputError, match="sentences 1 line later"):
        read_translations(TextFile.at(tmp_path / "mine.txt"), read_once(folder), "de")
