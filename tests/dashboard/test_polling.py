"""Pages that ask the server again and again, over a slow connection."""

from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.browser import CALLBACKS, hurry, settle, slow_down, upload
from tests.support.containers import whole_module
from tests.support.models import QUICK, planted, tensors
from tests.support.results import bundle_of, send_bundle


@pytest.fixture(scope="module")
def made_up(client, tmp_path_factory):
    bundle = bundle_of([planted()], "Polled", QUICK, ())
    return send_bundle(client, bundle, tmp_path_factory.mktemp("polled"))


def test_every_polling_page_arrives_with_a_second_of_latency(page, client, made_up, tmp_path):
    whole_module(tensors(), tmp_path / "mine.pt")
    page.goto("/upload")
    expect(page.get_by_role("button", name="Drop checkpoints")).to_be_visible()
    slow_down(page, 1000)
    upload(page, "Drop checkpoints", tmp_path / "mine.pt")
    expect(page.get_by_role("main")).to_contain_text("1 × 24 LSTM, tied", timeout=90_000)
    for name, box in {"Jobs": "#jobs", "Axes": "#live", "Studies": "#studies"}.items():
        page.locator(".top").get_by_role("link", name=name, exact=True).click()
        expect(page.locator(f"{box} table").first).to_be_visible()
    page.locator("#studies").get_by_role("link", name="Polled").click()
    settle(page)
    expect(page.locator("#threads")).to_contain_text("No comments yet")


def test_no_poll_discards_an_answer_that_takes_longer_than_its_interval(
    page, client, server, made_up, tmp_path
):
    """Each tab holds back the answers to one poll, and is given only the first of them."""
    expected = {
        "intake-poll": ("/upload?intake=gone", "#intake"),
        "jobs-poll": ("/jobs", "#jobs section"),
        "studies-poll": ("/", "#studies table"),
        "live-poll": ("/axes", "#live table"),
        "threads-poll": (f"/studies/{made_up.id}", "#threads p"),
        "me-poll": ("/guide", "body[data-role=admin]"),
    }
    tabs, held = {}, {name: [] for name in expected}

    def hold(name, route):
        held[name].append(route) if name in route.request.post_data else route.fallback()

    for name, (path, _) in expected.items():
        tabs[name] = page.context.new_page()
        tabs[name].route(CALLBACKS, partial(hold, name))
        with tabs[name].expect_request(lambda request, n=name: n in (request.post_data or "")):
            tabs[name].goto(server.url + path)
        hurry(tabs[name], 0.1)
    page.wait_for_timeout(2000)
    for name, (_, box) in expected.items():
        assert len(held[name]) <= 2, name  # Dash itself may ask twice as a page opens
        for route in held[name][:2]:
            route.fallback()
        expect(tabs[name].locator(box).first).not_to_be_empty()


def test_polling_goes_on_after_a_request_has_failed(browser, client, server, tmp_path):
    with browser.lend() as context:
        page = context.new_page()
        page.goto(f"{server.url}/jobs")
        expect(page.locator("#jobs section").first).to_be_visible()
        context.set_offline(True)
        with page.expect_event("requestfailed", lambda r: "jobs.children" in (r.post_data or "")):
            pass
        context.set_offline(False)
        with page.expect_response(lambda r: "jobs.children" in (r.request.post_data or "")):
            pass
