"""What users call from their own code: a logger, a Trainer callback, and measuring in memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biasline.integrations.logger import Logger
    from biasline.integrations.notebook import measure
    from biasline.integrations.trainer import BiaslineCallback
    from biasline.models.adapters.custom import CustomModel

__all__ = ["BiaslineCallback", "CustomModel", "Logger", "measure"]

_MODULES = {
    "BiaslineCallback": "integrations.trainer",
    "CustomModel": "models.adapters.custom",
    "Logger": "integrations.logger",
    "measure": "integrations.notebook",
}


def __getattr__(name: str) -> Any:
    """On first use, so that a logger does not wait for transformers to load."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"biasline.{_MODULES[name]}"), name)
