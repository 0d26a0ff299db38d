"""The first release's links, comments and findings open on the view that it showed.

`make_views.py` recorded that view in the release itself.
"""

from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from biasline.cli.server import serving
from biasline.domain.settings import Settings
from biasline.store.db.migrate import open_store
from biasline.store.db.team_tables import findings
from tests.stored.make import unpack
from tests.support.browser import card, navigate, sign_in, watched_page
from tests.support.team import with_accounts

# Every page of the first release, with its cards.
CARDS = {
    "": "accuracy perplexity embedding sts runs",
    "unit": "accuracy weights overlap distances asymmetry unit-onsets rest-onsets phases onsets",
    "occupations": "scatter correlation map table",
    "word": "facts embedding pmi account counts passages forks outcomes sts likelihood templates",
    "corpus": "predictors sts reference scatter words",
    "lenses": "agreement correlations weat likelihood mean lists",
    "debiasing": "erasers mean_abs_sts_bias relative_perplexity rsa spread reference_correlation "
    "sts_bias embedding_bias probe_accuracy fitted nonlinear linear mean_abs_embedding_bias map",
    "compare": "differences probe_accuracy reference_correlation mean_abs_sts_bias perplexity "
    "words settings",
    "translation": "bleu differences accuracy coverage delta_g delta_s occupations systems "
    "bleu-curve mean-temperature temperature attention sweep",
}
# An address does not say when it was copied, so where it leaves these out it gets today's defaults.
NEW_DEFAULTS = ("band", "x", "map", "towards")
# These now show more, or other quantities, from the same results.
REDRAWN = {
    "occupations": "correlation",
    "lenses": "agreement",
    "translation": "differences systems",
}
REDRAWN["compare"] = "differences words settings"
_CONTROLS = """(keys) => Object.fromEntries(keys.map((key) =>
  [key, dash_component_api.getLayout({ type: "control", key })?.props?.value]))"""

each_page = pytest.mark.parametrize("slug", CARDS, ids=lambda slug: slug or "overview")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    pages, settings = unpack("views-0007", folder), Settings(home=folder / "home")
    with closing(open_store(settings)) as store, serving(settings) as url:
        yield SimpleNamespace(pages=pages, team=with_accounts(url, store))


def assert_shows(page, slug, shown, key, unnamed=()):
    named = card(page, key)
    if shown["cards"][key] == "ready":
        expect(named).to_have_attribute("data-state", "ready")
        expect(named.locator(".main-svg, .ag-row").first).to_be_visible()
    expect(named).to_be_in_viewport(ratio=0.25)
    where = "(({ content, stop }) => [content.study, content.page, stop.step])(Biasline.study())"
    assert page.evaluate(where) == [shown["study"], slug, shown["step"]]
    unnamed = {*unnamed, "left"}  # the sample has one sweep here, so there is nothing to choose
    controls = {name: value for name, value in shown["controls"].items() if name not in unnamed}
    assert page.evaluate(_CONTROLS, list(controls)) == controls


@each_page
def test_a_link_a_comment_and_a_finding_open_on_their_view(browser, released, slug):
    shown, client = released.pages[slug], released.team.client("guest")
    with watched_page(browser, released.team.url, folded=True) as page:
        follow_a_link_through_signing_in(page, slug, shown)
        follow_a_comment_on_each_card(page, client, slug, shown)
        follow_a_finding_on_each_card(page, client, slug, shown)


def follow_a_link_through_signing_in(page, slug, shown):
    last = CARDS[slug].split()[-1]
    page.goto(f"{shown['address']}#{last}")
    sign_in(page, "guest")
    unnamed = [name for name in NEW_DEFAULTS if f"{name}=" not in shown["address"]]
    assert_shows(page, slug, shown, last, unnamed)


def follow_a_comment_on_each_card(page, client, slug, shown):
    """The first is followed from a page that has no cards."""
    navigate(page, "/account")
    page.get_by_role("heading", name="API tokens").wait_for()
    for key in CARDS[slug].split():
        navigate(page, client.thread(shown["threads"][key]).link)
        expect(page.locator(".thread.open")).to_contain_text(f"{slug}/{key}")
        assert_shows(page, slug, shown, key)


def follow_a_finding_on_each_card(page, client, slug, shown):
    for key, (name, fingerprint) in shown["findings"].items():
        finding = client.finding(name)
        assert finding.fingerprint == fingerprint
        navigate(page, f"/findings/{name}")
        expect(page.get_by_role("heading", name=f"On {slug}/{key}", exact=True)).to_be_visible()
        if finding.drawing.figure:
            expect(page.locator("#pinned .main-svg").first).to_be_visible()
        else:
            expect(page.locator(".numbers tbody tr")).to_have_count(len(finding.drawing.rows))
    page.get_by_role("link", name="Open this view").click()
    assert_shows(page, slug, shown, key)


@each_page
def test_a_finding_is_not_superseded_by_the_results_that_it_was_made_from(released, slug):
    names = {key: name for key, (name, _) in released.pages[slug]["findings"].items()}
    with released.team.store.write() as connection:  # as any new result of its study would
        ours = update(findings).where(findings.c.id.in_(names.values()))
        connection.execute(ours.values(results_seen=-1))
    client = released.team.client("guest")
    flagged = {key for key, name in names.items() if client.finding(name).superseded}
    assert flagged <= {*REDRAWN.get(slug, "").split()}
