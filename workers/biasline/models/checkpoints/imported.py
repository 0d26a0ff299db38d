"""A checked checkpoint in one form, whatever it came in, and the file that keeps it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from pydantic import JsonValue, ValidationError
from torch import Tensor

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.schema import Schema
from biasline.domain.studies.run import Dtype, ModelDescription
from biasline.models.adapters.batching import Budget
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Model
from biasline.models.checkpoints.lazy_tensors import (
    LazyTensor,
    RawCheckpoint,
    Tensors,
    write_safetensors,
)
from biasline.models.checkpoints.multimodal import body_of
from biasline.models.checkpoints.recurrent import build_model
from biasline.models.formats.safetensor_files import read_safetensors
from biasline.models.libraries import require_libraries
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime
from biasline.models.tokenizers.huggingface import HfTokenizer
from biasline.models.tokenizers.stored import IMPORTED_KEY, LEXICON

FORMAT = 2
"""Format 2 added adapters, and BOS and a set start token to the tokenizer, which static vectors
may now have too."""
METADATA_KEY = IMPORTED_KEY
_MERGED_EMBEDDING = "biasline.embedding"


class AdapterHeader(Schema):
    config: dict[str, JsonValue]
    base_hash: str
    embedding: str | None


class Header(Schema):
    format: int = FORMAT
    description: ModelDescription
    embedding: str
    config: dict[str, JsonValue] | None
    adapter: AdapterHeader | None = None


@dataclass(frozen=True)
class PeftAdapter:
    """`embedding` names the merged input embedding among `tensors`, unless it is the base's."""

    config: dict[str, Any]
    tensors: Tensors
    base_hash: str
    embedding: str | None = None
    has_tokenizer: bool = True  # one that is not its base's

    def with_embedding(self, merged: Tensor, of_base: LazyTensor) -> "PeftAdapter":
        """It is kept only if neither the base nor the adapter holds it already."""
        held: dict[str | None, LazyTensor] = {None: of_base}
        held |= self.tensors.items()
        for key, tensor in held.items():
            if tensor.shape == merged.shape and torch.equal(tensor.read().float(), merged):
                return replace(self, embedding=key)
        tensors = self.tensors | {_MERGED_EMBEDDING: LazyTensor.of(merged)}
        return replace(self, tensors=tensors, embedding=_MERGED_EMBEDDING)


@dataclass(frozen=True)
class ImportedCheckpoint:
    """`embedding` names the input embedding among `tensors`; a tied decoder is not among them.

    With an `adapter`, the tensors and the configuration are its base's, and are stored apart.
    """

    description: ModelDescription
    tensors: Tensors
    embedding: str
    tokenizer: Vocabulary | HfTokenizer
    config: dict[str, Any] | None = None
    parameters: Tensors | None = None  # the same under names that no container changes
    adapter: PeftAdapter | None = None

    @property
    def matrix(self) -> LazyTensor:
        """The input embedding."""
        if self.adapter and self.adapter.embedding:
            return self.adapter.tensors[self.adapter.embedding]
        return self.tensors[self.embedding]

    def running_in(self, dtype: Dtype | None) -> "ImportedCheckpoint":
        """With the precision that a user asked for; None leaves it as it is."""
        if dtype is None:
            return self
        if dtype != "float32" and self.description.family not in ("causal", "masked"):
            raise InputError(
                f"A {self.description.architecture} runs in float32; only a Transformer takes "
                "another dtype."
            )
        return replace(self, description=self.description.model_copy(update={"dtype": dtype}))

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
        if any(row >= self.matrix.shape[0] for row in tokenizer.added_start):
            raise InputError(f"The model has no embedding for the start token {start_token!r}.")
        described = self.description.model_copy(update={"start_token": tokenizer.start_token})
        return replace(self, tokenizer=tokenizer, description=described)

    def embeddings(self) -> VectorModel:
        """Enough for the embedding measures. Reads no other tensor."""
        return VectorModel(self.tokenizer, self.matrix.read(), self.description.family)

    def runtime(self, asked: Runtime = DEFAULT_RUNTIME) -> Runtime:
        """That of its model. Only a Transformer leaves the CPU, or float32."""
        described = self.description
        if asked.dtype == "bfloat16":
            described = self.running_in(asked.dtype).description
        if described.family in ("recurrent", "vectors") or isinstance(self.tokenizer, Vocabulary):
            return DEFAULT_RUNTIME
        start = self.tokenizer.start_tokens(self.matrix.shape[0])
        return replace(
            asked, dtype=described.dtype, start=start if described.family == "causal" else None
        )

    def network(self, dtype: str = "float32", name: str = "The adapter") -> tuple[Any, bool]:
        """A Transformer on the CPU, with any adapter merged; and whether it has its head."""
        from biasline.models.checkpoints import huggingface  # importing it takes seconds

        has_head = self.description.tied is not None
        if self.adapter is None:
            whole = huggingface.load_network(self.config or {}, self.tensors, dtype)
            return whole if has_head else body_of(whole), has_head
        require_libraries("peft")
        from biasline.models.checkpoints.peft_adapters import merge_adapter

        own = {key: t for key, t in self.adapter.tensors.items() if key != _MERGED_EMBEDDING}
        base = huggingface.load_network(self.config or {}, self.tensors)
        with huggingface.quietly():
            return merge_adapter(base, self.adapter.config, own, name, has_head)

    def model(self, runtime: Runtime = DEFAULT_RUNTIME) -> Model:
        tied, runtime = self.description.tied, self.runtime(runtime)
        if self.description.family == "vectors":
            return self.embeddings()
        if isinstance(self.tokenizer, HfTokenizer):
            from biasline.models.adapters.transformer import TransformerModel
            from biasline.models.checkpoints.huggingface import place_network

            network = place_network(self.network(runtime.dtype)[0], runtime)
            matrix = network.get_input_embeddings().weight.data.cpu()
            words = VectorModel(self.tokenizer, matrix, self.description.family)
            budget = Budget.fitted(runtime, *matrix.shape)
            return TransformerModel(words, self.tokenizer, network, tied, runtime, budget)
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
        tensors = self.tensors | {LEXICON: packed}
        if adapter := self.adapter:
            header = header.model_copy(
                update={"config": None, "adapter": AdapterHeader.model_validate(adapter)}
            )
            tensors = adapter.tensors | ({LEXICON: packed} if adapter.has_tokenizer else {})
        write_safetensors(path, tensors, format="pt", **{METADATA_KEY: header.model_dump_json()})


def read_imported(path: Path, base: Path | None = None, mapped: bool = True) -> ImportedCheckpoint:
    """A file that `ImportedCheckpoint.write` made here, which needs no second check."""
    tensors, metadata = read_safetensors(TextFile.at(path), mapped)
    header, text = _unpack(tensors, metadata, path.name)
    if header.adapter:
        if base is None:
            raise DamagedError("A stored adapter has lost its base; run `biasline doctor`.")
        below = read_imported(base, mapped=mapped)
        adapter = PeftAdapter(**dict(header.adapter), tensors=tensors, has_tokenizer=bool(text))
        words = HfTokenizer.from_json(text) if text else below.tokenizer
        return replace(below, description=header.description, tokenizer=words, adapter=adapter)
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
    if adapter := header.adapter:
        tensors.pop(_MERGED_EMBEDDING, None)
        own = dict(adapter.config)
        return RawCheckpoint(
            tensors, tokenizer=text or None, adapter=own, base_hash=adapter.base_hash
        )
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
    """Takes the tokenizer out of `tensors`. It is empty for an adapter that has its base's."""
    try:
        if json.loads(metadata[METADATA_KEY])["format"] > FORMAT:
            raise InputError(f"{name} was written by a newer Biasline; upgrade to read it.")
        header = Header.model_validate_json(metadata[METADATA_KEY])
        if header.adapter and LEXICON not in tensors:
            return header, ""
        return header, tensors.pop(LEXICON).read().numpy().tobytes().decode()
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(name) from None


def _damaged(name: str) -> DamagedError:
    return DamagedError(f"{name} has a damaged header; download it again.")
