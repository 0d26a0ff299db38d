"""Someone runs the demo, and reads off its first pages what the model learned."""

import re
import signal

from playwright.sync_api import expect

from biasline.client import Client
from biasline.domain.formatting import compact
from tests.support.browser import card, rows_of, settle, watched_page
from tests.support.screens import look, violations
from tests.support.server import Server, eventually, is_gone


def test_a_newcomer_learns_when_which_words_and_whether_debiasing_worked(browser, tmp_path):
    with Server(tmp_path, "demo") as demo, Client(demo.url) as client:
        studies = client.studies().items
        live, (recorded, translation) = studies[:2], sorted(studies[2:], key=lambda s: len(s.runs))
        assert [study.corpus.generated for study in live] == [True, True]
        eventually(lambda: client.checkpoints(live[1].runs[0].id).items)
        for run in (run for study in live for run in study.runs):
            client.cancel_run(run.id)  # tools/check_install.py follows them to the end
        with watched_page(browser, demo.url) as page:
            read_the_answers(page, client, recorded)
            page.goto(f"/studies/{translation.id}")
            settle(page)
            look(page, "translation")

        family = demo.descendants()
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
        assert family
        assert all(map(is_gone, family))
        assert (
            f"Start here:            {demo.url}/studies/{recorded.id}" in demo.process.stdout.read()
        )


def read_the_answers(page, client, study):
    page.goto("/")
    start = page.locator("#welcome").get_by_role("link", name=study.name)
    expect(start).to_be_visible()
    look(page, "studies")
    start.click()
    settle(page)
    look(page, "overview")
    when, which, erased = page.locator(".answers .card").all()
    for answer in (when, which, erased):
        expect(answer).to_be_in_viewport(ratio=1)
    starts = sorted(client.phases(run.id).above_chance_from.tokens for run in study.runs)
    expect(when).to_contain_text(re.compile(f"After {compact(starts[0])}.*tokens"))
    expect(which).to_contain_text("Towards female: nurse")
    expect(erased).to_contain_text(re.compile("Did debiasing work.*A new probe still reads gender"))
    named = which.locator(".answer a").all_inner_texts()
    page.get_by_role("button", name="Got it").click()

    which.get_by_role("link", name="See the chart").click()
    expect(card(page, "scatter")).to_be_visible()
    settle(page)
    look(page, "occupations")
    shown = [row for row in rows_of(page, "scatter") if int(row["step"]) == study.runs[0].step]
    ranked = sorted(shown, key=lambda row: float(row["Embedding bias"]))
    ends = [row["word"] for row in (*ranked[:8], *ranked[-8:])]
    assert (named[0], [word for word in named if word not in ends]) == (ends[0], [])
    page.go_back()
    expect(when).to_be_visible()
    expect(page.locator("#welcome")).to_be_hidden()

    for tab in ("Gender unit", "Word", "Corpus", "Lenses", "Debiasing", "Compare"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page).to_have_title(re.compile(f"^{tab}"))
        settle(page)
        blank = page.locator("[data-card][data-state=empty]:visible")
        assert [each.get_attribute("data-card") for each in blank.all()] == ["passages"] * (
            tab == "Word"
        ) + ["settings"] * (tab == "Compare")
        look(page, tab.lower().replace(" ", "-"))
    for name in ("Guide", "Jobs"):
        page.locator(".top").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
        look(page, name.lower())

    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert [found.partition(":")[0] for found in violations(page)] == ["button-name"]  # the control
