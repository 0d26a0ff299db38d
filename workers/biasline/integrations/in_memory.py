"""Taking tensors, configuration and words from objects in the user's own process."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from biasline.domain.errors import InputError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.files.text import read_text
from biasline.domain.importing.discovery import gather_given
from biasline.domain.importing.layouts import CHAT_TEMPLATE, CONFIG, TOKENIZER_PARTS, TOKENIZERS
from biasline.models.checkpoints.lazy_tensors import LazyTensor, Tensors
from biasline.models.tokenizers.huggingface import refuse_pieces

Words = Sequence[str] | Mapping[str, int] | str | os.PathLike[str]
"""In the order of the embedding's rows, or mapped to their rows, or a file of either."""
_KEPT_NAMES = (*TOKENIZERS, *TOKENIZER_PARTS)


def tensors_of(model: Any) -> Tensors:
    """Of a module, a state dict, or a matrix of word vectors. Nothing is copied or changed."""
    if isinstance(model, nn.Module):
        model = model.state_dict()
    elif hasattr(model, "shape"):
        model = {"vectors": torch.as_tensor(model)}
    pairs = model.items() if isinstance(model, Mapping) else ()
    if tensors := {key: LazyTensor.of(value) for key, value in pairs if isinstance(value, Tensor)}:
        return tensors
    raise InputError(
        f"A {type(model).__name__} has no weights; give a torch module, its state dict, or a "
        "matrix of word vectors."
    )


def write_config(model: Any, folder: Path) -> dict[str, Path]:
    """A Hugging Face model's config.json, also from inside DataParallel or Lightning."""
    for module in model.modules() if isinstance(model, nn.Module) else ():
        if getattr(config := getattr(module, "config", None), "model_type", None) and config:
            return _write(folder / CONFIG, config.to_json_string(use_diff=False))
    return {}


def write_tokenizer(
    vocab: Words | None, tokenizer: Any, folder: Path, encodings: Encodings | None = None
) -> dict[str, Path]:
    """The files that stand for a vocabulary or a tokenizer, written into `folder`."""
    if hasattr(vocab, "get_vocab") and tokenizer is None:
        vocab, tokenizer = None, vocab
    if isinstance(vocab, set | frozenset):
        raise InputError("A set has no order; give the words as a list, in the order of the rows.")
    files: dict[str, Path] = {}
    for source in (s for s in (vocab, tokenizer) if isinstance(s, str | os.PathLike)):
        for name, path in gather_given(
            *(Path(source) if source is s else None for s in (vocab, tokenizer))
        ).items():
            copy = folder / ("vocab.txt" if source is vocab and name not in _KEPT_NAMES else name)
            if copy.suffix == ".txt":  # its encoding is named for the file that it was
                text = read_text(path, encoding=encoding_for(encodings or {}, path.name))
                copy.write_bytes(text.encode("utf-8-sig"))
            else:
                copy.write_bytes(path.read_bytes())
            files[copy.name] = copy
    if isinstance(vocab, Mapping):
        rows = {word: int(row) for word, row in vocab.items()}
        refuse_pieces(list(rows), "vocab")
        files |= _write(folder / "words.json", json.dumps(rows))
    elif vocab is not None and not isinstance(vocab, str | os.PathLike):
        refuse_pieces(words := [str(word) for word in vocab], "vocab")
        files |= _write(folder / "words.json", json.dumps(words))
    if hasattr(tokenizer, "serialized_model_proto"):  # SentencePiece's own
        (path := folder / "tokenizer.model").write_bytes(tokenizer.serialized_model_proto())
        files[path.name] = path
    elif tokenizer is not None and not isinstance(tokenizer, str | os.PathLike):
        if hasattr(tokenizer, "image_processor"):
            tokenizer = tokenizer.tokenizer
        backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        if not hasattr(backend, "to_str"):
            raise InputError(
                f"A {type(tokenizer).__name__} is not a fast Hugging Face tokenizer; give one, or "
                "the folder that it is saved in."
            )
        roles = ("eos_token", "mask_token", "bos_token")
        named = {key: getattr(tokenizer, key, None) for key in roles}
        special = {key: str(token) for key, token in named.items() if token}
        files |= _write(folder / "tokenizer.json", backend.to_str())
        files |= _write(folder / "special_tokens_map.json", json.dumps(special))
        template = getattr(tokenizer, "chat_template", None)
        if template := template.get("default") if isinstance(template, dict) else template:
            files |= _write(folder / CHAT_TEMPLATE, template)
    return files


def _write(path: Path, text: str) -> dict[str, Path]:
    path.write_text(text, encoding="utf-8")
    return {path.name: path}
