"""Requests that Schemathesis generates, mixed with a server's real values and with odd ones."""

import copy
import json
import math
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode

import schemathesis
from hypothesis import Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.core import NOT_SET

from biasline.figures.pages.url_state import View

PREFIX = "/api/v1"
# Schemathesis keeps to UTF-8 and to JSON proper. Python's parser, and so the server, does not.
ODD_TEXTS = (
    *("", " ", "\0", "a\0b", "\ud800", "a\udfffb", "\n", "..", "/", "%", "\\", "{}", "{0.x}"),
    *("²", "İß😀", "x" * 201, "x" * 70_000, "9" * 5_000, "nan", "-1"),
)
ODD_NUMBERS = (0, -1, 2**31 - 1, 2**31, 10**15, 2**63, 10**400, 1e308, 5e-324, math.nan, math.inf)
_ADDRESS_LIMIT = 60_000  # httpx sends no longer one
_VIEW = {
    "unit": ["tokens", "step", "epoch"],
    "scale": ["log", "linear"],
    "split": ["family", "plain"],
    "eraser": ["inlp", "inlp_input"],
    "sort": ["table:1:asc", "runs:0:desc"],
    "zoom": ["scatter:xaxis:0:1", "embedding:yaxis:nan:1"],
    "hide": ["scatter:nurse"],
    "step": [0, 100],
}


@dataclass(frozen=True)
class Operation:
    """`cases` have a request's `path` and `query` values, and its `body` if it has one."""

    method: str
    path: str
    required: frozenset[str]
    cases: list[dict]

    @property
    def label(self):
        return f"{self.method} {self.path.removeprefix(PREFIX)}"


def generate(schema, examples, number):
    """For each operation, up to `examples` requests that fit the schema, and some that do not."""
    operations = []
    for result in schemathesis.openapi.from_dict(schema).get_all_operations():
        operation = result.ok()
        cases = _draw(operation, GenerationMode.POSITIVE, examples, number)
        if operation.query or operation.body:
            cases += _draw(operation, GenerationMode.NEGATIVE, examples // 3, number)
        required = frozenset(p.name for p in operation.query if p.is_required)
        operations.append(Operation(operation.method.upper(), operation.path, required, cases))
    return operations


def _draw(operation, mode, examples, number):
    cases = []

    @seed(number)
    @settings(max_examples=examples, phases=[Phase.generate])
    @given(operation.as_strategy(mode))
    def collect(case):
        path = {name: unquote(str(value)) for name, value in case.path_parameters.items()}
        body = {} if case.body is NOT_SET else {"body": getattr(case.body, "data", case.body)}
        cases.append({"path": path, "query": dict(case.query or {}), **body})

    collect()
    return cases


class Mixer:
    """A random id only meets a 404, and a request with two faults only shows the first."""

    def __init__(self, stock, random):
        self.stock, self.random = stock, random

    def requests(self, operation, cases):
        """A quarter go as generated. The others get real values, and of those some one odd one."""
        studies = self.random.sample(self.stock.studies, len(self.stock.studies))
        for index, generated in enumerate(cases):
            case = copy.deepcopy(generated)
            if index % 4 != 3:
                self._values = self.stock.values | studies[0]
                studies = [*studies[1:], studies[0]]
                self._make_real(operation, case)
                if index % 4 == 2 or (index % 4 == 1 and "body" in case):
                    self._make_odd(case)
            yield _request(operation, case)

    def _make_real(self, operation, case):
        chance, choice = self.random.random, self.random.choice
        query = {
            k: v for k, v in case["query"].items() if k in operation.required or chance() < 0.4
        }
        case["path"], case["query"] = self._real(case["path"]), self._real(query)
        if "chart" in query:
            case["query"] |= self._place()
        if (address := self.stock.addresses.get(operation.label)) and chance() < 0.6:
            case["path"], case["query"] = dict(address["path"]), case["query"] | address["query"]
        generated = self._real(case.get("body"))
        if bodies := self.stock.bodies.get(operation.label):
            case["body"] = copy.deepcopy(choice(bodies))
            if "place" in case["body"] and chance() < 0.6:
                case["body"]["place"] = self._place()
            if isinstance(generated, dict) and generated and chance() < 0.4:
                case["body"] |= [choice(list(generated.items()))]
        elif "body" in case:
            case["body"] = generated
        if isinstance(case.get("body"), dict) and "version" in case["body"]:
            resource = "/".join(_path(operation, case).split("/")[:5])
            case["body"]["version"] = self.stock.http.get(resource).json().get("version", 1)

    def _real(self, value, name=None):
        if name == "place":
            return self._place()
        if isinstance(value, dict):
            return {key: self._real(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._real(item, name) for item in value]
        return self.random.choice(self._values[name]) if name in self._values else value

    def _place(self):
        """The schema has a view as mere text, so it is made up from the dashboard's own fields."""
        choice, known = self.random.choice, _VIEW | self._values
        view = {
            name: choice(known.get(name, (1, 2)) if self.random.random() < 0.7 else _odd_in_view())
            for name in self.random.sample([*View.model_fields, *_VIEW], choice((0, 1, 3, 8)))
        }
        return choice(self._values["place"]) | {"view": _query(view)}

    def _make_odd(self, case):
        slots = list(_slots(case.get("body"))) * 3 + [*_slots(case["query"]), *_slots(case["path"])]
        if slots:
            holder, key = self.random.choice(slots)
            odd = self.random.choice(ODD_TEXTS if isinstance(holder[key], str) else ODD_NUMBERS)
            if isinstance(holder[key], dict):
                holder[key][self.random.choice(ODD_TEXTS)] = odd
            else:
                holder[key] = odd


def _odd_in_view():
    return [odd for odd in (*ODD_TEXTS, *ODD_NUMBERS) if len(str(odd)) < 1_000]


def _slots(value):
    """Each place in nested JSON, as its holder and its key."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def _query(values):
    given = {name: value for name, value in values.items() if value is not None}
    return urlencode(given, doseq=True, errors="surrogatepass")


def _path(operation, case):
    # A dot is quoted too, or an id of ".." would name another route.
    parts = {
        name: quote(str(value)[:6_000], safe="", errors="surrogatepass").replace(".", "%2E")
        for name, value in case["path"].items()
    }
    return operation.path.format_map(parts)


def _request(operation, case):
    """The arguments of `httpx.Client.request`."""
    address = f"{_path(operation, case)}?{_query(case['query'])[:_ADDRESS_LIMIT]}".rstrip("?")
    request = {"method": operation.method, "url": address}
    if isinstance(case.get("body"), bytes):
        return request | {"content": case["body"]}
    if "body" in case:
        content = json.dumps(case["body"], default=repr).encode()
        return request | {"content": content, "headers": {"Content-Type": "application/json"}}
    return request
