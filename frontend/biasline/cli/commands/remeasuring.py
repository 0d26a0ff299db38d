"""The flags of `biasline remeasure`."""

from typing import Annotated

import typer
from typer import Argument, Option

from biasline.cli.commands.flags import Json, Wait

app = typer.Typer()


@app.command()
def remeasure(
    subject: Annotated[str, Argument(metavar="ID", help="A study, or one run.")],
    older: Annotated[
        bool, Option("--older", help="Only the results of an older version of a measure.")
    ] = False,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Measure stored checkpoints again, replace their results, and print the ids as JSON."""
    from biasline.cli.remeasuring import run_remeasure

    run_remeasure(subject, older, wait)
