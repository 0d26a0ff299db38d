"""A worker: takes jobs from DBOS's queues until it is told to stop."""

import itertools
import logging
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from dbos import DBOS
from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from biasline.domain.resources import QUEUES
from biasline.domain.settings import Settings
from biasline.jobs.dispatch import Dispatcher
from biasline.jobs.processes import watch_parent
from biasline.store.database import APPLICATION
from biasline.store.jobs import HEARTBEAT_SECONDS, beat
from biasline.store.schema import open_store
from biasline.store.submission import EMBEDDINGS_LANE, ENGINE_VERSION, WORKFLOW

_PREDECESSOR_SECONDS = 3


def run_worker(
    settings: Settings,
    queues: Sequence[str] = QUEUES,
    stop: threading.Event | None = None,
    on_ready: Callable[[str], object] = lambda worker: None,
) -> NoReturn:
    """Work until SIGINT, SIGTERM or `stop`, then end the process.

    Jobs under way are dropped, not awaited: the next worker with this id resumes them.
    """
    stop = stop or threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    store = open_store(settings)
    worker, _lock = _identity(settings)
    dispatcher = Dispatcher(store, worker)
    _launch(dispatcher, queues)
    on_ready(worker)
    try:
        while not stop.is_set():
            try:
                with store.write() as connection:
                    beat(connection, worker, socket.gethostname(), queues)
            except DBAPIError as error:
                logging.getLogger(__name__).warning("No heartbeat was stored: %s", error.orig)
            stop.wait(HEARTBEAT_SECONDS)
    finally:
        dispatcher.shut_down()
    with suppress(DBAPIError), store.write() as connection:
        beat(connection, worker, socket.gethostname(), queues, stopped=True)
    sys.stderr.flush()
    os._exit(0)  # a measure that is under way would otherwise hold up the exit


def _identity(settings: Settings) -> tuple[str, BaseFileLock]:
    """The lowest id of this home that no living process holds.

    DBOS gives a dead worker's jobs only to a worker with the same id, and two processes with one
    id would both run them. So ids are stable, and locked.
    """
    folder = settings.home / "workers"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "home.lock"):
        if not (folder / "home").exists():
            (folder / "home").write_text(secrets.token_hex(3))
        home = (folder / "home").read_text()
    for slot in itertools.count(1):
        lock = FileLock(folder / f"{slot}.lock")
        with suppress(Timeout):
            lock.acquire(timeout=_PREDECESSOR_SECONDS if slot == 1 else 0)
            break
    return f"worker-{home}-{slot}", lock


def _launch(dispatcher: Dispatcher, queues: Sequence[str]) -> None:
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": dispatcher.store.url,
            "application_version": ENGINE_VERSION,
            "executor_id": dispatcher.worker,
            "run_migrations": False,
            "log_level": "ERROR",
        }
    )

    @DBOS.step(name="work", retries_allowed=True, max_attempts=10)  # rides out a database outage
    def work(job: str, attempt: int) -> None:
        dispatcher.run(job, attempt)

    # A job that keeps crashing is stopped by `claims.take`, which can also tell the user why.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=10_000)
    def run_job(job: str, attempt: int) -> None:
        work(job, attempt)

    queues = [*queues, *[EMBEDDINGS_LANE] * ("analysis" in queues)]
    DBOS.listen_queues(queues)
    DBOS.launch()
    for queue in queues:
        at_once = dispatcher.store.settings.train_jobs if queue == "train" else 1
        DBOS.register_queue(
            queue, worker_concurrency=at_once, polling_interval_sec=0.2, on_conflict="always_update"
        )


if __name__ == "__main__":  # as the child of `biasline serve`
    orphaned = threading.Event()
    watch_parent(orphaned.set)
    run_worker(Settings(), stop=orphaned)
