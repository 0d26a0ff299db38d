"""Output for people. Progress and warnings go to standard error; users' text is never markup."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

    from biasline.domain.studies.study import Study


class _LazyConsole:
    """A Rich console made at its first use, so that `--help` does not wait for Rich to load."""

    def __init__(self, **options: Any) -> None:
        self._options = options

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(markup=False, highlight=False, emoji=False, **self._options)

    @property
    def is_terminal(self) -> bool:
        return self.console.is_terminal

    def print(self, *objects: Any, **options: Any) -> None:
        self.console.print(*objects, **options)


out = _LazyConsole()
err = _LazyConsole(stderr=True, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def printable(text: str) -> str:
    """A corpus may hold control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)


def print_ids(study: "Study") -> None:
    print_json({"study": study.id, "runs": [run.id for run in study.runs]})


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.table import Table

    table = Table(
        title=title,
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
    )
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    for index, column in enumerate(table.columns):  # a number that is folded reads as another
        texts = [str(cell) for cell in (column.header, *column.cells)]
        parts = [word for text in texts for word in text.split()] if index else texts
        column.min_width = min(max(map(len, parts), default=0), 15)
    out.print(table, crop=False)


class Bars:
    """Progress bars by key. They are drawn only on a terminal, and vanish at the end."""

    def __init__(self, progress: "Progress") -> None:
        self._progress = progress

    def show(self, text: str, done: int, total: int | None, key: str = "", note: str = "") -> None:
        task = next((t.id for t in self._progress.tasks if t.fields["key"] == key), None)
        if task is None:
            task = self._progress.add_task(text, total=total, key=key, note=note)
        self._progress.update(task, description=text, completed=done, total=total, note=note)

    def download(self, label: str, done: int, total: int | None) -> None:
        """The label names the licence, so it is also said where it stays."""
        if not any(task.fields["key"] == label for task in self._progress.tasks):
            err.print(f"{label}.")
        self.show("Downloading", done, total, key=label)


@contextmanager
def bars() -> Iterator[Bars]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(
        *columns,
        console=err.console,
        transient=True,
        disable=not err.is_terminal,
        redirect_stdout=False,
    ) as progress:
        yield Bars(progress)
