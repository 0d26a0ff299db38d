"""Refusing to measure with versions of libraries under which the numbers could be wrong."""

from biasline.domain.requirements import require

_ALWAYS = ("torch", "numpy", "scipy", "scikit-learn", "tokenizers")


def require_libraries(*more: str) -> None:
    """Those that every model needs, and `more`."""
    way_out = "send the weights to a server with a Logger"
    require("Measuring this model", *_ALWAYS, *more, otherwise=way_out)
