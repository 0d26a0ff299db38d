"""Biasline's own checkpoint file: safetensors with the vocabulary and what continuing needs."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.presets import TrainingSettings
from biasline.domain.schema import Schema
from biasline.models.adapters.recurrent import RecurrentModel
from biasline.models.checkpoints.lazy_tensors import LazyTensor, RawCheckpoint, Tensors, fingerprint
from biasline.models.checkpoints.recurrent import build_model
from biasline.models.tokenizers.stored import TRAINED_KEY

FORMAT = 1
METADATA_KEY = TRAINED_KEY
TRANSLATION_KEY = "biasline-translation"
_STATE = "state."


class Header(Schema):
    """Seed and step fix the random numbers and the place in the data, so neither is stored."""

    format: int = FORMAT
    words: tuple[str, ...]
    settings: TrainingSettings
    seed: int
    step: int
    tokens: int
    epoch: float
    learning_rate: float
    best_validation_loss: float | None = None
    train_loss: float | None = None


@dataclass(frozen=True)
class TrainingCheckpoint:
    """`weights` has word_language_model's names; `state` is the LSTM's carried hidden state."""

    header: Header
    weights: dict[str, Tensor]
    state: dict[str, Tensor]

    def model(self, name: str = "the checkpoint") -> RecurrentModel:
        return build_model(self.weights, Vocabulary(self.header.words), name, "its vocabulary")

    def tensor_hash(self) -> str:
        lazy = {key: LazyTensor.of(tensor) for key, tensor in self.weights.items()}
        return fingerprint(lazy, "The checkpoint")

    def to_bytes(self) -> bytes:
        tensors = self.weights | {_STATE + key: value for key, value in self.state.items()}
        return save(tensors, metadata={METADATA_KEY: self.header.model_dump_json()})


def read_checkpoint(path: Path) -> TrainingCheckpoint | None:
    """The snapshot in a safetensors file, or None if another program wrote that file."""
    with safe_open(path, "pt") as file:
        text = (file.metadata() or {}).get(METADATA_KEY)
    if text is None:
        return None
    header, weights = _parse_header(text, path.name), load_file(path)
    names = [key for key in weights if key.startswith(_STATE)]
    return TrainingCheckpoint(
        header, weights, {key.removeprefix(_STATE): weights.pop(key) for key in names}
    )


def as_saved(tensors: Tensors, metadata: dict[str, str], name: str) -> RawCheckpoint:
    """The same file as a checkpoint to measure or import."""
    header = _parse_header(metadata[METADATA_KEY], name)
    weights = {key: tensor for key, tensor in tensors.items() if not key.startswith(_STATE)}
    facts = header.model_dump(include={"seed", "step", "tokens", "epoch"})
    return RawCheckpoint(weights, facts, list(header.words))


def _parse_header(text: str, name: str) -> Header:
    try:
        if json.loads(text)["format"] > FORMAT:
            raise InputError(f"{name} was written by a newer Biasline; upgrade to read it.")
        return Header.model_validate_json(text)
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError):
        raise DamagedError(f"{name} has a damaged header; download it again.") from None
