"""Reading one checkpoint's files, of whatever format, into a checked blueprint."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasline.domain.archives import Limits
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.importing.file_kinds import first_bytes, kind_of, kind_of_bytes
from biasline.domain.importing.intakes import STEP_LIMIT
from biasline.domain.importing.layouts import (
    TOKENIZERS,
    TRAINER_ARGUMENTS,
    TRAINER_STATE,
    VOCABULARY,
    WHAT_IS_READ,
    Candidate,
)
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.importing.unread import NOT_READ
from biasline.domain.textfiles import read_json_object
from biasline.models import blueprints, rivals, snapshots
from biasline.models.formats.archives import decompressed
from biasline.models.formats.safetensor_files import numbers_in, read_safetensors
from biasline.models.formats.torch_files import read_torch_legacy, read_torch_zip
from biasline.models.formats.trainer_arguments import read_trainer_seed
from biasline.models.formats.vector_files import read_binary_vectors, read_npy, read_text_vectors
from biasline.models.questions import IncompleteError
from biasline.models.recognition import recognise
from biasline.models.subwords import Subwords
from biasline.models.tensors import STEP_NAMES, TOKEN_NAMES, Saved, fingerprint
from biasline.models.wrong_words import refuse_wrong_words


@dataclass(frozen=True)
class Reading:
    blueprint: blueprints.Blueprint
    tensor_hash: str
    own_words: bool  # it needed no vocabulary file
    warnings: list[str]


def read_saved(candidate: Candidate, scratch: Path, limits: Limits) -> Saved:
    """The tensors of all its shards, unread. `scratch` must last for as long as they are used."""
    if candidate.rivals and any(each.problem for each in (candidate, *candidate.rivals)):
        raise rivals.choice(candidate)
    saved = _read_weights(candidate, scratch, limits)
    for rival in candidate.rivals:
        if not rivals.are_the_same(saved.tensors, _read_weights(rival, scratch, limits).tensors):
            raise rivals.choice(candidate)
    if state := candidate.companions.get(TRAINER_STATE):
        saved.facts |= read_json_object(state.path, state.name)
    if arguments := candidate.companions.get(TRAINER_ARGUMENTS):
        saved.facts |= read_trainer_seed(arguments)
    return saved


def check(
    saved: Saved,
    candidate: Candidate,
    options: ReadingOptions = DEFAULTS,
    valid: Iterable[str] | None = None,
) -> Reading:
    """`valid` is the text for perplexity. Words that the file itself carries are not doubted."""
    blueprint = recognise(saved, candidate.companions, candidate.name, options)
    try:
        blueprint = blueprint.starting_with(options.start_token)
    except InputError as error:
        raise IncompleteError(str(error), "start_token", blueprint.description.label) from None
    own_words = saved.words is not None or saved.tokenizer is not None
    tensor_hash = fingerprint(blueprint.parameters or blueprint.tensors, candidate.name)
    if not own_words and not options.trust_vocab:
        roles = (*[VOCABULARY] * (not isinstance(blueprint.lexicon, Subwords)), *TOKENIZERS)
        source = next(candidate.companions[r] for r in roles if r in candidate.companions)
        refuse_wrong_words(blueprint, candidate.name, source.name, valid)
    return Reading(blueprint, tensor_hash, own_words, saved.warnings)


def moment_of(saved: Saved) -> dict[str, Any]:
    """The seed, step, tokens and epoch that the files name; None for those that they do not."""

    def first(keys: tuple[str, ...]) -> float | None:
        values = (saved.facts.get(key) for key in keys)
        numbers = (v for v in values if isinstance(v, int | float) and not isinstance(v, bool))
        return next((v for v in numbers if 0 <= v <= STEP_LIMIT and math.isfinite(v)), None)

    step, tokens, epoch = first(STEP_NAMES), first(TOKEN_NAMES), first(("epoch",))
    seed = first(("seed",))
    return {
        "seed": seed if isinstance(seed, int) and seed < 2**31 else None,
        "step": None if step is None else int(step),
        "tokens": int(tokens) if tokens else None,  # the Trainer writes 0 unless told to count
        "epoch": None if epoch is None else float(epoch),
    }


def _read_weights(candidate: Candidate, scratch: Path, limits: Limits) -> Saved:
    for file in candidate.files:
        if kind_of(file.path) == "lfs-pointer" and not file.name.endswith(TRAINER_ARGUMENTS):
            raise InputError(
                f"{file.name} is a Git LFS pointer, not the file itself; run `git lfs pull`."
            )
    if candidate.problem:
        raise candidate.problem
    saved, *shards = (_read_file(file, scratch, limits) for file in candidate.weights)
    for shard in shards:
        if both := saved.tensors.keys() & shard.tensors.keys():
            raise InputError(
                f"Two shards of {candidate.name} hold {min(both)[:100]!r}; give one save's shards."
            )
        saved.tensors |= shard.tensors
    return saved


def _read_file(file: TextFile, scratch: Path, limits: Limits) -> Saved:
    file = decompressed(file, scratch, limits)
    start = first_bytes(file.path)
    match kind := kind_of_bytes(start):
        case "safetensors":
            return _read_safetensors(file)
        case "torch-zip":
            return read_torch_zip(file, limits)
        case "pickle":
            return read_torch_legacy(file)
        case "npy":
            return read_npy(file)
        case "text-vectors":
            return read_text_vectors(file, scratch)
        case "binary-vectors":
            return read_binary_vectors(file, scratch)
    if kind in NOT_READ:
        raise InputError(f"{file.name} {NOT_READ[kind]}.")
    if start.startswith((b"c", b"(")) and b"\n" in start:  # perhaps a pickle in its oldest form
        return read_torch_legacy(file)
    if len(start) < 64:
        raise DamagedError(f"{file.name} is {'cut short' if start else 'empty'}; copy it again.")
    raise DamagedError(f"{file.name} is damaged or of an unknown format; {WHAT_IS_READ}.")


def _read_safetensors(file: TextFile) -> Saved:
    tensors, metadata = read_safetensors(file)
    if snapshots.TRANSLATION_KEY in metadata:
        raise InputError(
            f"{file.name} is a translation model, which has no language-model measures; its "
            "scores are in its study, and `load_translator` opens it in Python."
        )
    if blueprints.METADATA_KEY in metadata:
        return blueprints.as_saved(tensors, metadata, file.name)
    if snapshots.METADATA_KEY in metadata:
        return snapshots.as_saved(tensors, metadata, file.name)
    return Saved(tensors, numbers_in(metadata))
