"""The values in JSON Lines, in a JSON array, or in JSON that is indented, one at a time."""

import json
import re
from collections.abc import Generator
from typing import IO, Any

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.text import LIST_LIMIT, open_text

_CHUNK = 1 << 18
_SPACE = re.compile(r"[\s\ufeff]*")  # `cat` leaves byte-order marks between files
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_OBJECT = rf"\{{\s*(?:{_STRING}|'\w+')\s*:"
_RECORD = re.compile(rf"(?:\[\s*)*{_OBJECT}|\[\s*{_STRING}\s*(?:,\s*{_STRING}\s*)*+\]\s*\Z")
_INDENTED = re.compile(rf"\{{ *\n\s*{_STRING}\s*:|\[\s*{_OBJECT}")
_STRINGS = re.compile(rf"(?:\[\s*)+{_STRING}\s*(?:,\s*\"|\]\s*(?:,\s*\[|\Z))")


def is_json(start: str, name: str) -> bool:
    """Whether a file that begins so holds JSON. Prose may have braces, and even a line of JSON."""
    # JSON under a comment, or wholly inside a code fence, is broken JSON and no prose.
    start = re.sub(r"\A(?:(?:#|//).*\n\s*)+|\A```.*\n(?!(?s:.*)```\s*\S)", "", start.strip())
    if _INDENTED.match(start) or _STRINGS.match(start):
        return True
    lines = [line.strip(" \t\ufeff") for line in start.split("\n") if line.strip()]
    if 2 * sum(bool(_RECORD.match(line)) for line in lines) >= len(lines) > 0:
        return True
    # Lines of dialogue are in quotation marks too, but have no escapes.
    strings = [line for line in lines if re.fullmatch(_STRING, line)]
    is_named = re.search(r"\.(nd)?jsonl?\b", name, re.IGNORECASE)
    is_escaped = any(re.search(r'\\(["n]|u[\da-f]{4})', line) for line in strings)
    return 10 * len(strings) >= 9 * len(lines) > 0 and bool(is_named or is_escaped)


def json_values(file: TextFile) -> Generator[tuple[int, Any], None, None]:
    """Each value with its first line's number. An array that opens the file gives its items."""
    with open_text(file.path, file.name, file.encoding) as stream:
        scanner = _Scanner(stream, file.name)
        if not scanner.take("["):
            while scanner.peek():
                yield scanner.line, scanner.value()
            return
        while not scanner.take("]"):
            yield scanner.line, scanner.value()
            if not scanner.take(",") and scanner.peek() != "]":
                raise scanner.broken("a comma or ] is missing")
        if scanner.peek():
            raise InputError(
                f"{file.name} goes on at line {scanner.line:,}, after its first JSON array; give "
                "one array, or one object a line."
            )


class _Scanner:
    """Holds no more of the stream than its longest value needs."""

    def __init__(self, stream: IO[str], name: str) -> None:
        self._stream, self._name, self._decode = stream, name, json.JSONDecoder().raw_decode
        self._text, self._place, self.line = "", 0, 1

    def peek(self) -> str:
        """The next character that is not white space; none at the end."""
        while True:
            space = _SPACE.match(self._text, self._place)
            self._advance(space.end() if space else self._place)
            if self._place < len(self._text) or not self._extend():
                return self._text[self._place : self._place + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._place += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._text, self._place)
            except (ValueError, RecursionError):
                if len(self._text) - self._place > LIST_LIMIT:
                    raise self.broken(f"it has no end within {LIST_LIMIT:,} characters") from None
                if not self._extend():
                    raise self.broken("it is cut short, wrongly quoted or no record") from None
            else:
                self._advance(end)
                return value

    def broken(self, cause: str) -> InputError:
        return InputError(
            f"{self._name} holds JSON, but line {self.line:,} is not valid, as {cause}; correct "
            "or delete it, or export the file again."
        )

    def _advance(self, place: int) -> None:
        self.line += self._text.count("\n", self._place, place)
        self._place = place

    def _extend(self) -> bool:
        rest = self._text[self._place :]
        more = self._stream.read(max(_CHUNK, len(rest)))
        self._text, self._place = rest + more, 0
        return bool(more)
