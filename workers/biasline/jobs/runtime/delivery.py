"""A worker's end of DBOS's queues: receiving deliveries, and clearing up those gone astray."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import Context

from dbos import DBOS
from sqlalchemy import select

from biasline.jobs.runtime.outages import retry_forever
from biasline.jobs.runtime.pools import Pool
from biasline.store.db.engine import APPLICATION, NETWORK_LIMITS, Store
from biasline.store.db.tables import jobs
from biasline.store.queue.enqueue import ENGINE_VERSION, WORKFLOW, job_of, offer_again

_POLL_SECONDS = {"sqlite": 3, "postgresql": 0.5}
_LOOK_SECONDS = 0.15
_BATCH = 1000


class Deliveries:
    """A lane has one delivery open on this worker at a time, which stays open until the lane's
    pool has room. So a busy worker takes nothing off a queue, and jobs spread over idle ones."""

    def __init__(self, store: Store, worker: str, pools: Sequence[Pool]) -> None:
        self._store, self._worker = store, worker
        self._pools = {lane: pool for pool in pools for lane in pool.lanes}
        self._open: set[str | None] = set()
        self._suspects: set[str] = set()

    def listen(self) -> None:
        store = self._store
        limits = {k: v for k, v in NETWORK_LIMITS.items() if k not in store.engine.url.query}
        engine = {"connect_args": limits, "pool_pre_ping": True, "max_overflow": 8}
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": store.url,
                "application_version": ENGINE_VERSION,
                "executor_id": self._worker,
                "run_migrations": False,
                "log_level": "ERROR",
                "use_listen_notify": False,
                "sys_db_pool_size": 20 if store.file else 1,
                "sys_db_idle_transaction_timeout_sec": store.settings.takeover_seconds,
                "db_engine_kwargs": {} if store.file else engine,
            }
        )

        @DBOS.workflow(name=WORKFLOW)
        def run_job(job: str, attempt: int) -> None:
            self._open.add(delivery := DBOS.workflow_id)
            try:
                self._receive(job, attempt)
            finally:
                self._open.discard(delivery)

        DBOS.listen_queues(list(self._pools))
        DBOS.launch()
        for lane in self._pools:
            DBOS.register_queue(
                lane,
                worker_concurrency=1,
                polling_interval_sec=_POLL_SECONDS[store.engine.name],
                on_conflict="always_update",
            )
        if store.file:
            threading.Thread(target=self._wake_lanes_with_work, daemon=True).start()

    def _wake_lanes_with_work(self) -> None:
        """One query for all lanes costs an idle laptop far less than DBOS's poll of each."""
        waiting = select(jobs.c.lane).filter_by(status="queued").distinct()
        while True:
            time.sleep(_LOOK_SECONDS)
            with suppress(Exception), self._store.read() as connection:  # DBOS still polls
                for lane in self._pools.keys() & connection.scalars(waiting).all():
                    DBOS.wake_queue(lane)

    def clear_own(self) -> None:
        """An outage can cut a delivery off between leaving its queue and reaching us."""
        unseen = set(_find(status="PENDING", executor_id=self._worker)) - self._open
        self._make_again([delivery for delivery in unseen & self._suspects if delivery])
        self._suspects = unseen

    def clear_others(self, lost_ones: Callable[[], Callable[[str], bool]]) -> None:
        pending = _find(status="PENDING")
        is_lost = lost_ones()  # after the listing, so that it knows of every worker in it
        broken = _find(
            status=["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED", "CANCELLED"], limit=_BATCH
        )
        self._make_again([*broken, *(key for key, worker in pending.items() if is_lost(worker))])
        if done := _find(status="SUCCESS", limit=_BATCH):
            DBOS.delete_workflows(list(done))

    def _receive(self, job: str, attempt: int) -> None:
        lane = retry_forever(lambda: self._lane_of(job))
        pool = self._pools.get(lane or "")
        if pool is None or not pool.start(job, attempt):
            # In an empty context, as DBOS lets no workflow enqueue through a client.
            Context().run(retry_forever, lambda: offer_again(self._store, job))
        if lane and pool:
            pool.wait_for_room()
            DBOS.wake_queue(lane)

    def _lane_of(self, job: str) -> str | None:
        with self._store.read() as connection:
            lane: str | None = connection.scalar(select(jobs.c.lane).filter_by(id=job))
        return lane

    def _make_again(self, deliveries: list[str]) -> None:
        for job in set(map(job_of, deliveries)):
            offer_again(self._store, job)
        if deliveries:
            DBOS.delete_workflows(deliveries)


def _find(
    status: str | list[str], executor_id: str | None = None, limit: int | None = None
) -> dict[str, str]:
    """Deliveries, each with the worker that received it."""
    found = DBOS.list_workflows(
        status=status, executor_id=executor_id, limit=limit, load_input=False, load_output=False
    )
    return {delivery.workflow_id: delivery.executor_id or "" for delivery in found}
