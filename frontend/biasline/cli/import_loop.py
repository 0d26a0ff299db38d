"""How `biasline import` sends checkpoints: from files, from the hub, or as they are written."""

import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from biasline.cli.output import bars, err, print_json
from biasline.client.imports import Sender
from biasline.domain.axes.axis import Axis
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.formatting import clock_name, plural
from biasline.domain.importing.imports import Imported, Unsent
from biasline.domain.importing.layouts import Files

if TYPE_CHECKING:
    from biasline.integrations.watcher import Watcher

_POLL_SECONDS, _CHECK_SECONDS = 1, 5


class ImportLoop:
    def __init__(self, sender: Sender, base: Files | None = None) -> None:
        self.sender, self.base = sender, base
        self.skipped: dict[str, str] = {}
        self._said: set[str] = set()
        self._checked = 0.0
        self._has_any = False

    def send(self, files: Files, **more: Any) -> bool:
        known = self.sender.runs
        with bars() as progress:
            self.sender.on_progress = progress.show
            imported = self.sender.send(files, **more)
        if imported:
            self._describe(imported)
        if self.base and self.sender.runs != known:
            self.send_base(self.base)
        return imported is not None

    def send_base(self, files: Files) -> None:
        try:
            with bars() as progress:
                self.sender.on_progress = progress.show
                imported = self.sender.send_base(files)
        except InputError as error:
            if not self._has_any:
                raise
            again = f"biasline import --base SOURCE --run {self.sender.runs[0]}"
            raise InputError(
                f"{error} The fine-tune is stored; add its base with `{again}`."
            ) from None
        self._has_any = True
        for placed in imported.checkpoints if imported else ():
            self._say(f"Seed {placed.seed}: its base, {placed.name}, is at step 0.")
            for note in placed.notes:
                self._say(note)

    def from_hub(self, sources: Sequence[str]) -> None:
        """One revision at a time, so that measuring starts while the rest download."""
        from biasline.models.checkpoints.hub import Hub

        hub = Hub()
        with bars() as progress:
            listed = (
                hub.revisions(s, lambda stage: progress.show(stage, 0, None)) for s in sources
            )
            revisions = [revision for own in listed for revision in own]
        # Numbered revisions first: they set the run's clock, and `main` is a copy of the last.
        for revision in sorted(revisions, key=lambda revision: revision.name == "main"):
            try:
                with bars() as progress:
                    files = hub.fetch(revision, lambda stage: progress.show(stage, 0, None))
                self.send(files)
            except InputError as error:
                if len(revisions) == 1 or error.passing:
                    raise
                self._skip(revision.label, str(error))
        if self.sender.study is None:
            raise InputError(f"None of the {len(revisions)} revisions could be imported.")
        self._close()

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
                self._skip(name, reason)
            self._close()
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
                self._skip(placed.name, " ".join(placed.notes))
                continue
            self.skipped.pop(placed.name, None)
            self._has_any = True
            each = found[placed.name]
            if (coverage := imported.coverage) and placed.outcome == "added":
                source = f" in {each.vocabulary_file}" if each.vocabulary_file else ""
                self._say(f"Found a {each.architecture}, with {coverage.summary}{source}.")
                for warning in coverage.warnings:
                    self._say(warning)
            for note in placed.notes:
                self._say(note)
        for seed in dict.fromkeys(placed.seed for placed in imported.added):
            moments = [p.moment for p in imported.added if p.seed == seed and p.moment]
            first, last = (clock_name(imported.clock, moments[end].step) for end in (0, -1))
            span = (
                f"{plural(len(moments), 'checkpoint')}, {first} to {last}" if moments[1:] else first
            )
            unknown = " (no step is known; --step gives one)" * (imported.clock == "position")
            err.print(f"Seed {seed}: added {span}{unknown}.")
        if copies := [p.name for p in imported.checkpoints if p.outcome == "copy"]:
            more = f" and {len(copies) - 1} more" if copies[1:] else ""
            err.print(f"The run already has the weights of {copies[0]}{more}.")

    def _close(self) -> None:
        self.sender.close([Unsent.of(name, reason) for name, reason in self.skipped.items()])

    def _skip(self, name: str, reason: str) -> None:
        self.skipped[name] = reason
        self._say(f"Left out: {reason}")

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            err.print(text)
