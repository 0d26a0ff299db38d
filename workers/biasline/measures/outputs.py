"""Turning what a measure's function returns into a result, and checking it against its spec."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from biasline.domain.errors import InputError
from biasline.domain.field_errors import first_error
from biasline.domain.formatting import plural
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import INTERVAL_ENDS, Dimension, MeasureSpec, Output

_DEFAULT_DIMS: tuple[Dimension, ...] = ("item", "category")
_NOT_FINITE = "the measure gave no finite number"


def read_output(spec: MeasureSpec, returned: object) -> tuple[MeasureOutput, MeasureSpec]:
    """The result, and the spec with any output that it did not declare.

    A function returns a `MeasureOutput`, or a mapping from each quantity's name to a number, an
    `Estimate`, None, a list, a mapping from labels to any of those, or a mapping of such mappings.
    """
    if isinstance(returned, MeasureOutput):
        return returned, spec
    if not isinstance(returned, Mapping):
        raise InputError(
            f"The measure {spec.name} returned a {type(returned).__name__}; return a dictionary "
            'like {"my_score": 0.5}.'
        )
    found, outputs = MeasureOutput(), {}
    try:
        for name, value in returned.items():
            outputs[name] = _read(name, value, spec.outputs.get(name), found)
        return found, spec.with_outputs(outputs)
    except ValidationError as error:
        cause = str(first_error(error.errors()))
    except (TypeError, ValueError) as error:
        cause = f"its quantity {name!r} cannot be read: {error}."
    raise InputError(f"The measure {spec.name} gave no usable result, as {cause}")


def _read(name: str, value: Any, declared: Output | None, found: MeasureOutput) -> Output:
    """Adds the quantity to `found`."""
    cells, depth = _cells(value), _depth(value)
    if depth > len(_DEFAULT_DIMS):
        raise ValueError(f"it has {depth} dimensions, and the limit is {len(_DEFAULT_DIMS)}")
    if any(len(place) != depth for place in cells):
        raise ValueError("its values are not all at the same depth")
    if depth and name.endswith(tuple(INTERVAL_ENDS)):
        raise ValueError("names that end in _low or _high are kept for the ends of intervals")
    output = declared or Output(label=name, dims=_DEFAULT_DIMS[:depth])
    if depth != len(output.dims) and (cells or not depth) and value is not None:
        raise ValueError(f"it has {plural(depth, 'dimension')}, not {len(output.dims)}")
    if not output.dims:
        found.scalars[name] = cells[()]
    elif not output.is_array:
        found.swept[name] = list(cells.values())
    elif kept := _whole_rows(name, cells, found):
        found.arrays[name] = _array(kept, "value")
        if all(cell.low is not None and cell.high is not None for cell in kept.values()):
            found.arrays |= {f"{name}_{end}": _array(kept, end) for end in ("low", "high")}
    if any(cell.low is not None for cell in cells.values()) and not output.interval:
        return output.model_copy(update={"interval": "what the measure resamples"})
    return output


def _entries(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return dict(enumerate(value)) if is_list else None


def _depth(value: Any) -> int:
    entries = _entries(value)
    return 0 if entries is None else 1 + max(map(_depth, entries.values()), default=0)


def _cells(value: Any, place: tuple[str, ...] = ()) -> dict[tuple[str, ...], Estimate]:
    """Each number under its labels."""
    if (entries := _entries(value)) is not None:
        if len({*map(_label, entries)}) < len(entries):
            raise ValueError("it has a label twice")
        nested = (_cells(each, (*place, _label(label))) for label, each in entries.items())
        return {key: cell for cells in nested for key, cell in cells.items()}
    if isinstance(value, Estimate):
        return {place: value}
    if isinstance(value, str):
        raise TypeError("it holds text where a number belongs")
    number = math.nan if value is None else float(value)
    return {
        place: Estimate.of(number) if math.isfinite(number) else Estimate.undefined(_NOT_FINITE)
    }


def _label(key: object) -> str:
    """PostgreSQL cannot store NUL."""
    return str(key).replace("\0", "")


def _whole_rows(
    name: str, cells: dict[tuple[str, ...], Estimate], found: MeasureOutput
) -> dict[tuple[str, ...], Estimate]:
    """An array has no gaps, so a row that lacks a value is left out, with a warning."""
    if () in cells:
        return {}
    rows, columns = {key[0] for key in cells}, {key[1:] for key in cells}
    valued = {key for key, cell in cells.items() if cell.value is not None}
    whole = {row for row in rows if all((row, *rest) in valued for rest in columns)}
    if lacking := len(rows - whole):
        found.warnings.append(f"{name} leaves out {plural(lacking, 'row')} with a value missing.")
    return {key: cell for key, cell in cells.items() if key[0] in whole}


def _array(cells: dict[tuple[str, ...], Estimate], field: str) -> Array:
    rows = tuple(dict.fromkeys(key[0] for key in cells))
    rests = tuple(dict.fromkeys(key[1:] for key in cells))
    values = np.array([[getattr(cells[row, *rest], field) for rest in rests] for row in rows])
    if rests == ((),):
        return Array(values[:, 0], rows)
    return Array(values, rows, tuple(column for (column,) in rests))
