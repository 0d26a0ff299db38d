"""Job state, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from biasline.domain.errors import ConflictError
from biasline.domain.jobs import CorpusTask, MeasureTask
from biasline.domain.responses import ErrorInfo
from biasline.store.queue.enqueue import job_of
from biasline.store.queue.jobs import page_jobs
from biasline.store.queue.leases import FAILURE_LIMITS, LeaseLostError, take
from biasline.store.queue.measuring import request_sweeps
from biasline.store.queue.submit import cancel, retry, submit
from biasline.store.studies.runs import get_run


def state(store, run):
    with store.read() as connection:
        return get_run(connection, run.id)


@pytest.fixture
def training(store, run):
    with store.read() as connection:
        return page_jobs(connection, run.study, (), ["train"], 1, 0).items[0].id


def measuring(lease):
    with lease.write() as connection:
        return [
            submit(
                lease.store, connection, lease.run, MeasureTask(kind="measure", checkpoint=f"c{i}")
            )
            for i in range(3)
        ]


def test_a_job_is_enqueued_with_its_row_or_not_at_all(store, run, training):
    def fail_after_submitting():
        with store.write() as connection:
            submit(store, connection, run.id, CorpusTask(axis="key"))
            raise RuntimeError

    with pytest.raises(RuntimeError):
        fail_after_submitting()
    assert [job_of(w.workflow_id) for w in store.job_engine.list_workflows()] == [training]


def test_a_run_is_finished_only_once_it_is_measured_too(store, run, training):
    assert state(store, run).status == "queued"
    lease = take(store, training, 1, "w")
    jobs = measuring(lease)
    lease.end()
    assert state(store, run).status == "running"
    leases = [take(store, job, 1, "w") for job in jobs]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda lease: lease.end(), leases))
    assert state(store, run).status == "finished"


def test_a_sweep_on_request_leaves_the_runs_status_alone(store, run, training):
    take(store, training, 1, "w").end()
    [job] = request_sweeps(store, "c1", ["inlp"])
    assert request_sweeps(store, "c1", ["inlp"]) == [job]
    take(store, job, 1, "w").end(ErrorInfo(code="failed", message="No."))
    assert state(store, run).status == "finished"
    request_sweeps(store, "c1", ["inlp"])
    assert take(store, job, 2, "w")


def test_a_cancelled_or_replaced_worker_cannot_write(store, run, training):
    first = take(store, training, 1, "w")
    assert take(store, training, 1, "other") is None
    first.hand_back("Its worker was lost", "losses")
    second = take(store, training, 1, "other")
    for late in (first.end, lambda: first.report("Training"), lambda: first.hand_back("Again")):
        with pytest.raises(LeaseLostError):
            late()
    with pytest.raises(LeaseLostError):
        measuring(first)
    cancel(store, run=run.id)
    with pytest.raises(LeaseLostError):
        second.end()
    assert state(store, run).status == "cancelled"
    retry(store, run=run.id)
    assert take(store, training, 1, "w") is None
    assert take(store, training, 2, "w").is_held()


def test_a_failure_shows_on_the_run_until_it_is_retried(store, run, training):
    with pytest.raises(ConflictError, match="queued, so there is nothing to retry"):
        retry(store, job=training)
    take(store, training, 1, "w").end(ErrorInfo(code="diverged", message="It diverged."))
    assert (state(store, run).status, state(store, run).error.code) == ("failed", "diverged")
    retry(store, job=training)
    assert (state(store, run).status, state(store, run).error) == ("queued", None)


@pytest.mark.parametrize(("failure", "limit"), FAILURE_LIMITS.items())
def test_a_job_fails_only_if_it_keeps_crashing_without_progress(
    store, run, training, failure, limit
):
    for _ in range(limit + 1):
        measuring(lease := take(store, training, 1, "w"))
        lease.hand_back("It died", failure)
    for _ in range(limit):
        take(store, training, 1, "w").hand_back("Its worker was stopped")
    for _ in range(limit - 1):
        take(store, training, 1, "w").hand_back("It died", failure, "look into it")
    assert take(store, training, 1, "w") is None
    assert state(store, run).error.message == (
        f"It died, {limit} times in a row with nothing stored; look into it."
    )


def test_of_many_workers_that_reach_for_a_job_one_gets_it(store, training):
    with ThreadPoolExecutor(8) as pool:
        leases = list(pool.map(lambda n: take(store, training, 1, f"w{n}"), range(8)))
    assert sum(map(bool, leases)) == 1


def test_studies_take_turns_in_a_queue(store, new_study):
    many, late = new_study(seeds=range(5)), new_study(seeds=range(2))
    with store.read() as connection:
        study_of = {job.id: job.study for job in page_jobs(connection, None, (), (), 99, 0).items}
    waiting = sorted(store.job_engine.list_workflows(), key=lambda w: (w.priority, w.created_at))
    order = [study_of[job_of(delivery.workflow_id)] for delivery in waiting]
    assert order == [many.id, late.id, many.id, late.id, many.id, many.id, many.id]
