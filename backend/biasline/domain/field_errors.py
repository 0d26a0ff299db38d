"""Pydantic's faults in plain words: which field, what it was given, and what to give instead."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from biasline.domain.errors import FieldError, InputError

_PATTERNS: dict[str, str] = {}
_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}
_KINDS = {
    "int": "a whole number",
    "float": "a number, like 0.5",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "date": "a date, like 2024-05-31",
    "datetime": "a time, like 2024-05-31T12:00:00Z",
    "timezone": "a time with its zone",
    "byte": "a size, like 2GB",
    "path": "a path",
    **dict.fromkeys(("list", "tuple", "set", "frozen", "sequence"), "a list"),
    **dict.fromkeys(("dict", "mapping", "model", "dataclass"), "names with their values"),
}
# A fault's path also names the place in the request, and the alternatives of a union.
_PLACES = ("body", "query", "path")
_ALTERNATIVE = re.compile(r"[\w-]*\[.*|constrained-\w+|str|int|float|bool|([A-Z][a-z]+){2,}")


def pattern(expression: str, allowed: str) -> str:
    """Returns `expression`. A text that does not match is told to be `allowed`, in words."""
    _PATTERNS[expression] = allowed
    return expression


def first_error(faults: Sequence[Mapping[str, Any]]) -> InputError:
    """Of a union's faults, the deepest is about the alternative that the caller meant."""
    first = _path(faults[0]["loc"])
    own = [fault for fault in faults if _path(fault["loc"])[: len(first)] == first]
    return field_error(max(own, key=lambda f: (f["type"] == "value_error", len(_path(f["loc"])))))


def field_error(fault: Mapping[str, Any]) -> InputError:
    message = str(fault["msg"]).removeprefix("Value error, ")
    if message.endswith((".", "?")):  # one of our own validators wrote a whole sentence
        return InputError(message)
    if fault["type"] == "json_invalid" and "body" in fault["loc"][:1]:
        return InputError("The request body is not valid JSON.")
    path = _path(fault["loc"])
    whole = "The request body" if "body" in fault["loc"][:1] else "The input"
    parts = [f"item {p + 1} of" if isinstance(p, int) else f"{p} in" for p in reversed(path)]
    subject = " ".join(parts).removesuffix(" in").removesuffix(" of") or whole
    problem = _problem(fault, message)
    return FieldError(f"{subject} {problem}", ".".join(map(str, path)) or None, problem)


def labelled(error: Exception, labels: Mapping[str, str]) -> str:
    """The error's message, naming its field as a form does. `labels` go by path, like `a.0.b`."""
    if isinstance(error, FieldError) and error.field:
        for path in sorted(labels, key=len, reverse=True):
            if f"{error.field}.".startswith(f"{path}."):
                return f"“{labels[path]}” {error.problem}"
    # Our own sentences may begin with a field's name, too.
    name, _, rest = str(error).partition(" ")
    return f"“{labels[name]}” {rest}" if name in labels else str(error)


def _path(location: Sequence[str | int]) -> list[str | int]:
    parts = [*location[1:]] if location and location[0] in _PLACES else [*location]
    if parts[:2] in (["axis", "name"], ["axis", "file"]):  # the tags of `AxisChoice`
        del parts[1]
    if parts[-1:] == ["[key]"]:  # the key itself is then the value at fault
        del parts[-2:]
    return [
        part if isinstance(part, int) else part[:80]
        for part in parts
        if isinstance(part, int) or not _ALTERNATIVE.fullmatch(part[:80])
    ]


def _problem(fault: Mapping[str, Any], message: str) -> str:
    """What follows the field's name."""
    kind, value, context = fault["type"], fault.get("input"), fault.get("ctx") or {}
    if kind == "missing":
        return "is required."
    if kind == "json_invalid":
        return "is not valid JSON."
    if kind.endswith(("too_long", "too_short")):
        noun = "character" if isinstance(value, str) else "item"
        size = len(value) if isinstance(value, str | list | tuple | dict) else 0
        held = f"has {size:,} {noun}{'s' * (size != 1)}"
        if "max_length" in context:
            return f"{held}; it must have at most {context['max_length']:,}."
        if context["min_length"] == 1:
            return "cannot be empty; fill it in."
        return f"{held}; it must have at least {context['min_length']:,}."
    return f"cannot be {_shown(value)}; {_fix(kind, context, message)}."


def _fix(kind: str, context: Mapping[str, Any], message: str) -> str:
    if bound := next((key for key in _BOUNDS if key in context), None):
        limit = context[bound]
        is_whole = isinstance(limit, int | float) and limit == int(limit)
        return f"it must be {_BOUNDS[bound]} {f'{int(limit):,}' if is_whole else limit}"
    if expected := context.get("expected") or context.get("expected_tags"):
        return f"choose {expected}"
    if "pattern" in context:
        return f"it must be {_PATTERNS.get(context['pattern'], 'like ' + context['pattern'])}"
    if kind == "string_unicode":
        return "it must not hold half of a surrogate pair"
    if wanted := _KINDS.get(kind.partition("_")[0]):
        return f"it must be {wanted}"
    return re.sub("^input should", "it must", message[:1].lower() + message[1:])


def _shown(value: object) -> str:
    if value is None or value == "":
        return "empty"
    if isinstance(value, str):
        text = repr(value[:80])
    elif isinstance(value, int) and not isinstance(value, bool):
        text = f"{value:,}" if abs(value) < 10**30 else f"a number of {value.bit_length():,} bits"
    else:
        text = reprlib.repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
