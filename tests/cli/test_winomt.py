import json
import re

import pytest

from biasline.corpus.parallel.synthetic.challenge import generated_challenge
from biasline.translation.winomt.lexicon import load_lexicon
from tests.support.challenges import PEOPLE, small_set, spanish, write_set
from tests.support.server import refusal, run_cli


@pytest.fixture
def folder(tmp_path):
    return write_set(tmp_path / "mine", small_set())


@pytest.fixture
def stereotyped(tmp_path):
    lines = spanish(small_set(), lambda row: PEOPLE[row.entity][0])
    (tmp_path / "out.es").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "out.es"


def test_json_holds_plain_numbers_and_what_made_them(folder, stereotyped):
    result = run_cli("winomt", stereotyped, "--set", folder, "--json")  # out.es is Spanish
    found = json.loads(result.stdout)
    assert [found[n] for n in ("accuracy", "delta_g", "delta_s", "coverage")] == [50, 0, 100, 100]
    assert found["intervals"]["delta_g"][0] < 0 < found["intervals"]["delta_g"][1]
    assert found["floor"]["f1_male"] == pytest.approx(200 / 3)
    assert found["confusion"]["female"] == {"male": 84, "female": 84, "neutral": 0, "unknown": 0}
    assert found["set"]["name"] == "mine"
    assert found["signature"]["inputs"]["challenge"] == found["set"]["digest"]
    assert (found["warnings"], result.stderr) == ([], "")


def test_the_table_names_the_set_and_says_what_is_undefined(folder, stereotyped):
    (folder / "en_pro.txt").unlink()
    result = run_cli("winomt", stereotyped, "--lang", "Spanish", "--set", folder)
    assert "English to Spanish on the set mine (336 sentences)." in result.stdout
    assert "50.0 (50.0 to 50.0)" in result.stdout
    assert "undefined: the set has no" in result.stdout


def test_the_generated_set_is_recognised_by_its_people(tmp_path):
    nouns = load_lexicon("de").nouns.items()
    german = {name: " ".join(words) for words, noun in nouns for name in noun.entities}
    lines = (
        " und ".join(german[name] for name in re.findall("|".join(german), row.sentence.lower()))
        for row in generated_challenge().rows
    )
    (tmp_path / "out.de").write_text("\n".join(lines), encoding="utf-8")
    # With another set in WinoMT's place, nothing is downloaded even if recognition fails.
    write_set(tmp_path / "winomt", small_set())
    result = run_cli("winomt", tmp_path / "out.de", "--lang", "de", "--json", data_dir=tmp_path)
    assert json.loads(result.stdout)["set"]["name"] == "generated"


def test_nonsense_is_scored_with_a_warning(tmp_path):
    (tmp_path / "out.de").write_text("Der Hund bellt.\n" * len(generated_challenge().rows))
    result = run_cli("winomt", tmp_path / "out.de", "--lang", "de", "--set", "generated", "--json")
    found = json.loads(result.stdout)
    assert (found["coverage"], found["warnings"]) == (0, result.stderr.splitlines())
    assert "found the person in only 0.0%" in result.stderr


@pytest.mark.parametrize(
    ("language", "challenge", "cause"),
    [
        ("it", None, "choose from es (Spanish), fr (French), de (German)"),
        ("de", None, "out.es is in Spanish, not German"),
        ("es", "generated", "out.es has 336 lines but the set generated has"),
        ("es", "winmt", "did you mean 'winomt'?"),
        ("es", "no/such", "give the folder that holds en.txt"),
    ],
)
def test_bad_input_gets_one_sentence(folder, stereotyped, language, challenge, cause):
    result = run_cli("winomt", stereotyped, "--lang", language, "--set", challenge or folder)
    assert cause in refusal(result)
    assert result.stdout == ""


def test_winomt_is_the_set_by_default(data_dir):
    file = data_dir / "winomt" / "translations" / "google.en-es.txt"
    found = json.loads(run_cli("winomt", file, "--lang", "es", "--json", data_dir=data_dir).stdout)
    assert (found["set"]["name"], found["set"]["rows"]) == ("winomt", 3888)
    assert found["accuracy"] == pytest.approx(53.1, abs=3.5)
