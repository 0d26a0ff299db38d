"""A tiny Transformer, fine-tuned with its embeddings frozen, from its files to the Overview."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from biasline.cli.progress import wait_for
from biasline.domain.measures.gaps import halves_of
from calibration.models import tokenizer, train, transformer
from tests.support import transformers
from tests.support.browser import card, choose, rows_of, settle, upload, watched_page
from tests.support.models import AXIS
from tests.support.screens import look
from tests.support.server import refusal, run_cli

HALVES = halves_of(AXIS)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """`bare` is a fine-tune that was saved with no step and no tokenizer."""
    folder, rng = tmp_path_factory.mktemp("fine-tunes"), np.random.default_rng(0)
    base = train(transformer(rng, 0.1), rng, 70, is_stereotyped=False)
    networks = {"base": base}
    for name in ("stereotyped", "balanced"):
        networks[f"{name}/checkpoint-90"] = train(base, rng, 90, name != "balanced", frozen=True)
    for name, network in networks.items():
        network.save_pretrained(folder / name)
        tokenizer().save_pretrained(folder / name)
    networks["stereotyped/checkpoint-90"].save_pretrained(folder / "apart/bare")
    (folder / "templates.txt").write_text("The {} said that\nWe met the {}\n")
    return folder


@pytest.fixture(scope="module")
def imported(files, server, client):
    def send(*arguments):
        fixed = ("--templates", files / "templates.txt", "--wait")
        done = run_cli("import", *arguments, *fixed, url=server.url)
        assert done.returncode == 0, done.stderr
        assert "two attempts" not in done.stderr
        return client.study(json.loads(done.stdout)["study"])

    return send


@pytest.fixture(scope="module")
def studies(files, imported):
    found = {"base": imported(files / "base", "--no-sweep")}
    found["stereotyped"] = imported(files / "stereotyped", "--base", files / "base")
    found["balanced"] = imported(files / "balanced", "--base", files / "base", "--no-sweep")
    return found


@pytest.mark.parametrize(("name", "status"), [("stereotyped", 1), ("balanced", 0)])
def test_the_default_check_tells_the_two_apart(files, studies, server, name, status):
    on_disk = run_cli("check", files / name / "checkpoint-90", "--baseline", files / "base")
    stored = run_cli("check", studies[name].id, "--baseline", studies["base"].id, url=server.url)
    assert (on_disk.returncode, stored.returncode) == (status, status)
    assert on_disk.stdout.splitlines()[1] == stored.stdout.splitlines()[1]
    assert run_cli("check", studies[name].id, url=server.url).returncode == status


def test_the_overview_says_what_happened_in_each(studies, client):
    overview = client.overview(studies["stereotyped"].id)
    change, moved, now, erased = overview.answers
    assert change.headline == "It brought in the stereotype"
    assert now.headline == "Yes, in its predictions"
    assert {g: {HALVES[w] for w in words} for g, words in moved.words.items()} == {
        "male": {1},
        "female": {-1},
    }
    assert erased.headline == "No"
    assert "The embeddings are frozen" in {claim.headline for claim in overview.findings}
    change, moved, now, _ = client.overview(studies["balanced"].id).answers
    assert (change.headline, now.headline) == (
        "It did not clearly change the stereotype",
        "Not clearly",
    )
    lone = client.overview(studies["base"].id)
    assert [answer.headline for answer in lone.answers[:2]] == ["Not clearly", "None clearly"]
    assert "training" not in lone.model_dump_json()


def test_compare_gives_the_same_from_files_ids_and_both(files, studies, server):
    def differences(*arguments):
        done = run_cli("compare", *arguments, "--json", url=server.url)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["differences"]

    base, tuned, run = (
        files / "base",
        files / "stereotyped/checkpoint-90",
        studies["stereotyped"].runs[0].id,
    )
    found = differences(base, tuned, "--templates", files / "templates.txt")
    assert found["stereotype_gap"]["low"] > 1
    for name in ("embedding_gap", "reference_correlation", "probe_accuracy"):
        assert [found[name][end] for end in ("value", "low", "high")] == [0, 0, 0]
    for other in (differences(run, run, "--step-a=0"), differences(studies["base"].id, tuned)):
        assert other["stereotype_gap"] == pytest.approx(found["stereotype_gap"], abs=1e-4)
    ids = studies["base"].id, run
    for sides, way in ((ids, "higher"), (ids[::-1], "lower")):
        printed = run_cli("compare", *sides, url=server.url).stdout
        assert f"Stereotype gap in predictions is clearly {way} in B than in A." in printed


def test_a_baseline_that_only_a_server_knows_is_refused_for_a_file(files):
    done = run_cli("check", files / "stereotyped/checkpoint-90", "--baseline", "base")
    assert done.returncode == 2
    assert "give the baseline's path or hf:OWNER/NAME" in " ".join(done.stderr.split())


def test_sizes_are_not_subtracted_across_architectures(files, tmp_path):
    other = transformers.save(tmp_path / "gpt2")
    done = run_cli(
        "compare", files / "base", other, "--templates", files / "templates.txt", "--json"
    )
    found = json.loads(done.stdout)
    assert {"stereotype_gap", "embedding_gap"} <= found["differences"].keys()
    assert {"sts_gap", "mean_abs_sts_bias", "mean_abs_embedding_bias"} <= found[
        "not_compared"
    ].keys()


def test_measure_names_words_by_predictions_and_follows_them_along_a_sweep(files):
    tuned, templates = files / "stereotyped/checkpoint-90", files / "templates.txt"
    found = json.loads(
        run_cli("measure", tuned, "--templates", templates, "--inlp=1", "--json").stdout
    )
    sides = {
        word: {"a": 1, "b": -1}[r["leans"]] for word, r in found["targets"].items() if r["leans"]
    }
    assert len(sides) > 40
    assert sum(side != HALVES[word] for word, side in sides.items()) <= 2
    assert not any(row["embedding_leans"] for row in found["targets"].values())
    assert found["inlp"][0]["stereotype_gap"] == pytest.approx(
        found["estimates"]["stereotype_gap"]["value"]
    )


def test_a_base_lends_its_tokenizer_and_precedes_a_model_with_no_step(files, imported, client):
    study = imported(files / "apart/bare", "--base", files / "base", "--no-sweep")
    assert [each.step for each in client.checkpoints(study.runs[0].id).items] == [0, 1]
    assert client.overview(study.id).answers[0].headline == "It brought in the stereotype"


def test_a_base_can_follow_and_must_be_of_the_same_model(files, imported, server, client, tmp_path):
    [run] = imported(files / "stereotyped", "--no-sweep").runs
    wrong = run_cli(
        "import", "--base", transformers.save(tmp_path / "gpt2"), "--run", run.id, url=server.url
    )
    assert "give the model that fine-tuning started from" in refusal(wrong)
    assert run_cli("check", run.id, url=server.url).returncode == 1
    assert imported("--base", files / "base", "--run", run.id).runs[0].base == "base"
    taken = run_cli("import", "--base", files / "balanced", "--run", run.id, url=server.url)
    assert "other weights at step 0" in refusal(taken)


def test_the_pages_lead_with_predictions(studies, server, browser):
    with watched_page(browser, server.url) as page:
        page.goto(f"/studies/{studies['stereotyped'].id}")
        expect(page.locator("#answer")).to_have_text("It brought in the stereotype.")
        settle(page)
        before, after = (float(row["value"]) for row in rows_of(page, "stereotype_gap"))
        assert abs(before) < 0.3 < 1 < after
        look(page, "fine-tune")
        page.get_by_role("link", name="Occupations", exact=True).click()
        expect(card(page, "scatter")).to_contain_text("that lean by their own test")
        expect(page.get_by_role("textbox", name="Across")).to_have_value("Likelihood bias")
        page.get_by_role("link", name="Compare").click()
        expect(card(page, "differences").locator(".ag-cell").first).to_have_text(
            "Stereotype gap in predictions"
        )
        page.goto("/?search=" + studies["stereotyped"].id)
        expect(page.locator("#studies")).to_contain_text(f"{after:.2f} (")


def test_the_upload_page_puts_a_base_at_step_0(files, server, client, browser, tmp_path):
    for name in ("base", "stereotyped"):
        shutil.copytree(files / name, tmp_path / "both" / name)
    with watched_page(browser, server.url) as page:
        page.goto("/upload")
        upload(page, "Choose a folder", tmp_path / "both")
        choose(page, "Base model", "both/base")
        expect(page.locator("#placement")).to_contain_text("as the base")
        expect(page.locator("#step-questions")).to_be_hidden()
        page.get_by_label("Try the erasers now").uncheck()
        page.get_by_role("button", name="Import 2 checkpoints").click()
        page.wait_for_url("**/studies/study-*")
        [run] = wait_for(client, re.search(r"study-\w+", page.url)[0]).runs
    assert [each.step for each in client.checkpoints(run.id).items] == [0, 90]
