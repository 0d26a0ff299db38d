"""A worker: takes jobs from the queues, each into a child process, until it is told to stop."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import NoReturn

from biasline.domain.errors import BiaslineError
from biasline.domain.jobs import QUEUES
from biasline.domain.logging import log, start_logging
from biasline.domain.operations import lanes_for
from biasline.domain.settings import Settings
from biasline.jobs.runtime.delivery import Deliveries
from biasline.jobs.runtime.heartbeat import BEATS_PER_LEASE, Heartbeat
from biasline.jobs.runtime.liveness import LivenessLock
from biasline.jobs.runtime.outages import retry_forever
from biasline.jobs.runtime.plugins import installed_measures
from biasline.jobs.runtime.pools import Pool
from biasline.jobs.runtime.processes import watch_parent
from biasline.jobs.runtime.resources import find_device, pool_of, share_out, usable_threads
from biasline.jobs.runtime.supervisor import Stopping
from biasline.store.blobs.ownership import require_own_blobs
from biasline.store.blobs.staging import Staging
from biasline.store.db.errors import explain, first_line
from biasline.store.db.migrate import NewerSchemaError, open_store
from biasline.store.queue.workers import Identity, sign_off
from biasline.store.studies.measures import offer_measure

_HANDING_BACK_SECONDS = 5


class Worker:
    def __init__(self, settings: Settings, queues: Sequence[str], stopping: Stopping) -> None:
        settings = settings.model_copy(update={"device": find_device(settings.device)})
        self.store = store = open_store(settings, for_worker=True)
        retry_forever(lambda: require_own_blobs(store))
        self.stopping, self.status = stopping, 0
        self._liveness = liveness = LivenessLock(settings.home)
        self._measures = installed_measures()
        threads, names = settings.threads or usable_threads(), [m.name for m in self._measures]
        lanes, about = lanes_for([*queues], settings.device, names), version("biasline")
        self.identity = Identity(
            liveness.id, liveness.host, [*queues], settings.device, threads, about, names
        )
        self._pools = [
            Pool(
                store, liveness.id, name, [n for n in lanes if pool_of(n) == name], share, stopping
            )
            for name, share in share_out(threads, queues, settings.train_jobs).items()
        ]
        self._deliveries = Deliveries(store, liveness.id, self._pools)
        self._heartbeat = Heartbeat(store, self.identity, liveness, self._pools, self._deliveries)
        self._intakes = Staging(settings, "intake")
        self._pause = settings.takeover_seconds / BEATS_PER_LEASE
        self._ended, self._beating = threading.Event(), threading.Lock()

    def start(self) -> None:
        retry_forever(self._offer_measures)
        self._heartbeat.beat()
        self._deliveries.listen()
        for duty in (self._beat, self._go_round):
            threading.Thread(target=duty, daemon=True).start()
        log.info("The worker is ready.", worker=self.identity.id, queues=self.identity.queues)

    def _offer_measures(self) -> None:
        for spec in self._measures:
            with self.store.write() as connection:
                offer_measure(connection, spec)

    def expect_imports(self) -> None:
        """Only a worker that shares the server's home sees them coming."""
        for pool in self._pools if self._intakes.is_busy() else ():
            pool.warm_up()

    def finish(self, drain: float) -> None:
        """Give the jobs `drain` seconds to end or reach a checkpoint, then hand them back."""
        log.info("The worker is stopping.", worker=self.identity.id)
        threading.Thread(target=self._beat_once, daemon=True).start()
        self._await_jobs(drain, self.stopping.due)
        self.stopping.due.set()
        self._await_jobs(_HANDING_BACK_SECONDS, threading.Event())
        leaving = threading.Thread(target=self._leave, daemon=True)
        leaving.start()
        leaving.join(_HANDING_BACK_SECONDS)  # without a database, the others will miss us

    def _await_jobs(self, seconds: float, enough: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        while any(pool.tokens for pool in self._pools) and time.monotonic() < deadline:
            if enough.is_set():
                return
            time.sleep(0.05)

    def _leave(self) -> None:
        self._ended.set()
        with suppress(BiaslineError, OSError), self._beating:
            for pool in self._pools:
                pool.retire_idle()
            with self.store.write() as connection:
                sign_off(connection, [self.identity.id])
            self._liveness.forget([self.identity.id])

    def _beat_once(self) -> None:
        with self._beating:
            if not self._ended.is_set():
                self._heartbeat.beat(self.stopping.begun.is_set())

    def _beat(self) -> None:
        while not self._ended.wait(self._pause):
            self._beat_once()

    def _go_round(self) -> None:
        while not self.stopping.begun.is_set():
            try:
                for pool in self._pools:
                    pool.retire_idle()
                self._heartbeat.go_round()
            except NewerSchemaError as error:
                log.error(str(error))
                self.status = 2
                self.stopping.due.set()
                self.stopping.begun.set()
            except Exception as error:
                if isinstance(error, BiaslineError) or explain(error):
                    log.debug("A round was left out.", cause=first_line(error))
                else:
                    log.exception("A round failed.")
            time.sleep(self._pause)


def run_worker(
    settings: Settings,
    queues: Sequence[str] = QUEUES,
    drain: float = 0,
    on_ready: Callable[[Identity], object] = lambda worker: None,
    stopping: Stopping | None = None,
) -> NoReturn:
    """Work until SIGINT or SIGTERM, then end the process. A second signal cuts `drain` short."""
    stopping = stopping or Stopping()
    start_logging(settings)
    worker = Worker(settings, queues, stopping)

    def stop(*_: object) -> None:
        (stopping.due if stopping.begun.is_set() else stopping.begun).set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    worker.start()
    on_ready(worker.identity)
    while not stopping.begun.is_set():  # waiting on it could deadlock with the handler's `set`
        with suppress(OSError):
            worker.expect_imports()
        time.sleep(0.1)
    worker.finish(drain)
    sys.stderr.flush()
    os._exit(worker.status)  # DBOS would wait for the deliveries that are open


if __name__ == "__main__":  # as the child of `biasline serve`
    orphaned = Stopping()
    watch_parent(orphaned.begun.set)
    try:
        run_worker(Settings(), on_ready=lambda _: os.write(1, b"ready\n"), stopping=orphaned)
    except BiaslineError as refusal:
        sys.exit(str(refusal))
