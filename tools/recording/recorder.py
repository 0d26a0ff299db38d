"""What a recording is, and the steps that all of them share. Each step can be repeated."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from biasline.client import Client
from biasline.domain.studies.bundles import BundledRun, read_bundle
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ROOT / "frontend/biasline/cli/recorded"


@dataclass
class Recorder:
    """A server whose store holds one study, with a folder for the recording's own files."""

    client: Client
    folder: Path
    data: Path
    shipped: Path
    commands: list[str] = field(default_factory=list)
    kept: list[tuple[str, BundledRun]] = field(default_factory=list)  # with their study's name

    def study(self) -> Study:
        return self.client.study(self.client.studies().items[-1].id)

    def run(self, command: str, done: Callable[[Study], object] = lambda _: True) -> None:
        """Run a `biasline` command, unless it is `done`. ID and DATA stand for what they say."""
        self.commands.append(command)
        known = self.client.studies().items
        if known and done(self.study()):
            return
        words = [
            known[-1].id if word == "ID" else word.replace("DATA/", f"{self.data}/")
            for word in shlex.split(command)[1:]
        ]
        environment = {**os.environ, "BIASLINE_URL": self.client.url}
        program = [sys.executable, "-m", "biasline.cli", *words]
        subprocess.run(program, env=environment, cwd=self.folder, check=True)

    def keep_or_run(self, command: str, *arms: str) -> None:
        """Keep the results that are shipped of these arms; delete that file to make them anew."""
        before = read_bundle(self.shipped) if self.shipped.exists() else None
        absent = {*arms} - self.study().arms.keys()
        kept = [(before.name, run) for run in before.runs if run.arm in absent] if before else []
        self.kept += kept
        self.run(command, done=lambda _: kept or not absent)

    def wait(self) -> Study:
        """For all of the study's jobs."""
        study = self.study().id
        while self.client.jobs(study, ACTIVE).total:
            time.sleep(3)
        if failed := self.client.jobs(study, ["failed"]).items:
            sys.exit(f"The job {failed[0].id} has failed: {failed[0].error}")
        if (found := self.study()).status != "finished":
            sys.exit(f"The study is {found.status}; retry its jobs at {self.client.url}.")
        return found


@dataclass(frozen=True)
class Recording:
    """`title` and `notes` are written once the results are in; the tests hold them to those."""

    make: Callable[[Recorder], None]
    title: str
    notes: str
