"""The flags of `biasline trace`, `fork` and `forks`."""

from typing import Annotated

import typer
from typer import Argument, Option

from biasline.cli.commands.flags import Json, StudyAxis

app = typer.Typer()

TheRun = Annotated[
    str, Argument(metavar="RUN", help="A run trained here, or a study with one run.")
]


@app.command()
def trace(
    run: TheRun,
    word: Annotated[str, Argument(metavar="WORD", help="Any word of the model's vocabulary.")],
    top: Annotated[int, Option(min=1, max=1000, help="How many passages to print.")] = 10,
    towards: Annotated[
        str | None, Option(metavar="GROUP", help="Only those that pushed this way.")
    ] = None,
    start: Annotated[
        int | None, Option("--from", metavar="STEP", min=0, help="A checkpoint; else the first.")
    ] = None,
    end: Annotated[
        int | None, Option("--to", metavar="STEP", min=0, help="A checkpoint; else the latest.")
    ] = None,
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Rank the passages that a run read by their estimated push on a word's bias."""
    from biasline.cli.tracing import run_trace

    run_trace(run, word, top, towards, start, end, axis, json)


@app.command()
def fork(
    run: TheRun,
    change: Annotated[
        str, Argument(metavar="CHANGE", help="swap, balance, drop, drop-random or none.")
    ],
    start: Annotated[
        int | None,
        Option("--from", metavar="STEP", min=0, help="A checkpoint; else the trace's start, or 0."),
    ] = None,
    until: Annotated[
        int | None, Option("--to", metavar="STEP", min=0, help="A checkpoint; else the run's end.")
    ] = None,
    word: Annotated[
        str | None, Option(help="A target word: swap or balance only its passages.")
    ] = None,
    trace: Annotated[str | None, Option(metavar="ID", help="Whose passages to drop.")] = None,
    passages: Annotated[int | None, Option(min=1, help="How many to drop; else up to 100.")] = None,
    towards: Annotated[
        str | None,
        Option(metavar="GROUP", help="Else the way it moved from the other targets."),
    ] = None,
    controls: Annotated[
        bool, Option(help="Add an unchanged fork, and to drop one that drops at random.")
    ] = True,
    axis: StudyAxis = None,
    wait: Annotated[bool, Option("--wait", help="Return once they are measured.")] = False,
    json: Json = False,
) -> None:
    """Train on from a checkpoint with changed text, and print the forks' ids as JSON."""
    from biasline.cli.forking import run_fork

    asked = {"change": change.lower().replace("-", "_"), "step": start, "until": until}
    dropping = {"trace": trace, "passages": passages, "towards": towards}
    run_fork(run, {**asked, **dropping, "word": word, "controls": controls}, axis, wait)


@app.command()
def forks(
    run: TheRun,
    word: Annotated[str | None, Option(help="A target word; else only the whole model.")] = None,
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Compare a run's forks with their controls."""
    from biasline.cli.forking import run_forks

    run_forks(run, word, axis, json)
