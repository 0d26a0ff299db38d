"""Install Biasline in a new environment, and use it. Name some ways; the default is `wheel git`.

logger  Adds the light install to a training environment, and runs a training job there. With
        `wheel` or `git`, the full install then replaces it, and is replaced by it again.
wheel   Builds the source distribution and from that the wheel, and runs the demo.
git     Installs the last commit by its URL, and runs the demo.
oldest  Runs the job and the demo under the oldest supported libraries. It downloads about 3 GB.

The new environment has the Python that runs this, and none of its packages.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.install import BUILDS, ROOT
from tools.installing.demo import check_demo
from tools.installing.environments import Trial
from tools.installing.logging_jobs import LIGHT, Reference, check_light, check_oldest

FULL = ("wheel", "git")


def run_demo(trial: Trial, to_the_end: bool = False) -> None:
    trial.pip("check")
    with trial.serving("demo") as url:
        check_demo(url, to_the_end)


def source_of(way: str, trial: Trial) -> str:
    if way == "git":
        return f"git+{ROOT.as_uri()}"
    trial.pip("install", "build")
    trial.run("python", "-m", "build", "--outdir", trial.scratch / "dist", ROOT)
    return str(next(trial.scratch.glob("dist/*.whl")))


def check(ways: set[str], torch_build: str, scratch: Path) -> None:
    pinned, oldest = Trial(scratch / "pinned", scratch), Trial(scratch / "oldest", scratch)
    if ways - {"oldest"}:
        pinned.create()
        pinned.pip("install", f"torch=={pinned.torch(torch_build)}")
    with ExitStack() as stack:
        if ways - {*FULL}:
            print("Under the versions in .venv:", flush=True)
            own = Trial(ROOT / ".venv", scratch)
            reference = Reference(own, stack.enter_context(own.serving("serve")))
        if "logger" in ways:
            print("With the light install:", flush=True)
            check_light(pinned, reference)
        if "oldest" in ways:
            print("Under the oldest libraries:", flush=True)
            oldest.create()
            check_oldest(oldest, reference)
    if "oldest" in ways:
        run_demo(oldest)
    full = [way for way in FULL if way in ways]
    for index, way in enumerate(full):
        print("From the wheel:" if way == "wheel" else "From the git URL:", flush=True)
        if index:
            pinned.pip("uninstall", "--yes", "biasline")
        pinned.pip("install", source_of(way, pinned))
        run_demo(pinned, to_the_end=not index)
    if full and "logger" in ways:
        print("With the light install over the full one:", flush=True)
        pinned.pip(
            "install", f"git+{ROOT.as_uri()}#subdirectory=logger" if "git" in ways else LIGHT
        )
        run_demo(pinned)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ways", nargs="*")
    parser.add_argument("--torch", choices=BUILDS, default="auto", help="which build of PyTorch")
    options = parser.parse_args()
    if unknown := {*options.ways} - {"logger", *FULL, "oldest"}:
        parser.error(f"{min(unknown)!r} is no way; choose among logger, wheel, git and oldest.")
    with TemporaryDirectory() as scratch:
        check({*(options.ways or FULL)}, options.torch, Path(scratch))


if __name__ == "__main__":
    main()
