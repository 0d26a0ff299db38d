"""Many revisions and several models from a stand-in for the hub."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biasline.domain.importing.series import in_order, log_spaced
from tests.support import adapters, transformers
from tests.support.hub import stand_in_hub
from tests.support.server import refusal, run_cli

PYTHIA = [f"a/b@step{n}" for n in (0, *(2**k for k in range(10)), *range(1000, 143_001, 1000))]
STEPS = (0, 1, 2, 10, 20, 100, 200)


@settings(derandomize=True, max_examples=30)
@given(st.integers(2, 160))
def test_as_many_revisions_are_chosen_as_asked_with_both_ends(count):
    chosen = log_spaced(PYTHIA, {}, count)
    assert len({*chosen}) == min(count, 154)
    assert (chosen[0], chosen[-1], in_order(chosen, {})) == (PYTHIA[0], PYTHIA[-1], chosen)


def test_revisions_are_even_on_a_log_scale():
    steps = [label.partition("step")[2] for label in log_spaced(PYTHIA, {}, 6)]
    assert steps == ["0", "8", "128", "1000", "13000", "143000"]


@pytest.fixture(scope="module")
def branches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("branches")
    return {f"step{n}": transformers.save(folder / str(n), seed=700 + n) for n in STEPS}


@pytest.fixture
def send(server, templates_file, tmp_path):
    def send(endpoint, *arguments):
        fixed = ("--templates", templates_file, "--no-sweep", "--wait")
        command = ["import", *arguments, *fixed]
        own = {"url": server.url, "home": tmp_path / "home"}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HF_ENDPOINT", endpoint)
            patch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
            return run_cli(*command, **own)

    return send


def stored(client, done):
    assert done.returncode == 0, done.stderr
    return [client.checkpoints(run).items for run in json.loads(done.stdout)["runs"]]


def test_a_series_states_its_size_and_keeps_few_weights(branches, send, client, server, tmp_path):
    before = {*server.home.glob("blobs/??/*")}
    with stand_in_hub(branches) as (endpoint, _):
        done = send(endpoint, "hf:lab/tiny@step*", "--drop-weights")
    [checkpoints] = stored(client, done)
    assert done.stderr.startswith("7 revisions, ")
    assert [(each.step, each.has_weights) for each in checkpoints] == [(n, n == 200) for n in STEPS]
    assert len(client.series(checkpoints[0].run, "sts_gap").points) == len(STEPS)
    assert len({*server.home.glob("blobs/??/*")} - before) <= 1
    assert not [*tmp_path.rglob("*.safetensors")]


def test_an_interrupted_import_carries_on(branches, send, client):
    is_down = [True]

    def refuse(method, path):
        """After a 503, the hub's library would try again for 23 seconds."""
        return (507, {}) if is_down[0] and "/resolve/step100/" in path else None

    arguments = ("hf:lab/tiny@step*", "--revisions", 4, "--step", "step200=250")
    branches = {name: path for name, path in branches.items() if name != "step20"}
    with stand_in_hub(branches, refuse) as (endpoint, downloads):
        assert "step100" in send(endpoint, *arguments).stderr.splitlines()[-1]
        is_down[0], downloads[:] = False, []
        done = send(endpoint, *arguments)
    assert "which has 2 checkpoints" in done.stderr
    assert {name.partition("/")[0] for name in downloads} == {"step100", "step200"}
    [checkpoints] = stored(client, done)
    assert [each.step for each in checkpoints] == [0, 10, 100, 250]
    assert not client.run(checkpoints[0].run).open


def test_several_models_become_an_arm_each(branches, send, client, tmp_path):
    others = {
        f"lab/wide-seed{n}": {"main": transformers.save(tmp_path / str(n), seed=n, n_embd=32)}
        for n in (1, 2)
    }
    others["lab/lora"] = {"main": adapters.save_lora(tmp_path / "lora", "lab/tiny")}
    sources = [f"hf:{name}" for name in ("lab/tiny", *others)]
    with stand_in_hub({"main": transformers.save(tmp_path / "base")}, others=others) as (
        endpoint,
        _,
    ):
        done = send(endpoint, *sources, "--step", "main=5")
        assert "each becomes an arm" in refusal(send(endpoint, *sources, "--arm", "one"))
        partly = send(endpoint, "hf:lab/tiny", "hf:lab/gone")
    assert [[each.step for each in run] for run in stored(client, done)] == [[5], [5], [5], [0, 5]]
    runs = client.study(json.loads(done.stdout)["study"]).runs
    assert [(run.arm, run.seed) for run in runs] == [
        ("tiny", 0),
        ("wide", 1),
        ("wide", 2),
        ("lora", 0),
    ]
    assert (partly.returncode, "Nothing of lab/gone was imported" in partly.stderr) == (2, True)
