"""Checking the light install, and the oldest libraries, by the numbers of a training job."""

import json
import math
import re
import tomllib
from pathlib import Path
from typing import Any

from tools.install import ROOT, UV, dependencies, release
from tools.installing.environments import Trial, require

LIGHT = ROOT / "logger"
JOB = Path(__file__).with_name("training_job.py")
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-4, 1e-5
SERVERS_OWN = {"dash", "dbos", "fastapi", "psycopg", "sqlalchemy"}
OLDEST_TO_SEND = ("transformers==4.46.3", "peft==0.13.2", "accelerate==1.0.1", "numpy==1.26.4")
"""Too old to measure with. Before 4.46, the Trainer does not pass its tokenizer under this name."""


class Reference:
    """A server, and the job's numbers, under the versions in the checkout's .venv."""

    def __init__(self, environment: Trial, url: str) -> None:
        self.url = url
        self.numbers = self.run_job(environment)

    def run_job(self, environment: Trial) -> Any:
        result = environment.scratch / "numbers.json"
        environment.run("python", "-P", JOB, self.url, result)
        return json.loads(result.read_text())

    def compare(self, found: Any, part: str) -> None:
        for name, expected in self.numbers[part].items():
            given = found[part][name]
            if refusals := [each for each in (expected, given) if isinstance(each, str)]:
                require(False, f"{name} is measured ({refusals[0]})")
            differing = [k for k in expected | given if not _agree(expected.get(k), given.get(k))]
            count = sum(value is not None for value in expected.values())
            details = "".join(f"; {k}: {given.get(k)}, not {expected.get(k)}" for k in differing)
            require(count and not differing, f"{part}, {name}: {count} numbers agree{details}")


def _agree(expected: float | None, given: float | None) -> bool:
    if expected is None or given is None:
        return expected is given
    return math.isclose(expected, given, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)


def _add_the_light_install(trial: Trial) -> None:
    before = trial.packages()
    trial.pip("install", LIGHT)
    after = trial.packages()
    stack = ", ".join(f"{name} {after[name]}" for name in ("torch", "transformers", "peft"))
    replaced = "".join(f"; but {name} is" for name, _ in sorted(before.items() - after.items()))
    require(not replaced, f"nothing is replaced ({stack}){replaced}")
    require(not SERVERS_OWN & after.keys(), "none of the server's libraries is installed")
    trial.pip("check")


def check_light(trial: Trial, reference: Reference) -> None:
    """In an environment that has torch alone."""
    trial.pip("install", "transformers", "peft")
    _add_the_light_install(trial)
    found = reference.run_job(trial)
    reference.compare(found, "sent")
    reference.compare(found, "measured")
    (metrics := trial.scratch / "metrics.csv").write_text("step,loss\n1,2.5\n2,1.5\n")
    trial.run("biasline", "import", metrics, BIASLINE_URL=reference.url)
    for command in ("demo", "serve", "worker", "migrate"):
        lines = trial.attempt("biasline", command).stderr.splitlines()
        is_clear = len(lines) == 1 and "needs the full install" in lines[0]
        require(is_clear, f"biasline {command} asks for the full install")


def check_oldest(trial: Trial, reference: Reference) -> None:
    """First what can only send, with the light install; then the full install's lower bounds."""
    ranges = {re.split(r"[\[>=]", line)[0]: line for line in dependencies()}
    hook = tomllib.loads((LIGHT / "pyproject.toml").read_text())["tool"]["hatch"]["metadata"]
    in_range = [ranges[name] for name in ("torch", *hook["hooks"]["custom"]["in-range"])]
    trial.pip("install", UV)
    lowest = ("pip", "install", "--python", trial.python, "--resolution", "lowest-direct")
    trial.run("uv", *lowest, "--only-binary", ":all:", *in_range, *OLDEST_TO_SEND)
    _add_the_light_install(trial)
    found, first = reference.run_job(trial), trial.packages()
    reference.compare(found, "sent")
    refusals = [*map(str, found["measured"].values())]
    require(all("pip install" in each for each in refusals), f"measuring says: {refusals[0]}")

    wanted = (*ranges.values(), "accelerate>=1.10")
    trial.run("uv", *lowest, "--only-binary", ":all:", "--upgrade", *wanted)
    trial.pip("install", ROOT)
    found, second = reference.run_job(trial), trial.packages()
    reference.compare(found, "sent")
    reference.compare(found, "measured")
    untried = []
    for name, line in ranges.items():
        bound = release(re.findall(r"[>=]=([\d.]+)", line)[0])
        tried = [each[name] for each in (first, second) if name in each]
        if not any(release(version)[: len(bound)] == bound for version in tried):
            untried.append(f"; {line} got {second[name]}")
    require(not untried, f"all {len(ranges)} lower bounds were installed{''.join(untried)}")
