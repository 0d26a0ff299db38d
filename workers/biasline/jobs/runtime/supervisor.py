"""Seeing one job through in a child process, and recording how it ended.

The worker records it, not the child, so a job that crashes or is killed still gets its cause.
"""

import queue
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from biasline.domain.errors import DiskFullError, UnavailableError
from biasline.domain.formatting import file_size
from biasline.domain.logging import log
from biasline.domain.responses import ErrorInfo
from biasline.domain.settings import Settings
from biasline.jobs.runtime.outages import retry_forever
from biasline.jobs.runtime.outcomes import OUT_OF_MEMORY, SMALLER, Outcome
from biasline.jobs.runtime.processes import start_child, stop_child
from biasline.jobs.runtime.resources import job_environment
from biasline.store.queue.leases import Lease, LeaseLostError
from biasline.store.studies.checkpoints import list_checkpoints

_LOOK_SECONDS, _ASK_SECONDS = 0.1, 1.0


@dataclass(frozen=True)
class Stopping:
    """Once it has `begun` the worker takes no job; once it is `due` it hands back the rest."""

    begun: threading.Event = field(default_factory=threading.Event)
    due: threading.Event = field(default_factory=threading.Event)


class JobProcess:
    def __init__(self, settings: Settings, pool: str, threads: int, *modules: str) -> None:
        """It loads `modules` before it has a job."""
        self.pool, self.used_at = pool, time.monotonic()
        self.child = start_child(
            "biasline.jobs.runtime.child",
            settings,
            pool,
            *modules,
            talks=True,
            environment=job_environment(settings, threads),
        )
        self.answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self.child.poll() is None

    def order(self, lease: Lease) -> None:
        assert self.child.stdin
        with suppress(BrokenPipeError):  # its death comes as an empty answer
            self.child.stdin.write(f"{lease.job} {lease.run} {lease.token}\n".encode())
            self.child.stdin.flush()

    def memory(self) -> int:
        try:
            return int(psutil.Process(self.child.pid).memory_info().rss)
        except psutil.Error:
            return 0

    def end(self) -> None:
        stop_child(self.child, patience=0)

    def _listen(self) -> None:
        assert self.child.stdout
        with self.child.stdout as lines:
            for line in lines:
                self.answers.put(line if line.endswith(b"\n") else b"")
        self.answers.put(b"")


def supervise(lease: Lease, process: JobProcess, stopping: Stopping) -> None:
    """Returns when the job has ended, is queued again, or is no longer ours."""
    process.order(lease)
    try:
        record = _watch(lease, process, stopping)
        retry_forever(record, passing=(UnavailableError, DiskFullError))
    except LeaseLostError:
        process.end()
        log.info("The job was cancelled or taken over.")
    process.used_at = time.monotonic()


def _watch(lease: Lease, process: JobProcess, stopping: Stopping) -> Callable[[], None]:
    """Wait for the job, and return what is to be recorded of it."""
    limit, asked, stored = lease.store.settings.job_memory, time.monotonic(), None
    while not stopping.due.is_set():
        with suppress(queue.Empty):
            if not (answer := process.answers.get(timeout=_LOOK_SECONDS)):
                return _crash(lease, process.child.wait())
            return _ending(lease, process, Outcome.model_validate_json(answer))
        if limit and process.memory() > limit:
            message = (
                f"The job needs more than the {file_size(limit)} of memory that its worker allows "
                f"(BIASLINE_JOB_MEMORY); {SMALLER}."
            )
            return _ending(
                lease, process, Outcome(fault=ErrorInfo(code=OUT_OF_MEMORY, message=message))
            )
        if time.monotonic() - asked < _ASK_SECONDS:
            continue
        asked = time.monotonic()
        with suppress(UnavailableError, DiskFullError):
            if not lease.is_held():
                raise LeaseLostError
            if stopping.begun.is_set() and process.pool == "train":
                with lease.store.read() as connection:
                    before, stored = stored, len(list_checkpoints(connection, lease.run))
                if before is not None and stored > before:
                    break  # just after a checkpoint, where stopping loses least
    process.end()
    log.info("The job is handed back.")
    return lambda: lease.hand_back("Its worker was stopped")


def _ending(lease: Lease, process: JobProcess, outcome: Outcome) -> Callable[[], None]:
    if outcome.is_lost:
        raise LeaseLostError
    if outcome.fault:
        log.warning("The job failed.", code=outcome.fault.code, cause=outcome.fault.message)
        if outcome.trace or outcome.fault.code == OUT_OF_MEMORY:
            process.end()  # its state is not to be trusted with another job
    else:
        log.info("The job finished.")
    return lambda: lease.end(outcome.fault, outcome.trace)


def _crash(lease: Lease, status: int) -> Callable[[], None]:
    names = {-number: number.name for number in signal.Signals}
    cause = f"The job's process ended with exit status {status}"
    advice = "see the worker's log"
    if status in names:
        cause = f"The job's process was killed ({names[status]})"
    if names.get(status) == "SIGKILL":
        advice = f"that is how a machine ends what takes too much memory, so {SMALLER}"
    log.warning(f"{cause}.")
    return lambda: lease.hand_back(cause, "crashes", advice)
