"""What a worker and a run cost PostgreSQL, and how long upkeep takes with many runs stored.

One `small` run is really trained, briefly; the many are generated copies of its rows.
Usage: python -m benchmarks.cluster_costs [CORPUS [WORKERS [RUNS]]]
"""

import statistics
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from benchmarks.stocking import multiply
from benchmarks.timing import timed
from biasline.cli.progress import wait_for
from biasline.cli.uploads import submit_study
from biasline.domain.settings import Settings
from biasline.store.db.migrate import open_store
from tests.support import postgres
from tests.support.deployment import Deployment

IDLE_SECONDS = 30
CONFIG = "-c max_connections=600"
COPIED = ("studies", "study_axes", "runs", "checkpoints", "results", "scalars", "jobs", "job_log")


class Meter:
    def __init__(self, cluster: postgres.Cluster, url: str) -> None:
        self.database = psycopg.connect(url, autocommit=True)
        self.server = psutil.Process(
            int(Path(cluster.folder, "data/postmaster.pid").read_text().split()[0])
        )

    def ask(self, query: str) -> float:
        return float(self.database.execute(query).fetchone()[0])

    def connections(self) -> float:
        return self.ask("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")

    def cpu(self) -> float:
        family = [self.server, *self.server.children()]
        return sum(sum(process.cpu_times()[:4]) for process in family)

    def size(self, *names: str) -> float:
        return sum(self.ask(f"SELECT pg_total_relation_size('{name}')") for name in names)

    def idle_share(self) -> float:
        """Of one core."""
        before = self.cpu()
        time.sleep(IDLE_SECONDS)
        return (self.cpu() - before) / IDLE_SECONDS


def idle_workers(lab: Deployment, meter: Meter, count: int) -> None:
    alone, before = meter.idle_share(), meter.connections()
    workers = [lab.worker(f"idle{n}") for n in range(count)]
    share, opened = meter.idle_share() - alone, meter.connections() - before
    memory = statistics.mean(worker.family()[0].memory_info().rss for worker in workers)
    print(
        f"Of {count} idle workers each holds {opened / count:.1f} connections and "
        f"{memory / 1e6:.0f} MB, and takes {share / count:.2%} of a database core."
    )
    for worker in workers:
        worker.process.terminate()
    for worker in workers:
        worker.process.wait()


def one_run(lab: Deployment, meter: Meter, corpus: str) -> None:
    before, worker, cpu = meter.connections(), lab.worker("busy"), meter.cpu()
    empty = {name: meter.size(name) for name in (*COPIED, "arrays", "details")}
    brief = {"max_tokens": 1_000_000, "checkpoints": 24}
    started, most = time.monotonic(), 0.0
    study = submit_study(lab.client, corpus, None, preset="small", settings=brief)
    while meter.ask("SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')"):
        most = max(most, meter.connections() - before)
        time.sleep(1)
    seconds, cpu = time.monotonic() - started, meter.cpu() - cpu
    run, jobs = wait_for(lab.client, study.id).runs[0], lab.client.jobs(study.id).total
    worker.process.terminate()
    worker.process.wait()
    meter.database.execute("VACUUM FULL")
    grown = {name: meter.size(name) - size for name, size in empty.items()}
    stored = lab.client.checkpoints(run.id).items
    weights = sum(len(piece) for c in stored for piece in lab.client.weights(c.id))
    print(
        f"A busy worker holds up to {most:.0f} connections and takes {cpu / seconds:.1%} of a "
        f"database core: {cpu:.1f} s for {jobs} jobs in {seconds:.0f} s.\n"
        f"The run has {sum(grown.values()) / 1e6:.1f} MB of rows, {grown['arrays'] / 1e6:.1f} MB "
        f"of them arrays, and {weights / 1e6:.0f} MB of weights."
    )


def upkeep(lab: Deployment, meter: Meter, *command: object) -> None:
    seconds, _ = timed(lambda: lab.run(*command, timeout=None).check_returncode())
    rows = sum(meter.ask(f"SELECT count(*) FROM {name}") for name in COPIED)
    print(f"`biasline {command[0]}` takes {seconds:.0f} s with {rows:,.0f} rows.")


def main(corpus: str = "generated", workers: str = "20", runs: str = "10000") -> None:
    with (
        TemporaryDirectory() as name,
        postgres.cluster(postgres.find_programs(), CONFIG) as cluster,
    ):
        url, root = cluster.new_database(), Path(name)
        with Deployment(root, database_url=url, blob_url=root / "blobs") as lab:
            lab.serve()
            meter = Meter(cluster, url)
            idle_workers(lab, meter, int(workers))
            one_run(lab, meter, corpus)
            with closing(open_store(Settings(home=root / "api", database_url=url))) as store:
                multiply(store, int(runs), COPIED)  # without arrays, which only their study reads
            print(f"Without arrays, {runs} runs have {meter.size(*COPIED) / 1e9:.1f} GB of rows.")
            upkeep(lab, meter, "prune", "--older-than=0", "--dry-run")
            upkeep(lab, meter, "backup", root / "backup")


if __name__ == "__main__":
    main(*sys.argv[1:])
