import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.domain.settings import Settings
from biasline.store.db.engine import Store
from biasline.store.queue.jobs import page_jobs
from tests.support.deployment import log_of
from tests.support.server import train_small

pytestmark = pytest.mark.drill


def test_twenty_readers_beside_two_writing_workers_meet_no_lock(
    laptop, corpus_file, templates_file
):
    """Half read through the API and half the file itself. Waits for the database are logged."""
    laptop.settings["log_level"] = "debug"
    laptop.serve()
    workers, ended = [laptop.worker(name) for name in "ab"], threading.Event()
    busy = {"max_tokens": 200_000, "checkpoints": 12}
    study = train_small(laptop.client, corpus_file, templates_file, settings=busy, seeds=[0, 1])
    settings = Settings(home=laptop.root / "api", database_url=laptop.settings["database_url"])

    def read(number):
        seen = set()
        with Client(laptop.url) as client, closing(Store(settings)) as store:
            while not ended.wait(0.4):
                if number % 2:
                    client.series(study.runs[0].id, "perplexity")
                    seen.add(client.jobs(study.id, limit=5).total)
                else:
                    with store.read() as connection:  # held open, as a slow export's is
                        seen.add(page_jobs(connection, study.id, (), (), 5, 0).total)
                        ended.wait(0.3)
        return seen

    with ThreadPoolExecutor(20) as pool:
        readers = [pool.submit(read, number) for number in range(20)]
        try:
            wait_for(laptop.client, study.id)
        finally:
            ended.set()
    assert all(len(reader.result()) > 2 for reader in readers)
    logs = "".join(log_of(laptop.client, job) for job in laptop.client.jobs(study.id).items)
    assert all(f"Started by {worker.ids()[0]}" in logs for worker in workers)
    for service in laptop.services:
        assert "locked" not in service.output.read_text()
        assert [e for e in service.events() if e["level"] in ("warning", "error")] == []
