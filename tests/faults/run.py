"""The fault run: `make faults ARGS="--faults 50 --seed 0"`.

PostgreSQL, an S3 server, the API and three workers in separate folders train, import and measure
while faults are done to them. Every run must then equal one from an undisturbed SQLite server.
The seed fixes the faults, their order and their lengths; what each one hits depends on timing.
"""

import argparse
import json
import random
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp

from sqlalchemy import func, select

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.corpus.planted import write_planted
from biasline.store.db.tables import job_log, jobs
from tests.faults.lab import FAULTS, TAKEOVER_SECONDS, Lab
from tests.support import postgres, s3
from tests.support.deployment import Deployment, outcome
from tests.support.server import Server, run_cli, train_small

SEEDS = [0, 1]
SETTINGS = {"max_tokens": 600_000, "checkpoints": 6}


class Work:
    """The studies to be made, and what they come to on a server that nothing disturbs."""

    def __init__(self, root):
        self.corpus = write_planted(root / "planted.txt", lines=12_000)
        self.templates, self.files = root / "templates.txt", root / "checkpoints"
        self.templates.write_text("The {} opened the letter\nA {} tells a joke\n")
        self.files.mkdir()
        with Server(root / "undisturbed", threads=1) as server, Client(server.url) as client:
            study = wait_for(client, self.train(client).id)
            self.trained = {run.seed: outcome(client, run.id) for run in study.runs}
            for checkpoint in client.checkpoints(study.runs[0].id).items[-3:]:
                content = b"".join(client.weights(checkpoint.id))
                (self.files / f"step-{checkpoint.step}.safetensors").write_bytes(content)
            made = run_cli(*self.importing("first"), "--wait", url=server.url)
            assert made.returncode == 0, made.stderr
            self.imported = outcome(client, json.loads(made.stdout)["runs"][0])

    def train(self, client):
        return train_small(client, self.corpus, self.templates, settings=SETTINGS, seeds=SEEDS)

    def importing(self, key):
        return "import", self.files, "--templates", self.templates, "--key", key, "--no-sweep"


def fault_run(root, count, seed, s3_url=None, say=print):
    """Returns what happened, in numbers. Raises if anything is lost, doubled or different."""
    work, chance, trained, importers = Work(root), random.Random(seed), [], []
    plan = [f for _ in range(0, count, len(FAULTS)) for f in chance.sample(FAULTS, len(FAULTS))]
    with ExitStack() as stack:
        cluster = stack.enter_context(postgres.cluster(postgres.find_programs()))
        storage = stack.enter_context(s3.storage(s3_url))
        places = {"database_url": cluster.new_database(), "blob_url": storage.new_bucket()}
        limits = {"takeover_seconds": TAKEOVER_SECONDS, "cache_limit": "3MB"}
        deployment = stack.enter_context(Deployment(root, storage.environment, **places, **limits))

        def feed():
            trained.append(work.train(deployment.client).id)

        def keep_importing(key):
            """As a person would: the same command again, until it succeeds."""
            while (result := deployment.run(*work.importing(key))).returncode:
                say(f"    the import says: {result.stderr.strip()[:150]}")
                time.sleep(1)

        lab, started = Lab(deployment, cluster, storage, feed, chance), time.monotonic()
        stack.enter_context(closing(lab.store))
        for number, fault in enumerate(plan[:count], 1):
            lab.settle()
            if fault in (Lab.kill_api, Lab.cut_s3):
                importer = threading.Thread(target=keep_importing, args=[f"k{number}"], daemon=True)
                importers.append(importer)
                importer.start()
                time.sleep(chance.uniform(1, 6))
            say(f"{number:3} at {time.monotonic() - started:4.0f} s: {fault.__name__}")
            fault(lab)
        for importer in importers:
            importer.join()
        facts = _verify(lab, work, trained, len(importers))
        return facts | Counter(fault.__name__ for fault in plan[:count])


def _verify(lab, work, trained, imports):
    client = lab.deployment.client
    lab.deployment.await_ready(lab.api)
    studies = [wait_for(client, study.id) for study in client.studies(limit=1000).items]
    assert len(studies) == len(trained) + imports
    rows = 0
    for study in studies:
        assert len(study.runs) == (len(SEEDS) if study.id in trained else 1)
        for run in study.runs:
            weights, found = outcome(client, run.id)
            expected = work.trained[run.seed] if study.id in trained else work.imported
            assert (weights, found) == expected, f"{run.id} differs from the undisturbed run"
            assert set(found.values()) == {1}
            rows += len(found)
    states = lab.ask(select(jobs.c.status, func.count()).group_by(jobs.c.status))
    lines = lab.ask(select(job_log.c.job, job_log.c.text))
    endings = Counter(job for job, text in lines if text == "Finished.")
    assert states == [("finished", len(endings))]
    assert set(endings.values()) == {1}
    doctor = lab.deployment.run("doctor", "--deep")
    assert doctor.returncode == 0, doctor.stdout
    errors = [e for w in lab.workers for e in w.events() if e["logger"] == "biasline"]
    assert [event for event in errors if event["level"] == "error"] == []
    return {
        "runs": sum(len(study.runs) for study in studies),
        "jobs": len(endings),
        "values": rows,
        "jobs queued again": sum("the job is queued again" in text for _, text in lines),
        "trainings resumed": sum(text.startswith("Resuming from") for _, text in lines),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--s3", help="an S3 server on 127.0.0.1 that takes any keys; else moto's")
    options, folder = parser.parse_args(), Path(mkdtemp(prefix="biasline-faults-"))
    print(f"The processes' logs are in {folder}.")
    report = fault_run(folder, options.faults, options.seed, options.s3)
    print("Every run equals the undisturbed one:", json.dumps(report, indent=2))
