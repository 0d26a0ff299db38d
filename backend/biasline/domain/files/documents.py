"""JSON and YAML as users write them. A key that is given twice is refused, not overwritten."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from biasline.domain.errors import InputError

DOCUMENT_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")


class _Loader(yaml.BaseLoader):
    """Keeps every scalar as text, so that the words "no" and "on" stay words."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("it has an alias (*name), which can expand without end")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        _require_unique(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        return super().construct_mapping(node, deep)


def _require_unique(keys: Iterable[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            raise ValueError(f"the key {key[:80]!r} is given {count} times; keep one, or join them")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _require_unique(key for key, _ in pairs)
    return dict(pairs)


def unfenced(text: str) -> str:
    """Without the lines of backticks that copying from a chat or a README brings along."""
    return re.sub(r"(?m)^ *```\w* *$", "", text)


def is_document(text: str, name: str) -> bool:
    """By its name, or by how JSON begins. A template may begin with `{}` or `[MASK]`."""
    begins = re.match(r'\s*(\{\s*["\w]+\s*:|\{\s*"|\[\s*["\'[{])', unfenced(text))
    return bool(begins) or name.lower().endswith(DOCUMENT_SUFFIXES)


def read_document(text: str, name: str) -> Any:
    """JSON, JSON Lines or YAML."""
    text = unfenced(text).replace("\xa0", " ")
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    is_lines = len(lines) > 1 and all(line[0] + line[-1] in ("{}", "[]") for line in lines)
    try:
        if is_lines or name.lower().endswith(".jsonl"):
            return [json.loads(line, object_pairs_hook=_object) for line in lines]
        try:
            return json.loads(text, object_pairs_hook=_object)
        except json.JSONDecodeError:
            if name.lower().endswith(".json"):
                raise
            return yaml.load(text, _Loader)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON or YAML: {_cause(error, text)}.") from None


def _cause(error: Exception, text: str) -> str:
    """A fault of syntax is told by its line, as a parser's own words help nobody."""
    if isinstance(error, json.JSONDecodeError):
        number, text = error.lineno - 1, error.doc
        place = f"line {error.lineno}" if "\n" in text else "this line"
    elif (
        isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError)
        and error.problem_mark
    ):
        number = min(error.problem_mark.line, text.rstrip().count("\n"))
        place = f"line {number + 1}"
    else:
        return " ".join(str(error).split())[:300]
    line = "".join(text.split("\n")[number : number + 1]).strip()[:60]
    return f"check the brackets, quotes, commas and indentation up to {place} (“{line}”)"


def read_mapping(text: str, name: str) -> dict[str, Any]:
    if not isinstance(data := read_document(text, name), dict):
        raise InputError(f"{name} must hold keys with their values, like `name: age`.")
    return data


def as_yaml(fields: Mapping[str, Any]) -> str:
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False, default_flow_style=None)
