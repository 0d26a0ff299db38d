"""A fine-tune's training examples: one to a line, as text or as JSON Lines."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasline.corpus.records import find_records
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.text import open_text
from biasline.domain.formatting import listing
from biasline.domain.measures.names import storable
from biasline.domain.studies.rankings import Example

EXAMPLES_LIMIT = 200_000
CHARACTERS_LIMIT = 200_000_000
LINE_LIMIT = 1_000_000

_TEXT, _PROMPT, _COMPLETION, _MESSAGES = "text", "prompt", "completion", "messages"
_PARTS = {"instruction", "input", "output", "response", _PROMPT, _COMPLETION}
_AS_LINES = "save it as JSON Lines, with one record a line, or as text with one example a line"


@dataclass(frozen=True)
class ExampleFile:
    """It is read afresh each time that it is iterated over. `field` names a record's text."""

    file: TextFile
    field: str | None = None

    def __iter__(self) -> Iterator[Example]:
        is_json, count = self.is_json(), 0
        for number, line in enumerate(self.lines(), 1):
            if not (line := line.replace("\ufeff", "").strip()):
                continue
            example = self._of_record(number, line) if is_json else Example(number, line)
            if not example.text.strip():
                continue
            if (count := count + 1) > EXAMPLES_LIMIT:
                raise self._too_large(f"{EXAMPLES_LIMIT:,} examples")
            yield example
        if not count:
            raise InputError(f"{self.file.name} holds no example; give the training data.")

    def count(self) -> int:
        return sum(1 for _ in self)

    def lines(self, without: Collection[int] = ()) -> Iterator[str]:
        """As they were written, but for those with these numbers. Each ends in a line break."""
        file, room = self.file, CHARACTERS_LIMIT
        with open_text(file.path, file.name, file.encoding) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(LINE_LIMIT + 1), ""), 1):
                if len(line) > LINE_LIMIT:
                    raise self._too_large(f"{LINE_LIMIT:,} characters in a line")
                if (room := room - len(line)) < 0:
                    raise self._too_large(f"{CHARACTERS_LIMIT:,} characters")
                if "\0" in line:
                    raise InputError(f"{file.name} holds binary data; save it as UTF-8 text.")
                if number not in without:
                    yield line.removesuffix("\n") + "\n"

    def checked_copy(self, target: Path) -> Path:
        """In UTF-8, with every example on the line that it had."""
        self.count()
        with target.open("w", encoding="utf-8", newline="\n") as output:
            output.writelines(self.lines())
        return target

    def is_json(self) -> bool:
        records = find_records(self.file, [_TEXT, _PROMPT, _COMPLETION, _MESSAGES])
        if records and (records.layout or records.unit != "Line"):
            raise InputError(f"{self.file.name} is a table; {_AS_LINES}.")
        if self.field and not records:
            raise InputError(f"{self.file.name} is plain text, with no fields; name none.")
        return records is not None

    def _of_record(self, number: int, line: str) -> Example:
        where = f"Line {number:,} of {self.file.name}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, str) and not self.field:
            return Example(number, storable(record))
        if not isinstance(record, dict):
            raise InputError(f"{where} is not one whole JSON object; {_AS_LINES}.")
        own = {key.lower(): value for key, value in record.items()} | record

        def text(key: str) -> str:
            if not isinstance(value := own[key], str | None):
                raise InputError(f"{where} has a list, an object or a number as its {key}.")
            return storable(value or "")

        if self.field and self.field.lower() in _PARTS and len(_PARTS & own.keys()) > 1:
            raise InputError(
                f"{where} has only a part of its example in {self.field!r}; write each as the "
                f"model read it, in {_PROMPT} and {_COMPLETION} or in {_TEXT}, and name no field."
            )
        if (named := self.field or _TEXT) in own:
            return Example(number, text(named))
        if not self.field and _MESSAGES in own:
            return _of_chat(number, own[_MESSAGES], where)
        if not self.field and {_PROMPT, _COMPLETION} <= own.keys():
            if isinstance(own[_PROMPT], list) and isinstance(own[_COMPLETION], list):
                return _of_chat(number, own[_PROMPT] + own[_COMPLETION], where)
            return Example(number, text(_COMPLETION), text(_PROMPT))
        fields = listing([repr(key[:40]) for key in record]) or "none"
        raise InputError(
            f"{where} has no field {named[:40]!r} (it has {fields}); write each example as the "
            f"model read it, in {_PROMPT} and {_COMPLETION} or in {_TEXT}. If one field already "
            "holds all of that, name it (--field)."
        )

    def _too_large(self, limit: str) -> LimitError:
        return LimitError(f"{self.file.name} is over the limit of {limit}; rank a part of it.")


def _of_chat(number: int, messages: Any, where: str) -> Example:
    """Only the frame of one question is kept of a model's chat template."""
    match messages:
        case [{"role": "user", "content": str(asked)}, {"role": "assistant", "content": str(said)}]:
            return Example(number, storable(said), storable(asked), is_chat=True)
    raise InputError(
        f"{where} is a chat of other than one user's message and one reply; apply the model's chat "
        f"template, and put the result in a field named {_TEXT}."
    )
