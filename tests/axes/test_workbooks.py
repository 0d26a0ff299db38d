"""An Excel workbook gives the axis of the same table as CSV, or a message."""

import zipfile
from datetime import date

import pytest

from biasline.domain.axis_files import load_draft
from biasline.domain.errors import InputError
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
    draft = load_draft(write_workbook(tmp_path / "age.xlsx", rows, number_format))
    (tmp_path / "age.csv").write_text(CSV.format(*shown), encoding="utf-8")
    assert draft.fields == load_draft(tmp_path / "age.csv").fields
    assert len(draft.fields["reference"]) == 3
    assert "Only the sheet “Words” of age.xlsx was read." in draft.notes


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", "b", date(2020, 3, 1), 1], "C5 of age.xlsx has become a date"),
        (["a", "b", "c", "=1+1"], "D5 of age.xlsx is a formula that was never calculated"),
        (["a", "b", *[""] * 62, "far"], "over the limit of 30,100 rows or 64 columns"),
    ],
)
def test_a_cell_that_cannot_be_trusted_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        load_draft(write_workbook(tmp_path / "age.xlsx", [*ROWS, row]))


def test_other_archives_are_refused(tmp_path):
    path = write_workbook(tmp_path / "age.xlsx", ROWS)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cut short or damaged"):
        load_draft(path)
    for content, message in ((b"", "not an Excel workbook"), (b" " * 41_000_000, "expands past")):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("content.xml", content)
        with pytest.raises(InputError, match=message):
            load_draft(path)
