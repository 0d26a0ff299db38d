"""Refusing to measure with versions of libraries under which the numbers could be wrong."""

from biasline.domain.requirements import installed, require, unmet

_ALWAYS = ("torch", "numpy", "scipy", "scikit-learn", "tokenizers")


def require_libraries(*more: str) -> None:
    """Those that every model needs, and `more`."""
    names = {*_ALWAYS, *more}
    if unmet("tokenizers") and installed("transformers"):  # which a new tokenizers alone breaks
        names.add("transformers")
    way_out = "send the weights to a server with a Logger"
    require("Measuring this model", *sorted(names), otherwise=way_out)
