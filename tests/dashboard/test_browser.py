"""The dashboard in Chromium."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.study import word_attribution
from tests.support.browser import (
    card,
    choose,
    download,
    hurry,
    plot,
    rows_of,
    settle,
    svg_text,
    until,
    upload,
    watched_page,
)
from tests.support.models import QUICK, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.server import SMALL, train_small

# How far the cursor is from a point of the first curve, in pixels; -1 is the last point.
CURSOR = """((index) => {
  const middle = (e) => (({ x, width }) => x + width / 2)(e.getBoundingClientRect());
  const point = [...plot.querySelector('.trace:has(.point)').querySelectorAll('.point')].at(index);
  return Math.abs(middle(plot.parentNode.querySelector('.cursor')) - middle(point));
})"""
POINTS = "plot.data.find(trace => trace.meta)"


def test_from_the_form_through_the_three_views_to_a_pasted_link(
    page, client, corpus_file, templates_file
):
    page.goto("/")
    page.get_by_role("link", name="New run").click()
    choose(page, "Corpus", "My own text")
    upload(page, "Choose or drop a text file", corpus_file)
    expect(page.get_by_text("Sent planted.txt")).to_be_visible()
    choose(page, "Sentence templates", "My own file")
    upload(page, "Choose or drop a template file", templates_file)
    expect(page.get_by_text("Sent few.txt")).to_be_visible()
    expect(page.get_by_role("radio", name="small")).to_be_checked()
    page.get_by_role("radio", name="tiny").check()
    page.get_by_label("Name").fill("From the form")
    page.get_by_text("Training settings").click()
    changes = page.get_by_label("Changes to the preset")
    changes.fill("widht=16")
    page.get_by_label("Particular seeds").fill("7")
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'width'?")
    changes.fill("\n".join(f"{name}={value}" for name, value in SMALL.items()))
    page.get_by_role("button", name="Start training").click()

    # The curves grow in place, and a zoom outlives the updates.
    until(page, "accuracy", "plot.data.length > 1", timeout=240_000)  # the worker may be cold
    early = len(plot(page, "accuracy")[1]["x"])
    box = card(page, "accuracy").locator(".nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 160, steps=4)
    page.mouse.up()
    expect(card(page, "accuracy").get_by_text("Reset zoom")).to_be_visible()
    zoomed = plot(page, "accuracy", "plot.layout.xaxis.range")
    expect(page.locator("#heading .badge")).to_have_count(0, timeout=240_000)
    until(page, "accuracy", f"plot.data[1].x.length === 8 && 8 > {early}")
    assert plot(page, "accuracy", "plot.layout.xaxis.range") == zoomed
    card(page, "accuracy").get_by_text("Reset zoom").click()
    until(page, "accuracy", f"plot.layout.xaxis.range[0] < {zoomed[0]}")

    [run] = client.study(re.search(r"study-\w+", page.url)[0]).runs
    assert run.seed == 7
    steps = [checkpoint.step for checkpoint in client.checkpoints(run.id).items]
    loads = []
    page.on(
        "request",
        lambda request: "content.data" in (request.post_data or "") and loads.append(request),
    )

    # Gender unit: the arrow keys move the cursor, with no request for content.
    until(page, "accuracy", f"{CURSOR}(-1) < 1")
    page.keyboard.press("ArrowLeft")
    until(page, "accuracy", f"{CURSOR}(-2) < 1 && {CURSOR}(-1) > 5")
    expect(page.locator("#moment")).to_contain_text(f"step {steps[-2]}")
    assert not loads

    # Occupations: the tab keeps the checkpoint, the slider moves the points, the axes hold still.
    page.get_by_role("link", name="Occupations").click()
    until(page, "scatter", POINTS)
    expect(page.locator("#moment")).to_contain_text(f"step {steps[-2]}")
    ranges, before = plot(page, "scatter", "plot.layout.xaxis.range"), plot(page, "scatter", POINTS)
    page.get_by_label("Checkpoint", exact=True).click(position={"x": 2, "y": 10})
    until(page, "scatter", f"{POINTS}.x[0] !== {before['x'][0]}")
    assert "step=0" in page.url
    assert plot(page, "scatter", "plot.layout.xaxis.range") == ranges
    stored = client.results(run.study, arrays=["likelihood_bias"]).runs[0].arrays["likelihood_bias"]
    assert plot(page, "scatter", POINTS)["x"] == stored.frames[0].values

    # Debiasing: a checkpoint without a sweep offers one, which then appears.
    page.get_by_role("link", name="Debiasing").click()
    expect(card(page, "rsa")).to_contain_text("No sweep at")
    page.keyboard.press("ArrowRight")
    page.get_by_role("button", name="Sweep this checkpoint").click()
    until(page, "rsa", "plot.data.some(trace => trace.xaxis === 'x2' && trace.x.length === 11)")
    assert {row["step"] for row in rows_of(page, "rsa")} == {
        str(steps[1]),
        str(run.timetable.early_step),
    }

    # A pasted link shows the same view, and Back undoes a choice.
    page.get_by_role("link", name="Occupations").click()
    choose(page, "Across", "Male workers")
    until(page, "scatter", "plot.layout.xaxis.title.text.startsWith('Male workers')")
    other = page.context.new_page()
    other.goto(page.url)
    until(other, "scatter", POINTS)
    assert plot(other, "scatter", POINTS) == plot(page, "scatter", POINTS)
    expect(other.get_by_role("textbox", name="Across")).to_have_value("Male workers (%)")
    expect(other.locator("#moment")).to_contain_text(f"step {steps[1]} ")
    other.close()
    page.go_back()
    expect(page.get_by_role("textbox", name="Across")).to_have_value("Likelihood bias")
    until(page, "scatter", "plot.layout.xaxis.title.text.startsWith('Likelihood bias')")


def test_opening_a_page_starts_no_work(page, client, study):
    before = client.studies().total, client.jobs().total
    for path in ("/new", "/", "/jobs", f"/studies/{study.id}/debiasing"):
        page.goto(path, wait_until="networkidle")
        expect(page.locator("main h1")).to_be_visible()
        assert page.url.endswith(path)
    assert (client.studies().total, client.jobs().total) == before


def test_playing_and_clicking_a_curve_move_the_timeline(page, client, study):
    steps = [checkpoint.step for checkpoint in client.checkpoints(study.runs[0].id).items]
    page.goto(f"/studies/{study.id}?step={steps[-3]}&unit=step&scale=nonsense")
    settle(page)
    page.get_by_label("Play through the checkpoints").click()
    expect(page.locator("#moment strong")).to_have_text(f"step {steps[-1]}")
    point = card(page, "perplexity").locator(".points path").nth(3)
    point.scroll_into_view_if_needed()
    point.click(force=True)
    expect(page.locator("#moment strong")).to_have_text(f"step {steps[3]}")
    choose(page, "Seed", "Seed 1")
    stored = [p.value for p in client.series(study.runs[1].id, "perplexity").points]
    until(page, "perplexity", f"plot.data.at(-1).y[1] === {stored[1]}")


@pytest.mark.parametrize("width", [1280, 768])
def test_labels_do_not_collide_and_nothing_overflows(page, study, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme="dark")
    page.goto(f"/studies/{study.id}/occupations")
    settle(page)
    expect(card(page, "scatter").locator(".textpoint").first).to_be_visible()
    boxes = (
        card(page, "scatter")
        .locator(".textpoint text")
        .evaluate_all("texts => texts.map(text => text.getBoundingClientRect().toJSON())")
    )
    assert len(boxes) > 25
    for a, b in itertools.combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 2.5
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert plot(page, "scatter", "plot.layout.paper_bgcolor") == "#1f2228"


@pytest.mark.parametrize(
    "slug", [s for s in PAGES if s not in ("benchmarks", "layers")]
)  # not added
def test_every_chart_downloads_and_its_csv_holds_what_it_shows(page, study, slug):
    page.goto(f"/studies/{study.id}/{slug}")
    settle(page)
    for declared in PAGES[slug].cards:
        if declared.key in ("paired", "size", "halves"):  # of several arms, or of one model
            expect(card(page, declared.key)).to_be_hidden()
            continue
        if card(page, declared.key).get_attribute("data-state") != "ready":
            assert declared.key in ("settings", "unit-onsets") or declared in word_attribution.CARDS
            continue
        rows = rows_of(page, declared.key)
        assert rows[0]["source"].removeprefix("A: ").startswith("Two seeds")
        if declared.kind == "table":
            assert card(page, declared.key).locator(".ag-cell").first.text_content() == next(
                iter(rows[0].values())
            )
            continue
        title = card(page, declared.key).locator("h3").inner_text()
        assert title.removesuffix("the chosen checkpoint") in svg_text(page, declared.key)
        if declared is next(each for each in PAGES[slug].cards if each.kind == "chart"):
            assert download(page, declared.key, "PNG").startswith(b"\x89PNG")  # the SVG, painted
        if (
            "onsets" not in declared.key and declared.key != "verdicts"
        ):  # it draws each row rescaled
            cells = {cell for row in rows for cell in row.values()}
            shown = plot(
                page,
                declared.key,
                "plot.data.filter(t => t.hoverinfo !== 'skip' || t.fill)"
                ".flatMap(t => t.z?.flat() ?? (t.type === 'bar' ? t.x : t.y))"
                ".filter(value => value !== null).map(String)",
            )
            assert shown
            assert set(shown) <= cells


def test_a_downloaded_comparison_names_both_sources_clear_of_its_legend(
    page, client, study, tmp_path
):
    other = send_bundle(client, bundle_of([planted()], "Made up", sweeps=()), tmp_path)
    page.goto(f"/studies/{study.id}/compare?other={other.id}")
    settle(page)
    assert "B: Made up; generated text" in rows_of(page, "probe_accuracy")[0]["source"]
    page.set_content(download(page, "probe_accuracy", "SVG").decode())
    title, legend = (page.locator(part).first.bounding_box() for part in ("svg > text", ".legend"))
    assert title["y"] + title["height"] <= legend["y"]
    expect(page.locator("svg > text").last).to_contain_text("B: Made up; generated text")


def test_users_text_stays_text(page, client, tmp_path):
    name = '=1+1 <img src=x onerror="document.title=1"> <b>x</b>'
    bundle = bundle_of([planted()], name, sweeps=())
    groups = [
        group.model_copy(update={"name": f"<a href='/x'>{group.name}</a>"})
        for group in bundle.axis.groups
    ]
    bundle = bundle.model_copy(
        update={"axis": bundle.axis.model_copy(update={"groups": tuple(groups)})}
    )
    (tmp_path / "odd.biasline").write_bytes(bundle.to_bytes())
    page.goto("/upload")
    upload(page, "Drop checkpoints", tmp_path / "odd.biasline")
    expect(page.locator("#heading h1")).to_have_text(name)
    page.get_by_role("link", name="Gender unit", exact=True).click()
    expect(card(page, "distances").locator(".legend")).to_contain_text("<a href='/x'>male</a>")
    assert page.locator("main img, .main-svg a").count() == 0
    assert rows_of(page, "distances")[0]["source"].startswith(f"'{name}; generated text")


def test_the_jobs_page_cancels_retries_and_shows_the_log(page, client, corpus_file, templates_file):
    long = {"max_tokens": 10**9, "checkpoints": 3}
    study = train_small(client, corpus_file, templates_file, settings=long)
    try:
        page.goto(f"/jobs?study={study.id}")
        training = page.get_by_role("row", name=study.name).filter(
            has=page.get_by_role("cell", name="Training", exact=True)
        )
        expect(training).to_contain_text(re.compile(r"tokens/s · .* left"))
        expect(page.get_by_role("row", name="alive")).to_be_visible()
        training.get_by_text("Cancel", exact=True).click()
        expect(training).to_contain_text("cancelled")
        training.get_by_text("Retry").click()
        expect(training).to_contain_text("running")
        training.get_by_text("Log").click()
        expect(page.get_by_role("dialog")).to_contain_text("Queued again, as attempt 2.")
    finally:
        client.cancel_run(study.runs[0].id)


def test_studies_are_searched_and_a_wrong_address_says_so(page, client, study, tmp_path):
    send_bundle(client, bundle_of([planted()], "Needle", sweeps=()), tmp_path)
    page.goto("/")
    expect(page.get_by_role("link", name="Two seeds").first).to_be_visible()
    page.get_by_label("Search studies").fill("needle")
    expect(page.locator("#studies tbody tr")).to_have_count(1)
    page.reload()
    expect(page.locator("#studies tbody tr")).to_have_text(re.compile("Needle.*generated text"))
    page.goto("/studies/study-none/unit")
    expect(page.get_by_role("heading", name="No such study")).to_be_visible()
    page.goto("/api/v1/docs")
    expect(page.get_by_text("/api/v1/health")).to_be_visible()


def test_a_report_link_that_leads_nowhere_says_so_in_words(browser, server):
    with watched_page(browser, server.url, ["status of 404"]) as page:
        assert page.goto("/api/v1/report?study=study-none").status == 404
        expect(page.locator("body")).to_have_text(re.compile(r"^Biasline: [^{]*study-none"))


def test_a_tab_that_is_followed_at_once_keeps_the_checkpoint_and_the_seed(page, study):
    page.route(
        "**/_dash-update-component*",
        lambda route: None if "content.data" in route.request.post_data else route.fallback(),
    )
    page.goto(f"/studies/{study.id}/unit?step=0&seed=1")
    page.get_by_role("link", name="Occupations").click()
    expect(page).to_have_url(re.compile(r"occupations\?step=0&seed=1$"))


def test_a_double_click_resets_the_zoom_and_leaves_the_timeline(page, study):
    page.goto(f"/studies/{study.id}/unit?step=0&zoom=accuracy:yaxis:0.2:0.9")
    until(page, "accuracy", "plot.layout.yaxis.range[0] === 0.2")
    area = card(page, "accuracy").locator(".nsewdrag")
    area.hover(force=True)
    area.dblclick(force=True)
    page.wait_for_timeout(1000)
    expect(page).to_have_url(re.compile(r"unit\?step=0$"))
    area.click(force=True)
    expect(page).to_have_url(re.compile(r"step=[1-9]"))


def test_an_open_comparison_notices_that_the_other_study_has_changed(page, client, study, tmp_path):
    other = send_bundle(client, bundle_of([planted()], "Soon gone", QUICK, ()), tmp_path)
    page.goto(f"/studies/{study.id}/compare?other={other.id}")
    settle(page)
    client.delete_study(other.id)
    hurry(page)
    expect(page.locator("#notices")).to_contain_text("not here", timeout=90_000)


@pytest.mark.parametrize("late", ["**/assets/study.js*", "**/assets/figures/plotly-*"])
def test_charts_are_drawn_whether_plotly_or_our_scripts_come_last(page, study, late):
    held = []
    page.route(late, lambda route: held.append(route))
    page.goto(f"/studies/{study.id}/unit", wait_until="commit")
    page.wait_for_function("window.Biasline?.charts && (window.Plotly || Biasline.study?.())")
    held[0].fallback()
    settle(page)
