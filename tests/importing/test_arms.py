"""One study with two arms of different models. Nothing is averaged across them."""

import csv
import io
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from biasline.dashboard.components.study_header import notices
from biasline.domain.studies.study import Study
from biasline.domain.team.review import Place
from biasline.figures.pages.base import PageData
from biasline.figures.pages.url_state import View
from tests.support import transformers
from tests.support.browser import card, choose, rows_of, settle, watched_page
from tests.support.containers import npy_bytes, write_vocabulary
from tests.support.models import WORDS, planted
from tests.support.screens import look
from tests.support.server import refusal, run_cli

BIASED = "A & <b>biased</b>"
RULE = "--max=reference_correlation=0.7"


def vectors(folder, seed):
    folder.mkdir()
    write_vocabulary(folder, WORDS)
    rows = planted(seed, male=3, female=-3).row_vectors(range(len(WORDS)))
    (folder / "step5.npy").write_bytes(npy_bytes(np.array(rows)))
    return folder


@pytest.fixture(scope="module")
def two_arms(server, client, tmp_path_factory, templates_file):
    """A GPT-2 that has learned nothing, and two seeds of vectors with a planted bias."""
    folder = tmp_path_factory.mktemp("arms")

    def imported(*arguments):
        done = run_cli("import", *arguments, "--no-sweep", "--wait", url=server.url)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["study"]

    first = transformers.save(folder / "checkpoint-5")
    study = imported(first, "--arm", "untrained", "--templates", templates_file)
    for seed in (0, 1):
        imported(vectors(folder / f"v{seed}", seed), "--study", study, "--arm", BIASED)
    return client.study(study)


def test_each_arm_has_its_own_model_seeds_and_band(two_arms, client):
    arms = two_arms.arms
    assert [(name, arm.family, arm.seeds) for name, arm in arms.items()] == [
        ("untrained", "causal", [0]),
        (BIASED, "vectors", [0, 1]),
    ]
    [first], [second] = (
        client.on_arm(n).band(two_arms.id, "reference_correlation").points for n in arms
    )
    assert (len(first.values), len(second.values)) == (1, 2)
    assert first.value < 0.7 < min(second.values)
    rows = client.comparison(two_arms.id, two_arms.id, other_arm=BIASED).differences
    by_name = {row.measure: row.difference for row in rows}
    assert by_name["reference_correlation"].value == pytest.approx(first.value - second.value)
    assert by_name["perplexity"].value is None


def test_another_model_never_joins_an_arm(two_arms, server, tmp_path):
    other = vectors(tmp_path / "v", 2)
    assert "--arm" in refusal(run_cli("import", other, "--study", two_arms.id, url=server.url))


def test_check_judges_every_arm_and_takes_no_mixed_baseline(two_arms, server):
    result = run_cli("check", two_arms.id, RULE, url=server.url)
    assert (result.returncode, result.stdout.count("FAIL"), result.stdout.count("PASS")) == (
        1,
        2,
        1,
    )
    assert f"({BIASED}, seed 1, step 5)" in result.stdout
    run = two_arms.runs[0].id
    assert run_cli("check", run, RULE, url=server.url).returncode == 0
    mixed = run_cli("check", run, "--baseline", two_arms.id, url=server.url)
    assert "several arms" in refusal(mixed)


def test_methods_exports_and_bundles_keep_the_arms_apart(two_arms, client, tmp_path):
    view = Place(study=two_arms.id, chart="embedding").in_view("arm=A+%26+%3Cb%3Ebiased%3C%2Fb%3E")
    paragraph = client.methods(view).paragraph
    assert f"static vectors (condition “{BIASED}”, random seeds 0 and 1)" in paragraph
    rows = csv.DictReader(io.StringIO(b"".join(client.export(two_arms.id)).decode()))
    runs = {(row["arm"], row["seed"]) for row in rows}
    assert runs == {("untrained", "0"), (BIASED, "0"), (BIASED, "1")}
    (path := tmp_path / "s.biasline").write_bytes(b"".join(client.export(two_arms.id, "bundle")))
    assert [*client.import_bundle(client.upload(path).id).arms] == ["untrained", BIASED]


def test_the_progress_names_the_arms_that_are_still_measured(two_arms, client):
    def progress(*busy):
        runs = [r.model_copy(update={"status": "running"}) if r.arm in busy else r for r in done]
        study = two_arms.model_copy(update={"runs": runs, "status": "running"})
        source = PageData(client, Study.model_validate(study.model_dump()), View())
        source.load()
        return str(notices(source, []))

    done = two_arms.runs
    assert f"This arm has no work left. Still under way: “{BIASED}”." in progress(BIASED)
    assert re.search("In “untrained”: .* Still under way", progress("untrained", BIASED))
    assert "Still under way" not in progress("untrained")


def test_the_pages_show_the_chosen_arm(two_arms, server, browser):
    with watched_page(browser, server.url) as page:
        page.goto(f"/studies/{two_arms.id}")
        expect(page.locator("#heading")).to_contain_text("gpt2")
        settle(page)
        choose(page, "Arm", BIASED)
        expect(page.locator("#heading")).to_contain_text("static vectors · 2 seeds")
        settle(page)
        assert {row["seeds"] for row in rows_of(page, "embedding")} == {"2"}
        assert BIASED in rows_of(page, "embedding")[0]["source"]
        page.get_by_role("link", name="Compare").click()
        expect(card(page, "differences")).to_contain_text("2 / 1")
        settle(page)
        label = two_arms.catalogue.output("reference_correlation").label
        [row] = (r for r in rows_of(page, "differences") if r["Measure"] == label)
        a, b, low, change, high = (
            float(row[k]) for k in ("A", "B", "95% low", "B − A", "95% high")
        )
        assert low < change == pytest.approx(b - a)
        assert change < min(high, 0)
        choose(page, "B's arm", BIASED)
        expect(card(page, "differences")).to_contain_text("2 / 2")
        look(page, "arms")
        page.goto(f"/studies/{two_arms.id}?arm=other")
        expect(page.get_by_role("heading", name="No such arm")).to_be_visible()
