"""What a worker and a run cost PostgreSQL, and how the server does with many runs stored.

One `small` run is really trained, briefly; the many are generated copies of its rows.
Usage: python -m benchmarks.cluster_costs [CORPUS [WORKERS [RUNS]]]
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import psycopg

from biasline.cli.training import submit_study
from biasline.cli.waiting import wait_for
from biasline.store import tables
from tests.support import postgres
from tests.support.deployment import Deployment

IDLE_SECONDS = 30
CONFIG = "-c max_connections=600"
COPIED = ("studies", "runs", "checkpoints", "results", "scalars", "jobs", "job_log")
TEXT_KEYS = {"id", "study", "run", "checkpoint", "subject", "job"}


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


def one_run(lab: Deployment, meter: Meter, corpus: str) -> tuple[str, str]:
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
    return study.id, run.id


def multiply(meter: Meter, runs: int) -> None:
    """Each copy is a study of one run. Arrays, which only their own study reads, are left out."""
    step = int(meter.ask("SELECT max(id) FROM results") + meter.ask("SELECT max(id) FROM job_log"))
    meter.database.execute("SET session_replication_role = replica")  # foreign keys hold anyway
    for name in COPIED:
        columns = {}
        for column in tables.metadata.tables[name].columns:
            columns[column.name] = own = f't."{column.name}"'
            if column.name in (*TEXT_KEYS, "result"):
                is_text = column.type.python_type is str
                columns[column.name] = f"{own} || '-' || n" if is_text else f"{own} + n * {step}"
        meter.database.execute(
            f"INSERT INTO {name} ({', '.join(columns)}) "
            f"SELECT {', '.join(columns.values())} FROM generate_series(1, {runs - 1}) n, {name} t"
        )
    meter.database.execute("VACUUM ANALYZE")


def timed(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(repeats))


def reads(lab: Deployment, study: str, run: str) -> dict[str, float]:
    paths = {
        "a run's curve": f"runs/{run}/series?measure=probe_accuracy",
        "a study's overview": f"studies/{study}/overview",
        "a page of studies": "studies?limit=50",
        "a search of studies": "studies?limit=50&search=nothing",
        "a page of jobs": "jobs?limit=50",
        "the queues": "queues",
    }
    with httpx.Client(base_url=f"{lab.url}/api/v1", timeout=600) as http:
        return {
            name: timed(lambda path=path: http.get(path).raise_for_status(), 9)
            for name, path in paths.items()
        }


def upkeep(lab: Deployment, meter: Meter, *command: object) -> None:
    seconds = timed(lambda: lab.run(*command, timeout=None).check_returncode(), 1)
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
            study, run = one_run(lab, meter, corpus)
            few = reads(lab, study, run)
            multiply(meter, int(runs))
            print(f"Without arrays, {runs} runs have {meter.size(*COPIED) / 1e9:.1f} GB of rows.")
            for what, seconds in reads(lab, study, run).items():
                print(f"  {what}: {seconds * 1e3:.0f} ms, {seconds / few[what]:.1f} times one's")
            upkeep(lab, meter, "prune", "--older-than=0", "--dry-run")
            upkeep(lab, meter, "backup", root / "backup")


if __name__ == "__main__":
    main(*sys.argv[1:])
