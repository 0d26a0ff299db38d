"""How `biasline import` sends checkpoints: all at once, or as they are written."""

import signal
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biasline.cli.output import bars, err, print_json
from biasline.client.imports import Sender
from biasline.domain.axes.axis import Axis
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.formatting import clock_name, plural
from biasline.domain.importing.imports import Imported, Placed, Unsent
from biasline.domain.importing.layouts import Files
from biasline.domain.importing.placement import commonest_model

if TYPE_CHECKING:
    from biasline.integrations.watcher import Watcher

_POLL_SECONDS, _CHECK_SECONDS = 1, 5


class ImportLoop:
    def __init__(self, sender: Sender) -> None:
        self.sender = sender
        self.skipped: dict[str, str] = {}
        self._said: set[str] = set()
        self._checked = 0.0
        self._has_any = False

    def send(self, files: Files, **more: Any) -> bool:
        with bars() as progress:
            self.sender.on_progress = progress.show
            imported = self.sender.send(files, **more)
        if imported:
            self._describe(imported)
        return imported is not None

    def send_measured(self, paths: Sequence[Path]) -> None:
        """What a logger has left of a run that was measured where it was trained."""
        for path in paths:
            self._describe(self.sender.send_measured(path))
        self.close()

    def watch(self, folders: Sequence[Path]) -> None:
        """Until Ctrl-C. While the server is away, checkpoints wait in their folder."""
        from biasline.integrations.watcher import Watcher

        watcher = Watcher(folders)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        err.print("Watching for checkpoints. Ctrl-C ends the run.")
        try:
            while True:
                self._send_ready(watcher)
                time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            err.print("Taking a last look; Ctrl-C again skips it.")
        try:
            self._send_ready(watcher)
            time.sleep(watcher.quiet)
            self._send_ready(watcher)
        finally:
            for name, reason in watcher.unfinished().items():
                self.skip(name, reason)
            self.close()
        if self.sender.runs:
            err.print(f"Stopped. To add more later, give --run {self.sender.runs[0]}.")

    def _send_ready(self, watcher: "Watcher") -> None:
        known = self.sender.runs
        if ready := watcher.ready():
            files = {file.name: file.path for candidate in ready for file in candidate.files}
            try:
                if self.send(files, unchanged=lambda: watcher.unchanged(ready)):
                    watcher.done(ready)
            except (BiaslineError, OSError) as error:
                self._say(str(error))
                if isinstance(error, InputError) and not error.passing and watcher.unchanged(ready):
                    watcher.done(ready)
                    self.skipped |= {candidate.name: str(error) for candidate in ready}
        if known != self.sender.runs:
            self.announce()
        self._say_failures()
        for reason in watcher.waiting.values():
            self._say(f"Waiting for it to be written: {reason.partition(';')[0]}.")

    def _say_failures(self) -> None:
        """Once measuring has caught up, which takes a while after a checkpoint is sent."""
        client, study = self.sender.client, self.sender.study
        if study is None or time.monotonic() - self._checked < _CHECK_SECONDS:
            return
        self._checked, axis = time.monotonic(), self.sender.plan.axis
        client = client.on_axis(axis.key if isinstance(axis, Axis) else axis)
        with suppress(BiaslineError):  # the study's page says why its rules cannot be checked
            for each in client.check(study).failures:
                for verdict in each.verdicts if each.run in self.sender.runs else ():
                    self._say(f"Step {each.step:,} breaks `{verdict.rule}`. {verdict.text}")

    def announce(self) -> None:
        ids = {"study": self.sender.study, "runs": self.sender.runs}
        print_json(ids | ({"skipped": self.skipped} if self.skipped else {}))
        if err.is_terminal:
            err.print(f"See it at {self.sender.client.url}/studies/{self.sender.study}")

    def require_something(self) -> None:
        """A copy of what the run has counts, as nothing is lost by it."""
        if not self._has_any:
            raise InputError("Nothing was imported, as every checkpoint was left out.")

    def _describe(self, imported: Imported) -> None:
        found = {each.name: each for each in self.sender.found}
        for placed in imported.checkpoints:
            if placed.outcome == "skipped":
                self.skip(placed.name, " ".join(placed.notes))
                continue
            self.skipped.pop(placed.name, None)
            self._has_any = True
            each, coverage = found.get(placed.name), imported.coverage
            if each and coverage and placed.outcome == "added":
                own = coverage if each.model == commonest_model(self.sender.found) else None
                source = f" in {each.vocabulary_file}" if each.vocabulary_file else ""
                words = f", with {own.summary}{source}" if own else ""
                self._say(f"Found a {each.architecture}{words}.")
                for warning in own.warnings if own else ():
                    self._say(warning)
            for note in placed.notes:
                self._say(note)
        runs = defaultdict(list)
        for placed in imported.checkpoints:
            runs[placed.arm or self.sender.plan.arm, placed.seed].append(placed)
        for (arm, seed), members in runs.items():
            self._describe_run(
                f"Arm {arm}, seed {seed}" if arm else f"Seed {seed}", members, imported
            )
        tuned = [placed for placed in imported.checkpoints if placed.origin != "base"]
        if copies := [placed.name for placed in tuned if placed.outcome == "copy"]:
            more = f" and {len(copies) - 1} more" if copies[1:] else ""
            err.print(f"The run already has the weights of {copies[0]}{more}.")

    def _describe_run(self, label: str, members: Sequence[Placed], imported: Imported) -> None:
        added = (p for p in members if p.outcome == "added" and p.origin != "base")
        if moments := [placed.moment for placed in added if placed.moment]:
            clock = imported.clock_of(members[0])
            first, last = (clock_name(clock, moments[end].step) for end in (0, -1))
            span = (
                f"{plural(len(moments), 'checkpoint')}, {first} to {last}" if moments[1:] else first
            )
            unknown = " (no step is known; --step gives one)" * (clock == "position")
            err.print(f"{label}: added {span}{unknown}.")
        for base in (placed for placed in members if placed.origin == "base"):
            self._say(f"{label}: its base, {base.name}, is at step 0.")

    def close(self, among: Collection[str] | None = None) -> None:
        """The sender's runs lack what was skipped, or what was skipped `among` these."""
        lacking = {n: why for n, why in self.skipped.items() if among is None or n in among}
        self.sender.close([Unsent.of(name, reason) for name, reason in lacking.items()])

    def skip(self, name: str, reason: str) -> None:
        self.skipped[name] = reason
        self._say(f"Left out: {reason}")

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            err.print(text)
