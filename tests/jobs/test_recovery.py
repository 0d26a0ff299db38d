"""Real servers and workers that are killed, cancelled and restarted."""

import json

import pytest

from biasline.cli.progress import wait_for
from biasline.client import Client
from tests.support.deployment import log_of, outcome
from tests.support.server import Server, eventually, is_gone, kill, refusal, run_cli, train_small

pytestmark = pytest.mark.drill


def reached(client, run, step):
    eventually(lambda: (client.run(run).step or 0) >= step)
    return client.run(run).step


def training_log(client, study):
    [job] = client.jobs(study.id, kinds=["train"]).items
    return log_of(client, job)


def test_kill_9_then_a_restart_ends_as_if_undisturbed(
    database_url, tmp_path, client, study, corpus_file, templates_file
):
    slow = {"database_url": database_url, "takeover_seconds": 3600}  # a restart need not wait
    with Server(tmp_path, **slow) as first, Client(first.url) as talk:
        disturbed = train_small(talk, corpus_file, templates_file)
        run = disturbed.runs[0].id
        reached(talk, run, 20)
        family = first.descendants()
        assert first.descendants("runtime.child train")
        # On SQLite only the server is killed, and its children must notice.
        kill([first.process, *(family if database_url else [])])
        eventually(lambda: all(map(is_gone, family)))

    with Server(tmp_path, **slow) as second, Client(second.url) as talk:
        wait_for(talk, disturbed.id)
        assert "Resuming from step" in training_log(talk, disturbed)
        weights, results = outcome(talk, run)
    assert (weights, results) == outcome(client, study.runs[0].id)
    assert set(results.values()) == {1}


def test_cancel_a_killed_trainer_and_a_killed_worker_all_lead_to_the_same_end(
    server, client, study, corpus_file, templates_file
):
    disturbed = train_small(client, corpus_file, templates_file)
    run = disturbed.runs[0].id
    reached(client, run, 1)
    assert client.cancel_run(run).status == "cancelled"
    stopped_at = client.run(run).step
    eventually(lambda: not server.descendants("runtime.child train"))
    assert client.run(run).step == stopped_at

    client.retry_run(run)
    eventually(lambda: server.descendants("runtime.child train"))[0].kill()
    eventually(lambda: "was killed (SIGKILL)" in training_log(client, disturbed))
    server.descendants("runtime.worker")[0].kill()
    wait_for(client, disturbed.id)
    assert outcome(client, run) == outcome(client, study.runs[0].id)


def test_a_diverging_loss_fails_the_run_in_one_sentence(
    server, client, corpus_file, templates_file
):
    settings = ["--preset=tiny", "--set=learning_rate=1e9", "--set=width=8"]
    result = run_cli(
        "train",
        "--corpus",
        corpus_file,
        "--templates",
        templates_file,
        *settings,
        "--wait",
        url=server.url,
    )
    assert "The loss diverged by step" in refusal(result)
    run = client.run(json.loads(result.stdout)["runs"][0])
    assert (run.status, run.error.code) == ("failed", "diverged")
    assert [c.step for c in client.checkpoints(run.id).items] == [0]
    assert client.series(run.id, "perplexity").points[0].value == pytest.approx(600, rel=0.3)
