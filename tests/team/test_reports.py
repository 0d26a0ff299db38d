"""What reports say, and that people's text stays text in them."""

import csv
import html
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.domain.team.review import ChartSnapshot, Place
from biasline.figures.pages.registry import PAGES
from biasline.reports.markdown import to_html
from biasline.reports.tables import cell_texts, latex_text
from tests.support.models import model, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.team import draft


def test_the_methods_paragraph_gives_the_settings_of_the_signatures(team, new_study):
    client = team.client("student")
    study = new_study(client)
    text = b"".join(client.report(study.id)).decode()
    [methods] = re.findall(r'<p id="methods">(.*?)</p>', text)
    for phrase in (
        "over 2 random 80/20",
        "2 random flips",
        "k from 0 to 2",
        "3 sentence templates (few)",
        "(generated text)",
    ):
        assert phrase in methods
    signature = client.series(study.runs[0].id, "probe_accuracy").signature
    assert f"probe v1 ({signature[:8]})" in text
    written = client.methods(Place(study=study.id))
    assert written.paragraph == html.unescape(methods)
    cited = {re.split(r",| and ", work)[0] for work in written.references}
    assert cited == {"van der Wal", "Ravfogel", "Caliskan", "Benjamini"}
    assert "INLP" not in draft(client, study).drawing.methods


def test_a_finding_at_a_checkpoint_within_chance_carries_that_warning(team, tmp_path):
    client = team.client("student")
    study = send_bundle(client, bundle_of([model(), planted()], sweeps=()), tmp_path)
    early, late = (draft(client, study, view=f"step={step}").drawing for step in (0, 10))
    assert ["the probe is within chance" in str(d.cautions) for d in (early, late)] == [True, False]


def test_every_card_of_every_page_can_be_had_as_csv_and_latex_or_says_why_not(team, new_study):
    study, http, drawn = new_study(team.client("student")), team.http("guest"), 0
    for slug, page in PAGES.items():
        for card in page.cards:
            query = {"study": study.id, "page": slug, "chart": card.key}
            table, latex = (
                http.get("/api/v1/table", params=query | {"format": f}) for f in ("csv", "latex")
            )
            if table.status_code == 422:
                assert "shows nothing" in table.text
                continue
            rows = list(csv.reader(io.StringIO(table.text)))
            lines = [line for line in latex.text.splitlines() if " & " in line]
            assert {len(row) - 1 for row in rows} == {line.count(" & ") + 1 for line in lines}
            assert len(rows) <= len(lines) <= len(rows) + 1
            drawn += 1
    assert drawn > 35


@given(st.text(st.sampled_from("\\{}$&#^_%~<>|[]*-\n\r\0 a")))
def test_nothing_in_a_text_is_special_to_latex_once_escaped(text):
    harmless = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[][*]\}|-\{\}"
    assert re.fullmatch(r"[a -]*", re.sub(harmless, "", latex_text(text)))


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](JaVaScRiPt&#58;alert(1)) <javascript:alert(1)>",
        "[a](data:text/html,x) [b](//other.example) [c]\n\n[c]: vbscript:x",
    ],
)
def test_markdown_makes_no_element_of_html_or_of_a_link_that_is_no_page(text):
    assert set(re.findall(r"<(\w+)", to_html(text))) == {"p"}


def test_markdown_links_to_an_image_instead_of_loading_it():
    assert to_html("**a** ![b](https://other.example/b.png)") == (
        '<p><strong>a</strong> !<a href="https://other.example/b.png">b</a></p>\n'
    )


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([0.806402, 0.771234, 0.841999], "0.806 0.771 0.842"),
        ([341.163, 290.5, 410.77], "341 290 411"),
        ([0.000123, 0.000101, 0.000149], "0.000123 0.000101 0.000149"),
        ([0.4, 0.0004, 0.8], "0.4000 0.0004 0.8000"),  # it leaves out zero, and must be seen to
        ([-4.61234, None, None], "−4.61 – –"),
        ([1.0, 1.0, 1.0], "1.00 1.00 1.00"),
    ],
)
def test_an_estimate_has_the_digits_that_its_interval_warrants(values, written):
    columns = ["Measure", "Seeds", "Value", "95% low", "95% high", "p"]
    table = ChartSnapshot.model_construct(
        columns=columns, digits=[None, 0, 6, 6, 6, 4], rows=[["Gap", 3, *values, 0.012345]]
    )
    assert cell_texts(table) == [["Gap", "3", *written.split(), "0.0123"]]
