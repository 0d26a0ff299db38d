"""Running programs in a virtual environment, away from the checkout and the user's settings."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from tools.install import Environment


def require(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {what}.")
    print(f"  {what}", flush=True)


class Trial(Environment):
    """Its programs run in `scratch`."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        super().__init__(folder)
        self.scratch = scratch

    def _variables(self) -> dict[str, str]:
        own = ("BIASLINE_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
        kept = {name: text for name, text in os.environ.items() if not name.startswith(own)}
        # Most of what pip would compile is never imported.
        return kept | {"BIASLINE_HOME": mkdtemp(dir=self.scratch), "PIP_COMPILE": "0"}

    def attempt(
        self, program: str, *arguments: object, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        command = [*map(str, (self.programs / program, *arguments))]
        return subprocess.run(
            command,
            cwd=self.scratch,
            env=self._variables() | variables,
            capture_output=True,
            text=True,
        )

    def run(self, program: str, *arguments: object, **variables: str) -> str:
        result = self.attempt(program, *arguments, **variables)
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}FAILED: {' '.join(result.args)}")
        return result.stdout

    def pip(self, *arguments: object) -> str:
        return self.run("python", "-m", "pip", *arguments)

    def packages(self) -> dict[str, str]:
        listed = json.loads(self.pip("list", "--format", "json"))
        return {re.sub(r"[_.]", "-", each["name"].lower()): each["version"] for each in listed}

    @contextmanager
    def serving(self, command: str) -> Iterator[str]:
        """The address of `biasline serve` or `biasline demo`."""
        with subprocess.Popen(
            [self.programs / "biasline", command, "--port", "0"],
            cwd=self.scratch,
            env=self._variables(),
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                line = server.stdout.readline() if server.stdout else ""
                require("http://" in line, f"biasline {command} starts")
                yield re.findall(r"http://\S+", line)[0]
            finally:
                server.terminate()
