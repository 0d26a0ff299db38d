"""The example plug-in, installed beside one worker and not beside the server."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from playwright.sync_api import expect

from biasline.cli.progress import wait_for
from biasline.domain.team.review import FindingRequest, Place
from tests.support.browser import card, choose, rows_of, settle, watched_page, write
from tests.support.containers import write_vocabulary
from tests.support.deployment import Deployment
from tests.support.models import AXIS, WORDS, model, tensors
from tests.support.screens import look
from tests.support.server import eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "word_order"
VOCABULARY = [*WORDS, "the", "and"]
OTHERS = """
from biasline.plugins import measure

@measure("spread", version=VERSION)
def spread(model, inputs):
    return {"pronoun_spread": VERSION * float(model.word_vectors(["he", "she"]).std())}

@measure("broken")
def broken(model, inputs):
    raise RuntimeError("It has a bug")
"""


def install_others(site, version):
    """With an entry point that cannot be imported at all."""
    (site / "others.py").write_text(OTHERS.replace("VERSION", str(version)))
    (about := site / "others-1.dist-info").mkdir(exist_ok=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: others\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[biasline.measures]\na = absent\nb = others\n")


class Lab(Deployment):
    def with_plugins(self, start, *arguments):
        before = self.environment
        path = ":".join(filter(None, [str(self.root / "site"), before.get("PYTHONPATH")]))
        self.environment = before | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        try:
            return start(*arguments)
        finally:
            self.environment = before

    def start_plugin_worker(self):
        self.plugin_worker = self.with_plugins(self.worker, "api", "--queue", "analysis")

    def imported(self, *arguments):
        arguments = "--templates", self.root / "few.txt", "--no-sweep", "--wait", *arguments
        done = self.run("import", self.root / "run", *arguments)
        assert done.returncode == 0, done.stderr
        return self.client.study(json.loads(done.stdout)["study"]), done.stderr

    def rows(self, study, name):
        text = b"".join(self.client.export(study.id)).decode()
        return [row for row in csv.DictReader(io.StringIO(text)) if row["measure"] == name]


@pytest.fixture(scope="module")
def lab(tmp_path_factory, templates_file):
    root = tmp_path_factory.mktemp("plugins")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    source = shutil.copytree(EXAMPLE, root / "source")
    subprocess.run([*pip, "--quiet", "--target", root / "site", source], check=True)
    install_others(root / "site", 1)
    shutil.copy(templates_file, root / "few.txt")
    (root / "run").mkdir()
    write_vocabulary(root / "run", VOCABULARY)
    for step in (10, 20):
        torch.save(tensors(step, words=VOCABULARY), root / "run" / f"step{step}.pt")
    with Lab(root) as lab:
        lab.serve()
        lab.worker("plain", home=root / "api")
        lab.start_plugin_worker()
        lab.study, _ = lab.imported("--add-measure", "word_order")
        yield lab


def expected(step):
    lstm = model(tensors(step, words=VOCABULARY), VOCABULARY)

    def score(first, second):
        return lstm.log_likelihoods([("the", f" {first} and {second}")])[0]

    return {f"{a} / {b}": score(a, b) - score(b, a) for a, b in AXIS.pairs}


def mean(step):
    return pytest.approx(sum(expected(step).values()) / len(AXIS.pairs), abs=1e-5)


def test_the_example_is_short():
    assert len((EXAMPLE / "word_order.py").read_text().splitlines()) < 60


def test_it_has_a_curve_and_is_in_the_exports_and_in_compare(lab):
    study, client = lab.study, lab.client
    assert [p.value for p in client.band(study.id, "first_mention").points] == [mean(10), mean(20)]
    rows = [row for row in lab.rows(study, "first_mention_by_pair") if row["step"] == "20"]
    assert {r["item"]: float(r["value"]) for r in rows} == pytest.approx(expected(20), abs=1e-5)
    *_, row = client.comparison(study.id, study.id, 20, 10).differences
    assert (row.measure, row.a.value, row.b.value) == ("first_mention", mean(20), mean(10))
    assert row.difference.low < row.a.value - row.b.value < row.difference.high


def test_check_judges_it_on_the_server_and_on_this_disk(lab):
    value = lab.client.band(lab.study.id, "first_mention").points[-1].value
    local = lab.root / "run" / "step20.pt", "--add-measure", "word_order"
    for limit, status in ((value + 0.01, 0), (value - 0.01, 1)):
        assert lab.run("check", lab.study.id, f"--max=first_mention={limit}").returncode == status
    assert (
        lab.with_plugins(lab.run, "check", *local, f"--max=first_mention={limit}").returncode == 1
    )
    report = json.loads(lab.with_plugins(lab.run, "measure", *local, "--json").stdout)
    assert report["estimates"]["first_mention"]["value"] == mean(20)
    assert len(report["values"]["first_mention_by_pair"]) == len(AXIS.pairs)


def test_its_methods_are_its_own_and_a_bundle_carries_them(lab, client, tmp_path):
    (path := tmp_path / "s.biasline").write_bytes(
        b"".join(lab.client.export(lab.study.id, "bundle"))
    )
    copy = client.import_bundle(client.upload(path).id)
    assert "word_order" not in {spec.name for spec in client.measures()}
    place = Place(study=copy.id, page="measures", chart="items")
    paragraph = client.methods(place).paragraph
    assert "first mention is the" in client.methods(Place(study=place.study)).paragraph
    assert "For each pair of a male word A and a female word B, first mention is" in paragraph
    assert "word_order (version 1)" in paragraph
    assert "van der Wal" not in paragraph
    finding = client.create_finding(FindingRequest(place=place, claim="A generated claim"))
    assert {row[0]: row[1] for row in finding.drawing.rows} == pytest.approx(expected(20), abs=1e-5)


def test_a_plug_in_that_raises_fails_its_own_job_and_nothing_else(lab):
    study, said = lab.imported("--add-measure", "broken", "--add-measure", "spread")
    assert study.status == "finished"
    assert "The measure broken failed" in said
    failed = lab.client.jobs(study.id, ["failed"]).items
    assert [job.measure for job in failed] == ["broken"] * 2
    assert "RuntimeError: It has a bug" in failed[0].error.message
    assert len(lab.client.band(study.id, "pronoun_spread").points) == 2
    assert any("absent cannot be loaded" in e["event"] for e in lab.plugin_worker.events())
    unjudged = lab.run("check", study.id, "--max=anything=1")
    assert (unjudged.returncode, "It has a bug" in unjudged.stdout) == (2, True)
    assert lab.run("measures", "apply", "broken", study.id, "--wait").returncode == 1
    against = "--baseline", study.id, "--measure", "first_mention"
    assert "lacks the measure word_order" in lab.run("check", lab.study.id, *against).stderr


def test_a_measure_that_no_worker_has_had_is_refused_before_the_upload(lab):
    refused = lab.run("import", lab.root / "run", "--add-measure", "sprad")
    assert refused.returncode == 2
    assert "No worker has had a measure 'sprad'" in refused.stderr


def test_on_the_pages(lab, browser):
    study, _ = lab.imported()
    with watched_page(browser, lab.url) as page:
        page.goto(f"/studies/{study.id}/measures")
        settle(page)
        form = write(page, "Add a measure", None)
        form.get_by_label("Measure").select_option("word_order")
        form.get_by_role("button", name="Measure", exact=True).click()
        eventually(lambda: lab.client.study(study.id).measures)
        wait_for(lab.client, study.id)
        expect(card(page, "items")).to_contain_text("man / woman")
        eventually(lambda: len(rows_of(page, "curve")) == 2)
        assert [float(row["value"]) for row in rows_of(page, "curve")] == [mean(10), mean(20)]
        assert len(rows_of(page, "map")) == 2 * len(AXIS.pairs)
        look(page, "measures")
        choose(page, "Measure", "Embedding bias")
        expect(card(page, "items")).to_contain_text("95% low")
        page.get_by_role("link", name="Compare").click()
        expect(card(page, "differences")).to_contain_text("naming the first group first")
        choose(page, "Measure", re.compile("naming the first group first"))
        expect(card(page, "arms").locator("h3")).to_contain_text("naming the first group first")
        assert [float(row["value"]) for row in rows_of(page, "arms")] == [mean(10), mean(20)]
        look(page, "compare-plug-in")


def test_its_jobs_wait_for_a_worker_that_has_it_and_a_new_version_makes_results_older(lab):
    study, _ = lab.imported("--add-measure", "spread")
    before = lab.client.band(study.id, "pronoun_spread").points[-1].value
    lab.plugin_worker.process.terminate()
    lab.plugin_worker.process.wait()
    waiting = lab.client.add_measure(lab.study.id, "spread")
    assert "where the plug-in for spread is installed" in lab.client.workload().notices[0]
    install_others(lab.root / "site", 2)
    lab.start_plugin_worker()
    eventually(lambda: lab.client.series(study.runs[0].id, "pronoun_spread").older)
    assert wait_for(lab.client, waiting.id).status == "finished"
    assert lab.run("check", study.id, "--max=pronoun_spread=9").returncode == 2
    assert lab.run("remeasure", study.id, "--older", "--wait").returncode == 0
    assert lab.client.band(study.id, "pronoun_spread").points[-1].value == 2 * before
