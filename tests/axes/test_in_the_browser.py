"""A researcher's own axis, from a pasted list to a debiased checkpoint; and rules on a timeline."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from biasline.cli.progress import wait_for
from biasline.figures.pages.registry import PAGES
from tests.support.axes import pasted
from tests.support.browser import card, choose, from_menu, rows_of, settle
from tests.support.server import run_cli

GENDER = re.compile(
    r"\b(gender\w*|(fe)?males?|(wo)?m[ae]n|s?he|kings?|queens?|occupations?|labour|nurse)\b", re.I
)


def test_a_pasted_list_finds_a_planted_bias_with_no_gender_wording_left(
    page, client, mixed, tmp_path
):
    page.goto(f"/studies/{mixed.id}")
    from_menu(page, "Manage", "Add an axis")
    page.get_by_role("link", name="New axis").click()
    page.get_by_label("Paste columns").fill("old,young,targets,share\nold,young,golf,12,5")
    expect(page.locator("#axis-read")).to_contain_text("both columns and decimals")
    page.get_by_label("Paste columns").fill(pasted())
    expect(page.locator("#axis-preview")).to_contain_text("8 of 8 seed pairs and 20 of 20 target")
    page.get_by_label("Name", exact=True).fill("<b>age</b>")
    page.get_by_role("button", name="Save and apply").click()
    page.wait_for_url(re.compile(r"axis=\w+"))
    wait_for(client, mixed.id)
    found = page.locator(".findings:not(.unsupported)")
    expect(found).to_contain_text("Embedding bias follows the reference statistics")
    expect(found).to_contain_text("encode <b>age</b>")

    for slug in PAGES:
        page.locator(f"a.page-tab[href*='{f'{mixed.id}/{slug}'.rstrip('/')}?']").click()
        page.wait_for_url(re.compile(rf"{slug}\?axis="))
        page.wait_for_selector(f'[data-card="{PAGES[slug].cards[-1].key}"]', state="attached")
        settle(page)
        text = page.locator("main").text_content() + page.title()
        assert GENDER.findall(text) == [], slug
        if slug == "occupations":
            ranked = sorted(rows_of(page, "table"), key=lambda row: float(row["Embedding bias"]))
            assert float(ranked[0]["% old"]) < 25 < 75 < float(ranked[-1]["% old"])
            expect(card(page, "scatter")).to_contain_text("← young · old →")

    page.get_by_role("link", name="Debiasing").click()
    expect(card(page, "erasers")).to_contain_text("LEACE")
    [shown] = [row for row in rows_of(page, "erasers") if row["Eraser"] == "LEACE"]
    from_menu(page, "More", "Download a debiased checkpoint…")
    with page.expect_download(timeout=120_000) as started:
        page.get_by_role("button", name="Download", exact=True).click()
    zipfile.ZipFile(started.value.path()).extractall(tmp_path)
    flags = [f"--{path.stem}={path}" for path in (tmp_path / "inputs").iterdir()]
    fresh = json.loads(run_cli("measure", tmp_path / "model", *flags, "--json").stdout)["estimates"]
    assert float(shown["Probe: seed words"]) == 0.5
    for column, name in (("STS bias", "mean_abs_sts_bias"), ("Perplexity", "perplexity")):
        assert fresh[name]["value"] == pytest.approx(float(shown[column]), rel=1e-4)

    choose(page, "Axis", "gender")
    expect(page.get_by_role("link", name="Occupations")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name="Target words")).to_be_visible()


def test_rules_mark_the_checkpoints_that_break_them(page, server, client, study):
    page.goto(f"/studies/{study.id}")
    settle(page)
    from_menu(page, "Manage", "Rules")
    page.get_by_label("One a line").fill("reference_correlation <= o.5")
    page.get_by_role("button", name="Check by these").click()
    expect(page.get_by_role("dialog")).to_contain_text("is no rule")
    page.get_by_label("One a line").fill("reference_correlation <= 0.5")
    page.get_by_role("button", name="Check by these").click()
    try:
        points = client.band(study.id, "reference_correlation").points
        broken = sum(max(point.values) > 0.5 for point in points)
        assert 0 < broken < len(points)
        expect(page.locator(".stop.broken")).to_have_count(broken)
        expect(page.locator("#moment")).to_contain_text("breaks a rule")
        failed = run_cli("check", study.id, url=server.url)
        assert (failed.returncode, "<= 0.5" in failed.stderr) == (1, True)
        page.get_by_role("button", name="Stop checking").click()
        expect(page.locator(".stop.broken")).to_have_count(0)
    finally:
        client.drop_rules(study.id)
