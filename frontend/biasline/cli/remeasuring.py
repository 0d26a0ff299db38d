"""`biasline remeasure`."""

import time
from collections.abc import Sequence

from biasline.cli.terminal import bars, err, print_json
from biasline.client import Client
from biasline.domain.errors import BiaslineError, error_for
from biasline.domain.formatting import sentence_case
from biasline.domain.jobs import Job
from biasline.domain.measures.remeasure import MEASURING_JOBS, Remeasuring
from biasline.domain.studies.study import ACTIVE, Status

_PAGE = 1000
_POLL_SECONDS = 1


def run_remeasure(subject: str, older: bool, wait: bool) -> None:
    with Client() as client:
        started = client.remeasure(subject, older)
        print_json(started.model_dump())
        err.print(started.note)
        if wait:
            _wait(client, started)


def _wait(client: Client, started: Remeasuring) -> None:
    """For the jobs themselves, as a run's status does not wait for every sweep."""
    total, told = len(started.jobs), set[str]()
    with bars() as progress:
        while left := _jobs(client, started, ACTIVE):
            progress.show("Measuring again", total - len(left), total)
            for notice in set(client.workload().notices) - told:
                err.print(notice)
                told.add(notice)
            time.sleep(_POLL_SECONDS)
    for job in _jobs(client, started, ("failed", "cancelled")):
        where = f"{sentence_case(job.run_label)} keeps some of its earlier results"
        if job.error:
            raise error_for(job.error.code, f"{where}: {job.error.message}")
        raise BiaslineError(f"{where}, as a job was cancelled; retry it on the Jobs page.")


def _jobs(client: Client, started: Remeasuring, statuses: Sequence[Status]) -> list[Job]:
    found: list[Job] = []
    while True:
        page = client.jobs(started.study, statuses, MEASURING_JOBS, _PAGE, len(found))
        found += page.items
        if len(page.items) < _PAGE:
            ours = set(started.jobs)
            return [job for job in found if job.id in ours]
