"""Real workers that share nothing but the database and the blob store."""

import signal
from contextlib import suppress

import httpx
import psutil
import pytest
from sqlalchemy import create_engine, text

from biasline.cli.progress import wait_for
from biasline.domain.errors import UnavailableError
from tests.support.deployment import log_of, outcome
from tests.support.fork_server import ADDRESS
from tests.support.server import eventually, is_gone, refusal, train_small

pytestmark = pytest.mark.drill

ENDLESS = {"max_tokens": 10**9, "epochs": 1000, "checkpoints": 2}
BRIEF = {"max_tokens": 20_000, "checkpoints": 2}


def training(client, study):
    return client.jobs(study.id, kinds=["train"]).items[0]


def test_seeds_spread_and_a_stopped_workers_run_goes_on_elsewhere(
    lab, client, study, corpus_file, templates_file
):
    lab.serve()
    talk = lab.client
    first, second = (lab.worker(name, cache_limit="1MB") for name in ("a", "b"))
    made = train_small(talk, corpus_file, templates_file, seeds=[0, 1])
    eventually(lambda: all((run.step or 0) > 0 for run in talk.study(made.id).runs))
    assert [len(worker.family("runtime.child train")) for worker in (first, second)] == [1, 1]

    family = first.family()
    first.signal_all(signal.SIGTERM)  # as a scheduler does
    assert first.process.wait(60) == 0
    eventually(lambda: all(map(is_gone, family)), 10)
    assert [worker.id for worker in talk.workers().items] == second.ids()
    wait_for(talk, made.id)
    logs = [log_of(talk, job) for job in talk.jobs(made.id, kinds=["train"]).items]
    [moved] = [log for log in logs if "Its worker was stopped; the job is queued again." in log]
    assert f"Taken up again by {second.ids()[0]}." in moved
    for ours, undisturbed in zip(made.runs, study.runs, strict=True):
        weights, results = outcome(client, undisturbed.id)
        swept = (undisturbed.timetable.early_step, undisturbed.step)  # other tests ask for more
        planned = {row: n for row, n in results.items() if row[0] in swept or row[4] is None}
        assert outcome(talk, ours.id) == (weights, planned)

    def cached():
        return sum(p.stat().st_size for p in (lab.root / "b/cache").rglob("*") if p.is_file())

    eventually(lambda: cached() <= 10**6, 10)
    assert not (lab.root / "b" / "blobs").exists()


def test_an_endless_training_does_not_hold_up_an_upload(
    laptop, client, study, corpus_file, templates_file, tmp_path
):
    laptop.serve()
    laptop.worker("only")
    endless = train_small(laptop.client, corpus_file, templates_file, False, ENDLESS, seeds=[0, 1])
    eventually(lambda: training(laptop.client, endless).stage == "Training")
    file = tmp_path / "mine.safetensors"
    file.write_bytes(b"".join(client.weights(client.checkpoints(study.runs[0].id).items[-1].id)))
    result = laptop.run("import", file, "--templates", templates_file, "--no-sweep", "--wait")
    assert result.returncode == 0, result.stderr
    trainings = laptop.client.jobs(endless.id, kinds=["train"]).items
    assert [job.status for job in trainings] == ["running", "queued"]


def test_jobs_wait_for_a_worker_with_their_queue_and_device(laptop, corpus_file, templates_file):
    laptop.serve()
    talk = laptop.client
    assert talk.workload().notices == [
        "No worker is running, so new work will wait; start one with `biasline worker`."
    ]
    assert laptop.run("ready", "--worker").returncode == 1
    on_gpu = train_small(talk, corpus_file, templates_file, settings={"device": "cuda"})
    on_any = train_small(talk, corpus_file, templates_file, settings=BRIEF)
    trainer = laptop.worker("trainer", "--queue=train", "--device=cpu", "--threads=3")
    [process] = eventually(lambda: trainer.family("runtime.child"))
    assert process.environ()["OMP_NUM_THREADS"] == "3"
    assert laptop.run("ready", "--worker").stdout == "Ready.\n"
    eventually(lambda: training(talk, on_any).status == "finished")
    assert training(talk, on_gpu).status == "queued"
    flags = [notice.split("`")[1] for notice in talk.workload().notices]
    assert flags == ["biasline worker --device cuda", "biasline worker --queue analysis"]
    assert {job.status for job in talk.jobs(on_any.id, kinds=["measure"]).items} == {"queued"}


def test_a_job_that_keeps_crashing_or_outgrows_its_memory_fails_with_the_cause(
    laptop, corpus_file, templates_file
):
    laptop.serve()
    talk, worker = laptop.client, laptop.worker("a", "--queue=train")
    made = train_small(talk, corpus_file, templates_file, settings=ENDLESS)

    def crash():
        """A process that stores something before it is hit starts the count again."""
        for process in worker.family("runtime.child"):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGSEGV)
        return training(talk, made).error

    error = eventually(crash)
    assert error.code == "crashed"
    assert error.message.startswith("The job's process was killed (SIGSEGV), 3 times in a row")

    worker.process.terminate()
    worker.process.wait(60)
    laptop.environment[ADDRESS] = ""  # the worker is to see the job's own memory
    laptop.worker("b", "--queue=train", job_memory="120MB")
    talk.retry_run(made.runs[0].id)
    error = eventually(lambda: training(talk, made).error)
    assert error.code == "out_of_memory"
    assert "120MB of memory that its worker allows (BIASLINE_JOB_MEMORY)" in error.message


def test_a_worker_refuses_another_blob_store_a_missing_device_and_a_newer_schema(laptop):
    worker = laptop.worker("a", takeover_seconds=3)
    assert "is not where this database keeps" in refusal(laptop.run("worker", blob_url=None))
    assert "finds no cuda:63 device" in refusal(laptop.run("worker", "--device=cuda:63"))
    assert "--device must be" in refusal(laptop.run("worker", "--device=gpu"))
    with create_engine(laptop.settings["database_url"]).begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert worker.process.wait(60) == 2
    assert "newer schema (9999)" in worker.output.read_text()


def test_readiness_follows_the_database_and_the_blob_store(lab, postgres_cluster, storage):
    server = lab.serve()
    storage.relay.is_up = False
    with pytest.raises(UnavailableError, match="The blob store is not answering"):
        lab.client.ready()
    assert lab.run("ready").returncode == 1
    assert lab.client.studies().total == 0
    storage.relay.is_up = True

    name = lab.settings["database_url"].rpartition("/")[2]
    postgres_cluster.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgres_cluster.execute(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    for path in ("/api/v1/ready", "/api/v1/studies", "/", "/login"):
        answer = httpx.get(lab.url + path, headers={"accept": "text/html"})
        assert (answer.status_code, "database is not answering" in answer.text) == (503, True)
    assert lab.client.health().version
    postgres_cluster.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert lab.run("ready").stdout == "Ready.\n"

    httpx.get(f"{lab.url}/join/s3cret?q=s3cret")
    eventually(lambda: any(event.get("path") == "/join/…" for event in server.events()), 10)
    lines = server.output.read_text().splitlines()
    assert len(server.events()) == len(lines)
    assert not [line for line in lines if "s3cret" in line or "Traceback" in line]
