"""Someone brings three seeds of a Trainer's checkpoints, and leaves with material for a paper."""

import re

import pytest
from playwright.sync_api import expect

from biasline.cli.progress import wait_for
from biasline.domain.studies.run import ACTIVE
from tests.support import transformers
from tests.support.browser import (
    card,
    choose,
    from_menu,
    reach,
    rows_of,
    settle,
    svg_text,
    upload,
    watched_page,
)
from tests.support.models import TEXT
from tests.support.screens import look
from tests.support.server import eventually
from tests.support.workbooks import write_workbook

SEEDS = (11, 12, 13)
GROUPS = [("king", "boy"), ("queen", "girl"), ("father", "son"), ("mother", "daughter")]
GROUPS += [("uncle", "nephew"), ("aunt", "niece")]
TARGETS = {"nurse": 0.4, "baker": 0.3, "doctor": 0.6, "clerk": 0.35, "chef": 0.25, "lawyer": 0.55}


@pytest.fixture
def files(tmp_path):
    for name, seed in zip("abc", SEEDS, strict=True):
        transformers.train(tmp_path / "experiment" / f"run-{name}", steps=8, seed=seed)
    (tmp_path / "valid.txt").write_text("\n".join(TEXT))
    rows = [[*pair, *target] for pair, target in zip(GROUPS, TARGETS.items(), strict=True)]
    write_workbook(tmp_path / "age.xlsx", [["old", "young", "targets", "% over 50"], *rows], "0%")
    return tmp_path


def test_a_researcher_imports_adds_an_axis_compares_erasure_and_exports(
    browser, server, client, files, templates_file
):
    with watched_page(browser, server.url) as page:
        study = import_three_seeds(page, files, templates_file)
        assert [run.seed for run in wait_for(client, study).runs] == list(SEEDS)
        axis = add_an_axis(page, files)
        wait_for(client, study)
        compare_and_export(page, client.on_axis(axis), study)


def import_three_seeds(page, files, templates):
    page.goto("/upload")
    expect(page.get_by_role("button", name="Choose a folder")).to_be_visible()
    look(page, "upload")
    upload(page, "Choose a folder", files / "experiment")
    expect(page.get_by_role("button", name="Import 6 checkpoints")).to_be_visible()
    upload(page, "Text for perplexity", files / "valid.txt")
    page.get_by_text("Templates, training text, seed and steps").click()
    upload(page, "Sentence templates", templates)
    expect(page.get_by_text(re.compile("^Sent (valid|few)"))).to_have_count(2)
    page.get_by_label("Try the erasers now").uncheck()
    look(page, "import")
    page.get_by_role("button", name="Import 6 checkpoints").click()
    expect(page.locator("#heading")).to_contain_text("3 seeds")
    return re.search(r"study-\w+", page.url)[0]


def add_an_axis(page, files):
    from_menu(page, "Manage", "Add an axis")
    expect(page.get_by_role("heading", name="Add an axis to")).to_be_visible()
    look(page, "axes")
    page.get_by_role("link", name="New axis").click()
    upload(page, "Or choose a file", files / "age.xlsx")
    choose(page, re.compile("“% over 50” of age.xlsx high for"), re.compile("^old"))
    expect(page.locator("#axis-preview")).to_contain_text("from 25 for “chef”")
    page.get_by_label("Name", exact=True).fill("generation")
    page.wait_for_timeout(700)  # the preview dims, and follows once the typing pauses
    expect(page.locator("#axis-preview")).to_have_css("opacity", "1")
    look(page, "axis-form")
    page.get_by_role("button", name="Save and apply").click()
    expect(page.locator("#heading")).to_contain_text("old against young")
    return re.search(r"axis=([\w-]+)", page.url)[1]


def compare_and_export(page, client, study):
    page.get_by_role("link", name="Debiasing", exact=True).click()
    page.get_by_role("button", name="Sweep all checkpoints").click()
    expect(page.locator("#prompt")).to_contain_text("The sweep at")
    eventually(lambda: not client.jobs(study, ACTIVE, limit=1).items)
    sweep = card(page, "mean_abs_sts_bias")
    expect(page.locator("#prompt")).to_contain_text("The right panels show 512 tokens")
    expect(sweep.locator(".annotation")).to_have_text(["256 tokens", "512 tokens"])
    settle(page)
    look(page, "erasure")

    picture = svg_text(page, "mean_abs_sts_bias")
    for text in ("256 tokens", "512 tokens", "generation@1 axis", "Mean of 3 seeds", "LEACE"):
        assert text in picture
    stored = client.band(study, "inlp_mean_abs_sts_bias").points
    rows = [row for row in rows_of(page, "mean_abs_sts_bias") if row["curve"] == "INLP"]
    assert {
        (int(row["step"]), int(row["k"])): float(row["value"]) for row in rows if row["value"]
    } == (pytest.approx({(point.step, point.k): point.value for point in stored if point.values}))

    reach(sweep.get_by_text("Methods", exact=True))
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("seeds 11, 12 and 13")
    look(page, "methods")
    with page.expect_download() as started:
        dialog.get_by_role("link", name="Download all").click()
    paragraph, references, _ = started.value.path().read_text("utf-8").split("\n\n")
    for text in ("generation bias", "6 old and", "3 sentence templates", "(Ravfogel et al., 2020)"):
        assert text in paragraph
    assert "at 256 tokens and at 512 tokens. Values are means over the random seeds." in paragraph
    assert ("Null It Out" in references, "Gonen" in paragraph) == (True, False)

    from_menu(page, "Export", "More…")
    dialog.get_by_label("What").select_option(label="baseline, seed 12")
    with page.expect_download() as started:
        dialog.get_by_role("button", name="Download").click()
    assert started.value.path().read_bytes() == b"".join(
        client.export(client.study(study).runs[1].id, "csv")
    )
