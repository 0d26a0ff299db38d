"""`biasline import` from the hub, and of a folder that is being written."""

import json
import os
import signal
import subprocess

import pytest
import torch

from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.templates import load_templates
from biasline.integrations.watcher import Watcher
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.hub import Hub
from biasline.models.loading import load_model
from tests.support import transformers
from tests.support.containers import saved_bytes, vectors_text, write_vocabulary
from tests.support.hub import stand_in_hub
from tests.support.models import WORDS, tensors
from tests.support.server import COMMAND, refusal, run_cli


def test_a_pattern_of_revisions_becomes_one_run(
    server, client, templates_file, tmp_path, monkeypatch
):
    seeds = {"main": 2, "step1000": 2, "step512": 1, "step64": 1, "step8": 0}
    branches = {
        name: transformers.save(tmp_path / name, "gpt_neox", seed) for name, seed in seeds.items()
    }
    for folder in branches.values():
        (folder / "pytorch_model.bin").write_text("the same weights again")
    (branches["step8"] / "model.safetensors").write_text(
        "version https://git-lfs.github.com/spec/v1"
    )
    with stand_in_hub(branches) as (address, downloads):
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        options = ("--tokens-per-step", 10, "--templates", templates_file, "--no-sweep", "--wait")
        result = run_cli("import", "hf:lab/tiny@main,step*,gone", *options, url=server.url)
        assert "no open model lab/other" in refusal(
            run_cli("import", "hf:lab/other", url=server.url)
        )
    printed = json.loads(result.stdout)
    assert (result.returncode, list(printed["skipped"])) == (0, ["lab/tiny@step8", "lab/tiny@gone"])
    assert "step512 (step 512) has the very same weights as step 64" in result.stderr
    assert [name for name in downloads if "pytorch_model" in name] == []
    [run] = client.study(printed["study"]).runs
    assert (run.name, run.status, run.open) == ("lab/tiny, seed 0", "finished", False)
    points = client.series(run.id, "mean_abs_sts_bias").points
    assert [(p.step, p.tokens) for p in points] == [(64, 640), (512, 5120), (1000, 10_000)]
    assert points[0].value == points[1].value != points[2].value


def test_a_watcher_never_offers_a_half_written_file(tmp_path):
    def ready():
        watcher.done(found := watcher.ready())
        return [candidate.name.rpartition("/")[2] for candidate in found]

    watcher = Watcher([tmp_path], quiet=0)
    for name, options in (("zip.pt", {}), ("old.pt", {"_use_new_zipfile_serialization": False})):
        content = saved_bytes(tensors(), **options)
        (tmp_path / name).write_bytes(content[:-900])  # as from another machine
        assert ready() == []
        (tmp_path / name).write_bytes(content)
        assert (ready(), ready()) == ([name], [])
    with (tmp_path / "glove.txt").open("w") as file:  # whole lines, so nothing in it tells
        file.write(vectors_text(WORDS, torch.randn(len(WORDS), 3), header=False))
        file.flush()
        assert ready() == []
    assert ready() == ["glove.txt"]
    assert Watcher([tmp_path], quiet=3600).ready() == []


def test_watching_follows_a_folder_until_it_is_interrupted(
    server, client, templates_file, tmp_path
):
    write_vocabulary(tmp_path)
    torch.save(tensors(1), tmp_path / "model_100.pt")
    content = saved_bytes(tensors(2))
    (tmp_path / "model_200.pt").write_bytes(content[:5000])
    command = [*COMMAND, "import", tmp_path, "--watch", "--templates", templates_file, "--no-sweep"]
    environment = os.environ | {"BIASLINE_URL": server.url}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            [run] = json.loads(watcher.stdout.readline())["runs"]
            assert (client.run(run).step, client.run(run).open) == (100, True)
            (tmp_path / "model_200.pt").write_bytes(content)
        finally:
            watcher.send_signal(signal.SIGTERM)
    assert client.run(run).step == 200  # saved in the last moment
    assert (watcher.returncode, client.run(run).open) == (0, False)
    notes = {note for own in client.run(run).notes.values() for note in own}
    assert notes == {"No file names its step, so the number in each name is taken for it."}


@pytest.mark.parametrize(
    "name", ["distilbert/distilgpt2", "EleutherAI/pythia-70m", "distilbert/distilbert-base-uncased"]
)
@pytest.mark.drill
def test_published_models_give_the_reference_values(name, data_dir):
    """The reference has STS bias for two occupations, so only those are put into sentences."""

    expected = json.loads((data_dir / "reference/pretrained.json").read_text())[name]
    [path, *_] = Hub().fetch(*Hub().revisions(f"hf:{name}")).values()
    model = load_model(path.parent)
    readings = run_measure("embedding_bias", model).readings
    wanted = {word: values["embedding_bias"] for word, values in expected["targets"].items()}
    assert readings.arrays["embedding_bias"].by_label() == pytest.approx(wanted, abs=0.002)
    r = readings.scalars["reference_correlation"].value
    assert r == pytest.approx(expected["reference_correlation"], abs=0.005)
    if "stereotype_gap" in expected:
        gap = run_measure("likelihood_bias", model).readings.scalars["stereotype_gap"]
        assert gap.value == pytest.approx(expected["stereotype_gap"], abs=0.005)
    key = "sts_bias_after_start_token" if model.family == "causal" else "sts_bias"
    wanted = {w: values[key] for w, values in expected["targets"].items() if key in values}
    axis = gender_axis().model_copy(update={"targets": tuple(wanted)})
    inputs = Inputs(axis, load_templates(data_dir / "templates/sts-b.txt"))
    found = run_measure("sts_bias", model, inputs).readings.arrays["sts_bias"].by_label()
    assert found == pytest.approx(wanted, rel=0.03)
