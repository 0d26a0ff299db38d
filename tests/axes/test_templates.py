"""Templates as people save them give the sentences of a plain list, or a message."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.templates import load_templates, parse_templates, read_templates
from biasline.domain.errors import InputError
from tests.support.workbooks import write_workbook

PLAIN = ("A [MASK] hums", "[MASK] waves at Zoë")
MARKED = (*PLAIN, "When the [MASK] came, we left; all 1,000 of us", 'A [MASK] says "no"')


def table(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


SAVED = {
    "lines.txt": "\n".join,
    "comments.txt": lambda s: "\n".join(["# An old [MASK] one", *s]),
    "numbered.txt": lambda s: "\n".join(f"{n}. {each}" for n, each in enumerate(s, 1)),
    "fenced.txt": lambda s: "\n".join(["```", *(f"- {each}" for each in s), "```"]),
    "column.csv": lambda s: table(zip(s)),
    "by hand.csv": lambda s: "\n".join(["Templates", *s]),
    "quoted.csv": lambda s: table(zip(s), quoting=csv.QUOTE_ALL),
    "quoted.txt": lambda s: table(zip(s), quoting=csv.QUOTE_ALL),
    "empty cells.csv": lambda s: table([[each, "", ""] for each in [*s, ""]], delimiter=";"),
    "empty cells.txt": lambda s: table([["", each, ""] for each in s]),
    "headings.csv": lambda s: table([["Mine"], ["id", "sentence"], *enumerate(s)]),
    "notes.csv": lambda s: table([[each, "checked"] for each in s], delimiter=";"),
    "tabs.txt": lambda s: table(enumerate(s), delimiter="\t"),
    "list.json": json.dumps,
    "records.jsonl": lambda s: "\n".join(json.dumps({"id": 1, "text": each}) for each in s),
}


@pytest.mark.parametrize("sentences", [PLAIN, MARKED])
@pytest.mark.parametrize("name", SAVED)
def test_templates_are_the_same_however_they_were_saved(write, name, sentences):
    assert load_templates(write(name, SAVED[name](sentences))).sentences == sentences


def test_the_headings_decide_the_separator():
    text = "id,template\n1,A [MASK] hums;we sing\n2,The [MASK] left\n"
    assert read_templates(text, "a.csv").sentences == ("A [MASK] hums;we sing", "The [MASK] left")


def test_a_workbooks_column_is_read(tmp_path):
    path = write_workbook(
        tmp_path / "mine.xlsx", [["template", "note"], *zip(MARKED), [MARKED[0], "x"]]
    )
    assert load_templates(path).sentences == (*MARKED, MARKED[0])


@pytest.mark.parametrize(
    "sentences",
    [
        ["The [MASK], who sang, left", "Yes, a [MASK]"],
        ["The [MASK] earns 1,000 a week"],
        ["The [MASK] sings , yes"],
        ['"I am a [MASK]"', '"A [MASK]," she said', "A [MASK] hums"],
    ],
)
def test_marks_that_belong_to_the_sentences_stay(sentences):
    assert list(read_templates("\n".join(sentences), "mine.txt").sentences) == sentences


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "A [MASK] hums;The [MASK] left\n", "several columns"),
        ("a.csv", "A [MASK] hums,checked\nThe [MASK] left\n", "Line 1 .* more cells"),
        ("a.txt", "A [MASK] hums\tchecked\nThe [MASK] left\n", "Line 1 .* more cells"),
        ("a.csv", "template,note\nWhen the [MASK] came, we left\n", "Line 2 .* in quotes"),
        ("a.txt", "A [MASK] hums;;\nThe [MASK] left\n", "Line 1 .* separators"),
        ("a.txt", "A [MASK] hums,\nThe [MASK] left,\n", "ends in a comma"),
        ("a.txt", "A [MASK] in a cafÃ©\n", "garbled"),
        ("a.csv", "id,template\n1,No slot\n2,A [MASK] hums\n", "Line 2 .* needs a slot"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        load_templates(write(name, text))


@settings(derandomize=True, max_examples=300)
@given(
    st.lists(
        st.from_regex(r'([ab]+[,;]? ){0,2}\[MASK\]([,;]? "?[ab]+"?){0,2}', fullmatch=True),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([[], [""], ["", ""], ["note"]]),
)
def test_what_a_spreadsheet_saves_is_never_misread(sentences, separator, beside):
    text = table([[each, *beside] for each in sentences], delimiter=separator)
    assert list(read_templates(text, "mine.csv").sentences) == sentences


def test_stored_templates_open_as_they_were_measured():
    stored = Axis.model_validate(gender_axis().as_file() | {"templates": ['"A [MASK] hums";;']})
    assert stored.own_templates().sentences == ('"A [MASK] hums";;',)


def test_the_published_templates_keep_their_hash(data_dir):
    path = data_dir / "templates/sts-b.txt"
    plain = parse_templates("sts-b", path.read_text("utf-8").split("\n"))
    assert load_templates(path).digest() == plain.digest()
