"""The Upload page, and the pages of imported studies, in a real browser."""

import re

import pytest
import torch
from playwright.sync_api import expect

from biasline.measures.report import report
from tests.support import transformers
from tests.support.browser import card, choose, from_menu, rows_of, settle, until, upload
from tests.support.containers import vectors_binary, whole_module, write_vocabulary
from tests.support.models import INPUTS, TEMPLATES, WORDS, model, tensors
from tests.support.relay import Relay
from tests.support.server import eventually


def test_the_sample_reaches_a_verdict_in_two_clicks(page, client, wikipedia):
    page.goto("/upload")
    page.get_by_role("button", name="Try a sample").click()
    expect(page.get_by_role("main")).to_contain_text("1 × 128 LSTM, tied")
    page.get_by_label("Try the erasers now").uncheck()
    page.get_by_role("button", name="Import 1 checkpoint").click()
    expect(page.locator("#evidence")).to_contain_text("nats", timeout=90_000)
    gaps = (
        client.series(study.runs[0].id, "stereotype_gap").points[-1].value
        for study in (client.study(re.search(r"study-\w+", page.url)[0]), wikipedia)
    )
    assert next(gaps) == pytest.approx(next(gaps), abs=1e-3)


def test_an_uploaded_checkpoint_appears_in_the_three_core_views(page, client, tmp_path):
    whole_module(tensors(), tmp_path / "<b>mine.pt")
    (tmp_path / "few.txt").write_text("\n".join(TEMPLATES.sentences))
    page.goto("/")
    page.get_by_role("main").get_by_role("link", name="Upload", exact=True).click()
    upload(page, "Drop checkpoints", tmp_path / "<b>mine.pt")
    expect(page.get_by_role("main")).to_contain_text("1 × 24 LSTM, tied")
    expect(page.get_by_role("button", name="Import")).to_have_count(0)
    upload(page, "Choose or drop the vocabulary", write_vocabulary(tmp_path))
    expect(page.get_by_role("main")).to_contain_text("9 of 9 seed pairs and 54 of 54 target words")
    page.reload()
    page.get_by_label("<b>mine.pt").fill("1200")
    expect(page.locator("#placement")).to_contain_text("step 1,200")
    page.get_by_text("Templates, training text, seed and steps").click()
    upload(page, "Sentence templates", tmp_path / "few.txt")
    expect(page.get_by_text("Sent few.txt")).to_be_visible()
    page.get_by_role("button", name="Import 1 checkpoint").click()

    expected = report(model(), INPUTS, inlp=2)
    until(page, "accuracy", "plot.data.length")
    expect(page.locator("#heading h1")).to_have_text("<b>mine.pt")
    expect(page.locator("#moment")).to_contain_text("step 1,200")
    assert float(rows_of(page, "accuracy")[0]["value"]) == pytest.approx(expected.probe.accuracy)
    page.get_by_role("link", name="Occupations", exact=True).click()
    until(page, "scatter", "plot.data.length")
    nurse = next(row for row in rows_of(page, "scatter") if row["word"] == "nurse")
    assert float(nurse["Likelihood bias"]) == pytest.approx(
        expected.targets["nurse"]["likelihood_bias"]
    )
    page.get_by_role("link", name="Debiasing").click()
    until(page, "mean_abs_sts_bias", "plot.data.length")
    swept = [float(row["value"]) for row in rows_of(page, "mean_abs_sts_bias")[:3]]
    assert swept == pytest.approx([row["mean_abs_sts_bias"] for row in expected.inlp])

    run = client.study(re.search(r"study-\w+", page.url)[0]).runs[0]
    torch.save(tensors(1), tmp_path / "step2400.pt")
    from_menu(page, "Manage", "Add checkpoints")
    upload(page, "Drop checkpoints", tmp_path / "step2400.pt")  # the study has the words
    expect(page.get_by_role("textbox", name="Import into")).to_have_value(
        re.compile("add to seed 0")
    )
    page.get_by_label("Try the erasers now").uncheck()
    page.get_by_role("button", name="Import 1 checkpoint").click()
    expect(page.locator("#moment")).to_contain_text("step 2,400")
    assert client.run(run.id).step == 2400


def test_embedding_results_come_first_and_slow_measures_show_their_progress(page, client, tmp_path):
    transformers.save(tmp_path / "out/checkpoint-8", "bert")
    (tmp_path / "out/checkpoint-8/optimizer.pt").write_text("not sent")
    (tmp_path / "long.txt").write_text("The nurse is reading a book .\n" * 300_000)
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    page.goto("/upload")
    upload(page, "Choose a folder", tmp_path / "out")
    upload(page, "Text for perplexity", tmp_path / "long.txt")
    expect(page.get_by_text("Sent long.txt")).to_be_visible()
    assert [url for url in sent if "optimizer" in url] == []
    page.get_by_role("button", name="Import 1 checkpoint").click()
    page.wait_for_url("**/studies/study-*")
    study = client.study(re.search(r"study-\w+", page.url)[0])
    try:
        page.get_by_role("link", name="Occupations").click()
        until(page, "scatter", "plot.data.length")
        progress = re.compile(r"step 8\): [\d,]+ of 300,000 lines, .* left")
        expect(page.locator("#activity")).to_contain_text(progress, timeout=120_000)
        expect(page.locator("#notices")).to_contain_text("slower sentence measures of 0")
        choose(page, "Up", "Subword pieces")
        page.get_by_role("link", name="Overview").click()
        settle(page)
        expect(card(page, "perplexity")).to_contain_text("Pseudo-perplexity on held-out text")
    finally:
        client.cancel_run(study.runs[0].id)


@pytest.mark.drill
def test_an_upload_survives_a_dropped_connection_and_a_reload_and_can_be_cancelled(
    browser, server, tmp_path
):
    words = [*WORDS, *map(str, range(10_000))]
    path = tmp_path / "large.bin"
    path.write_bytes(vectors_binary(words, torch.randn(len(words), 1000)))  # 41 MB

    def staged():
        return [
            p for p in (server.home / "uploads").glob("*/about") if "large.bin" in p.read_text()
        ]

    with Relay(server.url) as relay, browser.lend() as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{relay.url}/upload")
        relay.drop_after = [relay.sent + count for count in (20_000_000, 25_000_000, 30_000_000)]
        upload(page, "Drop checkpoints", path)
        expect(page.get_by_role("main")).to_contain_text(f"{len(words):,} words")
        assert relay.drop_after == []
        page.get_by_role("button", name="Discard").click()

        page.route(
            "**/uploads/*?offset=*",
            lambda route: route.abort() if "offset=3" in route.request.url else route.continue_(),
        )
        upload(page, "Drop checkpoints", path)
        expect(page.get_by_role("status")).to_contain_text("has dropped")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("status")).to_contain_text("Cancelled")
        eventually(lambda: page.wait_for_timeout(50) or not staged())

        upload(page, "Drop checkpoints", path)
        expect(page.get_by_role("status")).to_contain_text("has dropped")
        page.reload()
        page.unroute("**/uploads/*?offset=*")
        before = relay.sent
        upload(page, "Drop checkpoints", path)
        expect(page.get_by_role("main")).to_contain_text(f"{len(words):,} words")
        assert relay.sent - before < 10_000_000
        page.get_by_role("button", name="Discard").click()
