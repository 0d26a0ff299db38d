"""Axes from files, and those that are built in."""

import json
import os
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from biasline.domain.associations import TEST_LIMIT, Association
from biasline.domain.axis import Axis, gender_axis
from biasline.domain.errors import InputError, LimitError, NotFoundError, unknown_name
from biasline.domain.sheets import SHEET_LIMIT, unfenced
from biasline.domain.textfiles import decoded, is_garbled, open_bytes
from biasline.domain.word_lists import Draft, read_word_table
from biasline.domain.workbooks import is_workbook, read_workbook

_BUILTIN = ("gender-nl", "gender-de", "gender-es", "age", "wealth")


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text, so that the words "no" and "on" stay words."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("it has an alias (*name), which can expand without end")
        return super().compose_node(parent, index)


@cache
def builtin_axes() -> Mapping[str, Axis]:
    folder = files(__package__) / "data"
    texts = ((folder / f"{name}.yaml").read_text("utf-8") for name in _BUILTIN)
    axes = [gender_axis(), *(Axis.parse(read_mapping(text, "It")) for text in texts)]
    return {axis.slug: axis for axis in axes}


@cache
def builtin_keys() -> Mapping[str, Axis]:
    return {axis.key: axis for axis in builtin_axes().values()}


def read_mapping(text: str, name: str) -> dict[str, Any]:
    """JSON or YAML."""
    text = unfenced(text)
    try:
        try:
            data = json.loads(text)
        except json.JSONDecodeError:
            if name.lower().endswith(".json"):
                raise
            data = yaml.load(text, _Loader)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        detail = " ".join(str(error).split())[:300]
        raise InputError(f"{name} is not valid JSON or YAML: {detail}.") from None
    if not isinstance(data, dict):
        raise InputError(f"{name} must hold keys with their values, like `name: age`.")
    return data


def as_yaml(fields: Mapping[str, Any]) -> str:
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, default_flow_style=None)


def read_draft(text: str, name: str) -> Draft:
    """An axis file, or a table."""
    if len(text) > SHEET_LIMIT:
        raise _too_long(name)
    is_mapping = re.match(r"\s*\{", unfenced(text)) or re.search(r"(?m)^groups:", text)
    if is_mapping or name.lower().endswith((".json", ".yaml", ".yml")):
        return Draft(fields=parse_axis(read_mapping(text, name), name).as_file())
    return read_word_table(text, name)


def read_list_file(path: Path, name: str, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, with a note if its sheet had to be chosen."""
    with open_bytes(path, name) as file:
        data = file.read(4 * SHEET_LIMIT + 1)
    if len(data) > 4 * SHEET_LIMIT:
        raise _too_long(name)
    if is_workbook(data):
        return read_workbook(data, name)
    if "\0" in "".join(decoded([data[:4096]], name, encoding, "replace")):
        raise InputError(
            f"{name} is not text; save it as .xlsx or “CSV UTF-8”, or paste its columns."
        )
    text = "".join(decoded([data], name, encoding))
    if is_garbled(text):
        raise InputError(f"{name} has garbled letters, like Ã© for é; export it again as UTF-8.")
    return re.sub(r"\r\n?", "\n", text), []


def load_draft(path: Path, name: str | None = None, encoding: str | None = None) -> Draft:
    """A table is named after its file."""
    name = name or path.name
    text, notes = read_list_file(path, name, encoding)
    draft = read_draft(text, name)
    return Draft(fields={"name": name.partition(".")[0]} | draft.fields, notes=notes + draft.notes)


def parse_axis(fields: Mapping[str, Any], name: str) -> Axis:
    try:
        return Axis.parse(fields)
    except InputError as error:
        raise type(error)(f"{name} is not a usable axis: {error}") from None


def load_axis(path: Path) -> Axis:
    """From JSON, YAML, a table or a workbook."""
    return parse_axis(load_draft(path).fields, path.name)


def axis_choice(source: Axis | str | os.PathLike[str] | None) -> Axis | str | None:
    """A path is read; any other text is a name, for a server to look up."""
    if source is None or isinstance(source, Axis):
        return source
    path = Path(source)
    if isinstance(source, str) and not (path.is_file() or path.suffix or path.name != source):
        return source
    return load_axis(path)


def local_axis(source: Axis | str | os.PathLike[str] | None) -> Axis:
    """With no server, a name is that of a built-in axis. By default gender."""
    choice = axis_choice(source) or gender_axis()
    if isinstance(choice, Axis):
        return choice
    if (name := choice.removesuffix("@1")) not in builtin_axes():
        raise NotFoundError(unknown_name("file or built-in axis", choice, builtin_axes()))
    return builtin_axes()[name]


def load_tests(path: Path, encoding: str | None = None) -> dict[str, Association]:
    """JSON or YAML: X, Y, A and B of one test, which gets the file's name, or several by name."""
    data = read_mapping(read_list_file(path, path.name, encoding)[0], path.name)
    named = {re.sub(r"\W+", "-", path.stem).strip("-")[:40]: data} if "X" in data else data
    if len(named) > TEST_LIMIT:
        raise LimitError(f"{path.name} is over the limit of {TEST_LIMIT} tests.")
    try:
        return dict(Axis.parse(gender_axis().as_file() | {"weat": named}).weat)
    except InputError as error:
        raise InputError(f"{path.name} holds no usable WEAT: {error}") from None


def _too_long(name: str) -> LimitError:
    return LimitError(f"{name} is over the limit of {SHEET_LIMIT:,} characters for an axis.")
