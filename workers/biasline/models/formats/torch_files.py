"""The two containers of `torch.save`: a zip file, and the run of pickles from before 1.6."""

import io
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any

import torch
from torch import Tensor

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError, LimitError
from biasline.domain.files.archives import ZIP_FAULTS, Limits
from biasline.domain.importing.file_types import TORCH_MAGIC
from biasline.models.checkpoints.lazy_tensors import RawCheckpoint
from biasline.models.formats import pickles
from biasline.models.formats.pickled_models import Storage, find_weights

_STORAGES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
    "Untyped": torch.uint8,
}
_SHARING_LIMIT = 8
"""How many times its file's content a model's tensors may add up to, by sharing storage."""


@dataclass
class _Storages:
    """The storages that a pickle refers to, by key. `read` gives the bytes of one."""

    name: str
    read: Callable[[str], bytearray]

    def __post_init__(self) -> None:
        self.sizes: dict[str, tuple[torch.dtype, int]] = {}
        # Weights flattened for cuDNN all lie in one storage, and are read one after another.
        self._bytes = lru_cache(maxsize=1)(self.read)

    def resolve(self, reference: Any) -> Any:
        if reference[0] == "module":  # a class with its source code, which is not looked at
            return reference[1]
        _, kind, key, _device, count, *view = reference
        dtype = _STORAGES.get(kind.name.removesuffix("Storage"))
        if dtype is None:
            raise InputError(
                f"{self.name} holds quantised or complex numbers; save it in float32, float16 or "
                "bfloat16."
            )
        _, start, length = view[0] if view and view[0] else (key, 0, count)
        if not all(type(n) is int for n in (count, start, length)) or not isinstance(key, str):
            raise TypeError
        known = self.sizes.setdefault(key, (dtype, count))
        if known != (dtype, count) or min(start, length) < 0 or start + length > count:
            raise ValueError

        def read() -> Tensor:
            return torch.frombuffer(self._bytes(key), dtype=dtype)[start : start + length]

        return Storage(dtype, length, read)

    def size(self, key: str) -> int:
        dtype, count = self.sizes[key]
        return count * dtype.itemsize

    def saved(self, content: Any) -> RawCheckpoint:
        saved = find_weights(content, self.name)
        room = _SHARING_LIMIT * sum(map(self.size, self.sizes))
        if sum(tensor.size for tensor in saved.tensors.values()) > room:
            raise LimitError(
                f"The tensors in {self.name} add up to over {_SHARING_LIMIT} times what it stores; "
                "save each weight once."
            )
        return saved


def read_torch_zip(file: TextFile, limits: Limits) -> RawCheckpoint:
    def entry(inner: str) -> bytearray:
        try:
            with zipfile.ZipFile(file.path) as archive, archive.open(root + inner) as stream:
                return _exactly(stream, sizes[root + inner], file.name)
        except (*ZIP_FAULTS, KeyError, zlib.error):
            raise _damaged(file.name) from None

    try:
        with zipfile.ZipFile(file.path) as archive:
            sizes = {info.filename: info.file_size for info in archive.infolist()}
    except ZIP_FAULTS:
        raise _damaged(file.name) from None
    limits.check_size(sum(sizes.values()), file)
    root = next(iter(sizes), "").partition("/")[0] + "/"
    if root + "constants.pkl" in sizes:
        raise InputError(f"{file.name} is a TorchScript program; save its state_dict() instead.")
    if root + "byteorder" in sizes and entry("byteorder") != b"little":
        raise _big_endian(file.name)
    storages = _Storages(file.name, lambda key: entry(f"data/{key}"))
    content = pickles.load(io.BytesIO(entry("data.pkl")), file.name, storages.resolve)
    if any(sizes.get(f"{root}data/{key}") != storages.size(key) for key in storages.sizes):
        raise _damaged(file.name)
    return storages.saved(content)


def read_torch_legacy(file: TextFile) -> RawCheckpoint:
    """Five pickles (magic, version, system, content, storage keys), then each storage."""
    starts: dict[str, int] = {}

    def read(key: str) -> bytearray:
        with file.path.open("rb") as stream:
            stream.seek(starts[key])
            return _exactly(stream, storages.size(key), file.name)

    storages = _Storages(file.name, read)
    with file.path.open("rb") as stream:
        is_torch = TORCH_MAGIC in stream.peek(32)[:32]
        pickles.load(stream, file.name, storages.resolve)
        if not is_torch:
            raise InputError(
                f"{file.name} is a pickle that torch.save did not write; save a model with "
                "torch.save, or word vectors in word2vec's format."
            )
        _, system, content, keys = (
            pickles.load(stream, file.name, storages.resolve) for _ in "1234"
        )
        if isinstance(system, dict) and system.get("little_endian") is False:
            raise _big_endian(file.name)
        if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
            raise _damaged(file.name)
        if sorted(keys) != sorted(storages.sizes):
            raise _damaged(file.name)
        for key in keys:
            count = int.from_bytes(stream.read(8), "little")
            starts[key] = stream.tell()
            end = starts[key] + storages.size(key)
            if count != storages.sizes[key][1] or end > file.path.stat().st_size:
                raise _damaged(file.name)
            stream.seek(end)
    return storages.saved(content)


def _exactly(stream: IO[bytes], size: int, name: str) -> bytearray:
    """Grows as the bytes come, so that a false size costs nothing."""
    content = bytearray()
    while len(content) < size:
        if not (piece := stream.read(min(1 << 24, size - len(content)))):
            raise _damaged(name)
        content += piece
    return content


def _damaged(name: str) -> DamagedError:
    return DamagedError(f"{name} is cut short or damaged; copy it again.")


def _big_endian(name: str) -> InputError:
    return InputError(f"{name} was saved on a big-endian machine; save it as safetensors there.")
