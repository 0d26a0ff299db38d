"""Opening one checkpoint as a model, without running anything that its files hold."""

import shutil
import warnings
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from biasline.corpus.vocabulary import Vocabulary, load_vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.archives import Limits
from biasline.domain.files.encodings import encoding_for
from biasline.domain.importing.discovery import gather, gather_config, gather_given
from biasline.domain.importing.hub_names import one_model
from biasline.domain.importing.layouts import Candidate, find_candidates, only_candidate
from biasline.domain.importing.named_bases import NamedBase
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.importing.unsupported import MERGE_IT
from biasline.domain.settings import load_settings
from biasline.models.base import Model
from biasline.models.checkpoints import imported
from biasline.models.checkpoints.errors import (
    IncompleteError,
    doubtful_base,
    lacking_base,
    unfetched_base,
)
from biasline.models.checkpoints.imported import ImportedCheckpoint
from biasline.models.checkpoints.lazy_tensors import RawCheckpoint
from biasline.models.checkpoints.read import Reading, borrowing, check, read_saved
from biasline.models.formats.archives import unpack_all
from biasline.models.formats.safetensor_files import read_safetensors
from biasline.models.libraries import require_libraries
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime


def load_model(
    path: Path,
    vocab: Path | None = None,
    *,
    tokenizer: Path | None = None,
    config: Path | None = None,
    base: Path | str | None = None,
    options: ReadingOptions = DEFAULTS,
    runtime: Runtime = DEFAULT_RUNTIME,
    valid: Iterable[str] | None = None,
    on_warning: Callable[[str], object] = warnings.warn,
    **more: Any,
) -> Model:
    """A file, folder or archive that holds one checkpoint.

    `vocab`, `tokenizer` and `config` are needed only where they do not lie beside it. `more` are
    single reading options, such as `padded=True`. A word list is tried on the lines `valid`.
    `base` is a fine-tune's, as a path or `hf:OWNER/NAME`; an adapter's is else the one it names.
    """
    options = ReadingOptions.parse(dict(options) | more)
    given = gather_given(vocab, tokenizer) | gather_config(config)
    scratch = Path(mkdtemp(prefix="biasline-"))
    try:
        reading = _Reader(given, options, valid, scratch).read(Path(path), base)
        words = reading.checkpoint.tokenizer
        if vocab and reading.own_words and isinstance(words, Vocabulary):
            encoding = encoding_for(options.encodings, vocab.name)
            if load_vocabulary(vocab, encoding=encoding).words != words.words:
                raise InputError(
                    f"{path.name} carries its own, different vocabulary; drop --vocab."
                )
        model = reading.checkpoint.model(runtime)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    weakref.finalize(
        model, shutil.rmtree, scratch, ignore_errors=True
    )  # vectors are mapped from it
    for warning in reading.warnings:
        on_warning(warning)
    return model


def read_base(source: Path | str, options: ReadingOptions, scratch: Path) -> Reading:
    """`scratch` must last for as long as its tensors are used."""
    return _Reader({}, options, None, scratch).read(locate(source))


def open_stored(path: Path, base: Path | None = None, mapped: bool = False) -> ImportedCheckpoint:
    """A checkpoint from the blob store, whether it was trained here or imported."""
    if imported.METADATA_KEY in read_safetensors(TextFile.at(path))[1]:
        return imported.read_imported(path, base, mapped)
    candidate = Candidate(path.name, (TextFile.at(path),))
    return check(
        read_saved(candidate, path.parent, Limits.of(load_settings())), candidate
    ).checkpoint


def locate(source: Path | str) -> Path:
    """A path as it is, and for `hf:OWNER/NAME` the folder that it is downloaded to."""
    if not (isinstance(source, str) and source.startswith("hf:")):
        return Path(source)
    require_libraries("huggingface-hub")
    from biasline.models.checkpoints.hub import Hub

    [revision] = Hub().revisions(one_model(source))
    return next(iter(Hub().fetch(revision).values())).parent


def locate_base(named: NamedBase, adapter: Path, name: str) -> Path | str:
    """On the user's own machine, where a folder of that name goes before the hub."""
    if source := named.on_disk(adapter) or named.on_hub:
        return source
    raise lacking_base(name, f"there is none at {named.name!r}" if named.name else "names none")


@dataclass(frozen=True)
class _Reader:
    given: dict[str, Path]
    options: ReadingOptions
    valid: Iterable[str] | None
    scratch: Path

    def read(self, path: Path, base: Path | str | None = None) -> Reading:
        candidate = self._candidate(path)
        saved = read_saved(candidate, self._folder(), self._limits)
        if saved.adapter is not None:
            return self._check(saved, candidate, self._base_of(saved, candidate, base))
        try:
            return self._check(saved, candidate)
        except IncompleteError as error:
            if not (base and error.is_absent):
                raise
        lender = self._read(self._candidate(locate(base))).checkpoint
        return self._check(borrowing(saved, candidate, lender), candidate)

    def _base_of(
        self, saved: RawCheckpoint, adapter: Candidate, base: Path | str | None
    ) -> Reading:
        named = NamedBase.of(saved.adapter or {})
        if base is not None:
            return self._read(self._candidate(locate(base), is_base=True))
        if adapter.base and not named.is_folder(adapter.name):
            raise doubtful_base(adapter.name, named.name)
        if adapter.base:
            return self._read(adapter.base)
        source = locate_base(named, adapter.weights[0].path, adapter.name)
        try:
            path = locate(source)
        except InputError as error:
            raise unfetched_base(adapter.name, named.name, error) from None
        if isinstance(source, Path) and not Path(named.name).is_absolute():
            saved.warnings.append(f"The base {named.name!r} is taken to be {source.absolute()}.")
        return self._read(self._candidate(path, is_base=True))

    def _read(self, candidate: Candidate) -> Reading:
        saved = read_saved(candidate, self._folder(), self._limits)
        if saved.adapter is not None:
            raise InputError(f"The base {candidate.name} is an adapter itself; {MERGE_IT}.")
        return self._check(saved, candidate)

    def _check(
        self, saved: RawCheckpoint, candidate: Candidate, base: Reading | None = None
    ) -> Reading:
        return check(saved, candidate, self.options, self.valid, base)

    def _candidate(self, path: Path, is_base: bool = False) -> Candidate:
        files, refused = unpack_all(gather([path], self.options), self._folder(), self._limits)
        for error in refused.values():
            raise error
        candidates = find_candidates(files, self.given, self.options)
        found = only_candidate(candidates, path, "name one, or use `biasline import`")
        return found.base if is_base and found.base else found

    def _folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    @property
    def _limits(self) -> Limits:
        return Limits.of(load_settings())
