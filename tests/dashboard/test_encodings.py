"""A corpus that is not UTF-8 is refused until its encoding is named, and then read rightly."""

import json
import re

import pytest
from playwright.sync_api import expect

from biasline.domain.axes.axis import gender_axis
from tests.support.browser import choose, upload
from tests.support.server import eventually, refusal, run_cli

WORD, COUNT = "mokytojė", 30


@pytest.fixture
def corpus(corpus_file, tmp_path):
    text = corpus_file.read_text() + f"she is a {WORD} .\n" * COUNT
    (tmp_path / "mine.txt").write_bytes(text.encode("cp1257"))
    return tmp_path / "mine.txt"


@pytest.fixture
def axis(tmp_path):
    fields = gender_axis().as_file()
    fields |= {"name": "baltic", "targets": [*fields["targets"], WORD]}
    fields["reference"][WORD] = 50
    (tmp_path / "axis.json").write_text(json.dumps(fields))
    return tmp_path / "axis.json"


def count_in(client, study):
    eventually(lambda: any(j.kind == "corpus" for j in client.jobs(study, ["finished"]).items))
    client.cancel_run(client.study(study).runs[0].id)
    return client.corpus_statistics(study).targets["count"][WORD]


def test_on_the_command_line(server, client, corpus, axis):
    stats = ("corpus", "stats", corpus, "--axis", axis, "--json")
    train = ("train", "--corpus", corpus, "--axis", axis, "--preset=tiny", "--max-tokens=3000")
    for command in (stats, train):
        assert "--encoding mine.txt=NAME" in refusal(run_cli(*command, url=server.url))
    named = "--encoding=mine.txt=windows-1257"
    assert json.loads(run_cli(*stats, named).stdout)["targets"][WORD]["count"] == COUNT
    started = json.loads(run_cli(*train, named, url=server.url).stdout)
    assert count_in(client, started["study"]) == COUNT


def test_on_the_form_without_sending_the_file_again(page, server, client, corpus, axis):
    run_cli("axes", "add", axis, url=server.url)
    page.goto("/new")
    choose(page, "Corpus", "My own text")
    choose(page, "Axis", "baltic")
    upload(page, "Choose or drop a text file", corpus)
    expect(page.locator("#corpus-upload-status")).to_contain_text("mine.txt")
    page.get_by_label("Tokens to train on").fill("3000")
    expect(page.locator("#corpus-upload-meter")).to_be_hidden()
    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#form-fault")).to_contain_text("mine.txt is not UTF-8")
    page.get_by_label("Encoding").fill("windows-1257")
    page.get_by_role("button", name="Start training").click()
    page.wait_for_url("**/unit*")
    assert count_in(client, re.search(r"study-\w+", page.url)[0]) == COUNT
