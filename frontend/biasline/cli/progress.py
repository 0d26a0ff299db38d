"""Following a study until its runs end."""

import time
from collections import defaultdict
from collections.abc import Collection

from biasline.cli.output import Bars, bars, err
from biasline.client import Client
from biasline.domain.errors import BiaslineError, UnreachableError, error_for
from biasline.domain.formatting import compact, duration, plural, sentence_case
from biasline.domain.jobs import Job
from biasline.domain.studies.run import ACTIVE, Run
from biasline.domain.studies.study import Study

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 1
_RESTART_SECONDS = 60
_WORKER_SECONDS = 20


def pause_since(started: float) -> None:
    """Sleep between two polls. Short work is seen to end at once, and long work costs little."""
    time.sleep(min(_SHORTEST_PAUSE + (time.monotonic() - started) / 5, _LONGEST_PAUSE))


def wait_for(
    client: Client, study_id: str, ignored: Collection[str] = (), forks: Collection[str] = ()
) -> Study:
    """Return once every run has finished; raise the error of one that did not, unless `ignored`.

    If `forks` names some of its forks, the wait is for those instead.
    A server that is restarted within a minute does not end the wait.
    """
    started = heard = time.monotonic()
    warned = False
    with bars() as progress:
        while True:
            try:
                study = client.study(study_id)
                jobs = client.jobs(study_id, ACTIVE, limit=1000).items
                notices = client.workload().notices
                heard = time.monotonic()
            except UnreachableError:
                if time.monotonic() - heard > _RESTART_SECONDS:
                    raise
            else:
                runs = [run for run in study.forks if run.id in forks] or study.runs
                if not any(run.status in ACTIVE for run in runs):
                    _conclude([run for run in runs if run.id not in ignored])
                    for sentence in failed_measures(client, study, runs).values():
                        err.print(sentence)
                    return study
                for run in runs:
                    _show(progress, run, [job for job in jobs if job.run == run.id])
                if notices and not warned and heard - started > _WORKER_SECONDS:
                    warned = True
                    err.print(" ".join(notices))
            pause_since(started)


def _show(progress: Bars, run: Run, jobs: list[Job]) -> None:
    training = next((job for job in jobs if job.kind == "train"), None)
    label = run.label
    if training is None:
        state = f"measuring, {plural(len(jobs), 'job')} left" if jobs else run.status
        busy = next((job for job in jobs if job.stage and job.total), None)
        done, total = (busy.done, busy.total) if busy else (1, 1)
        progress.show(label, done, total, run.id, f"{state}: {busy.stage}" if busy else state)
        return
    note = training.stage or "queued"
    if training.rate and training.seconds_left is not None:
        note = f"{compact(training.rate)} {training.unit}/s, {duration(training.seconds_left)} left"
    progress.show(label, training.done, training.total or 1, run.id, note)


def _conclude(runs: list[Run]) -> None:
    for run in runs:
        if run.error:
            raise error_for(run.error.code, f"{_named(run)}: {run.error.message}")
    if cancelled := [run for run in runs if run.status == "cancelled"]:
        raise BiaslineError(f"{_named(cancelled[0])} was cancelled; retry it on the Jobs page.")


def failed_measures(client: Client, study: Study, runs: list[Run]) -> dict[str, str]:
    """A sentence for each plug-in's measure that failed. That does not fail its run."""
    jobs = (
        client.jobs(study.id, ["failed"], ["added_measure"], 1000).items if study.measures else []
    )
    failed, ids = defaultdict(list), {run.id for run in runs}
    for job in jobs:
        if job.error and job.measure and job.run in ids:
            failed[job.measure].append(f"{job.error.message} ({job.id})")
    return {
        name: f"The measure {name} failed at {plural(len(causes), 'checkpoint')}. {causes[0]}"
        for name, causes in failed.items()
    }


def _named(run: Run) -> str:
    return run.label if run.system else sentence_case(run.label)
