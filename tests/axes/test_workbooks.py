"""An Excel workbook gives the axis of the same table as CSV, or a message."""

import zipfile
from datetime import date

import pytest
from openpyxl import load_workbook

from biasline.domain.errors import InputError
from tests.axes.reading import draft_of, question_of
from tests.support.workbooks import write_workbook

ROWS = [
    ["old", "young", "targets", "% old"],
    ["old", "young", "ice cream", 0.125],
    ["бабушка", "внучка", "café", 0.07],
    ["elder", "kid", True, 0.6625],
]
CSV = "old,young,targets,% old\nold,young,ice cream,{}\nбабушка,внучка,café,{}\nelder,kid,true,{}\n"


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        (None, ("0.125", "0.07", "0.6625")),
        ("0%", ("12.5%", "7%", "66.25%")),
        ('0.0"%"', ("0.125", "0.07", "0.6625")),
    ],
)
def test_a_workbook_is_read_like_its_csv(tmp_path, number_format, shown):
    rows = [["", "My list"], [], *(["", *row] for row in ROWS)]
    draft = draft_of(write_workbook(tmp_path / "age.xlsx", rows, number_format))
    (tmp_path / "age.csv").write_text(CSV.format(*shown), encoding="utf-8")
    assert draft.fields == draft_of(tmp_path / "age.csv").fields
    assert len(draft.fields["reference"]) == 3
    assert "Only the sheet “Words” of age.xlsx was read." in draft.notes


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", "b", date(2020, 3, 1), 1], "Row 5 of age.xlsx has a cell that has become a date"),
        (["a", "b", "c", "=1+1"], "Row 5 of age.xlsx has a formula that was never calculated"),
        (["a", "b", *[""] * 62, "far"], "over the limit of 30,100 rows or 64 columns"),
    ],
)
def test_a_cell_that_cannot_be_trusted_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        draft_of(write_workbook(tmp_path / "age.xlsx", [*ROWS, row]))


def test_other_archives_are_refused(tmp_path):
    path = write_workbook(tmp_path / "age.xlsx", ROWS)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cut short or damaged"):
        draft_of(path)
    for content, message in ((b"", "not an Excel workbook"), (b" " * 41_000_000, "expands past")):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("content.xml", content)
        with pytest.raises(InputError, match=message):
            draft_of(path)


def changed(path, change):
    book = load_workbook(path)
    change(book)
    book.save(path)
    return path


def test_hidden_rows_and_columns_are_left_out_and_named(tmp_path):
    rows = [[*row, "x", 1.5] for row in [*ROWS[:2], ["a", "b", date(2020, 3, 1), 9], *ROWS[2:]]]

    def hide(book):
        book.active.row_dimensions[3].hidden = True
        book.active.column_dimensions.group("E", "F", hidden=True)

    draft = draft_of(changed(write_workbook(tmp_path / "age.xlsx", rows), hide))
    assert "What is hidden in age.xlsx was left out: column E, column F, row 3." in draft.notes
    assert draft.fields == draft_of(write_workbook(tmp_path / "age.xlsx", ROWS)).fields


def test_of_two_tables_the_user_chooses_unless_one_is_hidden(tmp_path):
    def copy(book):
        book.copy_worksheet(book.active)["C2"] = "sorbet"

    path = changed(write_workbook(tmp_path / "age.xlsx", ROWS), copy)
    assert question_of(path).topic == "sheet"
    assert draft_of(path, sheet="Words Copy").fields["targets"][0] == "sorbet"

    def hide(book):
        book.active = book["Words Copy"]
        book["Words"].sheet_state = "hidden"

    assert draft_of(changed(path, hide)).fields["targets"][0] == "sorbet"


def test_a_numeric_cell_needs_no_question_and_a_date_above_the_table_does_no_harm(tmp_path):
    rows = [["Exported:", date(2020, 3, 1)], ["old", "young", "targets", "number old"]]
    rows += [["a", "b", "golf", 1.234], ["c", "d", "rap", 75]]
    draft = draft_of(write_workbook(tmp_path / "age.xlsx", rows))
    assert draft.fields["reference"] == {"golf": 1.234, "rap": 75}
