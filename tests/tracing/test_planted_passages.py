"""Through a server: a planted bias is traced to its passages, and dropping them removes it."""

import csv
import io
import json

import pytest

from biasline.cli.progress import wait_for
from biasline.domain.errors import InputError
from biasline.domain.studies.attribution import ForkRequest
from tests.support.planting import WORD, planted_text
from tests.support.server import refusal, run_cli


def test_the_top_passages_are_the_planted_ones_and_not_the_decoys(client, planted, traced):
    (run, numbers), lines = planted, planted_text()[0].splitlines()
    passages = traced["passages"]
    assert traced["mentioning"] > 4 * len(numbers)
    assert len(passages) == 10
    assert sum(passage["number"] in numbers for passage in passages) >= 8
    assert [p["text"] for p in passages] == [lines[p["number"] - 1] for p in passages]
    sizes = [abs(passage["effect"]) for passage in passages]
    assert sizes == sorted(sizes, reverse=True)
    assert (traced["towards"], traced["shortfall"]) == ("female", None)
    assert all(passage["effect"] < 0 for passage in passages)
    unfiltered = client.trace(traced["id"], 10).attribution.passages
    assert sum(passage.number in numbers for passage in unfiltered) >= 8
    assert client.trace(traced["id"], 10, "male").attribution.passages == []

    frames = client.results(run.study, arrays=["embedding_bias"]).runs[0].arrays["embedding_bias"]
    before, after = (frames.frames[index].by_label()[WORD] for index in (0, -1))
    assert (traced["bias_before"], traced["bias_after"]) == pytest.approx((before, after), abs=1e-5)
    moved = traced["accounts"][-1]["measured"]
    assert traced["accounts"][-1]["passages"] == pytest.approx(moved, rel=0.5)
    assert moved + traced["turn"] == pytest.approx(after - before, abs=1e-5)


def test_the_command_opens_with_the_way_that_the_word_moved(server, planted, traced):
    printed = " ".join(run_cli("trace", planted[0].id, WORD, url=server.url).stdout.split())
    move = traced["peers"] - traced["accounts"][-1]["measured"]
    assert printed.startswith(f"“{WORD}” moved {move:.3f} towards female relative to the other")
    assert printed.endswith(f"drop --trace {traced['id']} --towards female")


def test_dropping_them_removes_most_of_the_bias_and_dropping_random_ones_does_not(
    server, planted, dropped
):
    result = run_cli("forks", planted[0].id, "--word", WORD, "--json", url=server.url)
    forks = {fork["run"]["id"]: fork for fork in json.loads(result.stdout)["forks"]}
    traced, random, unchanged = (forks[run.id]["end"]["relative_embedding_bias"] for run in dropped)
    assert unchanged < -0.25
    assert abs(traced) < 0.5 * abs(unchanged) < -random
    assert forks[dropped[0].id]["difference"]["relative_embedding_bias"] == traced - unchanged
    assert [forks[run.id]["repeats_parent"] for run in dropped] == [False, False, True]
    assert all("Dropped 30 passages" in run.fork.effect for run in dropped[:2])
    assert "bit for bit" in run_cli("forks", planted[0].id, url=server.url).stdout


def test_an_unchanged_fork_repeats_its_parent_from_any_checkpoint(server, client, planted, dropped):
    def hashes(run):
        return [(each.step, each.tensor_hash) for each in client.checkpoints(run).items]

    parent = hashes(planted[0].id)
    assert hashes(dropped[2].id) == parent
    span = "--from", parent[-5][0], "--to", parent[-3][0]
    result = run_cli("fork", planted[0].id, "none", *span, "--wait", url=server.url)
    [fork] = json.loads(result.stdout)["runs"]
    assert hashes(fork) == parent[-5:-2]


def test_forks_stay_out_of_the_studys_own_numbers(server, client, planted, dropped):
    run = planted[0]
    study = client.study(run.study)
    assert [each.id for each in study.runs] == [run.id]
    assert {fork.id for fork in dropped} <= {fork.id for fork in study.forks}
    assert [each.run for each in client.results(study.id, ["perplexity"]).runs] == [run.id]
    assert [each.run for each in client.results(study.id, arm=dropped[0].arm).runs] == [
        dropped[0].id
    ]
    rows = csv.DictReader(io.StringIO(b"".join(client.export(study.id, "csv")).decode()))
    assert {row["run"] for row in rows} <= {run.id, ""}
    check = run_cli("check", dropped[0].id, "--max=perplexity=99", "--json", url=server.url)
    assert dropped[0].id in check.stdout
    assert run.id not in check.stdout


@pytest.mark.parametrize("of", ["study", "fork"])
def test_a_bundle_carries_forks_with_their_parent(client, planted, dropped, of, tmp_path):
    subject = planted[0].study if of == "study" else dropped[0].id
    (path := tmp_path / "forks.biasline").write_bytes(b"".join(client.export(subject, "bundle")))
    [parent] = client.import_bundle(client.upload(path).id).runs
    ours, theirs = (
        next(b for b in client.forks(run.id, WORD) if b.run.arm == dropped[0].arm)
        for run in (planted[0], parent)
    )
    assert (theirs.run.fork.parent, theirs.end) == (parent.id, ours.end)
    assert theirs.difference == ours.difference
    with pytest.raises(InputError, match="came from a bundle"):
        client.start_trace(parent.id, WORD)


def test_asking_again_gives_the_same_trace_and_forks(client, planted, traced, dropped):
    run, numbers = planted
    assert client.start_trace(run.id, f" {WORD} ").id == traced["id"]
    again = ForkRequest(change="drop", trace=traced["id"], passages=len(numbers), towards="female")
    assert client.fork(run.id, again) == dropped


def test_a_swap_is_one_arm_over_seeds_and_changes_the_weights(client, study):
    steps = [checkpoint.step for checkpoint in client.checkpoints(study.runs[0].id).items]
    request = ForkRequest(change="swap", step=steps[1], until=steps[3], controls=False)
    forks = [fork for run in study.runs for fork in client.fork(run.id, request)]
    wait_for(client, study.id, forks=[fork.id for fork in forks])
    assert [run.seed for run in client.results(study.id, arm=forks[0].arm).runs] == [0, 1]
    [branch] = client.forks(study.runs[1].id)
    assert (branch.control, branch.repeats_parent) == (study.runs[1].id, False)
    assert branch.run.fork.effect.startswith("Swapped")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trace", "{run}", "bakerr"], "did you mean 'baker'"),
        (["trace", "{run}", WORD, "--from=5000"], "no checkpoint at step 5,000; the nearest"),
        (["trace", "{run}", WORD, "--to=0"], "holds no training"),
        (["trace", "{run}", WORD, "--towards=femal"], "did you mean 'female'"),
        (["trace", "{run}", WORD, "--towards=male", "--either-way"], "leave one out"),
        (["trace", "{fork}", WORD], "is itself a fork"),
        (["fork", "{run}", "drop"], "trace a word first"),
        (["fork", "{run}", "drop", "--trace={trace}", "--passages=999"], "at most that many"),
        (["fork", "{run}", "swap", "--passages=3"], "takes no passages"),
        (["fork", "{run}", "swap", "--to=0"], "nothing to train on"),
        (["fork", "{run}", "swap", "--word=Baker"], "did you mean 'baker'"),
        (["fork", "{other}", "drop", "--trace={trace}"], "fork that run"),
        (["forks", "{run}", "--word=bakerr"], "no target word"),
    ],
)
def test_what_cannot_be_done_is_refused(server, study, planted, traced, dropped, arguments, cause):
    ids = {"run": planted[0].id, "fork": dropped[0].id, "other": study.runs[0].id}
    filled = [argument.format(trace=traced["id"], **ids) for argument in arguments]
    assert cause in refusal(run_cli(*filled, url=server.url))
