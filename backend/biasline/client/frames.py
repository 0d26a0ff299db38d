"""An export as a pandas DataFrame."""

import json
from typing import Any

_TYPES = {
    "Int64": ("seed", "step", "tokens", "unit", "k"),
    "float64": ("epoch", "value", "low", "high"),
    "boolean": ("generated", "selected", "older"),
}


def as_dataframe(export: bytes) -> Any:
    """From JSON, in which a word like “null” stays a word. `attrs` has the signatures."""
    import pandas  # slow to import, and seldom needed

    content = json.loads(export)
    frame = pandas.DataFrame(content["results"], dtype=object)
    types = {name: kind for kind, names in _TYPES.items() for name in names}
    frame = frame.astype({name: types.get(name, "string") for name in frame.columns})
    frame.attrs["signatures"] = content["signatures"]
    return frame
