"""A checked checkpoint in one form, whatever it came in, and the file that keeps it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from pydantic import JsonValue, ValidationError

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.resources import ModelDescription
from biasline.domain.shapes import Shape
from biasline.models.adapter import Model
from biasline.models.formats.safetensor_files import read_safetensors
from biasline.models.lexicons import IMPORTED_KEY, LEXICON
from biasline.models.state_dicts import build_model
from biasline.models.subwords import Subwords
from biasline.models.tensors import LazyTensor, Saved, Tensors, write_safetensors
from biasline.models.vectors import VectorModel

FORMAT = 2
"""Format 2 added BOS and a set start token to the tokenizer, and allows one for static vectors."""
METADATA_KEY = IMPORTED_KEY


class Header(Shape):
    format: int = FORMAT
    description: ModelDescription
    embedding: str
    config: dict[str, JsonValue] | None


@dataclass(frozen=True)
class Blueprint:
    """`embedding` names the input embedding among `tensors`; a tied decoder is not among them."""

    description: ModelDescription
    tensors: Tensors
    embedding: str
    lexicon: Vocabulary | Subwords
    config: dict[str, Any] | None = None
    parameters: Tensors | None = None  # the same under names that no container changes

    def starting_with(self, start_token: str | None) -> "Blueprint":
        """With the start token that a user set: None leaves it to the rule, and "" is none."""
        if start_token is None:
            return self
        if self.description.family != "causal" or not isinstance(self.lexicon, Subwords):
            raise InputError(
                f"Only a causal Transformer has a start token, and this is a "
                f"{self.description.architecture}; leave the start token out."
            )
        lexicon = self.lexicon.starting_with(start_token)
        if any(row >= self.tensors[self.embedding].shape[0] for row in lexicon.added_start):
            raise InputError(f"The model has no embedding for the start token {start_token!r}.")
        described = self.description.model_copy(update={"start_token": lexicon.start_token})
        return replace(self, lexicon=lexicon, description=described)

    def embeddings(self) -> VectorModel:
        """Enough for the embedding measures. Reads no other tensor."""
        matrix = self.tensors[self.embedding].read()
        return VectorModel(self.lexicon, matrix, self.description.family)

    def model(self) -> Model:
        tied = self.description.tied
        if self.description.family == "vectors":
            return self.embeddings()
        if isinstance(self.lexicon, Subwords):
            from biasline.models.networks import load_network  # importing it takes seconds
            from biasline.models.transformer import TransformerModel

            network = load_network(self.config or {}, self.tensors, has_head=tied is not None)
            matrix = network.get_input_embeddings().weight.data
            words = VectorModel(self.lexicon, matrix, self.description.family)
            return TransformerModel(words, self.lexicon, network, tied)
        weights = {key: tensor.read() for key, tensor in _with_decoder(self.tensors, tied).items()}
        return build_model(weights, self.lexicon, "the checkpoint", "its vocabulary")

    def write(self, path: Path) -> None:
        lexicon = self.lexicon
        text = lexicon.to_json() if isinstance(lexicon, Subwords) else json.dumps(lexicon.words)
        packed = LazyTensor.of(torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8))
        header = Header(description=self.description, embedding=self.embedding, config=self.config)
        metadata = {"format": "pt", METADATA_KEY: header.model_dump_json()}
        write_safetensors(path, self.tensors | {LEXICON: packed}, **metadata)


def stored_blueprint(path: Path) -> Blueprint:
    """A file that `Blueprint.write` made here, which needs no second check."""
    tensors, metadata = read_safetensors(TextFile.at(path))
    header, text = _unpack(tensors, metadata, path.name)
    is_list = text.startswith("[")
    lexicon = Vocabulary(json.loads(text)) if is_list else Subwords.from_json(text, header.config)
    return Blueprint(header.description, tensors, header.embedding, lexicon, header.config)


def as_saved(tensors: Tensors, metadata: dict[str, str], name: str) -> Saved:
    """Such a file from a user, to be checked like any other."""
    header, text = _unpack(tensors, metadata, name)
    try:
        if text.startswith("{"):
            tokenizer = Subwords.from_json(text, header.config).to_json()
            return Saved(tensors, tokenizer=tokenizer, config=header.config)
        words = [str(word) for word in json.loads(text)]
    except Exception:  # the tokenizers library raises nothing more specific
        raise _damaged(name) from None
    return Saved(_with_decoder(tensors, header.description.tied), words=words)


def _with_decoder(tensors: Tensors, tied: bool | None) -> Tensors:
    embedding = tensors.get("encoder.weight")
    return tensors | ({"decoder.weight": embedding} if tied and embedding else {})


def _unpack(tensors: Tensors, metadata: dict[str, str], name: str) -> tuple[Header, str]:
    """Takes the lexicon out of `tensors`."""
    try:
        if json.loads(metadata[METADATA_KEY])["format"] > FORMAT:
            raise InputError(f"{name} was written by a newer Biasline; upgrade to read it.")
        header = Header.model_validate_json(metadata[METADATA_KEY])
        return header, tensors.pop(LEXICON).read().numpy().tobytes().decode()
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(name) from None


def _damaged(name: str) -> DamagedError:
    return DamagedError(f"{name} has a damaged header; download it again.")
