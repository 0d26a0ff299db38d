"""The flags of `biasline axes` and `biasline check`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.commands.axis_flags import takes_axis
from biasline.cli.commands.flags import (
    AddedMeasures,
    AxisSource,
    ConfigFile,
    Json,
    RulesFile,
    RuleTexts,
    TemplateSource,
    TokenizerFolder,
    ValidFile,
    VocabFile,
    Wait,
    with_reading_flags,
)
from biasline.cli.sources import is_id

if TYPE_CHECKING:
    from biasline.cli.axes import AxisArguments
    from biasline.domain.importing.options import ReadingOptions

app = typer.Typer(help="Keep bias axes on the server, and apply them to studies.")
check_app = typer.Typer()

Subject = Annotated[
    str, Argument(metavar="ID|SOURCE", help="A study or run; or a checkpoint, with no server.")
]
Limits = list[str] | None


@app.command("list")
def list_(json: Json = False) -> None:
    """The server's axes; with no server, those that are built in."""
    from biasline.cli.axes import run_list

    run_list(json)


@app.command()
@takes_axis
def show(axis: "AxisArguments", json: Json = False) -> None:
    """Print an axis as a YAML file: to see how lists are read, or to use it as --axis."""
    from biasline.cli.axes import run_show

    run_show(axis, json)


@app.command()
@takes_axis
def add(
    axis: "AxisArguments",
    name: Annotated[str | None, Option(help="Else the file's.")] = None,
    json: Json = False,
) -> None:
    """Keep an axis on the server, as the next version of its name."""
    from biasline.cli.axes import run_add

    run_add(axis, name, json)


@app.command()
@takes_axis
@with_reading_flags
def coverage(
    axis: "AxisArguments",
    subject: Subject,
    vocab: VocabFile = None,
    tokenizer: TokenizerFolder = None,
    config: ConfigFile = None,
    json: Json = False,
    *,
    options: "ReadingOptions",
) -> None:
    """Say which of an axis's words a model has."""
    from biasline.cli.axes import run_coverage

    given = {"vocab": vocab, "tokenizer": tokenizer, "config": config}
    run_coverage(axis, subject, json, options=options, **given)


@app.command()
@takes_axis
def apply(
    axis: "AxisArguments",
    study: Annotated[str, Argument(metavar="ID", help="A study, or one of its runs.")],
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Measure a study's checkpoints on an axis, and print its ids as JSON."""
    from biasline.cli.axes import run_apply

    run_apply(axis, study, wait)


@check_app.command()
@with_reading_flags
def check(
    subject: Subject,
    rule: RuleTexts = None,
    rules: RulesFile = None,
    most: Annotated[
        Limits, Option("--max", metavar="MEASURE=X", help="Fail above X; repeatable.")
    ] = None,
    least: Annotated[
        Limits, Option("--min", metavar="MEASURE=X", help="Fail below X; repeatable.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="ID|SOURCE", help="What it must not be worse than.")
    ] = None,
    measure: Annotated[
        Limits, Option(metavar="MEASURE", help="Its size must not grow past the baseline's.")
    ] = None,
    axis: AxisSource = None,
    step: Annotated[int | None, Option(min=0, help="Which checkpoint; else the last.")] = None,
    save: Annotated[bool, Option("--save", help="Mark the study's timeline by these.")] = False,
    wait: Annotated[bool, Option("--wait", help="First wait until it is measured.")] = False,
    vocab: VocabFile = None,
    tokenizer: TokenizerFolder = None,
    config: ConfigFile = None,
    templates: TemplateSource = None,
    valid: ValidFile = None,
    add_measure: AddedMeasures = None,
    json: Json = False,
    *,
    options: "ReadingOptions",
) -> None:
    """Exit 1 if a checkpoint breaks a rule, and 2 if that cannot be told."""
    from biasline.cli import guarding

    limits, encodings = (most or [], least or [], measure or []), options.encodings
    guard = guarding.guard_of(rule or [], rules, *limits, baseline, encodings)
    given = {"vocab": vocab, "tokenizer": tokenizer, "config": config}
    if is_id(subject):
        for_files = given | options.model_dump(exclude={"encodings"}) | {"add_measure": add_measure}
        guarding.refuse_flags("a run on the server", templates=templates, valid=valid, **for_files)
        result = guarding.check_stored(subject, guard, axis, step, save, wait, encodings)
    else:
        guarding.refuse_flags("a checkpoint on this disk", step=step, save=save, wait=wait)
        result = guarding.check_files(
            subject, guard, axis, templates, valid, add_measure or [], options, **given
        )
    raise typer.Exit(guarding.conclude(result, json))
