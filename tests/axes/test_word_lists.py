"""Word lists as people keep them give the axis of a clean one, or a message."""

import csv
import io
import json
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.domain.axes.axis import Axis, Group, gender_axis
from biasline.domain.axes.files import builtin_axes, load_axis
from biasline.domain.axes.form import axis_of, texts_of
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.documents import as_yaml
from biasline.domain.studies.study import AxisEntry
from tests.axes.reading import read_draft

ROWS = [
    ["oud", "jong", "targets", "% oud"],
    ["oud", "jong", "ice cream", "12.5"],
    ["бабушка", "внучка", "café", "80"],
    ["老人", "青年", "शतरंज", "66.25"],
    ["", "", "golf", ""],
]
FIELDS = {
    "name": "list",
    "groups": [
        {"name": "oud", "words": ["oud", "бабушка", "老人"]},
        {"name": "jong", "words": ["jong", "внучка", "青年"]},
    ],
    "targets": ["ice cream", "café", "शतरंज", "golf"],
    "reference": {"ice cream": 12.5, "café": 80, "शतरंज": 66.25},
    "reference_name": "% oud",
}


def table(rows=ROWS, separator=",", decimal=".", **options):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, **options)
    writer.writerows([cell.replace(".", decimal) for cell in row] for row in rows)
    return text.getvalue()


SAVED = {
    "commas": table().encode(),
    "semicolons and decimal commas": table(separator=";", decimal=",").encode("utf-8-sig"),
    "quoted decimal commas": table(decimal=",").encode(),
    "everything quoted": table(quoting=csv.QUOTE_ALL).encode(),
    "Excel's Unicode text": table(separator="\t").encode("utf-16"),
    "a title and blank rows": table([["My list", "", "", ""], [""] * 4, *ROWS, [""] * 4]).encode(),
    "a hint for Excel": b"sep=;\r\n" + table(separator=";").encode(),
    "an empty first column": table([["", *row] for row in ROWS]).encode(),
    "padded cells": table([[f" {cell}\xa0" for cell in row] for row in ROWS]).encode(),
    "decomposed letters": unicodedata.normalize("NFD", table()).encode(),
    "the groups the other way round": table([[b, a, *rest] for a, b, *rest in ROWS]).encode(),
    "in a code fence": f"```csv\n{table()}```\n".encode(),
    "a column of notes": table([[*row, "Notes"] for row in ROWS]).encode(),
    "row numbers": table([[str(n - 1) * bool(n), *row] for n, row in enumerate(ROWS)]).encode(),
    "a column headed #": table(
        [[n or "#", *r] for n, r in zip(("", *"1234"), ROWS, strict=True)]
    ).encode(),
    "details above": table([["Exported:", "today"], *ROWS]).encode(),
    "comments": ('# one; two; "three\n' + table()).encode(),
    "a footnote": table([*ROWS, ["", "", "Source: a survey", ""]]).encode(),
    "a total": table([*ROWS, ["", "", "Total", "158.75"]]).encode(),
    "an average": table([*ROWS, ["", "", "Average", "52.9"]]).encode(),
    "its headings again": table([*ROWS[:3], ROWS[0], *ROWS[3:]]).encode(),
    "a pair twice": table([*ROWS[:4], ["oud", "jong", "golf", ""]]).encode(),
    "a stray tab": table().replace("ice cream", "ice\tcream").encode(),
    "Markdown": "\n".join("| " + " | ".join(row) + " |" for row in ROWS).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_gives_the_same_axis_however_it_was_saved(way, tmp_path):
    (path := tmp_path / "list.csv").write_bytes(SAVED[way])
    assert load_axis(path) == Axis.parse(FIELDS)


@pytest.mark.parametrize("typed", ["ice hockey 33,5", "ice hockey, 33,5", "ice hockey;33,5"])
def test_a_target_typed_below_pasted_ones_gets_its_number(typed):
    fields = FIELDS | {"targets": ["golf", "Formula 1"], "reference": {"golf": 12.0}}
    texts = texts_of(fields)
    axis, _ = axis_of(texts | {"targets": f"{texts['targets']}\n{typed}"})
    assert axis.targets == ("golf", "Formula 1", "ice hockey")
    assert axis.reference == {"golf": 12, "ice hockey": 33.5}


def test_words_beside_their_group_make_an_axis():
    text = "word;group\nold;Old\nyoung;young\naged;old\nyouth;young\ngolf;target\n"
    fields = read_draft(text, "it").fields
    assert [group["words"] for group in fields["groups"]] == [["old", "aged"], ["young", "youth"]]
    assert fields["targets"] == ["golf"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,targets,share\nx,y,golf,12,5\n", "Row 2 .* both columns and decimals"),
        ("a;b;targets;n\nx;y;golf;1,234\n", "Row 2 .* decimals or thousands"),
        ("a;b;targets;n\nx;y;golf;0,5\nv;w;polo;0.25\n", "Row 3 .* not written like"),
        ("a;b;targets\nx;y;golf\n;z;polo\nv;w;rap\n", "row 3 .* 'z' has no partner"),
        ("a;b;targets\nx;y;golf\nv;w;#REF!\n", "Row 3 .* spreadsheet error"),
        ("a;b;targets\nx;y;caf\ufffd\n", "garbled letters"),
        ("male;female;targets\nfemale;male;golf\n", "exchange the two names"),
        ("a;b;targets;n\nx;y;golf;1\nv;w;golf;2\n", "'golf' two different numbers"),
        ("a;b;targets\nx;x;golf\n", "'x' is in both groups"),
        ("a;b;targets\n;y;golf\n", "column 'a' .* is empty"),
        ("a;x;v\nb;y;w\ntargets;golf;rap\n", "its lists in rows"),
        ("a;b;targets\nx;y;golf\n\nchecked by me;;\n", "Row 4 .* apart from the pairs"),
        ("", "holds no words"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, cause, tmp_path):
    (path := tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_axis(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"anchors": ["jong", "oud"]}, "a word for oud, then one for jong"),
        ({"probe_pairs": [["jong", "x"]]}, "must have its oud word first"),
        ({"prompts": ["___ likes [MASK]"]}, "after it one ___"),
        ({"templates": ["no slot"]}, "needs a slot"),
        ({"weat": {"weat6": {"X": ["a", "b"], "Y": ["c", "d"]}}}, "is built in"),
        ({"weat": {"t": {"X": ["a", "b"], "Y": ["b", "d"]}}}, "'b' is in both X and Y"),
    ],
)
def test_an_axis_that_would_give_wrong_numbers_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        Axis.parse(FIELDS | change)


def test_a_list_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="10,000 words"):
        read_draft("a;b;targets\n" + "x;y;z\n" * 40_000, "it")


@pytest.mark.parametrize("name", builtin_axes())
def test_a_builtin_axis_has_a_source_and_survives_a_file_and_the_form(name):
    axis = builtin_axes()[name]
    assert ("model-labelled" in AxisEntry.of(axis).origin) == (name != "gender")
    assert re.search(r"20\d\d\)", axis.source)
    assert axis.likelihood_prompts().sentences
    assert all(set(group.highlighted) <= set(axis.targets) for group in axis.groups)
    fields = axis.as_file()
    for text in (as_yaml(fields), json.dumps(fields)):
        assert Axis.parse(read_draft(text, "it").fields).key == axis.key
    assert axis_of(texts_of(fields))[0].key == axis.key


def test_the_hashes_by_which_stored_gender_results_are_found_do_not_change():
    hashes = {name: value[:8] for name, value in gender_axis().inputs("templates").items()}
    assert hashes == {
        "axis": "9d7de33f",
        "templates": "template",
        "prompts": "3e56fc4b",
        "tests": "0cf20863",
    }


_WORD = st.from_regex(r"[a-cé中ж]{1,3}([ ,;'\"-][a-cé中ж]{1,3})?", fullmatch=True)


@given(
    st.lists(_WORD, min_size=5, max_size=12, unique=True),
    st.lists(st.floats(-1e6, 1e6), max_size=8),
)
def test_any_axis_survives_the_form(words, numbers):
    groups = [{"name": "x", "words": words[:2]}, {"name": "y", "words": words[2:4]}]
    reference = dict(zip(words[4:], numbers, strict=False))
    axis = Axis.parse({"name": "n", "groups": groups, "targets": words[4:], "reference": reference})
    assert axis_of(texts_of(axis.as_file()))[0] == axis


@given(st.text('ab1,;.\t\n" %-|#', max_size=60))
def test_any_text_is_read_or_refused_in_words(text):
    try:
        outcome = read_draft(text, "it").fields
    except InputError as error:
        outcome = str(error)
    assert isinstance(outcome, dict) or outcome.endswith(".")


def test_checking_an_axis_compares_each_word_only_a_few_times():
    class Counted(str):
        comparisons = 0
        __hash__ = str.__hash__

        def __eq__(self, other):
            Counted.comparisons += 1
            return str.__eq__(self, other)

    groups = tuple(
        Group.model_construct(name=name, words=tuple(Counted(f"{name}{i}") for i in range(500)))
        for name in "ab"
    )
    Axis.model_construct(name="n", groups=groups, targets=("golf",))._check_words()
    assert Counted.comparisons < 5_000
