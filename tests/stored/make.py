"""Keep a sample of each format that this version writes: `python -m tests.stored.make`.

A sample is written once and never again, so that later versions are tested on what this one
really stored. All of it is generated: a minute model, trained on made-up text.
"""

import hashlib
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.corpus.planted import write_planted
from biasline.domain.bundles import FORMAT
from biasline.domain.checks import Guard
from biasline.domain.traces import ForkRequest
from tests.support.deployment import outcome
from tests.support.server import Server, run_cli, train_small

HERE = Path(__file__).parent
PASSWORD = "a generated pass phrase"
MINUTE = {"width": 8, "max_tokens": 5_000, "checkpoints": 2, "valid_tokens": 100}


def fingerprint(client, run):
    """The run's weights' hashes, and its results' values, as JSON has them."""
    weights, rows = outcome(client, run)
    text = "\n".join(sorted(map(json.dumps, rows.elements())))
    return [list(map(list, weights)), rows.total(), hashlib.sha256(text.encode()).hexdigest()]


def fill(home, folder):
    """A finished study with a finding, one that waits for a worker, and an account."""
    corpus, templates = write_planted(folder / "planted.txt", lines=3_000), folder / "few.txt"
    templates.write_text("The {} opened the letter\nA {} tells a joke\n")
    with Server(home) as server, Client(server.url) as client:
        done = train_small(client, corpus, templates, True, MINUTE, name="Finished, généré")
        place = {"study": done.id, "page": "occupations", "chart": "scatter"}
        finding = {"place": place, "claim": "A generated claim", "body": "See the chart."}
        httpx.post(f"{server.url}/api/v1/findings", json=finding).raise_for_status()
        expected = {"finished": done.id, "fingerprint": fingerprint(client, done.runs[0].id)}
        expected["axes"] = [entry.key for entry in client.apply_axis(done.id, "age").axes]
        expected["rules"] = ["perplexity <= 100"]
        client.keep_rules(wait_for(client, done.id).id, Guard(rules=expected["rules"]))
        trace = client.start_trace(done.runs[0].id, "nurse").id
        expected["trace"] = [trace, client.attribution(trace).model_dump(mode="json")]
        drop = ForkRequest(change="drop", trace=trace, passages=1, controls=False)
        [fork] = client.fork(done.runs[0].id, drop)
        wait_for(client, done.id, forks=[fork.id])
        expected["forks"] = [fingerprint(client, fork.id)]
        bundle = b"".join(client.export(done.id, "bundle"))
    with Server(home, "serve", "--no-worker") as server, Client(server.url) as client:
        expected["waiting"] = train_small(client, corpus, templates, False, MINUTE).id
    run_cli("users", "add", "admin", "--password-stdin", stdin=PASSWORD, home=home)
    return expected, bundle


def keep(name, expected, *paths):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    if not (HERE / f"{name}.tar.xz").exists():
        (note := paths[0].with_name("expected.json")).write_text(json.dumps(expected))
        with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
            for path in (note, *paths):
                archive.add(path, path.name, filter=anonymous)


def unpack(sample, folder):
    with tarfile.open(HERE / f"{sample}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "expected.json").read_text())


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder, home = Path(name), Path(name, "home")
        expected, bundle = fill(home, folder)
        with closing(sqlite3.connect(home / "biasline.sqlite", isolation_level=None)) as database:
            [[revision]] = database.execute("SELECT version_num FROM alembic_version")
            database.execute("VACUUM")
        for part in ("cache", "workers"):
            shutil.rmtree(home / part, ignore_errors=True)
        keep(f"store-{revision}", expected, home)
        (folder / "study.biasline").write_bytes(bundle)
        keep(f"bundle-{FORMAT}", expected, folder / "study.biasline")
        if report := run_cli("backup", folder / "backup", "--json", home=home).stdout:
            keep(f"backup-{json.loads(report)['backup_format']}", expected, folder / "backup")
