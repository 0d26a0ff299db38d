"""The one model that a job's process holds. The next job often needs the same."""

import ctypes
import gc
import sys
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar, cast

from biasline.store.blobs.files import stamp_of

T = TypeVar("T")

_held: dict[Hashable, Any] = {}


def held_model(path: Path, load: Callable[[], T], purpose: str = "") -> T:
    """Any other is dropped first. So is one whose file, which may be mapped, has changed."""
    key = path, stamp_of(path), purpose
    if key not in _held:
        drop_model()
        _held[key] = load()
    return cast(T, _held[key])


def drop_model() -> None:
    if _held:
        _held.clear()
        gc.collect()  # a network's hooks refer to it in cycles
        # glibc would keep the freed weights, and fit the next model's in among them badly.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)
