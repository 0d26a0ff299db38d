"""A worker's heartbeat, and the takeover of jobs whose worker has none."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from biasline.domain.errors import BiaslineError
from biasline.domain.logging import log
from biasline.jobs.runtime.delivery import Deliveries
from biasline.jobs.runtime.liveness import LivenessLock
from biasline.jobs.runtime.pools import Pool
from biasline.store.db.engine import Store
from biasline.store.db.errors import first_line
from biasline.store.db.migrate import schema_revision
from biasline.store.queue.leases import Lease, LeaseLostError
from biasline.store.queue.workers import (
    Identity,
    beat,
    first_living,
    forget_the_long_lost,
    running_jobs,
    sign_off,
    standing,
)

BEATS_PER_LEASE = 6


class Heartbeat:
    def __init__(
        self,
        store: Store,
        identity: Identity,
        liveness: LivenessLock,
        pools: Sequence[Pool],
        deliveries: Deliveries,
    ) -> None:
        self._store, self._identity, self._liveness = store, identity, liveness
        self._pools, self._deliveries = pools, deliveries
        self._lease = store.settings.takeover_seconds
        self._steady_since, self._beaten_at, self._is_failing = math.inf, -math.inf, False

    def beat(self, stopping: bool = False) -> None:
        try:
            with self._store.write() as connection:
                beat(connection, self._identity, self._lease, stopping)
        except BiaslineError as error:
            if not self._is_failing:
                log.warning("No heartbeat was stored.", cause=first_line(error))
            self._is_failing, self._steady_since = True, math.inf
            return
        if self._is_failing or time.monotonic() - self._beaten_at > self._lease / 2:
            self._steady_since = time.monotonic()
        self._beaten_at, self._is_failing = time.monotonic(), False

    def go_round(self) -> None:
        """Each worker sees to its own, and the first by id to those of the lost. Should two
        both think themselves first, the leases see to it that a job is queued only once."""
        if dead := self._liveness.dead_neighbours():
            with self._store.write() as connection:
                sign_off(connection, dead)
            self._liveness.forget(dead)
        with self._store.read() as connection:
            schema_revision(connection)
            own = running_jobs(connection, self._identity.id)
            is_first = first_living(connection) == self._identity.id
        for job in own:
            if not any(job.lease in pool.tokens for pool in self._pools):
                self._hand_back(job.id, job.run, job.lease, "Its start was cut off")
        self._deliveries.clear_own()
        if is_first or dead:
            self._take_over()

    def _take_over(self) -> None:
        with self._store.read() as connection:
            running = running_jobs(connection)
        is_lost = self._lost_ones()
        for job in running:
            if is_lost(job.worker):
                self._hand_back(job.id, job.run, job.lease, f"Its worker {job.worker} was lost")
        self._deliveries.clear_others(self._lost_ones)
        with self._store.write() as connection:
            forget_the_long_lost(connection)

    def _lost_ones(self) -> Callable[[str], bool]:
        """After an outage everyone's heartbeat is old. So only a worker that has itself been
        heard for a whole lease may judge another's silence."""
        with self._store.read() as connection:
            is_alive = standing(connection)
        moment = time.monotonic()
        is_fresh = moment - self._beaten_at < self._lease / 2
        may_judge = is_fresh and moment - self._steady_since >= self._lease
        return lambda worker: worker not in is_alive or (may_judge and not is_alive[worker])

    def _hand_back(self, job: str, run: str, token: str, cause: str) -> None:
        with suppress(LeaseLostError):
            advice = "see that worker's log and its machine's memory"
            Lease(self._store, job, run, token).hand_back(cause, "losses", advice)
            log.warning("A job was taken back.", job=job, cause=cause)
