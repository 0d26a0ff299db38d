"""Tensors that stay in their files until they are read, one at a time."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from biasline.domain.errors import InputError

DTYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}
"""By their names in safetensors."""

STEP_NAMES = ("global_step", "step", "iter_num", "iteration", "num_updates")
TOKEN_NAMES = ("num_input_tokens_seen", "tokens_seen", "tokens")
FACTS = (*STEP_NAMES, *TOKEN_NAMES, "epoch", "seed")
"""What training scripts call the values that place a checkpoint, the most trusted first."""

_WRAPPERS = ("module", "model", "_forward_module")
_INSERTED = re.compile(r"(?<![^.])(_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class LazyTensor:
    shape: tuple[int, ...]
    dtype: torch.dtype
    read: Callable[[], Tensor]

    @classmethod
    def of(cls, tensor: Tensor) -> "LazyTensor":
        return cls(tuple(tensor.shape), tensor.dtype, lambda: tensor.detach().cpu())

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        return self.count * self.dtype.itemsize


Tensors = dict[str, LazyTensor]


@dataclass
class RawCheckpoint:
    """What a checkpoint's weight files hold. `facts` are its other values, such as `step`."""

    tensors: Tensors
    facts: dict[str, Any] = field(default_factory=dict)
    words: list[str] | None = None
    tokenizer: str | None = None  # as `Subwords.to_json` writes it
    config: dict[str, Any] | None = None
    adapter: dict[str, Any] | None = None  # a PEFT adapter's configuration
    base_hash: str | None = None  # of the weights that a stored adapter was checked on
    hub_tokenizer: str | None = None  # the model whose tokenizer it has unless one is given
    warnings: list[str] = field(default_factory=list)
    activations: list[str] = field(default_factory=list)  # of a whole module; they have no weights


def unwrap(tensors: Mapping[str, LazyTensor]) -> Tensors:
    """Drop the prefixes that DataParallel, torch.compile, FSDP and Lightning add."""
    plain = {_INSERTED.sub("", key): tensor for key, tensor in tensors.items()}
    while len(firsts := {key.partition(".")[0] for key in plain}) == 1 and firsts < {*_WRAPPERS}:
        plain = {key.partition(".")[2]: tensor for key, tensor in plain.items()}
    return plain


def fingerprint(tensors: Mapping[str, LazyTensor], name: str) -> str:
    """The SHA-256 of names, shapes and float32 values. Refuses NaN and infinity on the way."""
    sha = hashlib.sha256()
    for key, tensor in sorted(tensors.items()):
        sha.update(f"{key}{tensor.shape}".encode(errors="replace"))
        for piece in tensor.read().reshape(-1).split(_AT_ONCE):
            values = piece.float().contiguous()
            require_finite(values, key, name)
            sha.update(values.numpy().data)
    return sha.hexdigest()


def require_finite(values: Tensor, key: str, name: str) -> None:
    if not values.isfinite().all():
        raise InputError(f"{name} has NaN or infinity in {key}; use an earlier checkpoint.")


def write_safetensors(path: Path, tensors: Mapping[str, LazyTensor], **metadata: str) -> None:
    """The library's writer needs every tensor in memory at once; this one needs one."""
    names = {dtype: name for name, dtype in DTYPES.items()}
    # Widest first, so that each tensor is aligned.
    ordered = sorted(tensors.items(), key=lambda item: (-item[1].dtype.itemsize, item[0]))
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for key, tensor in ordered:
        offsets = [end, end := end + tensor.size]
        header[key] = {"dtype": names[tensor.dtype], "shape": tensor.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for _, tensor in ordered:
            if tensor.size:
                file.write(tensor.read().reshape(-1).contiguous().view(torch.uint8).numpy().data)
