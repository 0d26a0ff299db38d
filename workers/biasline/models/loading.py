"""Opening a checkpoint file as a model, without running anything that the file holds."""

import argparse
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from biasline.corpus.vocabulary import load_vocabulary
from biasline.domain.errors import InputError
from biasline.models.adapter import Model
from biasline.models.snapshots import read_snapshot
from biasline.models.state_dicts import build_model

_WRAPPERS = ("state_dict", "model_state_dict", "model")


def load_model(path: Path, vocab: Path | None = None) -> Model:
    """A Biasline checkpoint, or a state dict (torch or safetensors) with its vocabulary file."""
    if not path.is_file():
        problem = f"{path} is a folder" if path.is_dir() else f"There is no file {path}"
        raise InputError(f"{problem}; give the path of one checkpoint file.")
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"  # eight bytes of length, then a JSON header
    try:
        snapshot = read_snapshot(path) if is_safetensors else None
        if snapshot and vocab and load_vocabulary(vocab).words != snapshot.header.words:
            raise InputError(f"{path.name} carries its own, different vocabulary; drop --vocab.")
        if snapshot:
            return snapshot.model(path.name)
        tensors = load_file(path) if is_safetensors else _read_torch(path)
    except SafetensorError:
        raise InputError(f"{path.name} is cut short or damaged; copy it again.") from None
    if vocab is None:
        raise InputError(f"{path.name} holds no vocabulary; give its word list with --vocab.")
    return build_model(tensors, load_vocabulary(vocab), path.name, vocab.name)


def _read_torch(path: Path) -> Mapping[str, Tensor]:
    try:
        with warnings.catch_warnings(), torch.serialization.safe_globals([argparse.Namespace]):
            warnings.simplefilter("ignore")
            content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # a damaged pickle can raise nearly anything
        raise InputError(
            f"{path.name} is not a state dict that can be read without running code (it may be "
            "damaged, or a whole pickled model); save it with torch.save(model.state_dict(), ...)."
        ) from None
    for key in _WRAPPERS:
        if isinstance(content, Mapping) and isinstance(content.get(key), Mapping):
            content = content[key]
    if isinstance(content, Mapping):
        tensors = {str(key): value for key, value in content.items() if isinstance(value, Tensor)}
        if tensors:
            return tensors
    raise InputError(f"{path.name} holds no named tensors; save the model's state_dict().")
