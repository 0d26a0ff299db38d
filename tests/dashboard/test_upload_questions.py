"""What the Upload page asks about files that can be read in more than one way."""

import re

import pytest
import torch
from playwright.sync_api import expect
from safetensors.torch import save_file

from biasline.cli.progress import wait_for
from biasline.measures.registry import run_measure
from tests.support.browser import upload
from tests.support.containers import apart, write_vocabulary
from tests.support.models import TEXT, WORDS, diverged, model, tensors


def imported_value(page, client, name):
    page.get_by_label("Try the erasers now").uncheck()
    page.get_by_role("button", name="Import 1 checkpoint").click()
    page.wait_for_url("**/studies/study-*")
    [run] = wait_for(client, re.search(r"study-\w+", page.url)[0]).runs
    return client.series(run.id, name).points[0].value


def test_the_weights_the_encoding_and_the_extra_rows_are_asked_in_turn(page, client, tmp_path):
    (folder := tmp_path / "vectors").mkdir()
    right, wrong = (
        torch.cat([torch.ones(4, 24), tensors(seed)["encoder.weight"], torch.ones(1, 24)])
        for seed in (0, 1)
    )
    torch.save({"vectors": right}, folder / "pytorch_model.bin")
    save_file({"vectors": wrong}, folder / "model.safetensors")
    (folder / "dict.txt").write_bytes(
        "".join(f"{w} 7\n" for w in [*WORDS, "niño"]).encode("cp1252")
    )
    page.goto("/upload")
    upload(page, "Choose a folder", folder)
    page.get_by_role("button", name="Read pytorch_model.bin").click()
    expect(page.get_by_role("main")).to_contain_text("dict.txt is not UTF-8")
    page.get_by_label("Encoding").fill("dict.txt=windows-1252")
    page.get_by_role("button", name="Read again").click()
    page.get_by_role("button", name="The list starts after 4 extra rows").click()
    expected = run_measure("embedding_bias", model()).readings.scalars["reference_correlation"]
    assert imported_value(page, client, "reference_correlation") == pytest.approx(expected.value)


def test_a_text_for_perplexity_that_comes_last_still_tries_the_word_list(page, client, tmp_path):
    def add_text():
        upload(page, "Text for perplexity", tmp_path / "valid.txt")
        expect(page.get_by_text("Sent valid.txt")).to_be_visible()

    (folder := tmp_path / "lstm").mkdir()
    save_file(apart(diverged()), folder / "model.safetensors")
    write_vocabulary(folder)
    (tmp_path / "valid.txt").write_text("\n".join(TEXT))
    page.goto("/upload")
    upload(page, "Choose a folder", folder)
    add_text()
    page.get_by_role("button", name="Import 1 checkpoint").click()
    expect(page.get_by_role("main")).to_contain_text("vocab.txt does not belong")
    page.get_by_role("button", name="This vocabulary is the model's own").click()
    add_text()
    assert imported_value(page, client, "perplexity") > 5 * len(WORDS)
