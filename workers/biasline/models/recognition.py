"""Deciding what kind of model some tensors are, and checking that its words fit it."""

from collections.abc import Mapping
from dataclasses import replace

from biasline.corpus.vocabulary import Vocabulary, load_vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.importing.intakes import Need
from biasline.domain.importing.layouts import CONFIG, TOKENIZERS, VOCABULARY
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.resources import ModelDescription
from biasline.domain.textfiles import read_json_object
from biasline.models.blueprints import Blueprint
from biasline.models.state_dicts import EMBEDDING, build_network, recurrent_tensors
from biasline.models.subwords import Subwords, read_subwords
from biasline.models.tensors import LazyTensor, Saved, Tensors, unwrap

_SPECIAL_TOKENS = 4
"""So few extra rows are likelier to be tokens like `<unk>` that the list leaves out."""
_PER_WORD = (EMBEDDING, "decoder.weight", "decoder.bias")

Companions = Mapping[str, TextFile]


class IncompleteError(InputError):
    """A checkpoint that can be read once the user supplies what it `needs`.

    That `is_absent`, or else is there but does not fit.
    """

    def __init__(
        self,
        message: str,
        needs: Need | None = None,
        known: str | None = None,
        is_absent: bool = False,
    ) -> None:
        super().__init__(message)
        self.needs, self.architecture, self.is_absent = needs, known, is_absent


def recognise(
    saved: Saved, companions: Companions, name: str, options: ReadingOptions
) -> Blueprint:
    """What is worth a warning is added to `saved.warnings`."""
    tensors = unwrap(saved.tensors)
    if any("lora_" in key for key in tensors):
        raise InputError(f"{name} holds a LoRA adapter; save the model after merge_and_unload().")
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


def _recurrent(
    tensors: Tensors, saved: Saved, companions: Companions, name: str, options: ReadingOptions
) -> Blueprint:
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
    matrix: LazyTensor, saved: Saved, companions: Companions, name: str, options: ReadingOptions
) -> Blueprint:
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
    return _with_words(description, {EMBEDDING: matrix}, saved, companions, name, options)


def _with_words(
    description: ModelDescription,
    tensors: Tensors,
    saved: Saved,
    companions: Companions,
    name: str,
    options: ReadingOptions,
) -> Blueprint:
    """Find a word-level model's vocabulary, and cut off any padding rows."""
    listed, matrix = companions.get(VOCABULARY), tensors[EMBEDDING]
    if saved.words is not None:
        vocabulary, source = Vocabulary(saved.words), "its vocabulary"
    elif listed:
        vocabulary, source = load_vocabulary(listed.path, listed.name, listed.encoding), listed.name
    else:
        message = f"{name} holds no vocabulary; give its word list with --vocab."
        raise IncompleteError(message, "vocabulary", description.label, is_absent=True)
    words, rows = len(vocabulary), matrix.shape[0]
    if words != rows:
        blank = words < rows and not matrix.read()[words:].any()
        rounded = rows % 64 == 0 and _SPECIAL_TOKENS < rows - words < (64 if rows % 128 else 128)
        if not words or words > rows or not (blank or rounded or options.padded):
            padding = ", or say that the last rows are padding (--padded)" * (words < rows)
            raise IncompleteError(
                f"{source} has {words:,} words but the embedding in {name} has {rows:,} rows; "
                f"give the vocabulary that the model was trained with{padding}.",
                "padding" if words < rows else "vocabulary",
                description.label,
            )
        saved.warnings.append(
            f"The embedding has {rows:,} rows for {words:,} words; the last {rows - words:,} are "
            "taken to be padding, and left out."
        )
        tensors = {k: _first_rows(t, words) if k in _PER_WORD else t for k, t in tensors.items()}
    sized = description.model_copy(
        update={"vocabulary": words, "vocabulary_digest": vocabulary.digest()}
    )
    return Blueprint(sized, tensors, EMBEDDING, vocabulary)


def _first_rows(tensor: LazyTensor, rows: int) -> LazyTensor:
    return replace(tensor, shape=(rows, *tensor.shape[1:]), read=lambda: tensor.read()[:rows])


def _transformer(
    tensors: Tensors, saved: Saved, companions: Companions, name: str, options: ReadingOptions
) -> Blueprint:
    from biasline.models.networks import fit_network  # importing it takes seconds

    config = saved.config or read_json_object(companions[CONFIG].path, companions[CONFIG].name)
    fit = fit_network(config, tensors, name)
    description = ModelDescription(
        **{key: getattr(fit, key) for key in ("family", "architecture", "tied", "body_parameters")},
        vocabulary=0,
        vocabulary_digest="",
    )
    if saved.tokenizer:
        try:
            subwords = Subwords.from_json(saved.tokenizer)
        except Exception:  # the library raises nothing more specific
            raise DamagedError(f"{name} has a damaged tokenizer; download it again.") from None
    elif companions.keys() & {*TOKENIZERS}:
        subwords = read_subwords(companions, config)
    else:
        message = f"{name} has no tokenizer with it; give its own (--tokenizer)."
        raise IncompleteError(message, "tokenizer", description.label, is_absent=True)
    pieces, rows = len(subwords), fit.tensors[fit.embedding].shape[0]
    too_few = subwords.rows_needed > rows
    if too_few or (
        rows - pieces > max(1024, rows // 10) and not options.padded and not saved.tokenizer
    ):
        padding = ", or say that the last rows are padding (--padded)" * (not too_few)
        raise IncompleteError(
            f"The tokenizer has {pieces:,} pieces but the embedding in {name} has {rows:,} rows; "
            f"give the tokenizer that the model was trained with{padding}.",
            "tokenizer" if too_few else "padding",
            description.label,
        )
    ends = config.get("eos_token_id")
    comparable = fit.family == "causal" and isinstance(ends, int) and subwords.eos is not None
    if comparable and ends != subwords.eos and 0 <= (ends or 0) < pieces != rows:
        saved.warnings.append(
            f"The model ends a text with token {ends} and the tokenizer with token {subwords.eos}; "
            "check that the tokenizer is the model's own."
        )
    sized = description.model_copy(
        update={"vocabulary": min(pieces, rows), "vocabulary_digest": subwords.digest()}
    )
    return Blueprint(sized, fit.tensors, fit.embedding, subwords, config, fit.parameters)
