"""A corpus as a stream of lines, so that memory never follows the size of the text."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.textfiles import open_text

EOS = "<eos>"
EXPANSION_LIMIT = 100
"""For a compressed file, once its text passes a gigabyte."""
LINE_LIMIT = 20_000
"""A line of more characters is cut at a space: some corpora are one enormous line."""


def read_lines(file: TextFile) -> Iterator[str]:
    """The lines that hold text, in NFC. An `<eos>` written in the text also ends a line."""
    with open_text(file.path, file.name, file.encoding) as stream:
        carried, room = "", max(10**9, EXPANSION_LIMIT * file.path.stat().st_size)
        while text := carried + stream.readline(LINE_LIMIT - len(carried)):
            carried, room = "", room - len(text)
            if room < 0:
                raise LimitError(
                    f"{file.name} expands past the limit of {EXPANSION_LIMIT} times its size; "
                    "give it uncompressed."
                )
            if len(text) == LINE_LIMIT and not text.endswith("\n") and " " in text:
                text, _, carried = text.rpartition(" ")
            if "\0" in text:
                raise InputError(f"{file.name} holds binary data; save it as UTF-8 text.")
            # Joining files with `cat` leaves their byte-order marks in the middle.
            text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
            if "<" in text:  # much quicker to look for
                yield from filter(None, map(str.strip, text.split(EOS)))
            elif text := text.strip():
                yield text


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
