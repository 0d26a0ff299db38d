"""`biasline remove`, `rename` and `cancel`: taking back what was added or started by mistake."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import StudyOrRun, refuse_flags, study_of
from biasline.cli.output import err, print_ids, print_json, printable
from biasline.domain.errors import ConflictError, InputError

if TYPE_CHECKING:
    from biasline.client import Client
    from biasline.domain.studies.contents import ContentKind

app = typer.Typer()


@app.command()
def remove(
    subject: StudyOrRun,
    arm: Annotated[str | None, Option(metavar="NAME", help="An arm, fork or system.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Only this seed of it.")] = None,
    step: Annotated[int | None, Option(metavar="N", help="Only this checkpoint.")] = None,
    axis: Annotated[str | None, Option(metavar="NAME", help="An axis that was added.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove an arm, a run, a checkpoint or an added axis from a study, for good."""
    from biasline.client import Client

    with Client() as client:
        study = study_of(client, subject)
        if axis is not None:
            refuse_flags("an axis", arm=arm, seed=seed, step=step)
        kind: ContentKind
        kind, name = ("axis", axis) if axis else _chosen(client, subject, arm, seed, step)
        removal = client.removal(study, kind, name)
        if removal.refusal:
            raise ConflictError(removal.refusal)
        along = [f"It also removes {each}." for each in removal.dependants]
        for line in (f"To be removed: {removal.subject}.", removal.summary, *along, *removal.notes):
            err.print(printable(line))
        if not (yes or sys.stdin.isatty()):
            raise InputError("Nothing was removed; add --yes to go ahead.")
        if yes or typer.confirm("Remove it?", err=True):
            print_json(client.remove(study, kind, name, bool(along)).model_dump())


def _chosen(
    client: "Client", subject: str, arm: str | None, seed: int | None, step: int | None
) -> "tuple[ContentKind, str]":
    from biasline.domain.formatting import clock_name, listing

    if subject.startswith("run-"):
        refuse_flags("a run", arm=arm, seed=seed)
        runs = [client.run(subject)]
    elif seed is None and step is None:
        if not arm:
            raise InputError("Say what to remove, with --arm, --seed, --step or --axis.")
        return "arm", arm
    elif (study := client.study(subject)).names_arm and not arm:
        raise InputError(f"The study has the arms {listing([*study.arms], 4)}; name one (--arm).")
    elif len(runs := study.choose_runs(seed, arm)) > 1:
        raise InputError(f"The arm has the seeds {listing([r.seed for r in runs])}; give --seed.")
    if step is None:
        return "run", runs[0].id
    offset = 0
    while found := client.checkpoints(runs[0].id, offset=offset).items:
        if key := next((each.id for each in found if each.step == step), None):
            return "checkpoint", key
        offset += len(found)
    raise InputError(f"The run has no checkpoint at {clock_name(runs[0].clock, step)}.")


@app.command()
def rename(
    study: StudyOrRun,
    arm: Annotated[str, Argument(help="An arm, a fork or a translation system.")],
    name: Annotated[str, Argument(help="Its new name.")],
) -> None:
    """Give one of a study's arms another name."""
    from biasline.client import Client

    with Client() as client:
        print_ids(client.rename_arm(study_of(client, study), arm, name))


@app.command()
def cancel(
    subject: Annotated[str, Argument(metavar="ID", help="A study, or one run.")],
    sweeps: Annotated[
        bool, Option("--sweeps", help="Only the study's sweeps, which judge the erasers.")
    ] = False,
) -> None:
    """Cancel all queued and running jobs of a study or a run. What is stored stays."""
    from biasline.client import Client
    from biasline.domain.formatting import plural

    with Client() as client:
        if subject.startswith("run-"):
            refuse_flags("a run", sweeps=sweeps)
            err.print(f"Cancelled {printable(client.cancel_run(subject).label)}.")
        else:
            err.print(f"Cancelled {plural(client.cancel_study(subject, sweeps).jobs, 'job')}.")
