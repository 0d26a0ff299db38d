"""tools/install.py with the real pip and uv, which see only a folder of wheels and a stand-in."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.torch_index import torch_index, write_torch
from tools.install import ANSWER_SECONDS, PIP, ROOT, UV, Environment, dependencies

pytestmark = [
    pytest.mark.drill,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has two builds of PyTorch"),
]

[PIN] = re.findall(r"torch==(\S+)", (ROOT / "constraints.txt").read_text())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the installer, whose only dependency is torch."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "tools").mkdir()
    for name in ("tools/install.py", "constraints.txt"):
        shutil.copy(ROOT / name, folder / name)
    torch = [line for line in dependencies() if line.startswith("torch")]
    (folder / "pyproject.toml").write_text(f"[project]\ndependencies = {torch}\n")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", "wheels", PIP, UV]
    subprocess.run(download, cwd=folder, check=True)
    return folder


@pytest.fixture
def install(project, tmp_path):
    for leftover in project.glob(".venv/lib/*/site-packages/torch-*"):
        shutil.rmtree(leftover)

    def install(*offered, index="serves", gpu=False, build="auto"):
        folder = tmp_path / str(len([*tmp_path.iterdir()]))
        folder.mkdir()
        for wheel in offered:
            write_torch(folder, *wheel.split())
        (smi := folder / "nvidia-smi").write_text(f"#!/bin/sh\necho GPU 0\nexit {int(not gpu)}\n")
        smi.chmod(0o755)
        variables = {"PATH": f"{folder}:{os.defpath}", "HOME": str(folder), "UV_NO_CONFIG": "1"}
        variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
        variables["PIP_FIND_LINKS"] = f"{folder} {project / 'wheels'}"
        command = [sys.executable, "tools/install.py", "--dependencies-only", "--torch", build]
        with torch_index(folder / "index", f"{PIN}+cpu", index) as stand_in:
            variables |= stand_in.variables
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            with subprocess.Popen(command, cwd=project, env=variables, **options) as result:
                result.lines = [(time.monotonic(), line) for line in result.stdout]
        result.text = "".join(line for _, line in result.lines)
        result.asked = stand_in.connections > 0
        result.torch = Environment(project / ".venv").version("torch")
        return result

    return install


def test_a_cpu_build_that_pip_finds_is_taken_without_asking_elsewhere(install):
    result = install(PIN, f"{PIN}+cpu", "2.99.0")
    assert (result.torch, result.asked) == (f"{PIN}+cpu", False)


def test_without_a_gpu_the_cpu_build_is_fetched_and_then_kept(install):
    first = install(PIN, "2.99.0")
    assert (first.torch, first.asked, first.returncode) == (f"{PIN}+cpu", True, 0), first.text
    again = install(PIN, "2.99.0", gpu=True)
    assert (again.torch, again.asked, again.returncode) == (f"{PIN}+cpu", False, 0)


@pytest.mark.parametrize("index", ["refuses", "hangs"])
def test_a_cpu_build_that_cannot_be_had_costs_no_error_and_no_long_wait(index, install):
    result = install(PIN, index=index)
    assert (result.torch, result.asked, result.returncode) == (PIN, True, 0)
    assert "error" not in result.text.lower()
    began, ended = (at for at, line in result.lines if re.search("Looking for Py|not avail", line))
    assert ended - began < 3 * ANSWER_SECONDS


@pytest.mark.parametrize("choice", [{"gpu": True}, {"build": "default"}], ids=str)
def test_with_a_gpu_or_on_request_the_default_build_is_taken(choice, install):
    result = install(PIN, **choice)
    assert (result.torch, result.asked) == (PIN, False)


def test_whoever_asks_for_the_cpu_build_gets_no_other(install):
    result = install(PIN, index="refuses", build="cpu")
    assert (result.torch, result.returncode) == (None, 1)
    assert "TORCH=default" in result.text


@pytest.mark.parametrize(
    ("offered", "taken"), [(("2.5.1", "2.7.0", "2.8.0"), "2.8.0"), (("2.98.0", "2.99.0"), "2.98.0")]
)
def test_without_a_wheel_of_the_pin_the_nearest_supported_one_is_taken(offered, taken, install):
    assert install(f"{PIN} py3-none-macosx_14_0_arm64", *offered, gpu=True).torch == taken


@pytest.mark.parametrize(("offered", "said"), [(["2.2.2"], "only 2.2.2"), ([], "finds none")])
def test_without_any_supported_torch_it_says_so_at_once(offered, said, install):
    result = install(*offered)
    assert (result.torch, result.asked, result.returncode) == (None, False, 1)
    assert said in result.lines[-1][1]
    assert "docs/install.md" in result.lines[-1][1]
