"""Reporting a job's progress, at most once a second. Reporting also notices a cancel."""

import time

from biasline.store.queue.leases import Lease

_PAUSE_SECONDS = 1


class Progress:
    """One stage of a job, of which `done` units were there before it began."""

    def __init__(
        self,
        lease: Lease,
        stage: str,
        unit: str | None = None,
        done: int = 0,
        total: int | None = None,
    ) -> None:
        self._lease, self._stage, self._unit, self._before = lease, stage, unit, done
        self._started = self._reported = time.monotonic()
        lease.report(stage, done, total, unit)

    def __call__(
        self, done: int, total: int | None, unit: str | None = None, stage: str | None = None
    ) -> None:
        if (now := time.monotonic()) - self._reported >= _PAUSE_SECONDS:
            self._reported = now
            rate = (done - self._before) / (now - self._started)
            self._lease.report(stage or self._stage, done, total, unit or self._unit, rate or None)
