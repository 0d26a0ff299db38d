"""Importing checkpoints from this machine: upload them, have them read, and store them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from biasline.client.client import Client
from biasline.domain.axes.templates import load_templates
from biasline.domain.benchmarks.files import check_sources
from biasline.domain.corpora import find_corpus
from biasline.domain.errors import BiaslineError, UnreachableError
from biasline.domain.files.encodings import encoding_for
from biasline.domain.files.text import open_text, read_json_object
from biasline.domain.importing.imports import (
    Imported,
    ImportPlan,
    InspectedCheckpoint,
    InspectionRequest,
    Unsent,
)
from biasline.domain.importing.layouts import Files
from biasline.domain.importing.measured import MeasuredImport
from biasline.domain.importing.names import seed_in
from biasline.domain.importing.options import DEFAULTS, SAMPLE_LIMIT, ReadingOptions

Progress = Callable[[str, int, int | None], None]

_RESTART_SECONDS = 60


@dataclass
class Sender:
    """Sends batch after batch to one study. `given` is a vocabulary, tokenizer or config.

    `bases` gives those of a batch, as `InspectionRequest.bases` has them: each one's files, or its
    name on the hub. A single base is sent once, and later batches take it from their run.
    """

    client: Client
    plan: ImportPlan
    given: Mapping[str, Path] = field(default_factory=dict)
    options: ReadingOptions = DEFAULTS
    valid: Path | None = None
    templates: Path | None = None
    corpus: Path | None = None
    on_progress: Progress = lambda stage, done, total: None
    bases: Callable[[Files], Mapping[str, Files | str]] = lambda files: {}
    benchmarks: Sequence[str | Path] = ()  # names, files or folders
    chat: bool = False
    sheet: str | None = None
    study: str | None = field(default=None, init=False)
    runs: list[str] = field(default_factory=list, init=False)
    found: list[InspectedCheckpoint] = field(default_factory=list, init=False)  # of the last batch
    _sample: str = field(default="", init=False)
    _stored_bases: dict[str, str] = field(default_factory=dict, init=False)  # the run with each

    def __post_init__(self) -> None:
        """Whatever can be checked here is checked before the first byte is sent."""
        check_sources(self.benchmarks, self.chat, self.sheet, self.options.encodings)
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
            bases = self.bases(files)
            new = {key: each for key, each in bases.items() if key not in self._stored_bases}
            groups = (
                files,
                self.given,
                *(each for each in new.values() if not isinstance(each, str)),
            )
            done, total = 0, sum(path.stat().st_size for group in groups for path in group.values())

            def upload(path: Path, counted: bool = False) -> str:
                def advance(count: int) -> None:
                    nonlocal done
                    done += count * counted
                    self.on_progress(f"Sending {path.name}", done, total)

                key = self.client.upload(path, advance).id
                undo.append(lambda: self.client.discard_upload(key))
                return key

            def sent(group: Files) -> list[dict[str, str]]:
                return [
                    {"upload": upload(path, True), "path": name} for name, path in group.items()
                ]

            sources: dict[str, Any] = {
                key: {"run": self._stored_bases[key]} for key in bases.keys() - new.keys()
            }
            for key, each in new.items():
                sources[key] = {"hub": each} if isinstance(each, str) else {"files": sent(each)}
            fields = {"files": sent(files), "given": sent(self.given), "bases": sources}
            if not unchanged():
                return None
            run = self.client.run(self.plan.run) if self.plan.run else None
            study, arm = (run.study, run.arm) if run else (self.plan.study, self.plan.arm)
            request = InspectionRequest.parse(
                fields | {"study": study, "arm": arm, "sample": self._sample} | dict(self.options)
            )
            intake = self.client.create_intake(request).id
            undo[:] = [lambda: self.client.discard_intake(intake)]
            self.found = self._read(intake)
            plan = ImportPlan.parse(self.plan.model_dump() | self._texts(upload))
            self.on_progress("Storing the checkpoints", 0, None)
            imported = self.client.import_checkpoints(intake, plan)
            undo.clear()
        self._remember(imported)
        if len(new) == len(bases) == 1 and any(p.origin == "base" for p in imported.checkpoints):
            based = (run for run in imported.runs if self.client.run(run).base)
            self._stored_bases = dict(zip(new, based, strict=False))
        return imported

    def send_measured(self, path: Path) -> Imported:
        """Results that a logger has written, under the plan that they carry."""
        imported = self.client.import_measured(
            MeasuredImport.parse(read_json_object(path, path.name))
        )
        self._remember(imported)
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
        if self.study is None:
            ask = (self.chat, self.sheet, self.options.encodings)
            texts["benchmarks"] = [self.client.benchmark_request(b, *ask) for b in self.benchmarks]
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
