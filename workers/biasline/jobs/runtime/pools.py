"""A worker's room for jobs of one kind. Each kind has its own, so none can starve another."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from structlog.contextvars import bound_contextvars

from biasline.domain.errors import BiaslineError
from biasline.domain.logging import log
from biasline.domain.operations import EMBEDDINGS_LANE
from biasline.jobs.runtime.outages import retry_forever
from biasline.jobs.runtime.resources import Share
from biasline.jobs.runtime.supervisor import JobProcess, Stopping, supervise
from biasline.store.db.engine import Store
from biasline.store.db.errors import first_line
from biasline.store.queue.leases import Lease, LeaseLostError, new_token, take

# A process is kept for the next job, which then finds torch and the model loaded.
_KEPT_SECONDS = {"train": 0, "interactive": 900}
_KEPT_SECONDS_OTHERWISE = 120
_MEASURING = {
    EMBEDDINGS_LANE: ("biasline.jobs.tasks.measure",),
    "analysis": ("biasline.jobs.tasks.measure", "transformers.modeling_utils"),
}


@dataclass
class Pool:
    store: Store
    worker: str
    name: str
    lanes: list[str]
    share: Share
    stopping: Stopping
    tokens: set[str] = field(default_factory=set)
    """Of the leases that are held, or are about to be."""
    _idle: list[JobProcess] = field(default_factory=list)
    _changed: threading.Condition = field(default_factory=threading.Condition)

    def start(self, job: str, attempt: int) -> bool:
        """Run the job, unless someone has it or it has ended. False if there is no room."""
        token = new_token()
        with self._changed:
            if not self._has_room():
                return False
            self.tokens.add(token)
        lease = None
        try:
            lease = retry_forever(
                lambda: take(self.store, job, attempt, self.worker, token, self.lanes)
            )
        finally:
            if lease:
                threading.Thread(target=self._run, args=(lease,), daemon=True).start()
            else:
                self._free(token)
        return True

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(self._has_room)

    def warm_up(self) -> None:
        """Checkpoints are being read, so a process loads its libraries meanwhile."""
        with self._changed:
            if self.name in _MEASURING and not (self._idle or self.tokens):
                settings, modules = self.store.settings, _MEASURING[self.name]
                self._idle.append(JobProcess(settings, self.name, self.share.threads, *modules))

    def retire_idle(self) -> None:
        due = time.monotonic() - _KEPT_SECONDS.get(self.name, _KEPT_SECONDS_OTHERWISE)
        with self._changed:
            for process in list(self._idle):
                if process.used_at <= due or not process.is_alive or self.stopping.begun.is_set():
                    self._idle.remove(process)
                    process.end()

    def _has_room(self) -> bool:
        return len(self.tokens) < self.share.slots and not self.stopping.begun.is_set()

    def _run(self, lease: Lease) -> None:
        process = None
        with bound_contextvars(job=lease.job, run=lease.run):
            log.info("A job started.", pool=self.name)
            try:
                process = self._process()
                supervise(lease, process, self.stopping)
                with self._changed:
                    self._idle.append(process)
                self.retire_idle()
            except Exception as error:
                log.exception("The worker could not see the job through.")
                if process:
                    process.end()
                with suppress(LeaseLostError, BiaslineError):  # else the heartbeat hands it back
                    cause = f"The worker could not run the job ({first_line(error)})"
                    lease.hand_back(cause, "crashes", "see the worker's log")
            finally:
                self._free(lease.token)

    def _process(self) -> JobProcess:
        with self._changed:
            self.retire_idle()
            if self._idle:
                return self._idle.pop()
        return JobProcess(self.store.settings, self.name, self.share.threads)

    def _free(self, token: str) -> None:
        with self._changed:
            self.tokens.remove(token)
            self._changed.notify_all()
