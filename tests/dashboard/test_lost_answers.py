"""No chart stands under a label that is not its own, whichever request fails or comes late."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import CALLBACKS, card, choose, rows_of, settle, until, watched_page

_OF_A_CUT = ("ERR_INTERNET_DISCONNECTED", "Failed to fetch", "Callback failed", "Callback error")


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url, (*_OF_A_CUT, "502")) as page:
        yield page


def until_it_draws(page, client, run):
    last = client.series(run.id, "perplexity").points[-1].value
    settle(page)
    until(page, "perplexity", f"plot.data.at(-1).y.at(-1) === {last}")
    assert rows_of(page, "perplexity")[0]["source"].endswith(f"seed {run.seed}")


def expect_nothing_shown(page, text=""):
    for part in (".js-plotly-plot", ".ag-row", ".note", "[data-action=download]"):
        expect(page.locator(f"[data-card] {part}").filter(visible=True)).to_have_count(0)
    expect(page.locator("#answer")).to_be_hidden()
    expect(page.locator("[data-card] .empty").first).to_contain_text(text)


def test_a_seed_chosen_without_a_network_is_drawn_when_it_is_back(page, client, wikipedia):
    page.goto(f"/studies/{wikipedia.id}?seed=0")
    settle(page)
    page.context.set_offline(True)
    choose(page, "Seed", "Seed 1")
    expect_nothing_shown(page, "could not be loaded")
    page.context.set_offline(False)
    until_it_draws(page, client, wikipedia.runs[1])
    expect(page.locator("#answer")).to_be_visible()

    # Back asks for the very content that the page last had.
    page.route(CALLBACKS, lambda route: route.fulfill(status=502))
    choose(page, "Seed", "Seed 2")
    expect_nothing_shown(page, "could not be loaded")
    page.go_back()
    page.unroute(CALLBACKS)
    until_it_draws(page, client, wikipedia.runs[1])
    expect(page.get_by_role("textbox", name="Seed", exact=True)).to_have_value("Seed 1")


def test_an_answer_that_comes_late_is_not_drawn_under_a_later_choice(page, client, wikipedia):
    page.goto(f"/studies/{wikipedia.id}?seed=0")
    settle(page)
    held = []

    def hold(route):
        held.append(route) if "content.data" in route.request.post_data else route.fallback()

    page.route(CALLBACKS, hold)
    for seed in ("Seed 1", "Seed 2"):
        with page.expect_request(lambda request: "content.data" in (request.post_data or "")):
            choose(page, "Seed", seed)
    with page.expect_response(lambda response: response.request == held[0].request):
        held[0].fallback()
    page.wait_for_timeout(500)
    expect_nothing_shown(page)
    held[-1].fallback()
    until_it_draws(page, client, wikipedia.runs[2])


def test_a_tab_followed_without_a_network_opens_when_it_is_back(page, wikipedia):
    page.goto(f"/studies/{wikipedia.id}")
    settle(page)
    page.context.set_offline(True)
    page.get_by_role("link", name="Corpus", exact=True).click()
    expect_nothing_shown(page, "could not be loaded")
    page.context.set_offline(False)
    until(page, "predictors", "plot.data.length")


def test_the_sentences_of_another_checkpoint_are_not_left_standing(page, translated):
    page.goto(f"/studies/{translated.id}/translation")
    table = page.locator("#sentences table")
    expect(table).to_be_visible()
    held = []

    def asks(request):
        return "sentences-asked" in (request.post_data or "")

    page.route(CALLBACKS, lambda r: held.append(r) if asks(r.request) else r.continue_())
    with page.expect_request(asks):
        page.keyboard.press("ArrowLeft")
    expect(table).to_be_hidden()
    held[0].abort("internetdisconnected")
    page.unroute(CALLBACKS)
    expect(table).to_be_visible()
    expect(card(page, "scores")).to_have_attribute("data-state", "ready")
