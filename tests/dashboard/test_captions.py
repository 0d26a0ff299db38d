"""Downloads, methods and findings name the systems, seeds and checkpoints that a chart holds."""

import re

import pytest
from playwright.sync_api import expect

from biasline.client import Client
from biasline.domain.team.review import ChartSnapshot, Place
from biasline.figures.pages.registry import PAGES, TRANSLATION_PAGES
from biasline.figures.snapshots import draw_charts
from tests.support.browser import card, choose, reach, rows_of, settle, svg_text
from tests.support.team import draft

MEAN = "Values are means over the random seeds."
TWELVE = "baseline, 12 directions"


@pytest.fixture(scope="module")
def drawn(server):
    reader = Client(server.url)

    def draw(study, slug, view=""):
        keys = [each.key for each in (PAGES | TRANSLATION_PAGES)[slug].cards]
        found = draw_charts(reader, Place(study=study.id, page=slug, view=view), keys)
        return {key: each for key, each in found.items() if isinstance(each, ChartSnapshot)}

    return draw


def test_a_study_is_compared_with_itself_in_the_chosen_seed(page, client, wikipedia):
    def sts_bias():
        settle(page)
        return next(row for row in rows_of(page, "differences") if "absolute STS" in row["Measure"])

    early = wikipedia.runs[0].timetable.early_step
    curves = [client.series(run.id, "mean_abs_sts_bias").by_step() for run in wikipedia.runs]
    page.goto(f"/studies/{wikipedia.id}/compare?other_seed=all")  # as a finding links to it
    settle(page)
    choose(page, "Seed", "Seed 0")
    expect(page.get_by_role("textbox", name="B's seed")).to_have_value("Seed 0")
    row = sts_bias()
    assert float(row["B"]) == pytest.approx(curves[0][early].value)
    assert float(row["95% low"]) < 0 < float(row["95% high"])
    sides = r"A: .*; seed 0; 64M tokens\. B: .*; seed 0; 6\.72M tokens"
    assert re.fullmatch(sides, row["source"])
    assert re.search(sides, svg_text(page, "words"))
    assert rows_of(page, "words")[0]["source"].endswith("seed 0; 6.72M tokens")
    view = page.evaluate("Biasline.placeOf('differences').view")
    frozen = draft(client, wikipedia, page="compare", chart="differences", view=view).drawing
    assert (frozen.source, frozen.runs) == (row["source"], [wikipedia.runs[0].id])
    assert "A at 64M tokens with B at 6.72M tokens" in frozen.methods

    choose(page, "B's seed", "All 5 seeds")
    row = sts_bias()
    assert float(row["B"]) == pytest.approx(sum(curve[early].value for curve in curves) / 5)
    assert row["source"].endswith("seeds 0, 1, 2, 3 and 4; 6.72M tokens")


def test_a_comparison_of_two_seeds_describes_both(drawn, wikipedia):
    charts = drawn(wikipedia, "compare", "seed=0&other_seed=1")
    assert "A (random seed 0) and B (random seed 1)" in charts["differences"].methods
    assert charts["settings"].rows == [["seeds", "[0]", "[1]"]]
    unequal = drawn(wikipedia, "compare", "other_seed=1")
    assert "from 1 seed across and 5 seeds up" in unequal["words"].note
    assert "“B” has only 1 seed" in unequal["probe_accuracy"].note


def test_each_seeds_own_correlation_sets_it_against_itself(drawn, wikipedia):
    note = drawn(wikipedia, "compare", "step=14936&other_step=14936")["words"].note
    assert "within the seeds, r = 1.00, 1.00, 1.00, 1.00 and 1.00" in note


@pytest.mark.parametrize("slug", PAGES)
@pytest.mark.parametrize("seed", [None, 2])
def test_every_chart_names_the_seeds_that_it_holds(drawn, wikipedia, slug, seed):
    of_the_first = ("weights", "forks", "outcomes")
    not_means = (*of_the_first, "runs", "phases", "overlap", "onsets", "unit-onsets", "rest-onsets")
    for key, chart in drawn(wikipedia, slug, f"seed={seed}").items():
        seeds = [seed] if seed else [0] if key in of_the_first else [*range(5)]
        named = f"seed {seeds[0]}" if len(seeds) == 1 else "seeds 0, 1, 2, 3 and 4"
        assert f"; {named}" in chart.source, key
        is_of_text = chart.methods.startswith("We analyse the corpus")
        assert (f"(random {named})" in chart.methods) != is_of_text, key
        assert chart.runs == [wikipedia.runs[each].id for each in seeds], key
        is_mean = not (is_of_text or key in (*not_means, "lists"))
        assert (MEAN in chart.methods) == (seed is None and is_mean), key
        if "seeds" in chart.columns:
            assert max(row[chart.columns.index("seeds")] or 0 for row in chart.rows) == len(seeds)


def test_a_control_that_changes_the_numbers_is_named_with_them(drawn, wikipedia, tatoeba):
    plain = drawn(wikipedia, "unit", "split=plain")["accuracy"]
    assert "Split by word" in plain.note
    assert "splits by word" in plain.methods
    swept = drawn(wikipedia, "debiasing", "eraser=inlp_input")
    assert all("input embeddings only" in chart.note for chart in swept.values())
    assert swept["rsa"].source.endswith("sweep at 64M tokens")
    both = drawn(wikipedia, "debiasing", "eraser=inlp")["rsa"]
    assert both.source.endswith("64M tokens; left panel at 6.72M tokens")
    charts = drawn(tatoeba, "translation", "layer=2&head=3")
    assert "Layer 2, head 3." in charts["attention"].note
    assert charts["sweep"].title.endswith("in Spanish")


def test_a_chart_promises_nothing_that_it_does_not_show(drawn, tatoeba):
    apart = drawn(tatoeba, "translation", f"baseline=baseline&variant={TWELVE}")
    assert apart["bleu"].title == "BLEU for each direction"
    assert "BLEU" not in apart["accuracy"].methods


def test_all_systems_are_described_and_each_row_names_its_own_seeds(page, client, tatoeba):
    page.goto(f"/studies/{tatoeba.id}/translation?seed=1")
    expect(card(page, "bleu")).to_have_attribute("data-state", "ready")
    settle(page)
    rows = {row["System"]: row for row in rows_of(page, "systems")}
    assert (rows["baseline"]["Seeds"], rows[TWELVE]["Seeds"]) == ("seed 1", "seed 0")
    assert rows[TWELVE]["source"].endswith(
        f"“baseline” and “τ encoder” (seed 1); “{TWELVE}” and “τ encoder, 12 directions” (seed 0)"
        "; “Amazon Translate, 2019” and “Google Translate, 2019”"
    )
    reach(card(page, "systems").get_by_text("Methods", exact=True))
    expect(page.get_by_role("dialog")).to_contain_text(f"“{TWELVE}” is a Transformer")
    frozen = draft(client, tatoeba, page="translation", chart="systems", view="seed=1").drawing
    assert frozen.source == rows[TWELVE]["source"]
    assert len(frozen.runs) == 6
    assert all(f"“{name}”" in frozen.methods for name in rows if name in tatoeba.arms)


@pytest.mark.parametrize(
    "view",
    [
        "",
        "seed=2",
        f"baseline=baseline&variant={TWELVE}&seed=1",
        "variant=τ encoder, 12 directions&lang=fr",
        "baseline=τ encoder&variant=τ encoder, 12 directions&step=0",
    ],
)
def test_a_translation_chart_names_the_systems_that_it_draws(drawn, tatoeba, view):
    runs = {run.id: run for run in tatoeba.runs}
    for key, chart in drawn(tatoeba, "translation", view).items():
        held = {runs[run].arm for run in chart.runs}
        if key not in ("differences", "temperature"):
            assert held >= {row[0] for row in chart.rows} & {*tatoeba.arms}, key
        for text in (chart.source, chart.methods):
            assert {arm for arm in tatoeba.arms if f"“{arm}”" in text} == held, key
        if "seeds" in chart.columns:
            column = chart.columns.index("seeds")
            for row in (row for row in chart.rows if row[0] in held):
                assert row[column] == sum(runs[run].arm == row[0] for run in chart.runs), key


def test_a_seed_that_one_system_lacks_is_not_lent_to_it(page, tatoeba):
    page.goto(f"/studies/{tatoeba.id}/translation?baseline=baseline&variant={TWELVE}")
    settle(page)
    expect(page.get_by_role("textbox", name="Seed", exact=True)).to_have_value("All 5 seeds")
    choose(page, "Seed", "Seed 2")
    shown = f"Shown: “baseline” (seed 2, at step 2,500); “{TWELVE}” (seed 0)."
    expect(card(page, "accuracy").locator(".note")).to_contain_text(shown)
