"""Offering a queued job to the workers, through DBOS.

A delivery only tells a worker to look at a job; `leases.take` decides who runs it. So a job may
be offered any number of times, and a delivery that went astray is simply made again.
"""

import secrets

from sqlalchemy import Connection, func, select, update

from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.gaps import VERDICT_MEASURES
from biasline.domain.measures.spec import origin_of
from biasline.domain.operations import EMBEDDINGS_LANE, GPU_LANES, plugin_lane
from biasline.store.db.engine import Store
from biasline.store.db.queries import row_of
from biasline.store.db.tables import jobs, runs

WORKFLOW = "run_job"
# A constant, because DBOS hands a job only to workers of the version that enqueued it.
ENGINE_VERSION = "1"


def offer(store: Store, connection: Connection, job: str, first: bool = False) -> None:
    """In the transaction that queues the job. One that has had its turn already goes `first`."""
    row = row_of(connection, jobs, job)
    run = row_of(connection, runs, row.run)
    lane = EMBEDDINGS_LANE if row.kind == "embeddings" else row.queue
    name = row.parameters.get("measure")
    if row.kind == "added_measure" and origin_of(name) == "code" and name not in MEASURES:
        lane = plugin_lane(name)
    if row.kind == "train":
        settings = run.settings or (run.system or {}).get("settings") or {}
        lane = GPU_LANES.get(settings.get("device", "").partition(":")[0], lane)
    is_verdict = name == VERDICT_MEASURES[0]
    priority = 1 if first else _priority(connection, job, lane, run.study, is_verdict)
    connection.execute(update(jobs).filter_by(id=job).values(lane=lane, priority=priority))
    store.job_engine.enqueue_in_transaction(
        connection,
        {
            "workflow_name": WORKFLOW,
            "queue_name": lane,
            # DBOS never runs an ended workflow again, so each delivery has an id of its own.
            "workflow_id": f"{job}.{row.attempt}.{secrets.token_hex(4)}",
            "app_version": ENGINE_VERSION,
            "priority": priority,
        },
        job,
        row.attempt,
    )


def offer_again(store: Store, job: str) -> None:
    """Does nothing unless the job is still queued."""
    with store.write() as connection:
        if connection.scalar(select(jobs.c.id).filter_by(id=job, status="queued")):
            offer(store, connection, job, first=True)


def job_of(delivery: str) -> str:
    return delivery.partition(".")[0]


def _priority(connection: Connection, job: str, lane: str, study: str, is_verdict: bool) -> int:
    """Studies take turns: a study's first job joins the round under way, each further job the
    round after its last. So a thousand queued jobs of one study delay another's by one.

    A job that gives a verdict counts only its like, and so passes the study's slower ones.
    """
    waiting = (jobs.c.status == "queued") & (jobs.c.lane == lane) & (jobs.c.id != job)
    current = connection.scalar(select(func.min(jobs.c.priority)).where(waiting))
    own = select(func.max(jobs.c.priority)).join(runs).where(waiting, runs.c.study == study)
    if is_verdict:
        own = own.where(jobs.c.parameters["measure"].as_string() == VERDICT_MEASURES[0])
    last = connection.scalar(own)
    return int(last + 1 if last else current or 2)
