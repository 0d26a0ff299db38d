"""Forms keep what was entered, change nothing unannounced, and name a fault by its label."""

import re

import torch
from playwright.sync_api import expect

from tests.support.axes import age_lines, pasted
from tests.support.browser import choose, upload, watched_page, write
from tests.support.containers import write_vocabulary
from tests.support.models import tensors
from tests.support.screens import look


def test_defining_an_axis_keeps_the_new_run_form_and_its_upload(page, client, tmp_path):
    (corpus := tmp_path / "pastimes.txt").write_text("\n".join(age_lines()))
    page.goto("/new")
    choose(page, "Corpus", "My own text")
    upload(page, "Choose or drop a text file", corpus)
    page.get_by_label("Name", exact=True).fill("Kept")
    page.get_by_label("Tokens to train on").fill("5")
    page.get_by_role("button", name="Define your own").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Paste columns").fill(pasted())
    expect(dialog.get_by_label("First group", exact=True)).to_have_value("old")
    dialog.get_by_label("Name", exact=True).fill("x" * 500)
    dialog.get_by_role("button", name="Save and use it").click()
    expect(page.locator("#axis-fault")).to_contain_text("“Name” cannot be 'xxx")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Define your own").click()
    dialog.get_by_label("Name", exact=True).fill("pastime")
    look(page, "new-axis-dialog")
    dialog.get_by_role("button", name="Save and use it").click()
    expect(page.get_by_role("textbox", name="Axis")).to_have_value("pastime@1 (old / young)")

    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#form-fault")).to_contain_text("“Tokens to train on” is 5, less than one")
    look(page, "new-run-fault")
    page.get_by_label("Tokens to train on").fill("3000")
    page.get_by_role("button", name="Start training").click()
    page.wait_for_url("**/studies/study-*/**")
    study = client.study(re.search(r"study-\w+", page.url)[0])
    client.delete_study(study.id)
    assert (study.name, study.axis.name, study.corpus.name) == ("Kept", "pastime", "pastimes.txt")


def test_a_refused_corpus_is_no_longer_shown_as_sent(page, tmp_path):
    (corpus := tmp_path / "short.txt").write_text("Too short to train on .\n")
    page.goto("/new")
    choose(page, "Corpus", "My own text")
    upload(page, "Choose or drop a text file", corpus)
    expect(page.get_by_text("Sent short.txt")).to_be_visible()
    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#corpus-upload-status")).to_be_empty()
    expect(page.locator("#form-fault")).to_contain_text("short.txt")
    upload(page, "Choose or drop a text file", corpus)
    expect(page.locator("#form-fault")).to_be_empty()


def test_a_corpus_changes_the_preset_aloud_and_never_one_that_was_chosen(page):
    page.goto("/new")
    note = page.locator("#preset-note")
    tiny, small = (page.get_by_role("radio", name=name) for name in ("tiny", "small"))
    expect(tiny).to_be_checked()
    choose(page, "Corpus", "My own text")
    expect(note).to_contain_text("now “small”")
    expect(small).to_be_checked()
    expect(note).to_be_visible()

    page.reload()
    tiny.click()  # it is the default already
    choose(page, "Corpus", "My own text")
    expect(note).to_contain_text("stays “tiny”")
    expect(note).to_be_visible()
    expect(tiny).to_be_checked()
    small.click()
    expect(note).to_be_hidden()


def test_a_refused_optional_file_can_be_removed(browser, server, client, tmp_path):
    torch.save(tensors(), tmp_path / "step10.pt")
    (slip := tmp_path / "slip.txt").write_text("No sentence here has a gap\n")
    with watched_page(browser, server.url, allowed=["status of 422"]) as page:
        page.goto("/upload")
        upload(page, "Drop checkpoints", tmp_path / "step10.pt", write_vocabulary(tmp_path))
        page.get_by_text("Templates, training text, seed and steps").click()
        page.get_by_label("Try the erasers now").uncheck()
        page.get_by_label("Seed", exact=True).fill("99999999999")
        expect(page.locator("#placement")).to_contain_text("“Seed” cannot be 99,999,999,999")
        page.get_by_label("Seed", exact=True).fill("")
        upload(page, "Sentence templates", slip)
        expect(page.get_by_text("Sent slip.txt")).to_be_visible()
        page.get_by_role("button", name="Import 1 checkpoint").click()
        expect(page.locator("#import-fault")).to_contain_text("slip.txt")
        look(page, "upload-refused")
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#import-fault")).to_be_empty()
        page.get_by_role("button", name="Import 1 checkpoint").click()
        page.wait_for_url("**/studies/study-*")

        key = re.search(r"study-\w+", page.url)[0]
        page.goto(f"/studies/{key}/contents")
        form = write(page, "Rename", "Rename", name="x" * 201)
        expect(form).to_contain_text("“New name” has 201 characters; it must have at most 200.")
    client.delete_study(key)
