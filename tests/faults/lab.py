"""A small cluster that is kept busy, and the faults that can be done to it."""

import signal
import time
from contextlib import suppress

import psutil
from sqlalchemy import func, select

from biasline.domain.settings import Settings
from biasline.domain.studies.run import ACTIVE
from biasline.store.db.engine import Store
from biasline.store.db.tables import checkpoints, jobs, results
from tests.support.server import eventually, kill

TAKEOVER_SECONDS = 6


class Lab:
    """`feed` submits more work. Each fault waits until there is a job for it to hit."""

    def __init__(self, deployment, postgres, storage, feed, random):
        self.deployment, self.postgres, self.storage = deployment, postgres, storage
        self.feed, self.random = feed, random
        self.api = deployment.serve()
        self.workers = [deployment.start(f"worker{n}", "worker") for n in range(3)]
        url = deployment.settings["database_url"]
        self.store = Store(Settings(home=deployment.root / "observer", database_url=url))

    def ask(self, query):
        with self.store.read() as connection:
            return connection.execute(query).all()

    def stored(self):
        counts = [select(func.count()).select_from(table) for table in (results, checkpoints)]
        return sum(self.ask(count)[0][0] for count in counts)

    def settle(self):
        """Wait until something more is stored, so that no job is lost ten times in a row."""
        self.deployment.await_ready(self.api)
        before = self.stored()
        eventually(lambda: self._keep_busy() or self.stored() > before)
        time.sleep(self.random.uniform(0, 1.5))

    def _keep_busy(self):
        if not self.ask(select(jobs.c.id).where(jobs.c.status.in_(ACTIVE), jobs.c.kind == "train")):
            self.feed()

    def _victim(self, kind=None):
        """A worker and a job that it runs; by chance, or by `kind`, a training job."""
        wanted = kind or self.random.choice(["train", None])
        query = select(jobs).filter_by(status="running", crashes=0).order_by(jobs.c.id)

        def busy():
            self._keep_busy()
            by_id = {worker.ids()[-1]: worker for worker in self.workers if worker.ids()}
            found = self.ask(query.filter_by(kind=wanted) if wanted else query)
            return [(by_id[job.worker], job) for job in found if job.worker in by_id]

        pairs = eventually(busy)
        return pairs[int(self.random.random() * len(pairs))]

    def _restart(self, worker):
        starts = len(worker.ids())
        worker.start()
        eventually(lambda: len(worker.ids()) > starts)

    def _await_takeover(self, job):
        eventually(lambda: not self.ask(select(jobs.c.id).filter_by(lease=job.lease)))

    def kill_worker(self):
        """Only the worker; its jobs' processes must notice. It is restarted at once."""
        worker, _ = self._victim()
        kill([worker.process])
        worker.process.wait()
        self._restart(worker)

    def lose_machine(self):
        """Every process of a worker, which stays away until another has taken its job."""
        worker, job = self._victim()
        worker.kill()
        self._await_takeover(job)
        self._restart(worker)

    def pause_worker(self):
        """It wakes in the middle of a job that is no longer its own."""
        worker, job = self._victim()
        worker.signal_all(signal.SIGSTOP)
        self._await_takeover(job)
        time.sleep(self.random.uniform(0, 3))
        worker.signal_all(signal.SIGCONT)

    def kill_trainer(self):
        while True:
            worker, _ = self._victim("train")
            with suppress(IndexError, psutil.NoSuchProcess):
                return worker.family("runtime.child train")[0].kill()

    def kill_api(self):
        self.api.kill()
        self.api.start()

    def restart_database(self):
        self._victim()
        self.postgres.crash()
        time.sleep(self.random.uniform(0, 1.5 * TAKEOVER_SECONDS))
        self.postgres.start()

    def cut_s3(self):
        """Until a job has run into it."""
        self._victim("train")
        self.storage.relay.is_up = False
        waiting = select(jobs.c.id).where(jobs.c.stage.like("The blob store%"))
        active = select(jobs.c.id).where(jobs.c.status.in_(ACTIVE))
        eventually(lambda: self.ask(waiting) or not self.ask(active))
        time.sleep(self.random.uniform(0, 3))
        self.storage.relay.is_up = True


FAULTS = (
    Lab.kill_worker,
    Lab.lose_machine,
    Lab.pause_worker,
    Lab.kill_trainer,
    Lab.kill_api,
    Lab.restart_database,
    Lab.cut_s3,
)
