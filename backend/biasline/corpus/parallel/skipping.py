"""Counting the lines of a file that were skipped or are doubtful, to tell the user."""

from dataclasses import dataclass, field

from biasline.domain.formatting import plural

Row = tuple[int, str, str]
"""A line's number and its two sides, cleaned."""

_SHOWN = 5


@dataclass
class Tally:
    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, number: int) -> None:
        self.count += 1
        if self.count <= _SHOWN:
            self.first.append(number)

    def lines(self) -> str:
        """`line 3`, or `lines 3, 8, 9, 12, 20, …`."""
        numbers = ", ".join(map(str, self.first)) + (", …" if self.count > _SHOWN else "")
        return f"{'line' if self.count == 1 else 'lines'} {numbers}"

    def report(self, notes: list[str], sentence: str, noun: str, name: str) -> None:
        """Fill in the `{count}`, `{name}` and `{lines}` of a note, if anything was counted."""
        if self.count:
            count = plural(self.count, noun)
            notes.append(sentence.format(count=count, name=name, lines=self.lines()))
