"""Reading safetensors files, whether Biasline or another program wrote them."""

import json
from functools import partial
from typing import Any

from safetensors import SafetensorError, safe_open

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.importing.unsupported import ZERO_3
from biasline.models.checkpoints.lazy_tensors import DTYPES, LazyTensor, Tensors
from biasline.models.libraries import require_libraries


def read_safetensors(file: TextFile, mapped: bool = True) -> tuple[Tensors, dict[str, str]]:
    """The tensors and the metadata. The library checks the header against the file's size.

    A file that is `mapped` is read only where it is used, but then stays in memory.
    """
    require_libraries("safetensors")
    try:
        opened: Any = safe_open(file.path, "pt", backend="mmap" if mapped else "pread")
    except SafetensorError:
        raise DamagedError(
            f"{file.name} is cut short or damaged, as its header does not fit its "
            f"{file.path.stat().st_size:,} bytes; copy it again."
        ) from None
    tensors = {}
    for key in opened.offset_keys():
        view = opened.get_slice(key)
        if view.get_dtype() not in DTYPES:
            raise InputError(
                f"{file.name} holds {view.get_dtype()} numbers; save it in float32, float16 or "
                "bfloat16."
            )
        shape, dtype = tuple(view.get_shape()), DTYPES[view.get_dtype()]
        if 0 not in shape:
            tensors[key] = LazyTensor(shape, dtype, partial(opened.get_tensor, key))
    if 2 * len(tensors) < len(opened.offset_keys()):  # a rank saved its placeholders
        raise InputError(f"{file.name} {ZERO_3}.")
    metadata = opened.metadata() or {}
    # `save_model` keeps one of a tied pair, and notes the other's name.
    aliases = {key: tensors[kept] for key, kept in metadata.items() if kept in tensors}
    return aliases | tensors, metadata


def numbers_in(metadata: dict[str, str]) -> dict[str, Any]:
    """The entries that are numbers written as text, such as `step`."""
    found = {}
    for key, text in metadata.items():
        if len(text) < 40 and text[:1].isdigit():
            try:
                found[key] = json.loads(text)
            except ValueError:
                continue
    return found
