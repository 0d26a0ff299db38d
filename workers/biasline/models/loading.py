"""Opening one checkpoint as a model, without running anything that its files hold."""

import shutil
import warnings
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from biasline.corpus.vocabulary import Vocabulary, load_vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.archives import Limits
from biasline.domain.files.encodings import encoding_for
from biasline.domain.formatting import listing
from biasline.domain.importing.discovery import gather, gather_config, gather_given
from biasline.domain.importing.layouts import WHAT_IS_READ, Candidate, find_candidates
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.settings import load_settings
from biasline.models.base import Model
from biasline.models.checkpoints import imported
from biasline.models.checkpoints.read import check, read_saved
from biasline.models.formats.archives import unpack_all
from biasline.models.formats.safetensor_files import read_safetensors
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime


def load_model(
    path: Path,
    vocab: Path | None = None,
    *,
    tokenizer: Path | None = None,
    config: Path | None = None,
    options: ReadingOptions = DEFAULTS,
    runtime: Runtime = DEFAULT_RUNTIME,
    valid: Iterable[str] | None = None,
    on_warning: Callable[[str], object] = warnings.warn,
    **more: Any,
) -> Model:
    """A file, folder or archive that holds one checkpoint.

    `vocab`, `tokenizer` and `config` are needed only where they do not lie beside it. `more` are
    single reading options, such as `padded=True`. A word list is tried on the lines `valid`.
    """
    options = ReadingOptions.parse(dict(options) | more)
    given = gather_given(vocab, tokenizer) | gather_config(config)
    limits, scratch = Limits.of(load_settings()), Path(mkdtemp(prefix="biasline-"))
    try:
        candidate = _only_candidate(path, given, options, scratch, limits)
        reading = check(read_saved(candidate, scratch, limits), candidate, options, valid)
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


def load_stored(path: Path, embeddings_only: bool = False) -> Model:
    """A checkpoint from the blob store, whether it was trained here or imported."""
    if imported.METADATA_KEY not in read_safetensors(TextFile.at(path))[1]:
        candidate = Candidate(path.name, (TextFile.at(path),))
        saved = read_saved(candidate, path.parent, Limits.of(load_settings()))
        return check(saved, candidate).checkpoint.model()
    checkpoint = imported.read_imported(path)
    return checkpoint.embeddings() if embeddings_only else checkpoint.model()


def _only_candidate(
    path: Path, given: dict[str, Path], options: ReadingOptions, scratch: Path, limits: Limits
) -> Candidate:
    files, refused = unpack_all(gather([path], options), scratch, limits)
    for error in refused.values():
        raise error
    candidates = find_candidates(files, given, options)
    if not candidates:
        raise InputError(f"There is no checkpoint in {path}; {WHAT_IS_READ}.")
    # A Trainer's output folder holds the final model, and the earlier ones below it.
    top = min(candidates, key=lambda candidate: len(candidate.name))
    if any(c is not top and not c.name.startswith(f"{top.name}/") for c in candidates):
        names = listing([candidate.name for candidate in candidates], 3)
        raise InputError(
            f"{path} holds several checkpoints ({names}); name one, or use `biasline import`."
        )
    return top
