"""Job state, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from biasline.domain.errors import ConflictError
from biasline.domain.resources import Fault
from biasline.store.claims import MAX_STARTS, ClaimLostError, take
from biasline.store.jobs import page_jobs
from biasline.store.runs import get_run
from biasline.store.submission import cancel, request_sweeps, retry, submit


def state(store, run):
    with store.read() as connection:
        return get_run(connection, run.id)


@pytest.fixture
def training(store, run):
    with store.read() as connection:
        return page_jobs(connection, run.study, (), ["train"], 1, 0).items[0].id


def measuring(claim):
    with claim.write() as connection:
        return [submit(claim.store, connection, claim.run, "measure", f"c{i}") for i in range(3)]


def test_a_job_is_enqueued_with_its_row_or_not_at_all(store, run, training):
    def fail_after_submitting():
        with store.write() as connection:
            submit(store, connection, run.id, "corpus")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fail_after_submitting()
    assert [w.workflow_id for w in store.job_engine.list_workflows()] == [f"{training}.1"]


def test_a_run_is_finished_only_once_it_is_measured_too(store, run, training):
    assert state(store, run).status == "queued"
    claim = take(store, training, 1, "w")
    jobs = measuring(claim)
    claim.end()
    assert state(store, run).status == "running"
    claims = [take(store, job, 1, "w") for job in jobs]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda claim: claim.end(), claims))
    assert state(store, run).status == "finished"


def test_a_sweep_on_request_leaves_the_runs_status_alone(store, run, training):
    take(store, training, 1, "w").end()
    [job] = request_sweeps(store, "c1", ["inlp"])
    assert request_sweeps(store, "c1", ["inlp"]) == [job]
    take(store, job, 1, "w").end(Fault(code="failed", message="No."))
    assert state(store, run).status == "finished"
    request_sweeps(store, "c1", ["inlp"])
    assert take(store, job, 2, "w")


def test_a_cancelled_or_replaced_worker_cannot_write(store, run, training):
    first = take(store, training, 1, "w")
    second = take(store, training, 1, "w")
    with pytest.raises(ClaimLostError):
        measuring(first)
    cancel(store, run=run.id)
    with pytest.raises(ClaimLostError):
        second.end()
    assert state(store, run).status == "cancelled"
    retry(store, run=run.id)
    assert take(store, training, 1, "w") is None
    assert take(store, training, 2, "w").is_held()


def test_a_failure_shows_on_the_run_until_it_is_retried(store, run, training):
    with pytest.raises(ConflictError, match="queued, so there is nothing to retry"):
        retry(store, job=training)
    take(store, training, 1, "w").end(Fault(code="diverged", message="It diverged."))
    assert (state(store, run).status, state(store, run).error.code) == ("failed", "diverged")
    retry(store, job=training)
    assert (state(store, run).status, state(store, run).error) == ("queued", None)


def test_a_job_fails_only_if_it_keeps_crashing_without_headway(store, run, training):
    for _ in range(2 * MAX_STARTS):
        measuring(take(store, training, 1, "w"))
    starts = [take(store, training, 1, "w") for _ in range(MAX_STARTS)]
    assert [bool(claim) for claim in starts] == [True] * (MAX_STARTS - 1) + [False]
    assert "enough memory" in state(store, run).error.message
