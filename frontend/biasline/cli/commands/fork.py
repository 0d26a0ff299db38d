"""`biasline fork` and `biasline forks`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import Json, OneRun, StudyAxis, one_run
from biasline.cli.output import err, out, print_json, print_table
from biasline.domain.errors import InputError, unknown_name

if TYPE_CHECKING:
    from biasline.domain.studies.attribution import ForkComparison

app = typer.Typer()


@app.command()
def fork(
    run: OneRun,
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
    from biasline.cli.progress import wait_for
    from biasline.client import Client
    from biasline.domain.studies.attribution import ForkRequest

    asked = {"change": change.lower().replace("-", "_"), "step": start, "until": until}
    dropping = {"trace": trace, "passages": passages, "towards": towards}
    request = ForkRequest.parse({**asked, **dropping, "word": word, "controls": controls})
    with Client().on_axis(axis) as client:
        parent = one_run(client, run)
        forks = client.fork(parent.id, request)
        ids = [fork.id for fork in forks]
        print_json({"study": parent.study, "runs": ids})
        for fork in forks:
            err.print(f"{fork.id}: {fork.arm}")
        if wait:
            wait_for(client, parent.study, forks=ids)
        err.print(f"To compare them: biasline forks {parent.id} [--word WORD]")


@app.command()
def forks(
    run: OneRun,
    word: Annotated[str | None, Option(help="A target word; else only the whole model.")] = None,
    axis: StudyAxis = None,
    json: Json = False,
) -> None:
    """Compare a run's forks with their controls."""
    from biasline.analysis.forks import OF_THE_MODEL, OF_THE_WORD, describe_state
    from biasline.client import Client

    with Client().on_axis(axis) as client:
        parent = one_run(client, run)
        targets = client.study(parent.study).axis.targets
        if word is not None and word not in targets:
            raise InputError(unknown_name("target word", word, targets))
        branches = client.forks(parent.id, word)
    if json:
        print_json({"forks": [branch.model_dump(mode="json") for branch in branches]})
        return
    if not branches:
        out.print("The run has no fork; start one with `biasline fork`.")
    for branch in branches:
        out.print(branch.run.arm, style="bold")
        out.print(f"{branch.run.id}: {describe_state(branch)}")
        names = [name for name in (*OF_THE_WORD, *OF_THE_MODEL) if name in branch.start]
        header = ["", "At its start", "At its end", "Minus the control"]
        print_table("", header, [_row(branch, name, word) for name in names])
    if branches and word:
        out.print("A relative bias is the word's minus the mean of the other target words.")


def _row(branch: "ForkComparison", name: str, word: str | None) -> list[str]:
    from biasline.analysis.attribution import signed
    from biasline.analysis.forks import LABELS, OF_THE_WORD
    from biasline.domain.formatting import number

    label, digits = LABELS[name]
    end, difference = branch.end.get(name), branch.difference.get(name)
    return [
        f"{label} of “{word}”" if name in OF_THE_WORD else label,
        number(branch.start[name], digits),
        "" if end is None else number(end, digits),
        "" if difference is None else signed(difference, digits),
    ]
