"""The flags with which every `axes` command combines word lists, and answers their questions."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from biasline.cli.commands.flags import EncodingNames

_FILES, _ANSWERS = "Lists in files of their own", "Answers, where a file leaves a question open"


def _file(kind: Any, text: str) -> Any:
    return Annotated[kind | None, Option(metavar="FILE", help=text, rich_help_panel=_FILES)]


def _answer(metavar: str, text: str) -> Any:
    option = Option(metavar=metavar, help=text, rich_help_panel=_ANSWERS)
    return Annotated[list[str] | None, option]


_SOURCE = Annotated[
    str, Argument(metavar="FILE|NAME", help="A table, a list of pairs, JSON or YAML, or a name.")
]
_LISTS = {
    "second_group": _file(Path, "The second group's words, if FILE has only the first's."),
    "targets": _file(list[Path], "The targets; repeatable."),
    "reference": _file(Path, "A table of words and their statistics."),
}
_TOPICS = {
    "high_for": _answer("GROUP", "The group that the numbers are high for."),
    "groups": _answer("A,B", "The groups' names, in the file's order; or their two columns."),
    "target_column": _answer("[FILE=]HEADING", "The column of the targets."),
    "reference_column": _answer("[FILE=]HEADING", "The column of the statistics, or none."),
    "headings": _answer("[FILE=]yes|no", "Whether the first row holds headings."),
    "decimal_mark": _answer("[FILE=]point|comma", "With comma, 1.230 is above a thousand."),
    "sheet": _answer("[FILE=]NAME", "The sheet of a workbook."),
    "encoding": EncodingNames,
}


def takes_axis(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the axis argument and these flags, as its first parameter `axis`."""
    first, *own = inspect.signature(command).parameters.values()
    taken = {parameter.name for parameter in own}  # --encoding, where it reads a checkpoint too

    @wraps(command)
    def run(axis: str, **flags: Any) -> None:
        from biasline.cli.axes import AxisArguments

        lists = {name: value for name in _LISTS if (value := flags[name])}
        answers: Any = {topic: flags[topic] or () for topic in _TOPICS}
        rest = {name: value for name, value in flags.items() if name in taken}
        command(axis=AxisArguments(axis, answers=answers, **lists), **rest)

    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in (_LISTS | _TOPICS).items()
        if name not in taken
    ]
    parameters = [first.replace(annotation=_SOURCE), *own, *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
