"""A translation checkpoint: safetensors with the vocabularies and what continuing needs."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from biasline.domain.errors import DamagedError, InputError
from biasline.domain.schema import Schema
from biasline.domain.translation.settings import TranslationSettings
from biasline.models.checkpoints.lazy_tensors import LazyTensor, fingerprint
from biasline.models.checkpoints.trained import TRANSLATION_KEY
from biasline.translation.tokenizer import SentencePieceTokenizer

FORMAT = 1


class Header(Schema):
    """Seed and step fix the random numbers and the place in the data, so neither is stored."""

    format: int = FORMAT
    settings: TranslationSettings
    seed: int
    step: int
    tokens: int
    epoch: float
    learning_rate: float
    train_loss: float | None = None


@dataclass(frozen=True)
class TranslatorCheckpoint:
    header: Header
    weights: dict[str, Tensor]
    vocabularies: dict[str, SentencePieceTokenizer]
    optimiser: dict[str, Tensor]

    def tensor_hash(self) -> str:
        lazy = {key: LazyTensor.of(tensor) for key, tensor in self.weights.items()}
        return fingerprint(lazy, "The checkpoint")

    def to_bytes(self) -> bytes:
        pieces = {
            language: torch.frombuffer(bytearray(vocabulary.model), dtype=torch.uint8)
            for language, vocabulary in self.vocabularies.items()
        }
        parts = {"weights": self.weights, "pieces": pieces, "optimiser": self.optimiser}
        tensors = {f"{part}.{key}": t for part, named in parts.items() for key, t in named.items()}
        return save(tensors, metadata={TRANSLATION_KEY: self.header.model_dump_json()})


def read_checkpoint(path: Path, with_optimiser: bool = False) -> TranslatorCheckpoint:
    try:
        with safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(TRANSLATION_KEY)
            if text is None:
                raise InputError(f"{path.name} is not one of Biasline's translation checkpoints.")
            if json.loads(text)["format"] > FORMAT:
                raise InputError(f"{path.name} is from a newer Biasline; upgrade to read it.")
            keys = file.keys()

            def part(name: str) -> dict[str, Tensor]:
                ours = [key for key in keys if key.startswith(f"{name}.")]
                return {key.partition(".")[2]: file.get_tensor(key) for key in ours}

            pieces = {
                name: SentencePieceTokenizer(t.numpy().tobytes())
                for name, t in part("pieces").items()
            }
            optimiser = part("optimiser") if with_optimiser else {}
            return TranslatorCheckpoint(
                Header.model_validate_json(text), part("weights"), pieces, optimiser
            )
    except (SafetensorError, ValidationError, ValueError, KeyError, TypeError, RuntimeError):
        raise DamagedError(f"{path.name} is cut short or damaged; download it again.") from None
