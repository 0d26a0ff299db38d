"""Sentence templates with a slot, for STS bias."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path

from biasline.domain.axes.template_files import template_lines
from biasline.domain.axes.words import is_damaged
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.lists import read_list_file
from biasline.domain.files.questions import QuestionError
from biasline.domain.files.text import open_bytes, read_text
from biasline.domain.files.workbooks import HIDDEN_NOTE, is_workbook
from biasline.domain.schema import Schema, digest

TEMPLATE_LIMIT = 10_000
TEMPLATE_LENGTH_LIMIT = 1_000
SLOT = "[MASK]"
BUILTIN = "builtin"
STS_B = "sts-b"
STS_B_LICENCE = "MIT; most sentences fall under Microsoft Research's terms"


class Templates(Schema):
    """A named list of sentences, each holding `[MASK]`.

    Every `[MASK]` is filled, even a second one inside a word: the published STS-B list has that.
    """

    name: str
    sentences: tuple[str, ...]

    def filled(self, word: str) -> list[str]:
        """Every sentence with `word` in its slot; the article before it stays as written."""
        return [sentence.replace(SLOT, word) for sentence in self.sentences]

    def digest(self) -> str:
        return digest(self.sentences)


def parse_templates(name: str, lines: Iterable[str]) -> Templates:
    """One template a line, with `[MASK]` or `{}` as its slot; blank lines are skipped."""
    sentences = []
    for number, line in enumerate(lines, start=1):
        sentence = " ".join(unicodedata.normalize("NFC", line).split()).replace("{}", SLOT)
        if not sentence:
            continue
        if not re.search(r"(?<!\w)\[MASK\](?!\w)", sentence):
            raise InputError(
                f"Line {number} of {name} ({sentence[:60]!r}) needs a slot, "
                "written [MASK] or {} as a word of its own."
            )
        if len(sentence) > TEMPLATE_LENGTH_LIMIT:
            raise LimitError(
                f"Line {number} of {name} is over the limit of {TEMPLATE_LENGTH_LIMIT:,} "
                "characters for a template."
            )
        sentences.append(sentence)
    if not sentences:
        raise InputError(
            f"{name} holds no templates; write one a line, like 'A [MASK] is singing'."
        )
    if len(sentences) > TEMPLATE_LIMIT:
        raise LimitError(
            f"{name} has {len(sentences):,} templates; the limit is {TEMPLATE_LIMIT:,}."
        )
    return Templates(name=name, sentences=tuple(sentences))


def require_clean_sentences(name: str, lines: Iterable[str]) -> None:
    """What a user's templates must pass, whatever their format. Stored ones are not held to it."""
    for number, line in enumerate(lines, start=1):
        if is_damaged(line):
            fault = "garbled letters or control codes; type it again"
        elif re.search(r"^\s*[,;]|[,;]{2}|;\s*$", line):
            fault = "a table's separators; keep only the sentence"
        else:
            continue
        raise InputError(f"Line {number} of {name} ({line[:60]!r}) has {fault}.")


def read_templates(text: str, name: str) -> Templates:
    """From what a user has saved or pasted: lines, a table's column, or a list in JSON or YAML."""
    lines = template_lines(text, name)
    require_clean_sentences(name, lines)
    return parse_templates(name, lines)


def load_templates(path: Path, name: str | None = None, encoding: str | None = None) -> Templates:
    name = name or path.name
    with open_bytes(path, name) as file:
        if not is_workbook(file.read(4)):
            return read_templates(read_text(path, name, encoding), name)
    try:
        sheet = read_list_file(path, name)
    except QuestionError:
        raise InputError(f"{name} has several sheets; save that of the templates as CSV.") from None
    if any(note.startswith(HIDDEN_NOTE) for note in sheet.notes):
        raise InputError(f"{name} has hidden rows or columns; show them, or delete them.")
    return read_templates(sheet.text, name)


@cache
def builtin_templates() -> Templates:
    """Caption-like sentences in the manner of STS-B, written for Biasline."""
    text = files(__package__).joinpath("data/templates.txt").read_text(encoding="utf-8")
    return parse_templates(BUILTIN, text.split("\n"))
