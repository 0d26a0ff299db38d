"""What a reader sees first, what is folded away, and what a saved figure is like."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from biasline.cli.commands.demo import RECORDED
from biasline.domain.team.review import StudyChange
from biasline.figures.pages.registry import PAGES
from tests.support.browser import (
    card,
    choose,
    download,
    plot,
    rows_of,
    saved,
    settle,
    until,
    watched_page,
    write,
)

SHOWN = ".plot:visible"


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url, folded=True) as page:
        page.set_viewport_size({"width": 1366, "height": 768})
        yield page


def test_every_page_opens_with_an_answer_and_its_main_chart(page, study):
    page.goto(f"/studies/{study.id}/unit")
    settle(page)
    for slug in PAGES:
        page.evaluate("Biasline.navigate", f"/studies/{study.id}/{slug}")
        page.wait_for_function("slug => Biasline.study()?.content.page === slug", arg=slug)
        settle(page)
        expect(page.locator("#answer")).to_have_text(re.compile(r"\w.*\.$"))
        assert page.locator("[data-place~=main] .plot").bounding_box()["y"] <= 420, slug
        assert page.locator(SHOWN).count() <= 6, slug
        assert page.locator("[data-place=folded] .js-plotly-plot").count() == 0, slug
        for width in (390, 1920, 1366):
            page.set_viewport_size({"width": width, "height": 768})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, slug
    assert page.evaluate("[...document.fonts].map(font => font.family + font.status)").count(
        "Interloaded"
    )


def test_a_folded_card_opens_by_a_click_by_its_address_and_with_all(page, study):
    page.goto(f"/studies/{study.id}/debiasing")
    settle(page)
    page.get_by_role("button", name="Show or fold “How much of").press("Enter")
    until(page, "rsa", "plot.data.length")
    page.reload()
    expect(card(page, "rsa").locator(".legend")).to_be_visible()
    page.get_by_role("button", name="Show or fold “How much of").click()
    expect(card(page, "rsa").locator(".legend")).to_be_hidden()
    page.goto(f"/studies/{study.id}/debiasing?seed=0#linear")
    expect(card(page, "linear").locator(".legend")).to_be_in_viewport()
    page.get_by_role("button", name="Open all").click()
    expect(page.locator(SHOWN)).to_have_count(len(PAGES["debiasing"].cards))
    page.get_by_role("button", name="Fold all").click()
    expect(card(page, "rsa").locator(".plot")).to_be_hidden()


def test_the_answer_follows_the_timeline_and_names_the_words_that_lean(page, client, study):
    leans = [
        run.arrays["lean"].frames[-1].by_label()
        for run in client.results(study.id, arrays=["lean"]).runs
    ]
    female = {word for word in leans[0] if all(seed[word] < 0 for seed in leans)}
    page.goto(f"/studies/{study.id}/occupations")
    expect(page.locator("#answer")).to_contain_text(f"and {len(female) - 3} more lean female.")
    named = re.match(r"(\w+), (\w+), (\w+) and", page.locator("#answer").inner_text().lower())
    assert {*named.groups()} <= female
    page.get_by_label("Checkpoint", exact=True).press("Home")
    expect(page.locator("#answer")).to_have_text("No occupation clearly leans.")


def test_a_zoom_ends_with_its_word_and_a_dialog_keeps_the_arrow_keys(page, study):
    page.goto(f"/studies/{study.id}/word?word=nurse&step=0&zoom=embedding:yaxis:-9:-8")
    until(page, "embedding", "plot.layout.yaxis.range[0] === -9")
    choose(page, "Occupation", "plumber")
    expect(card(page, "embedding")).to_contain_text("plumber")
    settle(page)
    low, high = plot(page, "embedding", "plot.layout.yaxis.range")
    assert all(low <= y <= high for y in plot(page, "embedding")[-1]["y"])

    form = write(page, "Comment on “Embedding bias over training”", None)
    form.get_by_role("button", name="Discard").press("ArrowRight")
    form.locator("h2").click()
    page.keyboard.press("ArrowRight")
    assert "step=0" in page.url
    form.get_by_role("button", name="Discard").click()
    page.keyboard.press("ArrowRight")
    assert "step=0" not in page.url


def test_a_sweep_in_both_panels_is_saved_once_under_its_seed(page, study):
    early = study.runs[0].timetable.early_step
    page.goto(f"/studies/{study.id}/debiasing?seed=1&step={early}")
    settle(page)
    rows = Counter((row["curve"], row["step"], row["k"]) for row in rows_of(page, "spread"))
    assert {*rows.values()} == {1}
    name = saved(page, "spread", "CSV").suggested_filename
    assert name == f"two-seeds-debiasing-spread-seed-1-step-{early}.csv"


@pytest.mark.parametrize(("slug", "key"), [("unit", "accuracy"), ("occupations", "scatter")])
def test_a_figure_fits_a_papers_column(page, study, slug, key):
    page.emulate_media(color_scheme="dark")
    page.goto(f"/studies/{study.id}/{slug}")
    settle(page)
    svg, png = (download(page, key, kind) for kind in ("SVG", "PNG"))
    root = ElementTree.fromstring(svg)
    assert (root.get("width"), root[0].get("fill")) == ("3.3in", "#fff")
    assert int.from_bytes(png[16:20]) / 3.3 > 400
    points = 72 * 3.3 / float(root.get("viewBox").split()[2])
    page.set_content(svg.decode())
    frame = page.locator("svg").first.bounding_box()
    texts = page.locator("svg svg text").evaluate_all(
        """all => all.filter(text => text.textContent).map(text =>
        [parseFloat(getComputedStyle(text).fontSize), text.getBoundingClientRect().toJSON()])"""
    )
    assert len(texts) > 10
    assert min(size for size, _ in texts) * points >= 7
    assert all(
        frame["x"] <= box["left"] and box["right"] <= frame["x"] + frame["width"]
        for _, box in texts
    )


def test_the_list_shows_the_first_line_of_the_notes_as_text(page, client):
    study = client.import_bundle(client.upload(RECORDED["pythia"]).id)
    notes = "\n<b>Larger</b> is *worse*" + ", and so on" * 50 + "\nA second line"
    client.change_study(study.id, StudyChange(version=study.version, notes=notes))
    page.goto("/?search=" + study.id)
    summary = page.locator("#studies .summary")
    expect(summary).to_have_text(re.compile("^<b>Larger</b> is worse, and so on.{200,230}…$"))
    client.delete_study(study.id)


def test_chosen_studies_open_in_compare(page, study, wikipedia):
    page.goto("/?search=" + study.id)
    expect(page.get_by_role("button", name="Compare")).to_be_disabled()
    page.get_by_label(f"Choose “{study.name}”").check()
    page.get_by_label("Search studies").fill(wikipedia.id)
    page.get_by_label(f"Choose “{wikipedia.name}”").check()
    page.get_by_role("link", name="Compare 2").click()
    expect(page.locator("#evidence")).to_contain_text(re.compile(f"{study.name}.*{wikipedia.name}"))
    expect(page.get_by_role("textbox", name="B's study")).to_have_value(re.compile(wikipedia.name))
