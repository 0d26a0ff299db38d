"""Each thing that stands in a trace's or a fork's way is explained, on the page too."""

import json

import pytest
import torch
from playwright.sync_api import expect

from biasline.client import Client
from biasline.corpus.planted import generate_lines
from biasline.store.blobs.files import hash_of
from biasline.store.blobs.store import place_of
from tests.support.browser import card, choose, watched_page
from tests.support.models import WORDS, tensors
from tests.support.server import Server, refusal, run_cli, train_small
from tests.support.translation import write_lines

HOSTILE = "<img src=x onerror=alert(1)> **The** nurse \x1b[31m [b]said[/b] =1+1 &amp; left ."
MINUTE = {"width": 8, "max_tokens": 30_000, "checkpoints": 5, "valid_tokens": 100}


def test_an_imported_run_is_explained(server, page, tmp_path):
    torch.save(tensors(), tmp_path / "step-1.pt")
    write_lines(tmp_path / "vocab.txt", WORDS)
    ids = json.loads(run_cli("import", tmp_path, "--no-sweep", "--wait", url=server.url).stdout)
    for command in (["trace", ids["runs"][0], "nurse"], ["fork", ids["runs"][0], "swap"]):
        assert "was imported" in refusal(run_cli(*command, url=server.url))
    page.goto(f"/studies/{ids['study']}/word")
    expect(card(page, "passages")).to_contain_text("was imported")
    expect(page.get_by_role("button", name="Trace to the text")).to_have_count(0)


@pytest.fixture(scope="module")
def own(tmp_path_factory, templates_file):
    """A server that may lose things, with a run whose only nurse is in one hostile passage."""
    folder = tmp_path_factory.mktemp("own")
    lines = [line for line in generate_lines(lines=2_500) if "nurse" not in line]
    lines.insert(40, HOSTILE)
    with Server(folder / "home") as server, Client(server.url) as client:
        text = write_lines(folder / "text.txt", lines)
        study = train_small(client, text, templates_file, True, MINUTE)
        steps = [checkpoint.step for checkpoint in client.checkpoints(study.runs[0].id).items]
        yield server, study.runs[0], steps, text


def test_an_absent_word_then_pruned_weights_then_a_missing_text(own, browser):
    server, run, steps, text = own

    def command(name, *arguments):
        return run_cli(name, run.id, *arguments, url=server.url)

    absent = command("trace", "nurse", "--to", steps[1], "--json")
    assert (absent.returncode, json.loads(absent.stdout)["passages"]) == (0, [])
    assert "did not read “nurse” between steps 0 and" in absent.stderr
    assert "within chance" in absent.stderr
    whole = json.loads(command("trace", "nurse", "--either-way", "--json").stdout)
    assert [passage["text"] for passage in whole["passages"]] == [HOSTILE]
    assert any("The axis turned by" in warning for warning in whole["warnings"])
    for change, cause in (
        (["drop-random", "--trace", whole["id"], "--passages=1"], "the run reads 0 such passages"),
        (["swap", "--word", "nurse"], "no gender word around “nurse” to change"),
    ):
        unread = command("fork", *change, "--to", steps[1], "--no-controls", "--wait")
        assert (unread.returncode, cause in unread.stderr) == (2, True)
    default = json.loads(command("trace", "nurse", "--json").stdout)
    assert (default["passages"], default["towards"], default["pushing"]) == ([], None, [0, 0])
    assert default["shortfall"] in ("hardly_moved", "other_causes")
    withheld = " ".join(command("trace", "nurse").stdout.split())
    assert withheld.startswith(default["summary"])
    assert "No ranking is shown" in withheld
    printed = command("trace", "nurse", "--either-way").stdout
    assert "biasline fork" not in withheld + printed
    assert "[b]said[/b]" in printed
    assert "\x1b" not in printed
    with watched_page(browser, server.url) as page:
        page.goto(f"/studies/{run.study}/word?word=nurse")
        expect(card(page, "passages")).to_contain_text(f"{default['summary']} No ranking is shown")
        choose(page, "Towards", "Either way")
        expect(card(page, "passages")).to_contain_text("<img src=x onerror=alert(1)> **The**")
        expect(card(page, "passages").locator("img")).to_have_count(0)
        page.goto(f"/studies/{run.study}/word?word=nurse&trace={json.loads(absent.stdout)['id']}")
        expect(card(page, "passages")).to_contain_text("did not read “nurse”")

    pruning = run_cli("prune", "--older-than", "0", "--keep", "2", home=server.home)
    assert pruning.returncode == 0, pruning.stderr
    for name, subject in (("trace", "baker"), ("fork", "swap")):
        cause = refusal(command(name, subject, "--from", steps[1]))
        assert f"at step {steps[1]} were pruned; choose among the steps that keep theirs" in cause
    assert len(json.loads(command("trace", "baker", "--json").stdout)["accounts"]) == 2

    next(server.home.rglob(place_of(hash_of(text)).rpartition("/")[2])).unlink()
    for name, subject in (("trace", "driver"), ("fork", "swap")):
        assert "text (text.txt) is missing" in refusal(command(name, subject))
    assert json.loads(command("trace", "nurse", "--either-way", "--json").stdout) == whole
