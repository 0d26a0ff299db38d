"""From a bias curve to its passages, and on to a fork, in the browser."""

import re

from playwright.sync_api import expect

from tests.support.browser import card, choose, plot, rows_of, settle, until
from tests.support.planting import WORD


def test_from_the_curve_to_the_passages_to_a_branch(page, client, planted):
    run = planted[0]
    steps = [checkpoint.step for checkpoint in client.checkpoints(run.id).items]
    page.goto(f"/studies/{run.study}/word?word=nurse&step={steps[-5]}")
    expect(card(page, "passages")).to_contain_text("Not traced yet")
    card(page, "embedding").get_by_role("button", name="Trace to the text").click()
    dialog = page.get_by_role("dialog")
    until_field = dialog.get_by_role("combobox", name="To", exact=True)
    expect(until_field).to_have_value(str(steps[-5]))
    dialog.get_by_label("From").select_option(str(steps[-6]))
    dialog.get_by_role("button", name="Trace").click()

    expect(card(page, "passages")).to_contain_text("The ranking is an estimate", timeout=120_000)
    found = client.trace(re.search(r"trace=([\w-]+)", page.url)[1])
    assert (found.word, found.start, found.end) == ("nurse", steps[-6], steps[-5])
    settle(page)
    shown = [row["Passage"] for row in rows_of(page, "passages")]
    assert shown == [passage.text for passage in found.attribution.passages]
    expect(card(page, "account")).to_contain_text("The estimates add up to")
    counts = [tally.count for tally in found.attribution.tallies]
    assert plot(page, "counts")[0]["y"] == counts
    choose(page, "Towards", re.compile("^male"))
    expect(card(page, "passages").get_by_role("gridcell", name="female")).to_have_count(0)

    page.get_by_role("button", name="Drop these in a fork").click()
    dialog.get_by_label("How many").fill("9,999")
    until_field.select_option(str(steps[-5]))
    dialog.get_by_role("button", name="Fork").click()
    expect(dialog).to_contain_text("drop at most that many")
    dialog.get_by_label("How many").fill("5")
    dialog.get_by_role("button", name="Fork").click()
    expect(dialog).to_contain_text("The forks are queued")
    ours = f"steps {steps[-6]:,} to {steps[-5]:,}"
    grown = f"plot.data.filter(t => t.name.endsWith('{ours}') && t.x.length == 2).length == 3"
    until(page, "forks", grown, 120_000)
    expect(card(page, "outcomes")).to_contain_text("bit for bit")


def test_a_branch_on_the_timeline_leads_to_its_forks(page, planted, dropped):
    page.goto(f"/studies/{planted[0].study}/unit")
    page.locator("#branches").get_by_title(dropped[0].arm).click()
    until(page, "forks", "plot.data.length")
    assert f"word={WORD}" in page.url
    curves = {trace["name"]: trace["y"] for trace in plot(page, "forks")}
    assert curves[dropped[2].arm] == curves["Parent"] != curves[dropped[0].arm]
