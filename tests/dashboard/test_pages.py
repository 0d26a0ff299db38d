"""Every page of awkward studies: as content, and once each in the browser."""

import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from plotly import graph_objects

from biasline.cli.server import serving
from biasline.client import Client
from biasline.dashboard.components.study_header import notices
from biasline.dashboard.components.workers import banner
from biasline.dashboard.pages.study.layout import content_json
from biasline.domain.settings import Settings
from biasline.domain.studies.requests import StudyRequest
from biasline.figures.chart import WAITING
from biasline.figures.pages.base import PageData
from biasline.figures.pages.cautions import ranked_cautions
from biasline.figures.pages.registry import PAGES
from biasline.figures.pages.study import word_attribution
from biasline.figures.pages.url_state import View, parse_view
from tests.support.browser import card, settle
from tests.support.models import INPUTS, WORDS, model, planted
from tests.support.results import bundle_of, send_bundle


@pytest.fixture(scope="module")
def awkward(client, tmp_path_factory):
    """One seed, one checkpoint, no word "nurse", and a sweep that is exhausted after k = 3."""
    subject = planted(width=4, unit=1, words=[word for word in WORDS if word != "nurse"])
    return send_bundle(client, bundle_of([subject], "Awkward"), tmp_path_factory.mktemp("bundle"))


def fill(client, study, slug, **view):
    """The page's content, after checking that it is strict JSON of valid figures."""
    source = PageData(client, study, View(**view))
    content = PAGES[slug].content(source)
    json.dumps(content_json(source, PAGES[slug], content), allow_nan=False)
    for declared in PAGES[slug].cards:
        chart = content.charts[declared.key]
        if declared.kind == "chart":
            graph_objects.Figure(chart.figure(max(chart.scenes) if chart.scenes else None))
    return content, str(notices(source, ranked_cautions(source, PAGES[slug], content)[0]))


@pytest.mark.parametrize(
    "slug", [s for s in PAGES if s not in ("benchmarks", "layers")]
)  # not added
def test_a_trained_study_fills_every_page_in_every_view(client, study, awkward, slug):
    views = [
        {},
        {
            "seed": 1,
            "unit": "epoch",
            "scale": "linear",
            "split": "plain",
            "x": "count",
            "words": (),
        },
        {
            "band": "seeds",
            "other": awkward.id,
            "eraser": "inlp_input",
            "y": "nonsense",
            "word": "?",
        },
    ]
    contents = [fill(client, study, slug, **view)[0] for view in views]
    empty = {
        key for key, chart in contents[0].charts.items() if not (chart.base.rows or chart.scenes)
    }
    on_request = {card.key for card in word_attribution.CARDS} if slug == "word" else set()
    # A short run may have formed no unit.
    assert empty <= {"settings", "size", "halves", "unit-onsets", *on_request}


@pytest.mark.parametrize("slug", PAGES)
def test_a_model_with_no_axis_says_why_instead_of_waiting(client, tmp_path, slug):
    bundle = bundle_of(
        [model(words=["<unk>", "<eos>", "nurse"])], "No axis", replace(INPUTS, valid=None)
    )
    content, _ = fill(client, send_bundle(client, bundle, tmp_path), slug)
    blank = [c for c in content.charts.values() if not (c.base.rows or c.scenes)]
    assert blank
    assert WAITING not in {chart.empty for chart in blank}


def test_a_study_that_has_not_started_says_that_no_worker_runs(tmp_path, corpus_file):
    with serving(Settings(home=tmp_path)) as url, Client(url) as client:
        study = client.create_study(StudyRequest(corpus={"train": client.upload(corpus_file).id}))
        for slug in PAGES:
            assert "Waiting for its turn" in fill(client, study, slug)[1]
        assert "No worker is running" in str(banner(client.workload()))


def test_a_wrong_value_in_the_url_gives_way_to_the_default():
    assert parse_view("?seed=x&unit=epoch&words=a&words=b&junk=1") == View(
        unit="epoch", words=("a", "b")
    )
    assert parse_view("words=").words == ()


def test_the_awkward_study_renders_on_every_page(page, awkward):
    said = {
        "": ("runs", "finished"),
        "unit": ("weights", "Unit 1 leads"),
        "occupations": ("scatter", "over 53 words"),
        "word": ("embedding", "“nurse” is not in the model's vocabulary"),
        "layers": ("gap", "holds results only"),
        "corpus": ("sts", "95% interval over words"),
        "lenses": ("agreement", "finds the bias"),
        "debiasing": ("rsa", "no value for k = 4, as no direction is left after k = 3"),
        "benchmarks": ("score", "no benchmark yet"),
        "measures": ("curve", "Stereotype gap in predictions"),
        "compare": ("settings", "the same settings"),
    }
    assert set(said) == set(PAGES)
    page.goto(f"/studies/{awkward.id}")
    expect(page.get_by_role("link", name="Lenses")).to_be_visible()
    expect(page.get_by_role("link", name=re.compile("^(Layers|Benchmarks)"))).to_have_count(0)
    for slug, (key, text) in said.items():
        page.evaluate("Biasline.navigate", f"/studies/{awkward.id}/{slug}")
        expect(page.locator("a.page-tab[aria-current=page]")).to_have_attribute(
            "href", re.compile(f"{slug or awkward.id}$")
        )
        settle(page)
        expect(card(page, key)).to_contain_text(text)
        expect(page.locator("#remarks")).to_contain_text("nurse (not scored)")
        expect(page.locator("#heading")).to_contain_text("generated text")
        assert not {"NaN", "undefined", "None", "null"} & set(
            page.locator("main").inner_text().replace("None clearly", "").split()
        )
