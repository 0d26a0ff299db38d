"""Deciding what kind of model some tensors are, and checking that its words fit it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from biasline.corpus.vocabulary import Vocabulary
from biasline.corpus.vocabulary_files import WordList, read_word_list
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.files.text import read_json_object
from biasline.domain.importing.layouts import CONFIG, TOKENIZERS, VOCABULARY
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.importing.unsupported import AWD_LSTM, UNSAVED_ADAPTER, ZERO_3
from biasline.domain.studies.run import ModelDescription
from biasline.models.checkpoints.errors import IncompleteError
from biasline.models.checkpoints.imported import ImportedCheckpoint
from biasline.models.checkpoints.lazy_tensors import LazyTensor, RawCheckpoint, Tensors, unwrap
from biasline.models.checkpoints.recurrent import EMBEDDING, build_network, recurrent_tensors
from biasline.models.libraries import require_libraries
from biasline.models.tokenizers import extra_rows
from biasline.models.tokenizers.huggingface import (
    HfTokenizer,
    is_subword_tokenizer,
    read_tokenizer,
    refuse_pieces,
)

_PER_WORD = (EMBEDDING, "decoder.weight", "decoder.bias")
_AWD_LAYER = re.compile(r"(^|\.)rnns\.\d+\.(module\.)?weight_[ih]h_l0")

Companions = Mapping[str, TextFile]


def recognise(
    saved: RawCheckpoint, companions: Companions, name: str, options: ReadingOptions
) -> ImportedCheckpoint:
    """What is worth a warning is added to `saved.warnings`."""
    tensors = unwrap(saved.tensors)
    _refuse_unread(saved.tensors, name)
    if recurrent := recurrent_tensors(tensors):
        return _recurrent(recurrent, saved, companions, name, options)
    if len(tensors) == 1 and len(next(iter(tensors.values())).shape) == 2:
        return _vectors(next(iter(tensors.values())), saved, companions, name, options)
    if saved.config is None and CONFIG not in companions:
        raise IncompleteError(
            f"{name} has no matrix {EMBEDDING!r} and no rnn, as in PyTorch's word_language_model; "
            "if it is a Hugging Face model, give its config.json (--config).",
            "config",
            is_absent=True,
        )
    return _transformer(tensors, saved, companions, name, options)


def _refuse_unread(tensors: Tensors, name: str) -> None:
    if any("lora_" in key for key in tensors):
        raise InputError(f"{name} {UNSAVED_ADAPTER}.")
    if 2 * sum(not tensor.count for tensor in tensors.values()) > len(tensors):
        raise InputError(f"{name} {ZERO_3}.")
    if any(map(_AWD_LAYER.search, tensors)):
        key = next((key for key in tensors if key.endswith(EMBEDDING)), EMBEDDING)
        raise InputError(f"{name} {AWD_LSTM % key[:100]}.")


def _recurrent(
    tensors: Tensors,
    saved: RawCheckpoint,
    companions: Companions,
    name: str,
    options: ReadingOptions,
) -> ImportedCheckpoint:
    unusual = [f"a {kind} layer" for kind in saved.activations]
    unusual += ["a subword tokenizer"] * _has_subwords(saved, companions)
    if unusual:
        raise InputError(
            f"{name} is a recurrent model with {unusual[0]}, which Biasline does not run; for the "
            f"embedding measures, save its {EMBEDDING} alone and give that with its words."
        )
    weights = {key: tensor.read() for key, tensor in tensors.items()}
    embedding, rnn, decoder, bias = build_network(weights, name)
    if "decoder.weight" not in weights and bias is not None and saved.words is None:
        saved.warnings.append("The file has no decoder.weight, so the model is taken to be tied.")
    description = ModelDescription(
        family="recurrent",
        architecture=f"{rnn.num_layers} × {rnn.hidden_size} {rnn.mode}",
        tied=None if decoder is None else decoder is embedding,
        body_parameters=sum(parameter.numel() for parameter in rnn.parameters()),
        vocabulary=0,
        vocabulary_digest="",
    )
    kept = {EMBEDDING: embedding, "decoder.bias": bias}
    kept |= {} if description.tied else {"decoder.weight": decoder}
    kept |= {f"rnn.{key}": value for key, value in rnn.state_dict().items()}
    plain = {key: LazyTensor.of(value) for key, value in kept.items() if value is not None}
    return _with_words(description, plain, saved, companions, name, options)


def _vectors(
    matrix: LazyTensor,
    saved: RawCheckpoint,
    companions: Companions,
    name: str,
    options: ReadingOptions,
) -> ImportedCheckpoint:
    if not matrix.dtype.is_floating_point or not matrix.count or matrix.shape[1] < 2:
        raise InputError(f"{name} holds no matrix of floats with two or more numbers a word.")
    description = ModelDescription(
        family="vectors",
        architecture=f"{matrix.shape[1]}-wide table of static vectors",
        tied=None,
        body_parameters=0,
        vocabulary=0,
        vocabulary_digest="",
    )
    if saved.words is not None and not options.trust_vocab:
        try:
            _refuse_pieces(saved.words, name, description)
        except IncompleteError:  # as BPEmb's vectors, which come with their tokenizer
            if not _spells(companions, saved.words):
                raise
            saved.words = None
    if not _has_subwords(saved, companions):
        return _with_words(description, {EMBEDDING: matrix}, saved, companions, name, options)
    sized, subwords = with_subwords(description, matrix, None, saved, companions, name, options)
    return ImportedCheckpoint(sized, {EMBEDDING: matrix}, EMBEDDING, subwords)


def _refuse_pieces(words: list[str], source: str, description: ModelDescription) -> None:
    try:
        refuse_pieces(words, source)
    except InputError as error:
        raise IncompleteError(str(error), "tokenizer", description.label) from None


def _spells(companions: Companions, pieces: list[str]) -> bool:
    """Whether there is a tokenizer with just these pieces, in this order."""
    if not is_subword_tokenizer(companions):
        return False
    tokenizer = read_tokenizer(companions, None).tokenizer
    return list(map(tokenizer.id_to_token, range(len(pieces)))) == pieces


def _has_subwords(saved: RawCheckpoint, companions: Companions) -> bool:
    """A word list that is none of a tokenizer's files counts, whatever else lies near."""
    listed = companions.get(VOCABULARY)
    if saved.words is not None or (listed and listed not in map(companions.get, TOKENIZERS)):
        return False
    return saved.tokenizer is not None or is_subword_tokenizer(companions)


def _with_words(
    description: ModelDescription,
    tensors: Tensors,
    saved: RawCheckpoint,
    companions: Companions,
    name: str,
    options: ReadingOptions,
) -> ImportedCheckpoint:
    """Find a word-level model's vocabulary, and cut off the rows that are no words."""
    file, matrix = companions.get(VOCABULARY) or companions.get(TOKENIZERS[0]), tensors[EMBEDDING]
    rows = matrix.shape[0]
    if saved.words is not None:
        listed, source = WordList(saved.words), "Its vocabulary"
    elif file:
        listed, source = read_word_list(file, rows), file.name
    else:
        message = f"{name} holds no vocabulary; give its word list with --vocab."
        raise IncompleteError(message, "vocabulary", description.label, is_absent=True)
    words = listed.words
    if saved.words is None and not options.trust_vocab:
        _refuse_pieces(words, source, description)
    is_whole = saved.words is not None and len(words) == rows
    first = 0 if is_whole else extra_rows.first_row(listed, matrix, options)
    if first is None:
        counts = f"{source} has {len(words):,} words but the embedding in {name} has {rows:,} rows"
        raise extra_rows.question(counts, listed, rows, description.label)
    kept = range(first, first + len(words))
    if len(words) < rows:
        saved.warnings.append(
            f"The embedding has {rows:,} rows for {len(words):,} words, which are taken to be its "
            f"rows {kept[0]:,} to {kept[-1]:,}."
        )
        if description.family == "recurrent":  # its special tokens have a share of the softmax
            words, kept = [f"<row {row}>" for row in range(first)] + words, range(kept.stop)
        tensors = {key: _rows(t, kept) if key in _PER_WORD else t for key, t in tensors.items()}
    vocabulary = Vocabulary(words)
    sized = description.model_copy(
        update={"vocabulary": len(words), "vocabulary_digest": vocabulary.digest()}
    )
    return ImportedCheckpoint(sized, tensors, EMBEDDING, vocabulary)


def _rows(tensor: LazyTensor, kept: range) -> LazyTensor:
    shape = (len(kept), *tensor.shape[1:])
    return replace(tensor, shape=shape, read=lambda: tensor.read()[kept.start : kept.stop])


def _transformer(
    tensors: Tensors,
    saved: RawCheckpoint,
    companions: Companions,
    name: str,
    options: ReadingOptions,
) -> ImportedCheckpoint:
    require_libraries("transformers")
    from biasline.models.checkpoints.huggingface import fit_network  # importing it takes seconds

    config = saved.config or read_json_object(companions[CONFIG].path, companions[CONFIG].name)
    fit = fit_network(config, tensors, name)
    description = ModelDescription(
        **{key: getattr(fit, key) for key in ("family", "architecture", "tied", "body_parameters")},
        vocabulary=0,
        vocabulary_digest="",
    )
    matrix = fit.tensors[fit.embedding]
    sized, subwords = with_subwords(description, matrix, config, saved, companions, name, options)
    return ImportedCheckpoint(sized, fit.tensors, fit.embedding, subwords, config, fit.parameters)


def with_subwords(
    description: ModelDescription,
    matrix: LazyTensor,
    config: dict[str, Any] | None,
    saved: RawCheckpoint,
    companions: Companions,
    name: str,
    options: ReadingOptions,
) -> tuple[ModelDescription, HfTokenizer]:
    """A tokenizer's ids are rows, so any extra rows lie at the end."""
    if options.first_row:
        message = f"The tokenizer of {name} gives each piece's row; name no first row."
        raise IncompleteError(message, "padding", description.label)
    if saved.tokenizer:
        try:
            subwords = HfTokenizer.from_json(saved.tokenizer)
        except Exception:  # the library raises nothing more specific
            raise DamagedError(f"{name} has a damaged tokenizer; download it again.") from None
    elif companions.keys() & {*TOKENIZERS}:
        subwords = read_tokenizer(companions, config)
    elif saved.hub_tokenizer:
        subwords = _from_hub(saved.hub_tokenizer, name, description)
    else:
        message = f"{name} has no tokenizer with it; give its own (--tokenizer)."
        raise IncompleteError(message, "tokenizer", description.label, is_absent=True)
    pieces, rows = len(subwords), matrix.shape[0]
    too_few = subwords.rows_needed > rows
    is_padded = options.padded or options.first_row == 0 or saved.tokenizer
    if too_few or (rows - pieces > max(1024, rows // 10) and not is_padded):
        padding = ", or say that the last rows are padding (--padded)" * (not too_few)
        raise IncompleteError(
            f"The tokenizer has {pieces:,} pieces but the embedding in {name} has {rows:,} rows; "
            f"give the tokenizer that the model was trained with{padding}.",
            "tokenizer" if too_few else "padding",
            description.label,
            answers=None if too_few else extra_rows.AT_THE_END,
        )
    ends = (config or {}).get("eos_token_id")
    comparable = (
        description.family == "causal" and isinstance(ends, int) and subwords.eos is not None
    )
    if comparable and ends != subwords.eos and 0 <= (ends or 0) < pieces != rows:
        saved.warnings.append(
            f"The model ends a text with token {ends} and the tokenizer with token {subwords.eos}; "
            "check that the tokenizer is the model's own."
        )
    sized = description.model_copy(
        update={
            "vocabulary": min(pieces, rows),
            "vocabulary_digest": subwords.digest(),
            "start_token": subwords.start_token,
        }
    )
    return sized, subwords


def _from_hub(repository: str, name: str, description: ModelDescription) -> HfTokenizer:
    require_libraries("huggingface-hub")
    from biasline.models.checkpoints.hub import Hub, Revision

    try:
        path = Hub(token=False).file(Revision(repository), TOKENIZERS[0])
    except InputError as error:
        cause = str(error).partition(";")[0]
        message = f"{name} needs the tokenizer of {repository}. {cause}; give it (--tokenizer)."
        raise IncompleteError(message, "tokenizer", description.label, is_absent=True) from None
    return read_tokenizer({TOKENIZERS[0]: TextFile.at(path)}, None)
