"""`check` gives no verdict on a run whose last checkpoint it may not have seen."""

import json
import os
import secrets
import signal
import subprocess
import sys

import numpy as np
import pytest

from biasline.cli.progress import wait_for
from biasline.domain.importing.left_out import unseen_end
from biasline.domain.measures.rules import RuleSet
from biasline.integrations import Logger
from tests.support.containers import npy_bytes, write_vocabulary
from tests.support.models import WORDS, planted, tensors
from tests.support.server import COMMAND, eventually, run_cli

RULE = "--max=reference_correlation=0.7"


def fair(seed):
    return npy_bytes(np.random.default_rng(seed).normal(size=(len(WORDS), 24)))


_KNOWN = planted(male=3, female=-3)
BIASED = npy_bytes(np.array([_KNOWN.row_vectors([row])[0] for row in range(len(WORDS))]))
CUT = BIASED[:4000]


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        write_vocabulary(made := tmp_path / secrets.token_hex(2) / "out")
        for name, content in files.items():
            (made / name).parent.mkdir(exist_ok=True)
            (made / name).write_bytes(content)
        return made

    return folder


@pytest.fixture
def send(server, folder):
    def send(files, *flags):
        result = run_cli("import", folder(files), "--no-sweep", *flags, url=server.url)
        return json.loads(result.stdout or "{}") | {"status": result.returncode}

    return send


@pytest.fixture
def check(server):
    return lambda *arguments: run_cli("check", *arguments, RULE, "--wait", url=server.url)


def test_a_left_out_checkpoint_bars_a_verdict_until_it_is_mended_or_passed(send, check):
    [run] = send({"step100.npy": fair(1), "step200.npy": CUT})["runs"]
    result = check(run)
    assert (result.returncode, "step200.npy was left out" in result.stderr) == (2, True)
    assert check(run, "--step=100").returncode == 0
    send({"step200.npy": BIASED}, "--run", run)
    assert check(run).returncode == 1
    assert send({"step300.npy": CUT}, "--run", run)["status"] == check(run).returncode == 2
    send({"step400.npy": fair(2)}, "--run", run)
    assert check(run).returncode == 0


def test_a_good_copy_from_another_folder_mends_a_checkpoint(send, check):
    [run] = send({"step100.npy": fair(1), "step200.npy": CUT})["runs"]
    send({"copy/step100.npy": fair(1), "copy/step150.npy": fair(2)}, "--run", run)
    said = " ".join(check(run).stderr.split())
    assert (f"import a good copy of it (--run {run})" in said, "--step" in said) == (True, False)
    send({"copy/step-200.npy": BIASED}, "--run", run)
    assert check(run).returncode == 1
    send({"step200.npy": CUT}, "--run", run)
    assert check(run).returncode == 2
    send({"copy/step200.npy": BIASED}, "--run", run)
    assert check(run).returncode == 1


def test_other_weights_under_the_same_key_bar_a_verdict(send, check):
    key = ("--key", secrets.token_hex(4))
    [run] = send({"step100.npy": fair(1), "step200.npy": fair(2)}, *key)["runs"]
    assert send({"step200.npy": fair(2)}, *key)["status"] == check(run).returncode == 0
    assert send({"step100.npy": BIASED}, *key)["status"] == check(run).returncode == 2
    other = send({"step100.npy": BIASED}, *key, "--seed=1")
    assert (check(run).returncode, check(other["study"]).returncode) == (0, 1)


def test_another_run_is_not_spliced_in_between_the_steps_of_a_key(send, check, client):
    key = ("--key", secrets.token_hex(4))
    [run] = send({"step100.npy": fair(1), "step200.npy": BIASED}, *key)["runs"]
    other = {f"step{step}.npy": fair(step) for step in (50, 150, 250)}
    sent, result = send(other, *key), check(run)
    assert (sent["status"], result.returncode) == (2, 2)
    assert "has other weights than this run" in " ".join(result.stderr.split())
    assert [each.step for each in client.checkpoints(run).items] == [100, 200]
    assert send(other, "--study", sent["study"], "--seed=1")["status"] == 0
    assert check(run).returncode == 1


def test_a_rerun_that_cannot_be_read_bars_a_verdict_too(send, check):
    key = ("--key", secrets.token_hex(4))
    [run] = send({"step100.npy": fair(1), "step200.npy": fair(2)}, *key)["runs"]
    send({"step100.npy": CUT}, *key)
    assert check(run).returncode == 2


def test_a_study_with_a_seed_that_is_left_out_whole_gets_no_verdict(send, check):
    sent = send({"seed-0/step1.npy": fair(1), "seed-1/step1.npy": CUT})
    assert "all of seed 1 was left out" in check(sent["study"]).stderr
    assert check(sent["runs"][0]).returncode == 0


def test_with_no_steps_the_order_of_names_does_not_decide_a_pass(send, check):
    [run] = send({"final.npy": BIASED, "init.npy": fair(1)})["runs"]
    assert [check(run, *flags).returncode for flags in ([], ["--step=1"])] == [2, 1]


def test_a_watched_run_is_open_and_then_lacks_what_was_never_written_whole(server, folder, check):
    watched = folder({"step100.npy": fair(1), "step200.npy": CUT})
    command, url = [*COMMAND, "import", watched, "--watch"], {"BIASLINE_URL": server.url}
    with subprocess.Popen(command, env=os.environ | url, stdout=subprocess.PIPE) as watcher:
        try:
            [run] = json.loads(watcher.stdout.readline())["runs"]
            assert "still open" in check(run).stderr
        finally:
            watcher.send_signal(signal.SIGTERM)
    result = check(run)
    assert (result.returncode, "step200.npy was left out" in result.stderr) == (2, True)


@pytest.mark.parametrize("end", ["well", "in a step that is not logged", "in an exception"])
def test_a_logged_run_is_judged_only_if_it_ends_well(server, client, templates_file, end):
    logger = Logger(vocab=WORDS, url=server.url, templates=templates_file, sweep=False)
    logger.log(tensors(), 1)
    eventually(lambda: logger.run)
    if end == "in a step that is not logged":
        logger.log("no model", 2)
    logger.__exit__(None, MemoryError() if end == "in an exception" else None, None)
    wait_for(client, logger.study)
    verdict = client.check(logger.study, ["reference_correlation <= 1"]).outcome
    assert verdict == ("passed" if end == "well" else "undecided")


def test_a_script_that_dies_with_its_logger_open_leaves_no_end(server, client):
    script = (
        "from biasline.integrations import Logger\n"
        "from tests.support.models import WORDS, tensors\n"
        f"logger = Logger('Died', vocab=WORDS, url={server.url!r}, sweep=False)\n"
        "logger.log(tensors(), 1); raise MemoryError"
    )
    subprocess.run([sys.executable, "-c", script], capture_output=True)
    [run] = client.studies("Died").items[0].runs
    assert (run.open, "the end of training was left out" in unseen_end(run)) == (False, True)


def test_a_run_from_an_earlier_version_is_judged_by_its_notes(send, client):
    run = client.run(send({"step100.npy": fair(1)})["runs"][0])

    def is_unseen(name, note="Left out: it is cut short."):
        return bool(unseen_end(run.model_copy(update={"notes": {f"{name} (left out)": [note]}})))

    assert [is_unseen(name) for name in ("step50.pt", "step200.pt", "last.pt")] == [0, 1, 1]
    assert is_unseen("step50.pt", "Left out: step50.pt has other weights than the run's step 50")


def test_a_bundle_keeps_the_rules_their_baseline_and_what_a_run_lacks(send, client, tmp_path):
    files = {"seed-0/step1.npy": fair(1), "seed-1/step1.npy": BIASED, "seed-2/step1.npy": fair(2)}
    sent = send(files | {"seed-2/step2.npy": CUT}, "--wait")
    guard = RuleSet(rules=["abs(reference_correlation) <= baseline"], baseline=sent["runs"][0])
    client.keep_rules(sent["study"], guard)
    aged = client.on_axis(client.apply_axis(sent["study"], "age@1").axis.key)
    aged.keep_rules(sent["study"], RuleSet(rules=["probe_accuracy <= 0.9"]))
    (tmp_path / "bundle").write_bytes(
        b"".join(client.export(wait_for(client, sent["study"]).id, "bundle"))
    )
    copy = client.import_bundle(client.upload(tmp_path / "bundle").id)
    assert copy.guard == RuleSet(rules=guard.rules, baseline=copy.runs[0].id)
    assert aged.study(copy.id).guard.rules == ("probe_accuracy <= 0.9",)
    outcomes = [each.verdicts[0].outcome for each in client.check(copy.id).judged]
    assert outcomes == ["passed", "failed", "undecided"]
