"""Finding the weights in what was unpickled: a state dict, a wrapper around one, or a module."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from biasline.domain.errors import DamagedError, InputError, LimitError
from biasline.domain.formatting import listing
from biasline.models.checkpoints.lazy_tensors import FACTS, LazyTensor, RawCheckpoint, Tensors
from biasline.models.formats.pickles import StandIn

MODULE_LIMIT = 100_000

_WRAPPERS = (
    "state_dict",
    "model_state_dict",
    "model",
    "model_state",
    "module",
    "net",
    "weights",
    "app",
)
_SETTINGS = ("args", "config", "hyper_parameters")
_NUMPY = {"i4": "<i", "i8": "<q", "u4": "<I", "u8": "<Q", "f4": "<f", "f8": "<d"}
_ACTIVATION = re.compile(r"torch\.nn\.modules\.(?:activation|normalization)\.(\w{1,40})")
_DEPTH_LIMIT = 50
_NAME_LIMIT = 1_000


@dataclass(frozen=True, eq=False)
class Storage:
    dtype: torch.dtype
    count: int
    read: Callable[[], Tensor]


def find_weights(content: Any, name: str) -> RawCheckpoint:
    """Plain values met on the way down, such as `step`, come back as facts."""
    facts: dict[str, Any] = {}
    warnings: list[str] = []
    for _ in range(_DEPTH_LIMIT):
        if _is_module(content):
            tensors = _module_tensors(content, name)
            return RawCheckpoint(
                tensors, facts, warnings=warnings, activations=_activations(content)
            )
        entries = _entries(content)
        for settings in (entries.get(key) for key in _SETTINGS):
            seed = _entries(settings.state if isinstance(settings, StandIn) else settings).get(
                "seed"
            )
            facts |= {} if seed is None else {"seed": seed}
        facts |= {key: _scalar(value, name) for key, value in entries.items() if key in FACTS}
        if "model_args" in entries:  # nanoGPT's
            facts |= {key: _entries(entries.get(key)) for key in ("model_args", "config")}
        inner = {key: value for key, value in entries.items() if _is_model(value, name)}
        preferred = [key for key in _WRAPPERS if key in inner or _entries(entries.get(key))]
        if not preferred and (tensors := _tensors_in(entries, name)) and not inner:
            return RawCheckpoint(tensors, facts, warnings=warnings)
        if not preferred and len(inner) > 1:
            raise InputError(
                f"{name} holds several sets of weights ({listing(list(inner), 4)}), and none is "
                "called model or state_dict; save the one to measure."
            )
        if not (keys := preferred or list(inner)):
            break
        if others := [repr(key[:40]) for key in inner if key != keys[0]]:
            warnings.append(f"The weights under {keys[0]!r} are used, not {listing(others, 3)}.")
        content = entries[keys[0]]
    raise InputError(f"{name} holds no named tensors; save the model's state_dict().")


def _scalar(value: Any, name: str) -> Any:
    """A step is often a NumPy scalar or a tensor of one element."""
    if layout := _layout(value):
        tensor = _tensor(layout, "step", name)
        return tensor.read().item() if tensor.count == 1 else None
    match value:
        case StandIn(arguments=(StandIn(maker="numpy.dtype", arguments=(str(kind), *_)), data)):
            data = data.arguments[0] if isinstance(data, StandIn) and data.arguments else data
            data = data.encode("latin1", "replace") if isinstance(data, str) else data
            if kind in _NUMPY and isinstance(data, bytes) and len(data) == int(kind[1]):
                return struct.unpack(_NUMPY[kind], data)[0]
    return value


def _entries(value: Any) -> dict[str, Any]:
    """Of a dictionary, or by position of a list, as in `torch.save([model, optimizer])`."""
    if isinstance(value, list | tuple):
        return {str(index): item for index, item in enumerate(value[:100])}
    entries = value.entries if isinstance(value, StandIn) else value
    pairs = entries.items() if isinstance(entries, dict) else ()
    return {key: item for key, item in pairs if isinstance(key, str) and len(key) < _NAME_LIMIT}


def _is_module(value: Any) -> bool:
    return (
        isinstance(value, StandIn) and isinstance(value.state, dict) and "_modules" in value.state
    )


def _is_model(value: Any, name: str) -> bool:
    if _is_module(value):  # a loss is a module too, but has no weights
        return bool(_module_tensors(value, name))
    entries = value.entries if isinstance(value, StandIn) else value
    first = next(iter(entries.items()), None) if isinstance(entries, dict) else None
    is_state_dict = first is not None and isinstance(first[0], str) and "." in first[0]
    return bool(is_state_dict and first and _layout(first[1]))


def _activations(module: StandIn) -> list[str]:
    children = filter(_is_module, _entries(module.state["_modules"]).values())
    found = (_ACTIVATION.fullmatch(child.maker) for child in children)
    return [match[1] for match in found if match and "Softmax" not in match[1]]


def _module_tensors(root: StandIn, name: str) -> Tensors:
    """The names that the module's `state_dict()` would give."""
    tensors: Tensors = {}
    pending, seen = [("", root)], 0
    while pending:
        prefix, module = pending.pop()
        own = _entries(module.state.get("_parameters")) | _entries(module.state.get("_buffers"))
        children = _entries(module.state["_modules"])
        seen += 1 + len(own) + len(children)
        if seen > MODULE_LIMIT or len(prefix) > _NAME_LIMIT:
            raise LimitError(
                f"{name} is over the limit of {MODULE_LIMIT:,} modules, or one holds itself; save "
                "the model's state_dict()."
            )
        tensors |= {prefix + key: tensor for key, tensor in _tensors_in(own, name).items()}
        pending += [(f"{prefix}{key}.", m) for key, m in children.items() if _is_module(m)]
    return tensors


def _tensors_in(entries: dict[str, Any], name: str) -> Tensors:
    layouts = {key: _layout(value) for key, value in entries.items()}
    return {key: _tensor(layout, key, name) for key, layout in layouts.items() if layout}


def _layout(value: Any) -> tuple[Any, ...] | None:
    """Storage, offset, shape and strides, from however many wrappers each version puts on."""
    for _ in range(4):
        if not isinstance(value, StandIn) or not value.maker.startswith("torch."):
            return None
        # Before 0.4 a tensor was made empty, and then given its content as state.
        parts = value.arguments or (value.state if isinstance(value.state, tuple) else ())
        if value.maker.endswith("_rebuild_from_type_v2") and len(parts) > 2:
            parts = parts[2] if isinstance(parts[2], tuple) else ()
        if parts and isinstance(parts[0], Storage):
            return () if value.maker.endswith("_v3") else parts[:4]  # v3: float8 and the like
        value = parts[0] if parts else None
    return None


def _tensor(layout: tuple[Any, ...], key: str, name: str) -> LazyTensor:
    damaged = DamagedError(f"{name} is damaged: {key!r} claims more than is stored; save it again.")
    if len(layout) < 4:
        raise damaged
    storage, offset = layout[:2]
    shape, strides = (_numbers(part) for part in layout[2:])
    if shape is None or strides is None or len(shape) != len(strides) or not _numbers([offset]):
        raise damaged
    if 0 in shape:
        return LazyTensor(shape, storage.dtype, lambda: torch.empty(0, dtype=storage.dtype))
    last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if last >= storage.count or math.prod(shape) > storage.count:
        raise damaged

    def read() -> Tensor:
        values: Tensor = storage.read()[offset:]
        return values.as_strided(shape, strides)

    return LazyTensor(shape, storage.dtype, read)


def _numbers(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, StandIn) and value.arguments:  # a torch.Size
        value = value.arguments[0]
    if not isinstance(value, list | tuple) or len(value) > 8:
        return None
    return tuple(value) if all(type(n) is int and 0 <= n < 2**48 for n in value) else None
