"""Reading one checkpoint's files, of whatever format, into a checked checkpoint."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.files.archives import Limits
from biasline.domain.files.text import read_json_object
from biasline.domain.importing.file_types import first_bytes, kind_of, kind_of_bytes
from biasline.domain.importing.imports import STEP_LIMIT
from biasline.domain.importing.layouts import (
    ADAPTER_CONFIG,
    CONFIG,
    TOKENIZERS,
    TRAINER_ARGUMENTS,
    TRAINER_STATE,
    VOCABULARY,
    WHAT_IS_READ,
    Candidate,
)
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.importing.unsupported import NOT_READ
from biasline.models.checkpoints import duplicate_weights, imported, nanogpt, trained
from biasline.models.checkpoints.detect import recognise, with_subwords
from biasline.models.checkpoints.errors import IncompleteError, lacking_base
from biasline.models.checkpoints.lazy_tensors import (
    STEP_NAMES,
    TOKEN_NAMES,
    LazyTensor,
    RawCheckpoint,
    fingerprint,
)
from biasline.models.formats.archives import decompressed
from biasline.models.formats.safetensor_files import numbers_in, read_safetensors
from biasline.models.formats.torch_files import read_torch_legacy, read_torch_zip
from biasline.models.formats.trainer_arguments import read_trainer_seed
from biasline.models.formats.vector_files import read_binary_vectors, read_npy, read_text_vectors
from biasline.models.libraries import require_libraries
from biasline.models.tokenizers.huggingface import HfTokenizer
from biasline.models.tokenizers.validation import refuse_wrong_words

_ADAPTER_SETTINGS = TypeAdapter(dict[str, Any])


@dataclass(frozen=True)
class Reading:
    checkpoint: imported.ImportedCheckpoint
    tensor_hash: str
    own_words: bool  # it needed no vocabulary file
    warnings: list[str]


def read_saved(candidate: Candidate, scratch: Path, limits: Limits) -> RawCheckpoint:
    """The tensors of all its shards, unread. `scratch` must last for as long as they are used."""
    if candidate.rivals and any(each.problem for each in (candidate, *candidate.rivals)):
        raise duplicate_weights.choice(candidate)
    saved = _read_weights(candidate, scratch, limits)
    for rival in candidate.rivals:
        if not duplicate_weights.are_the_same(
            saved.tensors, _read_weights(rival, scratch, limits).tensors
        ):
            raise duplicate_weights.choice(candidate)
    if "model_args" in saved.facts:
        saved = nanogpt.as_gpt2(saved, candidate.name)
    if (config := candidate.companions.get(ADAPTER_CONFIG)) and saved.adapter is None:
        saved.adapter = read_json_object(config.path, config.name)
    if state := candidate.companions.get(TRAINER_STATE):
        saved.facts |= read_json_object(state.path, state.name)
    if arguments := candidate.companions.get(TRAINER_ARGUMENTS):
        saved.facts |= read_trainer_seed(arguments)
    return saved


def check(
    saved: RawCheckpoint,
    candidate: Candidate,
    options: ReadingOptions = DEFAULTS,
    valid: Iterable[str] | None = None,
    base: Reading | None = None,
) -> Reading:
    """`valid` is the text for perplexity. Words that the file itself carries are not doubted.

    An adapter needs its `base`.
    """
    require_libraries()
    name = candidate.name
    if saved.adapter is not None:
        checkpoint, tensor_hash = _adapted(saved, candidate, options, base)
    else:
        checkpoint = recognise(saved, candidate.companions, name, options)
        tensor_hash = fingerprint(checkpoint.parameters or checkpoint.tensors, name)
    checkpoint = checkpoint.running_in(options.dtype)
    try:
        checkpoint = checkpoint.starting_with(options.start_token)
    except InputError as error:
        raise IncompleteError(str(error), "start_token", checkpoint.description.label) from None
    own_words = saved.words is not None or saved.tokenizer is not None
    if checkpoint.adapter and base and isinstance(words := checkpoint.tokenizer, HfTokenizer):
        theirs = base.checkpoint.tokenizer
        own_words |= words.digest() == theirs.digest()
        is_own = not isinstance(theirs, HfTokenizer) or words.to_json() != theirs.to_json()
        checkpoint = replace(checkpoint, adapter=replace(checkpoint.adapter, has_tokenizer=is_own))
    if not own_words and not options.trust_vocab:
        roles = (*[VOCABULARY] * (not isinstance(checkpoint.tokenizer, HfTokenizer)), *TOKENIZERS)
        sources = (candidate.companions[r].name for r in roles if r in candidate.companions)
        source = next(sources, f"The tokenizer of {saved.hub_tokenizer}")
        refuse_wrong_words(checkpoint, name, source, valid)
    return Reading(checkpoint, tensor_hash, own_words, saved.warnings)


def _adapted(
    saved: RawCheckpoint, candidate: Candidate, options: ReadingOptions, base: Reading | None
) -> tuple[imported.ImportedCheckpoint, str]:
    """With the hash of the merged weights, which is that of the merged model's own files."""
    if base is None:
        raise lacking_base(candidate.name, "names none")
    name, below = candidate.name, base.checkpoint
    if below.adapter or below.config is None or not isinstance(below.tokenizer, HfTokenizer):
        kind = "an adapter itself" if below.adapter else f"a {below.description.architecture}"
        raise lacking_base(name, f"is given one that is {kind}")
    if saved.base_hash not in (None, base.tensor_hash):
        raise lacking_base(name, "was stored with another one")
    adapter = imported.PeftAdapter(saved.adapter or {}, saved.tensors, base.tensor_hash)
    try:
        network, has_head = replace(below, adapter=adapter).network(name=name)
    except InputError as error:
        raise IncompleteError(str(error), "base") if "--base" in str(error) else error from None
    matrix = network.get_input_embeddings().weight
    tied = network.get_output_embeddings().weight is matrix if has_head else None
    if saved.tokenizer is None and not candidate.companions.keys() & {*TOKENIZERS}:
        saved.tokenizer = below.tokenizer.to_json()
    description, tokenizer = with_subwords(
        below.description.model_copy(update={"tied": tied, "adapter": adapter.config["peft_type"]}),
        LazyTensor.of(matrix),
        None,
        saved,
        candidate.companions,
        name,
        options.model_copy(update={"padded": options.padded or matrix.shape == below.matrix.shape}),
    )
    adapter = adapter.with_embedding(matrix.data, below.matrix)
    merged = {key: LazyTensor.of(weight) for key, weight in network.named_parameters()}
    checkpoint = replace(below, description=description, tokenizer=tokenizer, adapter=adapter)
    return checkpoint, fingerprint(merged, name)


def borrowing(
    saved: RawCheckpoint, candidate: Candidate, lender: imported.ImportedCheckpoint
) -> RawCheckpoint:
    """With the words and the configuration of a like model, as far as it has none."""
    if not isinstance(lender.tokenizer, HfTokenizer):
        return replace(saved, words=list(lender.tokenizer.words))
    has_tokenizer = saved.tokenizer or candidate.companions.keys() & {*TOKENIZERS}
    return replace(
        saved,
        tokenizer=saved.tokenizer if has_tokenizer else lender.tokenizer.to_json(),
        config=saved.config or (None if CONFIG in candidate.companions else lender.config),
    )


def moment_of(saved: RawCheckpoint) -> dict[str, Any]:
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


def _read_weights(candidate: Candidate, scratch: Path, limits: Limits) -> RawCheckpoint:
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


def _read_file(file: TextFile, scratch: Path, limits: Limits) -> RawCheckpoint:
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


def _read_safetensors(file: TextFile) -> RawCheckpoint:
    tensors, metadata = read_safetensors(file)
    if trained.TRANSLATION_KEY in metadata:
        raise InputError(
            f"{file.name} is a translation model, which has no language-model measures; its "
            "scores are in its study, and `load_translator` opens it in Python."
        )
    if imported.METADATA_KEY in metadata:
        return imported.as_saved(tensors, metadata, file.name)
    if trained.METADATA_KEY in metadata:
        return trained.as_saved(tensors, metadata, file.name)
    saved = RawCheckpoint(tensors, numbers_in(metadata))
    if ADAPTER_CONFIG in metadata:  # as the logger writes an adapter
        saved.adapter = _ADAPTER_SETTINGS.validate_json(metadata[ADAPTER_CONFIG])
    return saved
