"""`biasline remeasure`."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import Json, Wait
from biasline.cli.output import bars, err, print_json
from biasline.domain.errors import BiaslineError, error_for

if TYPE_CHECKING:
    from biasline.client import Client
    from biasline.domain.jobs import Job
    from biasline.domain.measures.remeasure import Remeasuring
    from biasline.domain.studies.run import Status

app = typer.Typer()

_PAGE = 1000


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
    from biasline.client import Client

    with Client() as client:
        started = client.remeasure(subject, older)
        print_json(started.model_dump())
        err.print(started.note)
        if wait:
            _wait(client, started)


def _wait(client: "Client", started: "Remeasuring") -> None:
    """For the jobs themselves, as a run's status does not wait for every sweep."""
    from biasline.cli.progress import pause_since
    from biasline.domain.formatting import sentence_case
    from biasline.domain.studies.run import ACTIVE

    total, told, since = len(started.jobs), set[str](), time.monotonic()
    with bars() as progress:
        while left := _jobs(client, started, ACTIVE):
            progress.show("Measuring again", total - len(left), total)
            for notice in set(client.workload().notices) - told:
                err.print(notice)
                told.add(notice)
            pause_since(since)
    for job in _jobs(client, started, ("failed", "cancelled")):
        where = f"{sentence_case(job.run_label)} keeps some of its earlier results"
        if job.error:
            raise error_for(job.error.code, f"{where}: {job.error.message}")
        raise BiaslineError(f"{where}, as a job was cancelled; retry it on the Jobs page.")


def _jobs(client: "Client", started: "Remeasuring", statuses: "Sequence[Status]") -> "list[Job]":
    from biasline.domain.jobs import Job
    from biasline.domain.measures.remeasure import MEASURING_JOBS

    found: list[Job] = []
    while True:
        page = client.jobs(started.study, statuses, MEASURING_JOBS, _PAGE, len(found))
        found += page.items
        if len(page.items) < _PAGE:
            ours = set(started.jobs)
            return [job for job in found if job.id in ours]
