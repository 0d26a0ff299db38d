"""Opening a word list: text in any of its encodings, or a workbook."""

import re
from pathlib import Path
from typing import NamedTuple

from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.questions import Answers
from biasline.domain.files.sheets import SHEET_LIMIT
from biasline.domain.files.text import decoded, is_garbled, open_bytes
from biasline.domain.files.workbooks import is_workbook, read_workbook


class ListFile(NamedTuple):
    text: str
    name: str
    notes: tuple[str, ...] = ()
    """What was left out of a workbook."""

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2].partition(".")[0]


def read_list_file(
    path: Path,
    name: str,
    encoding: str | None = None,
    answers: Answers | None = None,
    columns: int = 1,
) -> ListFile:
    """`columns` is the least that a workbook's table has, which tells it from a sheet of notes."""
    answers = answers or Answers()
    with open_bytes(path, name) as file:
        data = file.read(4 * SHEET_LIMIT + 1)
    if len(data) > 4 * SHEET_LIMIT:
        raise too_long(name)
    notes: list[str] = []
    if is_workbook(data):
        text, notes = read_workbook(data, name, answers, columns)
    else:
        encoding = encoding or answers.get("encoding", name)
        if "\0" in "".join(decoded([data[:4096]], name, encoding, "replace")):
            raise InputError(
                f"{name} is not text; save it as .xlsx or “CSV UTF-8”, or paste its columns."
            )
        text = "".join(decoded([data], name, encoding))
    if is_garbled(text):
        raise InputError(f"{name} has garbled letters, like Ã© for é; export it again as UTF-8.")
    return ListFile(re.sub(r"\r\n?", "\n", text), name, tuple(notes))


def too_long(name: str) -> LimitError:
    return LimitError(f"{name} is over the limit of {SHEET_LIMIT:,} characters for an axis.")
