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
from biasline.domain.schema import Schema
from biasline.domain.studies.study import ModelDescription
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Model
from biasline.models.checkpoints.lazy_tensors import (
    LazyTensor,
    RawCheckpoint,
    Tensors,
    write_safetensors,
)
from biasline.models.checkpoints.recurrent import build_model
from biasline.models.formats.safetensor_files import read_safetensors
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime, StartTokens
from biasline.models.tokenizers.huggingface import HfTokenizer
from biasline.models.tokenizers.stored import IMPORTED_KEY, LEXICON

FORMAT = 2
"""Format 2 added BOS and a set start token to the tokenizer, and allows one for static vectors."""
METADATA_KEY = IMPORTED_KEY


class Header(Schema):
    format: int = FORMAT
    description: ModelDescription
    embedding: str
    config: dict[str, JsonValue] | None


@dataclass(frozen=True)
class ImportedCheckpoint:
    """`embedding` names the input embedding among `tensors`; a tied decoder is not among them."""

    description: ModelDescription
    tensors: Tensors
    embedding: str
    tokenizer: Vocabulary | HfTokenizer
    config: dict[str, Any] | None = None
    parameters: Tensors | None = None  # the same under names that no container changes

    def starting_with(self, start_token: str | None) -> "ImportedCheckpoint":
        """With the start token that a user set: None leaves it to the rule, and "" is none."""
        if start_token is None:
            return self
        if self.description.family != "causal" or not isinstance(self.tokenizer, HfTokenizer):
            raise InputError(
                f"Only a causal Transformer has a start token, and this is a "
                f"{self.description.architecture}; leave the start token out."
            )
        tokenizer = self.tokenizer.starting_with(start_token)
        if any(row >= self.tensors[self.embedding].shape[0] for row in tokenizer.added_start):
            raise InputError(f"The model has no embedding for the start token {start_token!r}.")
        described = self.description.model_copy(update={"start_token": tokenizer.start_token})
        return replace(self, tokenizer=tokenizer, description=described)

    def embeddings(self) -> VectorModel:
        """Enough for the embedding measures. Reads no other tensor."""
        matrix = self.tensors[self.embedding].read()
        return VectorModel(self.tokenizer, matrix, self.description.family)

    def model(self, runtime: Runtime = DEFAULT_RUNTIME) -> Model:
        tied, family = self.description.tied, self.description.family
        if family in ("recurrent", "vectors") and runtime != DEFAULT_RUNTIME:
            raise InputError(
                f"A {self.description.architecture} runs on the CPU in float32; only a Transformer "
                "takes another runtime."
            )
        if self.description.family == "vectors":
            return self.embeddings()
        if isinstance(self.tokenizer, HfTokenizer):
            from biasline.models.adapters.transformer import TransformerModel
            from biasline.models.checkpoints.huggingface import (
                load_network,  # importing it takes seconds
            )

            network = load_network(self.config or {}, self.tensors, tied is not None, runtime)
            matrix = network.get_input_embeddings().weight.data
            words = VectorModel(self.tokenizer, matrix, self.description.family)
            read_first = self.tokenizer.start(len(matrix)), self.tokenizer.added_start
            start = StartTokens(*map(self.tokenizer.spelled, read_first))
            runtime = replace(runtime, start=start if family == "causal" else None)
            return TransformerModel(words, self.tokenizer, network, tied, runtime)
        weights = {key: tensor.read() for key, tensor in _with_decoder(self.tensors, tied).items()}
        return build_model(weights, self.tokenizer, "the checkpoint", "its vocabulary")

    def write(self, path: Path) -> None:
        tokenizer = self.tokenizer
        text = (
            tokenizer.to_json()
            if isinstance(tokenizer, HfTokenizer)
            else json.dumps(tokenizer.words)
        )
        packed = LazyTensor.of(torch.frombuffer(bytearray(text.encode()), dtype=torch.uint8))
        header = Header(description=self.description, embedding=self.embedding, config=self.config)
        metadata = {"format": "pt", METADATA_KEY: header.model_dump_json()}
        write_safetensors(path, self.tensors | {LEXICON: packed}, **metadata)


def read_imported(path: Path) -> ImportedCheckpoint:
    """A file that `ImportedCheckpoint.write` made here, which needs no second check."""
    tensors, metadata = read_safetensors(TextFile.at(path))
    header, text = _unpack(tensors, metadata, path.name)
    is_list = text.startswith("[")
    tokenizer = (
        Vocabulary(json.loads(text)) if is_list else HfTokenizer.from_json(text, header.config)
    )
    return ImportedCheckpoint(
        header.description, tensors, header.embedding, tokenizer, header.config
    )


def as_saved(tensors: Tensors, metadata: dict[str, str], name: str) -> RawCheckpoint:
    """Such a file from a user, to be checked like any other."""
    header, text = _unpack(tensors, metadata, name)
    try:
        if text.startswith("{"):
            tokenizer = HfTokenizer.from_json(text, header.config).to_json()
            return RawCheckpoint(tensors, tokenizer=tokenizer, config=header.config)
        words = [str(word) for word in json.loads(text)]
    except Exception:  # the tokenizers library raises nothing more specific
        raise _damaged(name) from None
    return RawCheckpoint(_with_decoder(tensors, header.description.tied), words=words)


def _with_decoder(tensors: Tensors, tied: bool | None) -> Tensors:
    embedding = tensors.get("encoder.weight")
    return tensors | ({"decoder.weight": embedding} if tied and embedding else {})


def _unpack(tensors: Tensors, metadata: dict[str, str], name: str) -> tuple[Header, str]:
    """Takes the tokenizer out of `tensors`."""
    try:
        if json.loads(metadata[METADATA_KEY])["format"] > FORMAT:
            raise InputError(f"{name} was written by a newer Biasline; upgrade to read it.")
        header = Header.model_validate_json(metadata[METADATA_KEY])
        return header, tensors.pop(LEXICON).read().numpy().tobytes().decode()
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(name) from None


def _damaged(name: str) -> DamagedError:
    return DamagedError(f"{name} has a damaged header; download it again.")
