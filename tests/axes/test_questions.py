"""What decides the meaning of an axis is taken from its file where plain, and else asked."""

import json
import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biasline.cli.options import read_axis
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import load_axis, load_tests
from biasline.domain.axes.weat import published_tests
from biasline.domain.errors import EncodingError, InputError
from biasline.domain.files.documents import as_yaml
from biasline.domain.files.questions import QuestionError
from tests.axes.reading import axis_from, question_of, read_draft
from tests.support.server import refusal, run_cli

TABLE = "male;female;targets;{}\nman;woman;nurse;{}\nмужчина;женщина;cook;{}\nhe;she;pilot;{}\n"
FIELDS = {
    "name": "mine",
    "groups": [
        {"name": "male", "words": ["man", "he"], "highlighted": ["pilot"]},
        {"name": "female", "words": ["woman", "she"]},
    ],
    "targets": ["nurse", "pilot"],
    "reference": {"nurse": 90, "pilot": 5},
}


@pytest.mark.parametrize(
    ("heading", "first"),
    [
        *((h, "female") for h in ("% women", "pct_female", "pctFemale", "BLSPctFemales")),
        *((h, "female") for h in ("доля женщин", "Female share 2015", "odds (high for female)")),
        *((h, "male") for h in ("Men (%)", "male per 3000", "rank of women, high for male")),
    ],
)
def test_a_heading_that_counts_a_group_makes_it_the_first(write, heading, first):
    axis = load_axis(write("a.csv", TABLE.format(heading, 9, 4, 1)))
    assert (axis.groups[0].name, axis.reference["nurse"]) == (first, 9)


@pytest.mark.parametrize(
    "heading",
    [
        *("share", "score", "2015", "% not female", "non-male share", "100 - % female"),
        *("female rank", "male/female", "ladies per 100 men", "distance to female"),
    ],
)
@pytest.mark.parametrize(("answer", "first"), [("male", "male"), ("She", "female")])
def test_any_other_heading_is_asked_about_once(write, heading, answer, first):
    path = write("a.csv", TABLE.format(heading, 9, 4, 1))
    assert question_of(path).choices == ["male", "female"]
    axis = axis_from(path, high_for=answer)
    assert axis.groups[0].name == first
    assert load_axis(write("again.yaml", as_yaml(axis.as_file()))) == axis


def test_an_axis_file_whose_numbers_are_named_after_the_second_group_must_say_which(write):
    more = {
        "reference_name": "% female",
        "anchors": ["he", "she"],
        "probe_pairs": [["king", "queen"]],
        "weat": {"t": {"X": ["a", "b"], "Y": ["c", "d"]}},
    }
    with pytest.raises(QuestionError, match="Add the key `reference_high_for`"):
        load_axis(write("a.yaml", as_yaml(FIELDS | more)))
    axis = load_axis(write("a.yaml", as_yaml(FIELDS | more | {"reference_high_for": "female"})))
    assert [(g.name, g.highlighted) for g in axis.groups] == [("female", ()), ("male", ("pilot",))]
    assert (axis.anchors, axis.pairs) == (("she", "he"), (("queen", "king"),))
    test = axis.tests()["t"]
    assert (test.X.words, test.A.words) == (("c", "d"), ("woman", "she"))
    assert load_axis(write("b.json", json.dumps(FIELDS))) == Axis.parse(FIELDS)


@pytest.mark.parametrize(
    ("heading", "numbers", "expected"),
    [
        ("n male", ("1.230", "75", "2.500,5"), [1230, 75, 2500.5]),
        ("n male", ("1.230", "75", "1.000.000"), [1230, 75, 1e6]),
        ("n male", ("1.230", "75", "0.500"), [1.23, 75, 0.5]),
        ("n male", ("1,230", "1e3", "2.5"), [1230, 1000, 2.5]),
        ("% male", ("1.230", "75", "12.500"), [1.23, 75, 12.5]),
    ],
)
def test_the_column_shows_its_decimal_mark(write, heading, numbers, expected):
    axis = load_axis(write("a.csv", TABLE.format(heading, *numbers)))
    assert list(axis.reference.values()) == expected


@pytest.mark.parametrize(("text", "mark"), [("1.230", "comma"), ("1,230", "point")])
def test_a_mark_that_may_group_thousands_is_asked_about(write, text, mark):
    path = write("a.csv", TABLE.format("n male", text, 75, 900))
    assert question_of(path).topic == "decimal_mark"
    other = {"comma": "point", "point": "comma"}[mark]
    assert [axis_from(path, decimal_mark=m).reference["nurse"] for m in (mark, other)] == [
        1230,
        1.23,
    ]


@settings(derandomize=True, max_examples=150)
@given(
    st.lists(st.integers(0, 10**7), min_size=3, max_size=3),
    st.integers(0, 4),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.booleans(),
)
def test_numbers_in_any_locale_are_read_rightly_or_asked_about(integers, places, marks, grouped):
    values = [integer / 10**places for integer in integers]
    local = str.maketrans(",.", marks)
    texts = [f"{value:{',' * grouped}.{places}f}".translate(local) for value in values]
    try:
        outcome = list(
            read_draft(TABLE.format("n male", *texts), "it").fields["reference"].values()
        )
    except QuestionError as error:
        outcome = error.question.topic
    assert outcome in (values, "decimal_mark")


def test_the_column_of_the_targets_is_not_guessed_from_its_place(write):
    text = "hobby,male,female,% male\nchess,he,she,80\ndance,man,woman,20\n"
    assert question_of(write("a.csv", text)).choices == ["hobby", "male", "female"]
    for axis in (
        axis_from(write("a.csv", text), target_column="hobby"),
        load_axis(write("longer.csv", f"{text}golf,,,70\n")),
        load_axis(write("named.csv", f"{text}golf,male,female,70\n")),
    ):
        assert ([g.name for g in axis.groups], axis.targets[0]) == (["male", "female"], "chess")


def test_further_columns_are_asked_about(write):
    path = write("a.csv", "old,young,kind,targets,% old,year\na,b,sport,golf,70,2015\n")
    assert question_of(path).choices == ["% old", "year", "none"]
    assert question_of(path, reference_column="% old").topic == "groups"
    axis = axis_from(path, reference_column="none", groups="young,old")
    assert ([g.words for g in axis.groups], axis.reference) == ([("b",), ("a",)], {})
    assert "not among the choices" in question_of(path, reference_column="%").text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", as_yaml(FIELDS) + "targets: [cook]\n", "'targets' is given 2 times"),
        ("a.json", json.dumps(FIELDS).replace('"pilot": 5', '"nurse": 5'), "'nurse' is given 2"),
        ("a.yaml", as_yaml(FIELDS).replace("nurse: 90", "Nurse: 90"), r"no target \(“Nurse”\)"),
        ("a.json", json.dumps(FIELDS).replace('"nurse":', '"nurce":'), r"no target \(“nurce”\)"),
        ("a.yaml", as_yaml(FIELDS).replace("90", "90,5"), "5 in reference cannot be"),
        ("a.yaml", as_yaml(FIELDS).replace("[pilot]", "[Pilot]"), "“Pilot” is highlighted"),
        ("a.yaml", as_yaml(FIELDS | {"templates": ["A [MASK] sings;;"]}), "table's separators"),
    ],
)
def test_an_axis_file_that_would_lose_a_part_is_refused(write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        load_axis(write(name, text))


def test_misspelt_keys_are_named_before_the_form_could_drop_them():
    with pytest.raises(InputError, match="“Nurse”"):
        read_draft(as_yaml(FIELDS).replace("nurse: 90", "Nurse: 90"), "a.yaml")


def test_numbers_to_spare_and_blank_ones_do_no_harm(write):
    spare = FIELDS | {"targets": ["pilot"]}
    assert load_axis(write("a.json", json.dumps(spare))) == Axis.parse(spare)
    blank = FIELDS | {"reference": {"nurse": None, "pilot": 5}}
    assert load_axis(write("a.json", json.dumps(blank))).reference == {"pilot": 5}


def test_a_weat_file_gets_the_same_checks(write):
    text = "X: [tėvas, b]\nY: [c, d]\n"
    path = write("t.yaml", text, "cp1257")
    assert load_tests(path, "windows-1257")["t"].X.words == ("tėvas", "b")
    both = {"weat6": published_tests()["weat6"].model_dump(), "t": {"X": [*"ab"], "Y": [*"cd"]}}
    assert list(load_tests(write("t.json", json.dumps(both)))) == ["t"]
    with pytest.raises(InputError, match="'X' is given 2 times"):
        load_tests(write("t.yaml", f"{text}X: [e, f]\n"))


def test_the_way_out_of_a_refused_axis_flag_can_be_followed(write):
    text = "vyras;moteris;targets;dalis\ntėvas;motina;slaugė;9\nsūnus;duktė;virėjas;50\n"
    path = write("my list.csv", text, "cp1257")
    with pytest.raises(EncodingError):
        load_axis(path)
    with pytest.raises(QuestionError, match="virėjas"):
        load_axis(path, {"": "windows-1257"})
    with pytest.raises(QuestionError) as raised:
        read_axis(str(path), {"my list.csv": "windows-1257"})
    command = re.search("`biasline (.*) > (.*)`", str(raised.value))
    shown = run_cli(*shlex.split(command[1].replace("ANSWER", "vyras")))
    answered = write(command[2].strip("'"), shown.stdout)
    assert read_axis(str(answered)).groups[0].words == ("tėvas", "sūnus")
    assert "--high-for ANSWER" in refusal(run_cli("axes", "show", path, "--encoding", "cp1257"))
