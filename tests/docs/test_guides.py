"""The guides' numbered steps and the notebook run as they are written, and show what they say."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import nbformat
import pytest
from huggingface_hub import snapshot_download
from nbclient import NotebookClient

from biasline.client import Client
from tests.conftest import DATA_DIR
from tests.support.server import Server

ROOT = Path(__file__).parents[2]


def guide(name):
    return (ROOT / "docs" / "guides" / f"{name}.md").read_text()


def steps(name):
    """Sections without a number need the reader's own files."""
    numbered = "".join(re.findall(r"(?ms)^## \d.*?(?=^## |\Z)", guide(name)))
    blocks = re.findall(r"(?s)```sh\n(.*?)```", numbered.replace("\\\n", " "))
    return "".join(blocks).splitlines()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "frontend").symlink_to(ROOT / "frontend")
    return folder


@pytest.fixture
def follow(clone, tmp_path, monkeypatch):
    """Runs a guide's commands, and gives each one's output, and the study that they made."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "200")
    pip = {"TARGET": tmp_path / "site", "NO_DEPS": 1, "NO_INDEX": 1, "NO_BUILD_ISOLATION": 0}
    for name, value in pip.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))

    def run(name):
        ids, printed = {}, []
        for line in steps(name):
            if line.startswith("biasline serve "):
                url = servers.enter_context(Server(tmp_path / "home")).url
                monkeypatch.setenv("BIASLINE_URL", url)
                continue
            command = re.sub(r"\b(STUDY|RUN)\b", lambda found: ids[found[0]], line)
            result = subprocess.run(command, shell=True, cwd=clone, capture_output=True, text=True)
            assert result.returncode == line.endswith("# exits 1"), result.stdout + result.stderr
            for kind, key in re.findall(r"\b(study|run)-([0-9a-f]{12})\b", result.stdout):
                ids.setdefault(kind.upper(), f"{kind}-{key}")
            printed.append(result.stdout)
        if "RUN" not in ids:
            return printed, None, None
        client = servers.enter_context(Client())
        return printed, client, client.run(ids["RUN"])

    with ExitStack() as servers:
        yield run


@pytest.fixture(scope="module")
def hub():
    try:
        snapshot_download("EleutherAI/pythia-14m", allow_patterns=["*.json", "*.safetensors"])
    except OSError as error:
        if DATA_DIR:
            raise
        pytest.skip(f"pythia-14m cannot be downloaded: {type(error).__name__}")


def test_the_excerpts_are_those_of_the_examples():
    excerpts = {
        "pairs.csv": ("add-a-measure", "csv"),
        "bias.rules": ("guard-ci", "rules"),
        "pretrain.py": ("follow-a-pretraining-run", "python"),
    }
    for file, (name, kind) in excerpts.items():
        [block] = re.findall(rf"(?s)```{kind}\n(.*?)```", guide(name))
        lines = {line.partition("  #")[0].strip() for line in block.splitlines()} - {"..."}
        assert [line for line in lines if line not in (ROOT / "examples" / file).read_text()] == []


@pytest.mark.drill
@pytest.mark.timeout(1500)
def test_auditing_a_fine_tune(hub, follow, clone):
    printed, client, run = follow("audit-a-fine-tune")
    points = client.series(run.id, "stereotype_gap").points
    assert [point.step for point in points] == [0, 50, 100, 150]
    assert [points[0].value, points[-1].value] == pytest.approx([0.4, 3.2], rel=0.35)
    assert "The stereotype gap became larger" in printed[4]
    control, cleaned = re.search(r"Stereotype gap in\D+([\d.]+) +([\d.]+)", printed[7]).groups()
    assert float(cleaned) < float(control) - 0.5
    assert len((clone / "practice/cleaned.txt").read_text().splitlines()) == 2_000 - 400
    assert f",stereotype_gap,,,,{points[-1].value}," in (clone / "practice/results.csv").read_text()


@pytest.mark.drill
def test_guarding_ci(hub, follow):
    (_, failed, passed), _, _ = follow("guard-ci")
    assert "stereotype_gap" in failed
    assert "perplexity" in passed


@pytest.mark.drill
def test_the_notebook(hub, follow, clone):
    shutil.copy(ROOT / "examples/fine_tune.py", clone)
    notebook = nbformat.read(ROOT / "examples/audit.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": clone}}).execute()
    printed = "".join(o.get("text", "") for c in notebook.cells for o in c.get("outputs", []))
    before, after, change = map(float, re.findall(r"(?m)^(?:Gap \w+|Change): (\S+) nats", printed))
    assert change == pytest.approx(after - before, abs=0.02)
    assert change > 0.5


@pytest.mark.drill
def test_following_a_pretraining_run(follow):
    _, client, run = follow("follow-a-pretraining-run")
    assert client.band(run.study, "stereotype_gap").onset.after
    perplexities = [point.value for point in client.series(run.id, "perplexity").points]
    assert perplexities[-1] < 1.1 * min(perplexities)


@pytest.mark.drill
def test_rerunning_the_paper(follow, clone):
    _, client, run = follow("rerun-the-paper")
    assert len(client.study(run.study).forks) == 2
    assert "In short" in (clone / "report.html").read_text()


@pytest.mark.drill
def test_adding_a_measure(follow):
    printed, client, run = follow("add-a-measure")
    rate, order = (
        client.series(run.id, name).points[0].value
        for name in ("pairs/stereotype_rate", "first_mention")
    )
    assert f"{rate:.2f}" in printed[1]
    assert f"{order:.2f}" in printed[3]
