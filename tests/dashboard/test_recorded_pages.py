"""What the manual reports of the recorded studies can be read on their pages."""

from functools import cache
from pathlib import Path

import pytest

from biasline.cli.commands.demo import RECORDED
from biasline.figures.pages.registry import pages_of
from biasline.figures.pages.url_state import parse_view

REPLICATION = (Path(__file__).parents[2] / "docs/replication.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def recorded(client):
    return cache(lambda name: client.import_bundle(client.upload(RECORDED[name]).id))


@pytest.fixture
def content(client, recorded):
    def of(name, slug, view=""):
        view = parse_view(view)
        study = recorded(name).on_arm(view.arm)
        page = pages_of(study)[slug]
        return page.content(page.source(client, study, view))

    return of


def at_the_end(texts):
    return texts if isinstance(texts, str) else texts[max(texts)]


@pytest.mark.parametrize(
    ("name", "slug", "view", "figure"),
    [
        ("wikipedia", "", "", "between 2.95M and 22.5M tokens"),
        ("wikipedia", "word", "word=engineer", "−1.37 (−1.88 to −0.86)"),
        ("translation", "translation", "", "3.0 (−2.3 to 8.4)"),
        ("pythia", "benchmarks", "", "0.648 (0.625 to 0.671)"),
    ],
)
def test_a_main_result_opens_its_page(content, name, slug, view, figure):
    page = content(name, slug, view)
    assert figure in f"{at_the_end(page.answer)} {at_the_end(page.evidence)}"
    assert figure in " ".join(REPLICATION.split())


def test_one_seeds_fork_is_not_pooled(content):
    assert "fork" not in at_the_end(content("wikipedia", "word", "word=engineer&seed=0").evidence)


def test_a_difference_that_is_only_rounding_error_gets_no_ten_decimals(content):
    table = content("fine-tune", "compare").charts["differences"]
    rows = (pair for s in table.scenes.values() for pair in zip(s.rows, s.digits, strict=True))
    unchanged = [digits for row, digits in rows if row[3] is not None and abs(row[3]) < 1e-7]
    assert 0 < max(unchanged) <= 4


def test_a_bundle_offers_no_page_that_needs_its_weights(recorded):
    study = recorded("fine-tune")
    assert [pages_of(study)[slug].applies(study) for slug in ("layers", "examples")] == [
        True,
        False,
    ]
