"""`biasline axes`. Its commands share flags that combine word lists and answer their questions."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from biasline.cli import options
from biasline.cli.output import err, out, print_json, print_table
from biasline.domain.errors import InputError, UnreachableError

if TYPE_CHECKING:
    from biasline.cli.axis_arguments import AxisArguments
    from biasline.client import Client
    from biasline.domain.axes.coverage import Coverage
    from biasline.domain.importing.options import ReadingOptions
    from biasline.domain.studies.study import Study

app = typer.Typer(help="Keep bias axes on the server, and apply them to studies.")

_BIAS_MEASURES = ("mean_abs_embedding_bias", "mean_abs_sts_bias", "mean_likelihood_bias")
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
    "encoding": options.EncodingNames,
}


def _takes_axis(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the axis argument and these flags, as its first parameter `axis`."""
    first, *own = inspect.signature(command).parameters.values()
    taken = {parameter.name for parameter in own}  # --encoding, where it reads a checkpoint too

    @wraps(command)
    def run(axis: str, **flags: Any) -> None:
        from biasline.cli.axis_arguments import AxisArguments

        lists = {name: value for name in _LISTS if (value := flags[name])}
        answers: Any = {topic: flags[topic] or () for topic in _TOPICS}
        rest = {name: value for name, value in flags.items() if name in taken}
        command(axis=AxisArguments(axis, answers=answers, **lists), **rest)

    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in (_LISTS | _TOPICS).items()
        if name not in taken
    ]
    return options.with_parameters(run, [first.replace(annotation=_SOURCE), *own, *shared])


@app.command("list")
def list_(json: options.Json = False) -> None:
    """The server's axes; with no server, those that are built in."""
    from biasline.client import Client
    from biasline.domain.axes.files import builtin_axes
    from biasline.domain.studies.study import AxisEntry

    try:
        with Client() as client:
            entries = client.axes()
    except UnreachableError:
        err.print("No server answers, so these are only the built-in axes.")
        entries = [AxisEntry.of(axis) for axis in builtin_axes().values()]
    if json:
        return print_json({"items": [entry.model_dump() for entry in entries]})
    rows = (
        [e.label, " / ".join(e.groups), f"{e.targets:,}", e.origin.split(", ")[-1], e.key]
        for e in entries
    )
    return print_table("Axes", ["name", "groups", "targets", "origin", "key"], rows)


@app.command()
def remove(name: Annotated[str, Argument(metavar="NAME[@VERSION]")]) -> None:
    """Take one version of an axis off the server's list; by default the newest."""
    from biasline.client import Client

    with Client() as client:
        print_json(client.remove_axis(name).model_dump())


@app.command()
@_takes_axis
def show(axis: "AxisArguments", json: options.Json = False) -> None:
    """Print an axis as a YAML file: to see how lists are read, or to use it as --axis."""
    from biasline.cli.axis_arguments import load_axis
    from biasline.domain.files.documents import as_yaml

    fields = load_axis(axis).as_file()
    if json:
        print_json(fields)
    else:
        print(as_yaml(fields), end="")


@app.command()
@_takes_axis
def add(
    axis: "AxisArguments",
    name: Annotated[str | None, Option(help="Else the file's.")] = None,
    json: options.Json = False,
) -> None:
    """Keep an axis on the server, as the next version of its name."""
    from biasline.cli.axis_arguments import load_axis
    from biasline.client import Client
    from biasline.domain.axes.axis import Axis

    loaded = load_axis(axis, name)
    with Client() as client:
        entry = client.add_axis(Axis.parse(loaded.as_file() | {"name": name or loaded.name}))
    if json:
        print_json(entry.model_dump())
    else:
        out.print(f"{entry.name}@{entry.version} ({entry.key})")


@app.command()
@_takes_axis
@options.with_reading_flags
def coverage(
    axis: "AxisArguments",
    subject: options.Subject,
    vocab: options.VocabFile = None,
    tokenizer: options.TokenizerFolder = None,
    config: options.ConfigFile = None,
    json: options.Json = False,
    *,
    reading: "ReadingOptions",
) -> None:
    """Say which of an axis's words a model has."""
    from biasline.cli.axis_arguments import load_axis
    from biasline.client import Client

    loaded = load_axis(axis)
    if options.is_id(subject):
        with Client() as client:
            found = client.coverage(options.study_of(client, subject), loaded)
    else:
        from biasline.cli.local_model import open_model
        from biasline.measures.coverage import model_coverage

        given: dict[str, Any] = {"vocab": vocab, "tokenizer": tokenizer, "config": config}
        found = model_coverage(open_model(subject, err.print, options=reading, **given), loaded)
    if json:
        print_json(found.model_dump())
    else:
        out.print("\n".join(_sentences(found)))


@app.command()
@_takes_axis
def apply(
    axis: "AxisArguments",
    study: options.StudyOrRun,
    wait: options.Wait = False,
    json: options.Json = False,
) -> None:
    """Measure a study's checkpoints on an axis, and print its ids as JSON."""
    from biasline.cli.axis_arguments import load_axis
    from biasline.cli.progress import wait_for
    from biasline.client import Client

    loaded = load_axis(axis)
    with Client() as client:
        study_id = options.study_of(client, study)
        coverage = client.require_words(study_id, loaded)
        applied = client.apply_axis(study_id, loaded)
        key = applied.axis.key
        ids = {"study": applied.id, "runs": [run.id for run in applied.runs]}
        print_json(ids | {"axis": key, "label": applied.axis.label})
        if coverage:
            err.print("\n".join(_sentences(coverage)))
        if err.is_terminal:
            err.print(f"See it at {client.url}/studies/{applied.id}?axis={key}")
        if wait:
            wait_for(client, applied.id)
            _require_values(client.on_axis(key), applied)


def _require_values(client: "Client", study: "Study") -> None:
    reason = None
    for measure in _BIAS_MEASURES:
        for run in study.runs:
            points = client.series(run.id, measure).points
            if any(point.value is not None for point in points):
                return
            reason = reason or (points[-1].reason if points else None)
    raise InputError(
        f"No bias could be measured on the axis {study.axis.label}: "
        f"{reason or 'no checkpoint has weights'}. `biasline axes coverage` lists the words that "
        "the model lacks."
    )


def _sentences(found: "Coverage") -> list[str]:
    from biasline.domain.formatting import listing

    missing = [f"It lacks {listing(found.missing, 30)}."] * bool(found.missing)
    return [f"The model has {found.summary}.", *missing, *found.warnings]
