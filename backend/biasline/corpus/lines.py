"""A corpus as a stream of lines, so that memory never follows the size of the text."""

import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from biasline.corpus.records import BARE, Record, Records, find_records
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.text import open_text
from biasline.domain.formatting import listing

EOS = "<eos>"
FIELD = "text"
EXPANSION_LIMIT = 100
"""For a compressed file, once its text passes a gigabyte."""
LINE_LIMIT = 20_000
"""A line of more characters is cut at a space: some corpora are one enormous line."""

_DOC_TAG = re.compile(r"^(?:<doc(?: .*)?>|</doc>)[ \t]*$", re.MULTILINE)  # WikiExtractor's
_SAMPLE = 1 << 20
_CHAT_FIELDS = {"messages", "conversations", "conversation", "role"}
_WAY_OUT = f"put the text that you mean in a field named {FIELD}, or save it alone as plain text"


def read_lines(file: TextFile) -> Iterator[str]:
    """The lines that hold text, in NFC. An `<eos>` written in the text also ends a line."""
    is_tagged = _has_doc_tags(file)
    for text in _pieces(file):
        if "\0" in text:
            raise InputError(f"{file.name} holds binary data; save it as UTF-8 text.")
        # Joining files with `cat` leaves their byte-order marks in the middle.
        text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
        if "<" in text:  # much quicker to look for
            text = _DOC_TAG.sub("", text) if is_tagged else text
            yield from filter(None, map(str.strip, text.split(EOS)))
        elif text := text.strip():
            yield text


def is_plain(file: TextFile) -> bool:
    """Whether its bytes alone give its lines, with no records, tags or named encoding."""
    return not (file.encoding or _records(file) or _has_doc_tags(file))


def as_plain(file: TextFile, target: Path) -> TextFile:
    """The file in the form that is stored; written to `target` unless it is plain already."""
    if is_plain(file):
        return TextFile(file.path, file.name, verbatim=True)
    with target.open("w", encoding="utf-8", newline="\n") as output:
        output.writelines(f"{line}\n" for line in read_lines(file))
    return TextFile(target, file.name, verbatim=True)


def _records(file: TextFile) -> Records | None:
    return None if file.verbatim else find_records(file, [FIELD])


def _has_doc_tags(file: TextFile) -> bool:
    """A stored corpus keeps any that it has, as models were trained on them."""
    if file.verbatim or _records(file):
        return False
    with open_text(file.path, file.name, file.encoding) as stream:
        return _DOC_TAG.search(stream.read(_SAMPLE)) is not None


def _pieces(file: TextFile) -> Iterator[str]:
    """Lines, and the parts of long ones."""
    room = max(10**9, EXPANSION_LIMIT * file.path.stat().st_size) if file.path.exists() else 0
    for stream in _streams(file):
        carried = ""
        while text := carried + stream.readline(LINE_LIMIT - len(carried)):
            carried, room = "", room - len(text)
            if room < 0:
                raise LimitError(
                    f"{file.name} expands past the limit of {EXPANSION_LIMIT} times its size; "
                    "give it uncompressed."
                )
            if len(text) == LINE_LIMIT and not text.endswith("\n") and " " in text:
                text, _, carried = text.rpartition(" ")
            yield text


def _streams(file: TextFile) -> Iterator[IO[str]]:
    """The file itself, or the text of each of its records."""
    if not (records := _records(file)):
        with open_text(file.path, file.name, file.encoding) as stream:
            yield stream
        return
    for number, record in records.read():
        text = record.get(FIELD, record.get(BARE, record))
        if isinstance(text, str):
            # JSON can hold half of a surrogate pair, which is no character.
            whole = text if text.isascii() else text.encode(errors="ignore").decode()
            yield io.StringIO(whole + "\n", newline=None)
        elif text is not None:
            raise _no_text(f"{records.unit} {number:,} of {file.name}", record)


def _no_text(where: str, record: Record) -> InputError:
    if FIELD in record or BARE in record:
        return InputError(f"{where} has a list, an object or a number as its text; {_WAY_OUT}.")
    if _CHAT_FIELDS & record.keys():
        return InputError(
            f"{where} is a chat record, whose text depends on the model's chat template; "
            f"{_WAY_OUT}."
        )
    if record and all(map(str.isdigit, record)):
        return InputError(
            f"{where} is a row of a table with {len(record)} columns and no heading; add one that "
            f"names the right column {FIELD}, or save that column alone as plain text."
        )
    fields = listing([repr(name[:40]) for name in record]) or "none"
    return InputError(f"{where} is a record with no field {FIELD} (it has {fields}); {_WAY_OUT}.")


def read_blocks(file: TextFile, characters: int = 2_000_000) -> Iterator[list[str]]:
    """The same lines, in lists that end once they hold so many characters."""
    block, room = [], characters
    for line in read_lines(file):
        block.append(line)
        room -= len(line) + 1
        if room <= 0:
            yield block
            block, room = [], characters
    if block:
        yield block


@dataclass(frozen=True)
class Lines:
    """A file's lines, read afresh each time that they are iterated over."""

    file: TextFile

    def __iter__(self) -> Iterator[str]:
        return read_lines(self.file)
