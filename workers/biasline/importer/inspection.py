"""Reading each checkpoint of an intake, and saying what it is or why it cannot be used."""

import errno
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import torch

from biasline.domain.axes.axis import gender_axis
from biasline.domain.errors import (
    BiaslineError,
    EncodingError,
    InputError,
    LimitError,
    unknown_name,
)
from biasline.domain.files.archives import Limits
from biasline.domain.formatting import listing
from biasline.domain.importing.hub_names import one_model
from biasline.domain.importing.imports import CHECKPOINT_LIMIT, InspectedCheckpoint
from biasline.domain.importing.layouts import (
    CONFIG,
    VOCABULARY,
    WHAT_IS_READ,
    Candidate,
    find_candidates,
    only_candidate,
)
from biasline.domain.importing.named_bases import NamedBase
from biasline.domain.importing.unsupported import MERGE_IT
from biasline.domain.reported.logs import trainer_history
from biasline.domain.responses import ErrorInfo
from biasline.domain.settings import Settings
from biasline.domain.studies.requests import SEED_LIMIT
from biasline.measures.coverage import word_coverage
from biasline.models.checkpoints.errors import (
    IncompleteError,
    doubtful_base,
    lacking_base,
    unfetched_base,
)
from biasline.models.checkpoints.hub import Hub
from biasline.models.checkpoints.imported import ImportedCheckpoint, read_imported
from biasline.models.checkpoints.lazy_tensors import RawCheckpoint
from biasline.models.checkpoints.read import Reading, borrowing, check, moment_of, read_saved
from biasline.models.formats.archives import unpack_all
from biasline.models.tokenizers.huggingface import HfTokenizer
from biasline.models.tokenizers.validation import refuse_wrong_words
from biasline.store.studies.pending_imports import ImportFolder, OrderedBase

_BORROWED = "The vocabulary of its base or its study"


class Inspection:
    """Skips what an earlier process found, or died on."""

    def __init__(
        self, folder: ImportFolder, settings: Settings, say: Callable[[dict[str, object]], None]
    ) -> None:
        self.folder, self.settings, self.say = folder, settings, say
        self.order, self.limits = folder.order, Limits.of(settings)
        self.found = {found.name: found for found in folder.state.found}
        self._bases: dict[str, InspectedCheckpoint | InputError] = {}
        self.total: int | None = None
        self.given = {name: folder.sent / file for name, file in self.order.given.items()}
        self.candidates: dict[str, Candidate] = {}  # of the upload
        # With no token: whoever may use the server is not thereby its operator on the hub.
        self.hub = Hub(False, folder.sent / "hub", settings.upload_limit)
        folder.scratch.mkdir(exist_ok=True)
        torch.set_num_threads(1)

    def run(self) -> None:
        if self.order.files:
            with self._reporting("The upload"):
                self._read_files()
        for source in (self.order.hub or "").replace(", ", ",").split():
            with self._reporting(source):
                self._read_hub(source)
        if not self.found and "" in self.order.bases:
            with self._reporting("The base"):
                self._base(self.order.bases[""])

    def _read_files(self) -> None:
        files: dict[str, Path] = {}
        for name, file in self.order.files.items():
            if name not in self.found or self.found[name].model:
                with self._reporting(name):
                    files |= self._unpacked(name, file, self.folder.scratch)
        self._begin("Looking for checkpoints", None, 0)
        candidates = find_candidates(files, self.given, self.order.options)
        if len(candidates) > CHECKPOINT_LIMIT * SEED_LIMIT:
            raise LimitError(
                f"The upload is over the limit of {CHECKPOINT_LIMIT:,} checkpoints a run."
            )
        if not candidates and not self.found:
            sent = listing(list(self.order.files), 3)
            raise InputError(f"There is no checkpoint in {sent}; {WHAT_IS_READ}.")
        self.candidates = {candidate.name: candidate for candidate in candidates}
        self.total = len(self.found.keys() | self.candidates.keys())
        for candidate in candidates:
            self._read(candidate)

    def _unpacked(self, name: str, file: str, scratch: Path) -> dict[str, Path]:
        path = self.folder.sent / file
        self._begin(f"Opening {name}", name, path.stat().st_size)
        unpacked, refused = unpack_all({name: path}, scratch, self.limits)
        for error in refused.values():
            raise error
        return dict(unpacked)

    def _read_hub(self, source: str) -> None:
        self._begin("Asking the hub", None, None)
        revisions = self.hub.revisions(source, self._downloading)
        self.total = len(self.found.keys() | {revision.label for revision in revisions})
        for revision in (r for r in revisions if r.label not in self.found):
            with self._reporting(revision.label):
                files = self.hub.fetch(revision, self._downloading)
                for candidate in find_candidates(files, self.given, self.order.options):
                    self._read(candidate)

    def _read(self, candidate: Candidate) -> None:
        if candidate.name not in self.found:
            with self._reporting(candidate.name) as known:
                self._keep(candidate, known)

    def _keep(self, candidate: Candidate, known: dict[str, Any], is_base: bool = False) -> None:
        """`known` gains what is learned on the way."""
        name, size = candidate.name, sum(f.path.stat().st_size for f in candidate.files)
        self._begin(f"Reading {name}", name, size)
        with TemporaryDirectory(dir=self.folder.scratch) as scratch:
            saved = read_saved(candidate, Path(scratch), self.limits)
            known |= moment_of(saved) | {"is_adapter": saved.adapter is not None}
            if is_base and saved.adapter is not None:
                raise InputError(f"The base {name} is an adapter itself; {MERGE_IT}.")
            base = None
            if below := None if is_base else self._base_for(saved, candidate):
                known["base"], path = below.name, self.folder.checkpoint(below.name)
                self._begin(f"Reading {name}", name, size + path.stat().st_size)
                base = Reading(read_imported(path), below.tensor_hash or "", True, [])
            reading = self._check(saved, candidate, base)
            checkpoint = reading.checkpoint
            checkpoint.write(self.folder.checkpoint(name))
            self.folder.keep_history(name, trainer_history(saved.facts.get("log_history")))
        listed = candidate.companions.get(VOCABULARY)
        is_used = not reading.own_words and not isinstance(checkpoint.tokenizer, HfTokenizer)
        self._tell(
            name,
            **known,
            **_described(checkpoint),
            vocabulary_file=listed.name if listed and is_used else None,
            tensor_hash=reading.tensor_hash,
            warnings=reading.warnings,
        )

    def _base_for(self, saved: RawCheckpoint, candidate: Candidate) -> InspectedCheckpoint | None:
        """What an adapter names is never taken for a path on the server."""
        name, given = candidate.name, self.order.bases.get("")
        if saved.adapter is None:
            return self._base(given) if given and given.checkpoint != name else None
        named = NamedBase.of(saved.adapter)
        try:
            if given := given or self.order.bases.get(named.key):
                return self._base(given)
            if candidate.base:
                return self._beside(candidate, named)
            if uploaded := named.among(self.candidates.values()):
                return self._base(OrderedBase(checkpoint=uploaded.name))
        except IncompleteError:
            raise
        except InputError as error:
            raise IncompleteError(str(error), "base", "PEFT adapter") from None
        if not named.on_hub:
            cause = f"{named.name!r}, which it names, is not among the files"
            raise lacking_base(name, cause if named.name else "names none")
        try:
            return self._base(OrderedBase(hub=named.on_hub))
        except InputError as error:
            raise unfetched_base(name, named.name, error) from None

    def _base(self, source: OrderedBase) -> InspectedCheckpoint:
        """Each is read once, and so is its fault."""
        if (key := source.model_dump_json()) not in self._bases:
            try:
                self._bases[key] = self._find_base(source)
            except InputError as error:
                self._bases[key] = error
        if isinstance(base := self._bases[key], InputError):
            raise base
        return base

    def _find_base(self, source: OrderedBase) -> InspectedCheckpoint:
        if source.stored:
            name, tensor_hash = self._unused(source.stored[0], source), source.stored[1]
            if name not in self.found:
                shutil.copyfile(self.folder.stored_base(tensor_hash), self.folder.checkpoint(name))
                described = _described(read_imported(self.folder.checkpoint(name)))
                self._tell(name, **described, tensor_hash=tensor_hash, is_base=True)
            return self.found[name]
        if source.checkpoint:
            if source.checkpoint not in self.candidates:
                raise InputError(unknown_name("checkpoint", source.checkpoint, self.candidates))
            return self._read_base(self.candidates[source.checkpoint], is_uploaded=True)
        files: dict[str, Path] = {}
        scratch = Path(mkdtemp(dir=self.folder.scratch))
        for name, file in source.files.items():
            files |= self._unpacked(name, file, scratch)
        if source.hub:
            [revision] = self.hub.revisions(one_model(source.hub))
            files = self.hub.fetch(revision, self._downloading)
        # A fine-tune's configuration may have a resized vocabulary, so the base's own goes first.
        has_config = any(Path(name).name == CONFIG for name in files)
        given = {
            name: path for name, path in self.given.items() if name != CONFIG or not has_config
        }
        candidates = find_candidates(files, given, self.order.options)
        advice = "name the one that fine-tuning started from"
        candidate = only_candidate(candidates, "The base", advice)
        candidate = candidate.base or candidate
        return self._read_base(replace(candidate, name=self._unused(candidate.name, source)))

    def _beside(self, adapter: Candidate, named: NamedBase) -> InspectedCheckpoint:
        if adapter.base is None or not named.is_folder(adapter.name):
            raise doubtful_base(adapter.name, named.name)
        return self._read_base(adapter.base)

    def _read_base(self, candidate: Candidate, is_uploaded: bool = False) -> InspectedCheckpoint:
        name = candidate.name
        try:
            if name not in self.found:
                self._keep(candidate, {"is_base": not is_uploaded}, True)
            if fault := self.found[name].fault:
                raise InputError(fault.message)
        except IncompleteError:
            raise
        except InputError as error:
            raise InputError(f"The base cannot be read. {error}") from None
        return self.found[name]

    def _unused(self, name: str, source: OrderedBase) -> str:
        """Two bases may both be called `final`. A new process gives each the same name again."""
        given = [*self.order.bases.values()]
        number = given.index(source) + 1 if source in given else 0
        is_shared = name in self.candidates or (len(given) > 1 and not source.hub)
        is_shared |= name in self.found and not self.found[name].is_base
        return f"{name} (base{f' {number}' * (len(given) > 1)})" if is_shared else name

    def _check(self, saved: RawCheckpoint, candidate: Candidate, base: Reading | None) -> Reading:
        """What the files lack is taken from their base or their study, if that fits."""
        options, example, below = (
            self.order.options,
            self._example,
            base.checkpoint if base else None,
        )
        valid = self.order.sample.split("\n") if self.order.sample else None
        try:
            reading = check(saved, candidate, options, valid, base)
        except IncompleteError as error:
            lenders = filter(None, (below, example)) if error.is_absent else ()
            tried = (self._borrowed(saved, candidate, lender) for lender in lenders)
            if not (borrowed := next(filter(None, tried), None)):
                raise
            reading = borrowed
            if not options.trust_vocab:
                refuse_wrong_words(reading.checkpoint, candidate.name, _BORROWED, valid)
        checkpoint = reading.checkpoint
        for like in filter(None, (example, below)):
            if _is_like(checkpoint, like):
                checkpoint = checkpoint.running_in(options.dtype or like.description.dtype)
                if options.start_token is None:
                    checkpoint = checkpoint.starting_with(like.description.start_token)
        return replace(reading, checkpoint=checkpoint)

    def _borrowed(
        self, saved: RawCheckpoint, candidate: Candidate, lender: ImportedCheckpoint
    ) -> Reading | None:
        with suppress(InputError):
            reading = check(borrowing(saved, candidate, lender), candidate, self.order.options)
            if _is_like(reading.checkpoint, lender):
                return reading
        return None

    def _downloading(self, stage: str) -> None:
        self._begin(stage, None, None)

    @cached_property
    def _example(self) -> ImportedCheckpoint | None:
        return read_imported(self.order.example) if self.order.example else None

    def _begin(self, stage: str, name: str | None, size: int | None) -> None:
        """`size` sets the caps; a download, which has none, gets no time limit."""
        self.say({"stage": stage, "name": name, "bytes": size, "total": self.total})

    def _tell(self, name: str, **fields: Any) -> None:
        found = self.found[name] = InspectedCheckpoint(name=name, **fields)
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
            known.pop("base", None)
            self._tell(name, **known, fault=_fault(error, name))


def _described(checkpoint: ImportedCheckpoint) -> dict[str, Any]:
    model = checkpoint.description
    coverage = word_coverage(checkpoint.tokenizer, gender_axis(), model.family)
    return {"model": model, "architecture": model.label, "coverage": coverage}


def _is_like(checkpoint: ImportedCheckpoint, example: ImportedCheckpoint) -> bool:
    """The same model, whatever start token and dtype either has been given."""
    start = example.description.model_dump(include={"start_token", "dtype"})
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
