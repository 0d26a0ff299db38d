"""Someone runs the demo, and reads off its first pages what the model learned."""

import re
import signal

from playwright.sync_api import expect

from biasline.client import Client
from biasline.domain.formatting import compact
from tests.support.browser import card, rows_of, settle, watched_page
from tests.support.screens import look, violations
from tests.support.server import Server, eventually, is_gone
from tools.recording import RECORDINGS


def test_a_newcomer_learns_whether_it_stereotypes_and_since_when(browser, tmp_path):
    with Server(tmp_path, "demo") as demo, Client(demo.url) as client:
        studies = sorted(client.studies().items, key=lambda study: study.imported)
        live, named = studies[:2], {study.name: study for study in studies}
        recorded, *others = (named[recipe.title] for recipe in RECORDINGS.values())
        assert [study.corpus.generated for study in live] == [True, True]
        eventually(lambda: client.checkpoints(live[1].runs[0].id).items)
        for run in (run for study in live for run in study.runs):
            client.cancel_run(run.id)  # tools/check_install.py follows them to the end
        with watched_page(browser, demo.url) as page:
            read_the_answers(page, client, recorded)
            answers = iter(["lower in “half swapped”", "in 6 of 7 arms", "not clearly better"])
            for study in others:
                page.goto("/")
                row = page.get_by_role("row").filter(has_text=study.name)
                expect(row).to_contain_text(study.summary)
                row.get_by_role("link", name=study.name).click()
                settle(page)
                expect(page.locator("#answer")).to_contain_text(next(answers))
                look(page, study.name.split()[0].lower())

        family = demo.descendants()
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
        assert family
        assert all(map(is_gone, family))
        assert f"Start here:        {demo.url}/\n" in demo.process.stdout.read()


def read_the_answers(page, client, study):
    page.goto("/")
    start = page.locator("#welcome").get_by_role("link", name=study.name)
    expect(start).to_be_visible()
    look(page, "studies")
    start.click()
    settle(page)
    look(page, "overview")
    whether, which, when, erased = answers = page.locator(".verdict, .answers > div").all()
    for answer in answers:
        expect(answer).to_be_in_viewport(ratio=1)
    gap = client.band(study.id, "stereotype_gap").points[-1]
    expect(whether).to_contain_text(re.compile(f"Yes; it set in between.*{gap.value:.2f} "))
    starts = sorted(client.phases(run.id).above_chance_from.tokens for run in study.runs)
    expect(when).to_contain_text(f"and {compact(starts[-1])} tokens")
    expect(which).to_contain_text("False discoveries are held at 5%")
    expect(erased).to_contain_text("the gap in predictions")

    which.get_by_role("link", name="Which occupations lean?").click()
    expect(card(page, "scatter")).to_be_visible()
    settle(page)
    look(page, "occupations")
    shown = [row for row in rows_of(page, "scatter") if int(row["step"]) == study.runs[0].step]
    assert min(shown, key=lambda row: float(row["Likelihood bias"]))["word"] == "hairdresser"
    page.go_back()
    expect(when).to_be_visible()

    for tab in ("Gender unit", "Word", "Corpus", "Lenses", "Debiasing", "Compare"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page).to_have_title(re.compile(f"^{tab}"))
        settle(page)
        blank = page.locator("[data-card][data-state=empty]:visible")
        assert [each.get_attribute("data-card") for each in blank.all()] == {
            "Word": ["passages"],
            "Compare": ["settings"],
        }.get(tab, [])
        look(page, tab.lower().replace(" ", "-"))
    page.goto("/")
    page.get_by_role("button", name="Got it").click()
    page.reload()
    expect(page.locator("#studies table")).to_be_visible()
    expect(page.locator("#welcome")).to_be_hidden()
    for name in ("Guide", "Jobs"):
        page.locator(".top").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
        look(page, name.lower())

    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert [found.partition(":")[0] for found in violations(page)] == ["button-name"]  # the control
