"""Against WEFE and MLflow, which run in the environment that `make bench` makes for them."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import psycopg
import torch

from benchmarks.stocking import add_study, serving
from benchmarks.timing import in_turn, ratio, report, require_same, threads, timed
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.weat import Association, quantity_of
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.store.studies.runs import touch
from tests.support import models, postgres
from tests.support.server import eventually

_PEERS = Path(__file__).parents[1] / ".venv-peers/bin"
_QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "OMP_NUM_THREADS": "1"}


def _in_peers(task, given):
    if not _PEERS.is_dir():
        raise SystemExit("The peers are not installed; run this with `make bench`.")
    command = [_PEERS / "python", Path(__file__).with_name("peer_side.py"), task]
    done = subprocess.run(
        command,
        input=json.dumps(given),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=os.environ | _QUIET,
    )
    return json.loads(done.stdout.splitlines()[-1])


def wefe(material):
    """WEAT with 10,000 permutations of 10 + 10 generated words. WEFE takes minutes, so once."""
    sets = {role: [f"{role}{n}" for n in range(10)] for role in "XYAB"}
    words = [word for listed in sets.values() for word in listed]
    weights = models.tensors(width=300, words=words)
    weights["encoder.weight"][:, 0] += 0.2 * torch.tensor([1, -1, 1, -1]).repeat_interleave(10)
    model = models.model(weights, words)
    groups = [{"name": role, "words": sets[role]} for role in "AB"]
    axis = Axis.parse({"name": "generated", "groups": groups, "targets": sets["X"]})
    test = Association.parse({role: {"name": role, "words": sets[role]} for role in "XY"})
    inputs = Inputs(axis=axis, more_tests={"generated": test})
    given = {"sets": sets, "words": words, "vectors": model.word_vectors(words).tolist()}
    with threads(1):
        times, (result, theirs) = in_turn(
            1,
            lambda: timed(lambda: run_measure("weat", model, inputs)),
            lambda: _in_peers("weat", given),  # which leaves out its own start
            timer=lambda work: work(),
        )
    size, p = (result.readings.scalars[quantity_of("generated", field)].value for field in theirs)
    # WEFE divides by the population's standard deviation, and draws with replacement.
    require_same(size * np.sqrt(20 / 19), theirs["effect_size"], rtol=1e-4)
    require_same(p, theirs["p_value"], atol=0.03)
    report("p", f"{p:.3f} against {theirs['p_value']:.3f}")
    ratio("against WEFE", *times, at_least=20)


def mlflow(material):
    """One curve of 50 runs × 150 checkpoints over HTTP, with both servers on one PostgreSQL."""
    with (
        postgres.cluster(postgres.find_programs()) as cluster,
        serving(material.folder / "curves", cluster.new_database()) as (lab, store),
        httpx.Client(timeout=600) as http,
    ):
        study = add_study(store, material, 50, 150, measures=("probe",))

        def get(url, **params):
            return http.get(url, params=params).raise_for_status().json()

        def curves(points):
            return sorted((point["step"], point["value"]) for point in points)

        def ours_at_once():
            runs = get(
                f"{lab.url}/api/v1/studies/{study.id}/results",
                measure="probe_accuracy",
                checkpoints=False,
            )["runs"]
            return curves(p for run in runs for p in run["series"]["probe_accuracy"]["points"])

        def ours_singly():
            paths = (f"{lab.url}/api/v1/runs/{run.id}/series" for run in study.runs)
            return curves(
                p for path in paths for p in get(path, measure="probe_accuracy")["points"]
            )

        def theirs_at_once():
            path = f"{url}/ajax-api/2.0/mlflow/metrics/get-history-bulk"
            return curves(get(path, run_id=ids, metric_key="probe_accuracy")["metrics"])

        def theirs_singly():
            path = f"{url}/api/2.0/mlflow/metrics/get-history"
            found = (
                get(path, run_id=run, metric_key="probe_accuracy", max_results=1000) for run in ids
            )
            return curves(point for each in found for point in each["metrics"])

        def timer(work):
            """Nothing may be answered from memory, so the study counts as changed each time."""
            with store.write() as connection:
                touch(connection, study.runs[0].id)
            return timed(work)

        database = cluster.new_database().replace("postgresql:", "postgresql+psycopg2:")
        stored = [
            curves(p.model_dump() for p in lab.client.series(run.id, "probe_accuracy").points)
            for run in study.runs
        ]
        ids = _in_peers(
            "log", {"database": database, "curves": stored, "folder": str(material.folder)}
        )
        for address in (store.url.replace("+psycopg", ""), database.replace("+psycopg2", "")):
            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")
        with _mlflow_server(database, material.folder) as url:
            works = (ours_at_once, ours_singly, theirs_at_once, theirs_singly)
            in_turn(1, *works)
            times, answers = in_turn(3 * material.repeats, *works, timer=timer)
            again, _ = in_turn(3 * material.repeats, ours_at_once, theirs_at_once)
    for answer in answers[1:]:
        require_same(answer, answers[0])
    ratio("one request for all runs", times[0], times[2], at_least=3)
    ratio("the same, asked again of an unchanged study", *again)
    ratio("one request a run", times[1], times[3], at_least=1.5)


@contextmanager
def _mlflow_server(database, folder):
    """With one worker process, as ours has."""
    port = postgres.free_port()
    options = [
        "--backend-store-uri",
        database,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    environment = os.environ | _QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (folder / "mlflow.log").open("w") as log:
        server = psutil.Popen(
            [_PEERS / "mlflow", "server", *options],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
        )

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success
        return False

    try:
        eventually(is_up, 120)
        yield f"http://127.0.0.1:{port}"
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
