"""From a bias curve to its passages, and on to a fork, in the browser."""

import re
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from biasline.domain.settings import Settings
from biasline.jobs.tasks import fork as forking
from biasline.store.db.migrate import open_store
from tests.support.browser import card, choose, plot, reach, rows_of, settle, until, write
from tests.support.planting import WORD


def test_from_the_curve_to_the_passages_to_a_branch(page, client, planted):
    run = planted[0]
    steps = [checkpoint.step for checkpoint in client.checkpoints(run.id).items]
    page.goto(f"/studies/{run.study}/word?word=nurse&step={steps[-5]}&towards=both")
    expect(card(page, "passages")).to_contain_text("Not traced yet")
    page.get_by_role("button", name="Trace to the text").click()
    dialog = page.get_by_role("dialog")
    until_field = dialog.get_by_role("combobox", name="To", exact=True)
    expect(until_field).to_have_value(str(steps[-5]))
    dialog.get_by_label("From").select_option(str(steps[-6]))
    dialog.get_by_role("button", name="Trace").click()

    expect(card(page, "passages")).to_contain_text("passages with the word", timeout=120_000)
    found = client.trace(re.search(r"trace=([\w-]+)", page.url)[1])
    assert (found.word, found.start, found.end) == ("nurse", steps[-6], steps[-5])
    settle(page)
    shown = [row["Passage"] for row in rows_of(page, "passages")]
    assert shown == [passage.text for passage in found.attribution.passages]
    expect(card(page, "account")).to_contain_text("Of the relative move of")
    counts = [tally.count for tally in found.attribution.tallies]
    assert plot(page, "counts")[0]["y"] == counts
    choose(page, "Towards", re.compile("^male"))
    expect(card(page, "passages").get_by_role("gridcell", name="female")).to_have_count(0)

    page.get_by_role("button", name="Drop these in a fork").click()
    expect(dialog).to_contain_text("hardest towards male")
    choose(page, "Towards", "female")
    dialog.get_by_role("button", name="Fork").click()
    expect(dialog).to_contain_text("The table has changed")
    settle(page)
    page.get_by_role("button", name="Drop these in a fork").press("Enter")
    expect(dialog).to_contain_text("hardest towards female")
    until_field.select_option(str(steps[-5]))
    dialog.get_by_role("button", name="Fork").click()
    expect(dialog).to_contain_text("The forks are queued")
    ours = f"steps {steps[-6]:,} to {steps[-5]:,}"
    grown = f"plot.data.filter(t => t.name.endsWith('{ours}') && t.x.length == 2).length == 3"
    until(page, "forks", grown, 120_000)
    expect(card(page, "outcomes")).to_contain_text("bit for bit")


@pytest.mark.parametrize("towards", ["both", "moved", "b"])
def test_drop_these_drops_the_passages_in_the_table(page, client, server, planted, towards):
    run = planted[0]
    steps = [checkpoint.step for checkpoint in client.checkpoints(run.id).items]
    trace = client.start_trace(run.id, WORD, steps[6], steps[-1])
    page.goto(f"/studies/{run.study}/word?word={WORD}&trace={trace.id}&top=10&towards={towards}")
    expect(card(page, "passages")).to_contain_text("The 10 largest", timeout=120_000)
    shown = [int(row["Number"]) for row in rows_of(page, "passages")]

    form = write(page, "Drop these in a fork", None)
    offered = {
        name: form.locator(f"[name={name}] option").evaluate_all("all => all.map(o => o.value)")
        for name in ("step", "until")
    }
    assert (offered["step"][-1], offered["until"][0]) == (str(steps[6]), str(steps[-1]))
    form.locator("[name=until]").select_option(str(steps[-1]))
    form.locator("[name=controls]").select_option("no")
    with page.expect_response("**/forks") as answer:
        form.get_by_role("button", name="Fork").click()
    fork = client.run(answer.value.json()[0]["id"]).fork
    store = open_store(Settings(home=server.home, database_url=None))
    with closing(store), store.read() as connection:
        dropped = forking._dropped(connection, fork, np.arange(10**5), run.seed)
    assert (dropped + 1).tolist() == shown


def test_the_page_opens_with_the_move_and_lists_the_passages_that_way(page, planted, traced):
    page.goto(f"/studies/{planted[0].study}/word?word={WORD}&trace={traced['id']}&top=10")
    expect(page.get_by_text("Traced from")).to_contain_text(traced["summary"])
    expect(card(page, "passages")).to_contain_text("The 10 largest towards female")
    shown = [int(row["Number"]) for row in rows_of(page, "passages")]
    assert shown == [passage["number"] for passage in traced["passages"]]
    moves = [account["relative"]["measured"] for account in traced["accounts"]]
    assert plot(page, "account")[0]["y"] == pytest.approx(moves, abs=1e-4)


def test_a_branch_on_the_timeline_leads_to_its_forks(page, planted, dropped):
    page.goto(f"/studies/{planted[0].study}/unit")
    page.locator("#branches").get_by_title(dropped[0].arm).click()
    until(page, "forks", "plot.data.length")
    assert f"word={WORD}" in page.url
    curves = {trace["name"]: trace["y"] for trace in plot(page, "forks")}
    assert curves[dropped[2].arm] == curves["Parent"] != curves[dropped[0].arm]

    reach(card(page, "forks").get_by_text("Methods", exact=True))
    expect(page.get_by_role("dialog")).to_contain_text(dropped[0].arm)


def test_a_word_that_is_no_target_is_traced_and_random_passages_are_dropped(page, client, planted):
    run = planted[0]
    steps = [str(checkpoint.step) for checkpoint in client.checkpoints(run.id).items]
    page.goto(f"/studies/{run.study}/word?step={steps[2]}&towards=both")
    settle(page)
    write(page, "Trace to the text", "Trace", word="she")
    expect(card(page, "passages")).to_contain_text("pushed “she” most")
    expect(card(page, "embedding")).to_contain_text("traced but not measured")
    expect(card(page, "embedding").locator("h3")).to_contain_text("“she”")
    expect(card(page, "passages").get_by_role("gridcell", name="she").first).to_be_visible()

    form = write(page, "Fork with changed text", None)
    expect(form.get_by_label("How many passages")).to_be_hidden()
    for name, value in {"choice": "drop_random", "until": steps[3], "controls": "no"}.items():
        form.locator(f"[name={name}]").select_option(value)
    form.get_by_label("How many passages").fill("7")
    form.get_by_role("button", name="Fork").click()
    expect(form).to_contain_text("The forks are queued")
    forks = [each.fork for each in client.study(run.study).forks if str(each.fork.step) == steps[2]]
    assert [(fork.change, fork.passages) for fork in forks] == [("drop_random", 7)]
