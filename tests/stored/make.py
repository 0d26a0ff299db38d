"""Keep a sample of each format that a release writes: `python -m tests.stored.make`.

Run it at a release. A sample is written once and never again, so that later versions are tested on
what that release really stored. All of it is generated: minute models, and made-up text.
"""

import hashlib
import json
import shutil
import sqlite3
import tarfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.corpus.planted import write_planted
from biasline.domain.measures.rules import RuleSet
from biasline.domain.studies.attribution import ForkRequest
from biasline.domain.studies.bundles import FORMAT
from biasline.measures.registry import run_measure
from biasline.models.checkpoints import imported
from biasline.models.loading import load_model
from biasline.translation.translator import load_translator
from tests.support import transformers
from tests.support.challenges import small_set, spanish, write_set
from tests.support.deployment import outcome
from tests.support.server import Server, run_cli, train_small
from tests.support.translation import SMALL, write_lines, write_parallel
from tests.support.translation_study import flags, succeed

HERE = Path(__file__).parent
PASSWORD = "a generated pass phrase"
MINUTE = {"width": 8, "max_tokens": 5_000, "checkpoints": 2, "valid_tokens": 100}
MINUTE_TRANSLATOR = SMALL | {"width": 8, "inner_width": 8, "layers": 1, "checkpoints": 2}
MINUTE_TRANSLATOR |= {"test_sentences": 10, "sweep_sentences": 8}
SENTENCE = "The nurse laughed."


def fingerprint(client, run):
    """The hashes of the run's weights, and for each quantity one of its exported rows."""
    weights, rows = outcome(client, run, more=())
    lines = defaultdict(list)
    for row in rows.elements():
        lines[row[1]].append(json.dumps(row))
    hashes = {
        name: hashlib.sha256("\n".join(sorted(text)).encode()).hexdigest()[:16]
        for name, text in lines.items()
    }
    return hashes | {"weights": list(map(list, weights))}


def fingerprints(client, study):
    study = client.study(study)
    return [fingerprint(client, run.id) for run in (*study.runs, *study.forks)]


def behaviour_of(checkpoint):
    """What the model in a downloaded checkpoint gives, in a way that no correction has changed."""
    if checkpoint.stem == "translation":
        return str(load_translator(checkpoint).translate([SENTENCE], "en-es", beam=1))
    result = run_measure("embedding_bias", load_model(checkpoint))
    return round(result.readings.scalars["reference_correlation"].value, 5)


def post(server, route, **body):
    return httpx.post(f"{server.url}/api/v1/{route}", json=body, timeout=60).raise_for_status()


def trained_study(client, corpus, templates):
    """With a second axis, rules, a trace and a fork."""
    study = train_small(client, corpus, templates, True, MINUTE, name="Finished, généré")
    client.apply_axis(study.id, "age")
    client.keep_rules(wait_for(client, study.id).id, RuleSet(rules=["perplexity <= 100"]))
    trace = client.start_trace(study.runs[0].id, "nurse").id
    attribution = client.attribution(trace).model_dump(mode="json")
    drop = ForkRequest(change="drop", trace=trace, passages=1, controls=False)
    [fork] = client.fork(study.runs[0].id, drop)
    return wait_for(client, study.id, forks=[fork.id]).id, [trace, attribution]


def imported_study(server, folder, templates):
    for step in (10, 20):
        transformers.save(folder / "gpt2" / f"checkpoint-{step}", seed=step, n_embd=4, n_layer=1)
    options = "--templates", templates, "--no-sweep", "--wait"
    return json.loads(run_cli("import", folder / "gpt2", *options, url=server.url).stdout)["study"]


def translation_study(server, folder):
    """A baseline, a τ model and a file of translations."""
    challenge, (english, other) = small_set(), write_parallel(folder)
    text = "--corpus", english, "--corpus", other, "--challenge", write_set(folder / "s", challenge)
    study = succeed(server, "train", *text, "--preset", "tiny", *flags(MINUTE_TRANSLATOR))["study"]
    lines = write_lines(folder / "out.txt", spanish(challenge))
    succeed(server, "add", lines, "--lang", "es", "--study", study, "--label", "Right", "--wait")
    return study


def discuss(server, studies):
    """Findings on three kinds of page, and comments on views of them."""
    trained, translated = studies["trained"], studies["translation"]
    other = f"other={studies['imported']}"
    places = [
        {"study": trained, "page": "occupations", "chart": "scatter", "view": "words=nurse"},
        {"study": trained, "page": "debiasing", "chart": "mean_abs_sts_bias"},
        {"study": translated, "page": "translation", "chart": "accuracy"},
    ]
    views = [*places, {"study": trained, "page": "compare", "view": other}]
    findings = [post(server, "findings", place=p, claim="A generated claim") for p in places]
    threads = [post(server, "threads", place=p, body="A generated comment") for p in views]
    return {
        "findings": {each.json()["id"]: each.json()["fingerprint"] for each in findings},
        "threads": {each.json()["id"]: each.json()["place"] for each in threads},
    }


def last_checkpoint(client, study):
    return client.checkpoints(client.study(study).runs[0].id).items[-1].id


def queue_work(client, studies, corpus, templates):
    """A job of every kind that a request starts, with no worker to take it."""
    trained, run = studies["trained"], client.study(studies["trained"]).runs[0].id
    checkpoint = last_checkpoint(client, trained)
    client.sweep(checkpoint, ["inlp_input"])
    client.apply_axis(studies["imported"], "gender-es")
    return {
        "study": train_small(client, corpus, templates, False, MINUTE).id,
        "debiased": client.debias(checkpoint).id,
        "trace": client.start_trace(run, "engineer").id,
        "inquiry": client.inquire(last_checkpoint(client, studies["translation"]), SENTENCE).id,
        "jobs": [job.id for job in client.jobs().items if job.status == "queued"],
    }


def fill(home, folder):
    """Fills the store, and writes each study's bundle and last checkpoint into `folder`."""
    corpus, templates = write_planted(folder / "planted.txt", lines=3_000), folder / "few.txt"
    templates.write_text("The {} opened the letter\nA {} tells a joke\n")
    for part in ("bundles", "checkpoints"):
        (folder / part).mkdir()
    with Server(home) as server, Client(server.url) as client:
        trained, trace = trained_study(client, corpus, templates)
        studies = {"trained": trained, "imported": imported_study(server, folder, templates)}
        studies["translation"] = translation_study(server, folder)
        expected = {"studies": studies, "trace": trace} | discuss(server, studies)
        expected["results"] = {kind: fingerprints(client, s) for kind, s in studies.items()}
        expected["axes"] = [entry.key for entry in client.study(trained).axes]
        for kind, study in studies.items():
            weights = client.weights(last_checkpoint(client, study))
            (folder / "checkpoints" / f"{kind}.safetensors").write_bytes(b"".join(weights))
            bundle = client.export(study, "bundle")
            (folder / "bundles" / f"{kind}.biasline").write_bytes(b"".join(bundle))
    with Server(home, "serve", "--no-worker") as server, Client(server.url) as client:
        expected["queued"] = queue_work(client, studies, corpus, templates)
    run_cli("users", "add", "admin", "--password-stdin", stdin=PASSWORD, home=home)
    return expected


def keep(name, expected, path):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    if not (HERE / f"{name}.tar.xz").exists():
        (note := path.with_name("expected.json")).write_text(json.dumps(expected))
        with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
            for member in (note, path):
                archive.add(member, member.name, filter=anonymous)


def unpack(sample, folder):
    with tarfile.open(HERE / f"{sample}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "expected.json").read_text())


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder, home = Path(name), Path(name, "home")
        expected = fill(home, folder)
        with closing(sqlite3.connect(home / "biasline.sqlite", isolation_level=None)) as database:
            [[revision]] = database.execute("SELECT version_num FROM alembic_version")
            database.execute("VACUUM")
        for part in ("cache", "workers"):
            shutil.rmtree(home / part, ignore_errors=True)
        keep(f"store-{revision}", expected, home)
        keep(f"bundle-{FORMAT}", expected, folder / "bundles")
        report = run_cli("backup", folder / "backup", "--json", home=home).stdout
        keep(f"backup-{json.loads(report)['backup_format']}", expected, folder / "backup")
        behaviour = {path.name: behaviour_of(path) for path in (folder / "checkpoints").iterdir()}
        keep(f"checkpoints-{imported.FORMAT}", behaviour, folder / "checkpoints")
