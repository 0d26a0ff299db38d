"""Workers' heartbeats, the jobs of those that fell silent, and what waits for a worker."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, update

from biasline.domain.formatting import file_size, plural
from biasline.domain.jobs import Worker
from biasline.domain.operations import (
    GPU_LANES,
    LANES,
    PLUGIN_LANES,
    Backlog,
    Workload,
    lanes_for,
    queue_of,
)
from biasline.domain.responses import Page
from biasline.domain.studies.run import ACTIVE
from biasline.store.db.engine import Store, clock
from biasline.store.db.errors import free_space
from biasline.store.db.queries import insert_new, page_of
from biasline.store.db.tables import jobs, workers

_LISTED_FOR = timedelta(days=1)


@dataclass(frozen=True)
class Identity:
    """The id is new at each start, so a job's worker is never confused with its successor."""

    id: str
    host: str
    queues: list[str]
    device: str
    threads: int
    version: str
    measures: Sequence[str] = ()


def beat(connection: Connection, worker: Identity, lease: float, stopping: bool = False) -> None:
    """Nobody takes the worker's jobs for `lease` seconds."""
    moment = clock(connection)
    values = {"seen_at": moment, "expires_at": moment + timedelta(seconds=lease)}
    renewed = update(workers).filter_by(id=worker.id).values(stopping=stopping, **values)
    if not connection.execute(renewed).rowcount:
        insert_new(connection, workers, stopping=stopping, **asdict(worker), **values)


def sign_off(connection: Connection, ids: Collection[str]) -> None:
    connection.execute(delete(workers).where(workers.c.id.in_(ids)))


def forget_the_long_lost(connection: Connection) -> None:
    connection.execute(delete(workers).where(workers.c.seen_at < clock(connection) - _LISTED_FOR))


def living(connection: Connection) -> list[Worker]:
    rows = connection.execute(select(workers).where(workers.c.expires_at > clock(connection)))
    return [Worker.model_validate({**row._mapping, "alive": True}) for row in rows]


def first_living(connection: Connection) -> str | None:
    at_work = (workers.c.expires_at > clock(connection)) & ~workers.c.stopping
    first: str | None = connection.scalar(select(func.min(workers.c.id)).where(at_work))
    return first


def standing(connection: Connection) -> dict[str, bool]:
    """Whether each worker's lease holds. One that has signed off is not among them."""
    rows = connection.execute(select(workers.c.id, workers.c.expires_at > clock(connection)))
    return {worker: bool(is_alive) for worker, is_alive in rows}


def running_jobs(connection: Connection, worker: str | None = None) -> list[Row[Any]]:
    query = select(jobs.c.id, jobs.c.run, jobs.c.lease, jobs.c.worker).filter_by(status="running")
    return list(connection.execute(query.filter_by(worker=worker) if worker else query))


def page_workers(connection: Connection, limit: int, offset: int) -> Page[Worker]:
    """The living first. One that was lost stays listed for a day; one that was stopped does not."""
    alive = (workers.c.expires_at > clock(connection)).label("alive")
    query = select(workers, alive).order_by(alive.desc(), workers.c.host, workers.c.id)
    return page_of(connection, query, limit, offset, Worker.model_validate)


def workload(store: Store, connection: Connection) -> Workload:
    counted = select(jobs.c.lane, jobs.c.status, func.count(), func.min(jobs.c.created_at))
    counted = counted.where(jobs.c.status.in_(ACTIVE)).group_by(jobs.c.lane, jobs.c.status)
    found = {(lane, status): (n, since) for lane, status, n, since in connection.execute(counted)}
    alive = living(connection)
    served = [lanes_for(w.queues, w.device, w.measures) for w in alive if not w.stopping]
    lanes = [
        Backlog(
            lane=lane,
            queued=found.get((lane, "queued"), (0, None))[0],
            running=found.get((lane, "running"), (0, None))[0],
            workers=sum(lane in own for own in served),
            waiting_since=found.get((lane, "queued"), (0, None))[1],
        )
        for lane in dict.fromkeys([*LANES, *sorted(lane for lane, _ in found if lane)])
    ]
    return Workload(lanes=lanes, notices=[*_disk_notices(store), *idle_notices(lanes, alive)])


def idle_notices(lanes: list[Backlog], alive: list[Worker]) -> list[str]:
    if not alive:
        waiting = sum(lane.queued + lane.running for lane in lanes)
        loss = f"{plural(waiting, 'job')} cannot go on" if waiting else "new work will wait"
        return [f"No worker is running, so {loss}; start one with `biasline worker`."]
    stuck: dict[str, int] = {}
    for lane in lanes:
        device = next((kind for kind, name in GPU_LANES.items() if name == lane.lane), None)
        flag = f"--device {device}" if device else f"--queue {queue_of(lane.lane)}"
        way = f"with `biasline worker {flag}`"
        if lane.lane.startswith(PLUGIN_LANES):
            way = f"where the plug-in for {lane.lane.removeprefix(PLUGIN_LANES)} is installed"
        if lane.queued and not lane.workers:
            stuck[way] = stuck.get(way, 0) + lane.queued
    return [
        f"No running worker can take {plural(count, 'waiting job')}; start one {way}."
        for way, count in stuck.items()
    ]


def _disk_notices(store: Store) -> list[str]:
    free = free_space(store.settings.home)
    if free > store.settings.disk_reserve:
        return []
    return [
        f"The server's disk is full ({file_size(free)} free), so uploads and checkpoints cannot "
        "be stored; free some space, or see `biasline prune`."
    ]
