"""Importing checkpoints from this machine: upload them, have them read, and store them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from biasline.client.client import Client
from biasline.domain.axes.templates import load_templates
from biasline.domain.corpora import find_corpus
from biasline.domain.errors import BiaslineError, UnreachableError
from biasline.domain.files.encodings import encoding_for
from biasline.domain.files.text import open_text
from biasline.domain.importing.imports import (
    Imported,
    ImportFile,
    ImportPlan,
    InspectedCheckpoint,
    InspectionRequest,
    Unsent,
)
from biasline.domain.importing.names import seed_in
from biasline.domain.importing.options import DEFAULTS, SAMPLE_LIMIT, ReadingOptions

Progress = Callable[[str, int, int | None], None]

_RESTART_SECONDS = 60


@dataclass
class Sender:
    """Sends batch after batch to one study. `given` is a vocabulary, tokenizer or config."""

    client: Client
    plan: ImportPlan
    given: Mapping[str, Path] = field(default_factory=dict)
    options: ReadingOptions = DEFAULTS
    valid: Path | None = None
    templates: Path | None = None
    corpus: Path | None = None
    on_progress: Progress = lambda stage, done, total: None
    study: str | None = field(default=None, init=False)
    runs: list[str] = field(default_factory=list, init=False)
    found: list[InspectedCheckpoint] = field(default_factory=list, init=False)  # of the last batch
    _sample: str = field(default="", init=False)

    def __post_init__(self) -> None:
        """Whatever can be checked here is checked before the first byte is sent."""
        if self.templates:
            load_templates(self.templates, encoding=self._encoding(self.templates))
        for text in filter(
            None, (self.valid, self.corpus and find_corpus(self.corpus)["train"].path)
        ):
            with open_text(text, encoding=self._encoding(text)) as stream:
                start = stream.read(SAMPLE_LIMIT)
            if text is self.valid:
                self._sample = start.replace("\0", "")

    def send(
        self, files: Mapping[str, Path], unchanged: Callable[[], bool] = lambda: True
    ) -> Imported | None:
        """None if the files turn out to have changed while they were being sent."""
        with self._cleaning_up() as undo:
            sizes = (path.stat().st_size for path in (*files.values(), *self.given.values()))
            done, total = 0, sum(sizes)

            def upload(path: Path, counted: bool = False) -> str:
                def advance(count: int) -> None:
                    nonlocal done
                    done += count * counted
                    self.on_progress(f"Sending {path.name}", done, total)

                key = self.client.upload(path, advance).id
                undo.append(lambda: self.client.discard_upload(key))
                return key

            sent, given = (
                [ImportFile.parse({"upload": upload(p, True), "path": n}) for n, p in group.items()]
                for group in (files, self.given)
            )
            if not unchanged():
                return None
            run = self.client.run(self.plan.run) if self.plan.run else None
            study, arm = (run.study, run.arm) if run else (self.plan.study, self.plan.arm)
            request = InspectionRequest.parse(
                {"files": sent, "given": given, "study": study, "arm": arm, "sample": self._sample}
                | dict(self.options)
            )
            intake = self.client.create_intake(request).id
            undo[:] = [lambda: self.client.discard_intake(intake)]
            self.found = self._read(intake)
            plan = ImportPlan.parse(self.plan.model_dump() | self._texts(upload))
            self.on_progress("Storing the checkpoints", 0, None)
            imported = self.client.import_checkpoints(intake, plan)
            undo.clear()
        self._remember(imported)
        return imported

    def send_base(self, files: Mapping[str, Path]) -> Imported | None:
        """To the runs that it has sent checkpoints to, or else to those that its plan names."""
        plan = self.plan
        arm = self.client.run(self.runs[0]).arm if self.runs else plan.arm
        place = {"study": self.study, "arm": arm} if self.study and not plan.run else {}
        fields = place or plan.model_dump(include={"run", "study", "key", "arm"})
        own = ImportPlan.parse(fields | {"base": "", "open": plan.open and bool(self.runs)})
        sender = replace(self, plan=own, valid=None, templates=None, corpus=None)
        imported = sender.send(files)
        self.study, self.runs = sender.study, self.runs or sender.runs
        return imported

    def close(self, unsent: Sequence[Unsent] = ()) -> None:
        """Tell the server that no more checkpoints are coming, and which never came."""
        for run in self.runs:
            self.client.close_run(run, unsent)

    def _encoding(self, path: Path) -> str | None:
        return encoding_for(self.options.encodings, path.name)

    def _read(self, key: str) -> list[InspectedCheckpoint]:
        heard = time.monotonic()
        while True:
            try:
                intake, heard = self.client.intake(key), time.monotonic()
                if intake.status == "read":
                    return intake.found
                self.on_progress(intake.stage, intake.done, intake.total)
            except UnreachableError:
                if time.monotonic() - heard > _RESTART_SECONDS:
                    raise
            time.sleep(0.2)

    def _texts(self, upload: Callable[[Path], str]) -> dict[str, Any]:
        """The study keeps these, so only the first batch needs them."""
        texts: dict[str, Any] = {"encodings": self.options.encodings}
        if self.study is None and self.valid:
            texts["valid"] = upload(self.valid)
        if self.study is None and self.templates:
            texts["templates"] = {"upload": upload(self.templates)}
        if self.study is None and self.corpus:
            train = upload(find_corpus(self.corpus)["train"].path)
            texts["corpus"] = {"train": train, "name": self.corpus.resolve().name}
        return texts

    def _remember(self, imported: Imported) -> None:
        self.study, self.runs = imported.study, list(dict.fromkeys(self.runs + imported.runs))
        # The seed that a study gave to the first batch is also that of the later ones.
        unnamed = {f.name for f in self.found if seed_in(f.name) is None}
        chosen = [
            placed.seed
            for placed in imported.checkpoints
            if placed.name in unnamed and placed.moment
        ]
        if self.plan.study and self.plan.seed is None and len(set(chosen)) == 1:
            self.plan = self.plan.model_copy(update={"seed": chosen[0], "by_folder": False})

    @contextmanager
    def _cleaning_up(self) -> Iterator[list[Callable[[], None]]]:
        undo: list[Callable[[], None]] = []
        try:
            yield undo
        finally:
            with suppress(BiaslineError):
                for step in undo:
                    step()
