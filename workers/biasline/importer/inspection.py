"""Reading each checkpoint of an intake, and saying what it is or why it cannot be used."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from biasline.domain.axes.axis import gender_axis
from biasline.domain.errors import BiaslineError, EncodingError, InputError, LimitError
from biasline.domain.files.archives import Limits
from biasline.domain.formatting import listing
from biasline.domain.importing.imports import CHECKPOINT_LIMIT, InspectedCheckpoint, Need
from biasline.domain.importing.layouts import VOCABULARY, WHAT_IS_READ, Candidate, find_candidates
from biasline.domain.settings import Settings
from biasline.domain.studies.requests import SEED_LIMIT
from biasline.domain.studies.study import ErrorInfo
from biasline.measures.coverage import word_coverage
from biasline.models.checkpoints.errors import IncompleteError
from biasline.models.checkpoints.hub import Hub
from biasline.models.checkpoints.imported import ImportedCheckpoint, read_imported
from biasline.models.checkpoints.lazy_tensors import RawCheckpoint
from biasline.models.checkpoints.read import Reading, check, moment_of, read_saved
from biasline.models.formats.archives import unpack_all
from biasline.models.tokenizers.huggingface import HfTokenizer
from biasline.models.tokenizers.validation import refuse_wrong_words
from biasline.store.studies.pending_imports import ImportFolder

_BORROWED = "The study's vocabulary"


class Inspection:
    """Skips what an earlier process found, or died on."""

    def __init__(
        self, folder: ImportFolder, settings: Settings, say: Callable[[dict[str, object]], None]
    ) -> None:
        self.folder, self.settings, self.say = folder, settings, say
        self.order, self.limits = folder.order, Limits.of(settings)
        self.seen = {found.name for found in folder.state.found}
        self.total: int | None = None
        self.given = {name: folder.sent / file for name, file in self.order.given.items()}
        folder.scratch.mkdir(exist_ok=True)
        torch.set_num_threads(1)

    def run(self) -> None:
        if self.order.files:
            with self._reporting("The upload"):
                self._read_files()
        if self.order.hub:
            with self._reporting(self.order.hub):
                self._read_hub(self.order.hub)

    def _read_files(self) -> None:
        files: dict[str, Path] = {}
        for name, file in self.order.files.items():
            if name not in self.seen:
                with self._reporting(name):
                    path = self.folder.sent / file
                    self._begin(f"Opening {name}", name, path.stat().st_size)
                    unpacked, refused = unpack_all({name: path}, self.folder.scratch, self.limits)
                    for error in refused.values():
                        raise error
                    files |= unpacked
        self._begin("Looking for checkpoints", None, 0)
        candidates = find_candidates(files, self.given, self.order.options)
        if len(candidates) > CHECKPOINT_LIMIT * SEED_LIMIT:
            raise LimitError(
                f"The upload is over the limit of {CHECKPOINT_LIMIT:,} checkpoints a run."
            )
        if not candidates and not self.seen:
            sent = listing(list(self.order.files), 3)
            raise InputError(f"There is no checkpoint in {sent}; {WHAT_IS_READ}.")
        self.total = len(self.seen | {candidate.name for candidate in candidates})
        for candidate in candidates:
            self._read(candidate)

    def _read_hub(self, source: str) -> None:
        # With no token: whoever may use the server is not thereby its operator on the hub.
        hub = Hub(False, self.folder.sent / "hub", self.settings.upload_limit)
        self._begin("Asking the hub", None, None)
        revisions = hub.revisions(source, lambda stage: self._begin(stage, None, None))
        self.total = len(self.seen | {revision.label for revision in revisions})
        for revision in (r for r in revisions if r.label not in self.seen):
            with self._reporting(revision.label):
                files = hub.fetch(revision, lambda stage: self._begin(stage, None, None))
                for candidate in find_candidates(files, self.given, self.order.options):
                    self._read(candidate)

    def _read(self, candidate: Candidate) -> None:
        name = candidate.name
        if name in self.seen:
            return
        self._begin(f"Reading {name}", name, sum(f.path.stat().st_size for f in candidate.files))
        with self._reporting(name) as known, TemporaryDirectory(dir=self.folder.scratch) as scratch:
            saved = read_saved(candidate, Path(scratch), self.limits)
            known |= moment_of(saved)
            reading = self._check(saved, candidate)
            checkpoint = reading.checkpoint
            checkpoint.write(self.folder.checkpoint(name))
            coverage = word_coverage(
                checkpoint.tokenizer, gender_axis(), checkpoint.description.family
            )
            listed = candidate.companions.get(VOCABULARY)
            used = (
                listed
                and not reading.own_words
                and not isinstance(checkpoint.tokenizer, HfTokenizer)
            )
            self._tell(
                name,
                **known,
                model=checkpoint.description,
                architecture=checkpoint.description.label,
                vocabulary_file=listed.name if listed and used else None,
                coverage=coverage,
                tensor_hash=reading.tensor_hash,
                warnings=reading.warnings,
            )

    def _check(self, saved: RawCheckpoint, candidate: Candidate) -> Reading:
        """What the files lack is taken from the study, if it is there and fits."""
        options, example = self.order.options, self._example
        valid = self.order.sample.split("\n") if self.order.sample else None
        try:
            reading = check(saved, candidate, options, valid)
        except IncompleteError as error:
            borrowed = error.is_absent and self._with_example(saved, candidate, error.needs)
            if not borrowed:
                raise
            reading = borrowed
            if not options.trust_vocab:
                refuse_wrong_words(reading.checkpoint, candidate.name, _BORROWED, valid)
        if example and options.start_token is None and _is_like(reading.checkpoint, example):
            started = reading.checkpoint.starting_with(example.description.start_token)
            return replace(reading, checkpoint=started)
        return reading

    def _with_example(
        self, saved: RawCheckpoint, candidate: Candidate, needs: Need | None
    ) -> Reading | None:
        if (example := self._example) is None:
            return None
        if isinstance(example.tokenizer, HfTokenizer):
            config = example.config if needs == "config" else None
            saved = replace(saved, tokenizer=example.tokenizer.to_json(), config=config)
        else:
            saved = replace(saved, words=list(example.tokenizer.words))
        with suppress(InputError):
            reading = check(saved, candidate, self.order.options)
            if _is_like(reading.checkpoint, example):
                return reading
        return None

    @cached_property
    def _example(self) -> ImportedCheckpoint | None:
        return read_imported(self.order.example) if self.order.example else None

    def _begin(self, stage: str, name: str | None, size: int | None) -> None:
        """`size` sets the caps; a download, which has none, gets no time limit."""
        self.say({"stage": stage, "name": name, "bytes": size, "total": self.total})

    def _tell(self, name: str, **fields: Any) -> None:
        self.seen.add(name)
        found = InspectedCheckpoint(name=name, **fields)
        self.say({"found": found.model_dump(mode="json")})

    @contextmanager
    def _reporting(self, name: str) -> Iterator[dict[str, Any]]:
        """A failure becomes that of `name` alone, with whatever is known of it by then."""
        known: dict[str, Any] = {}
        try:
            yield known
        except Exception as error:
            self.folder.checkpoint(name).unlink(missing_ok=True)
            if isinstance(error, IncompleteError):
                known |= {"needs": error.needs, "architecture": error.architecture}
                known |= {"answers": error.answers}
            elif isinstance(error, EncodingError):
                known |= {"needs": "encoding"}
            self._tell(name, **known, fault=_fault(error, name))


def _is_like(checkpoint: ImportedCheckpoint, example: ImportedCheckpoint) -> bool:
    """The same model, whatever start token either has been given."""
    start = {"start_token": example.description.start_token}
    return checkpoint.description.model_copy(update=start).identity == example.description.identity


def _fault(error: Exception, name: str) -> ErrorInfo:
    if isinstance(error, BiaslineError):
        code, message = error.code, str(error)
    elif isinstance(error, OSError) and error.errno == errno.ENOSPC:
        code, message = "disk_full", f"The server's disk filled up with {name}; free some space."
    else:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        code, message = InputError.code, f"{name} could not be read ({cause}); it may be damaged."
    # The file's own text can be in the message, and no database stores all of that.
    return ErrorInfo(code=code, message=message.encode(errors="replace").decode().replace("\0", ""))
