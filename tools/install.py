"""Install Biasline into a virtual environment, with the build of PyTorch that suits the machine.

This runs before anything is installed, so it uses the standard library alone.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Biasline needs Python 3.11 or later; name one, as in `make demo PYTHON=python3.12`.")

import tomllib

ROOT = Path(__file__).resolve().parent.parent
PIP = "pip>=25.1"  # it lists versions as JSON, and shows progress while it unpacks
UV = "uv>=0.9,<1"  # it knows where PyTorch publishes its CPU build
ANSWER_SECONDS = 10
BUILDS = ("auto", "cpu", "default")


def dependencies() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    return list(project["project"]["dependencies"])


def release(version: str) -> tuple[int, ...]:
    """`2.13.0+cpu` gives (2, 13, 0)."""
    return tuple(int(part) for part in re.findall(r"\d+", version.partition("+")[0])[:3])


def supported_torch() -> tuple[str, str]:
    """The oldest version that is supported, and the first that is too new."""
    [(oldest, limit)] = re.findall(r"(?m)^torch>=(.+),<(.+)", "\n".join(dependencies()))
    return oldest, limit


def choose_torch(offered: list[str]) -> str | None:
    """The pinned version; else the newest before it; else the oldest after it."""
    oldest, limit = map(release, supported_torch())
    [pin] = map(release, re.findall(r"(?m)^torch==(\S+)", (ROOT / "constraints.txt").read_text()))
    usable = [version for version in offered if oldest <= release(version) < limit]
    earlier = [version for version in usable if release(version) <= pin]
    return max(earlier, key=release) if earlier else min(usable, key=release, default=None)


def refusal(newest: str | None) -> str:
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    found = f"only {newest} and older" if newest else "none"
    return (
        f"Biasline needs PyTorch {supported_torch()[0]} or later, and pip finds {found} for this "
        f"machine ({system}). "
        + ("" if newest else "Check the network and pip's index. ")
        + "PyTorch publishes none for Intel Macs, and lags behind the newest Python. Name another "
        "Python (`make demo PYTHON=python3.12`), or run Biasline on Linux or in Docker; see "
        "docs/install.md."
    )


def has_nvidia_gpu() -> bool:
    program = shutil.which("nvidia-smi")
    return bool(program) and (output(program, "--list-gpus") or "").startswith("GPU")


def output(
    *command: object, seconds: float = ANSWER_SECONDS, env: dict[str, str] | None = None
) -> str | None:
    """What a command prints, or None if it fails or takes too long."""
    try:
        words = [*map(str, command)]
        result = subprocess.run(words, capture_output=True, text=True, timeout=seconds, env=env)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if result.returncode else result.stdout.strip()


def say(text: str) -> None:
    print(f"==> {text}", flush=True)


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.programs = folder / ("Scripts" if os.name == "nt" else "bin")
        self.python = self.programs / "python"

    def create(self) -> None:
        if self.version("pip") is None:
            say(f"Creating {self.folder}")
            venv.create(self.folder, with_pip=True, symlinks=os.name != "nt")

    def version(self, package: str) -> str | None:
        script = f"from importlib.metadata import version; print(version({package!r}))"
        return output(self.python, "-I", "-c", script, seconds=120)

    def install(self, *arguments: object) -> None:
        # A release without a wheel for this machine would need a compiler; an earlier one will do.
        command = (self.python, "-m", "pip", "install", "--prefer-binary", *arguments)
        if subprocess.run([*map(str, command)]).returncode:
            sys.exit("The installation failed; pip gives the reason above.")

    def torch(self, build: str) -> str:
        """The version for pip to ask for. One that is already installed stays, if supported."""
        if (installed := self.version("torch")) and choose_torch([installed]):
            return installed
        self.install("--quiet", PIP)
        listing = output(
            self.python, "-m", "pip", "index", "versions", "--json", "torch", seconds=120
        )
        offered: list[str] = json.loads(listing)["versions"] if listing else []
        # Only on Linux does the default build bring CUDA with it.
        wants_cpu = sys.platform == "linux" and (
            build == "cpu" or (build == "auto" and not has_nvidia_gpu())
        )
        if wants_cpu and (version := choose_torch([v for v in offered if v.endswith("+cpu")])):
            return version
        if not (version := choose_torch(offered)):
            sys.exit(refusal(max(offered, key=release, default=None)))
        version = version.partition("+")[0]
        if wants_cpu:
            say("Looking for PyTorch's CPU build")
            if self.install_cpu_build(version):
                return f"{version}+cpu"
            if build == "cpu":
                sys.exit("PyTorch's CPU build cannot be downloaded here; use TORCH=default.")
            say("It is not available here, so taking the default build (about 3 GB, with CUDA)")
        return version

    def install_cpu_build(self, version: str) -> bool:
        """Only torch itself comes from PyTorch's index; pip finds all that it depends on."""
        with TemporaryDirectory() as folder:
            pip = (self.python, "-m", "pip", "install", "--only-binary", "uv", "--target", folder)
            if output(*pip, UV, seconds=120) is None:
                return False
            command = [
                *(f"{folder}/bin/uv", "pip", "install", "--python", str(self.python), "--no-deps"),
                *("--cache-dir", f"{folder}/cache", "--link-mode", "copy"),
                *("--torch-backend", "cpu", f"torch=={version}+cpu"),
            ]
            env = os.environ | {"UV_HTTP_TIMEOUT": str(ANSWER_SECONDS)}
            if output(*command, "--dry-run", env=env | {"UV_HTTP_RETRIES": "0"}) is None:
                return False
            return subprocess.run(command, env=env).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv")
    parser.add_argument("--torch", choices=BUILDS, default="auto", help="which build of PyTorch")
    parser.add_argument("--extra", help="also install these optional dependencies, such as dev")
    parser.add_argument("--dependencies-only", action="store_true", help="leave Biasline out")
    options = parser.parse_args()

    environment = Environment(options.venv)
    environment.create()
    torch = environment.torch(options.torch)
    extra = f"[{options.extra}]" if options.extra else ""
    say(f"Installing Biasline{extra} with PyTorch {torch}; the first time takes a few minutes")
    wanted = dependencies() if options.dependencies_only else ["--editable", f"{ROOT}{extra}"]
    environment.install(f"torch=={torch}", *wanted)


if __name__ == "__main__":
    main()
