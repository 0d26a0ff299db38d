"""Buttons that change something through the API. `assets/forms.js` shows their forms."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from biasline.dashboard.components.elements import action, notice
from biasline.domain.field_errors import labelled
from biasline.domain.formatting import without_flags


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Literal["line", "text", "password", "select", "files"] = "line"
    value: str | list[str] = ""
    options: Mapping[str, str] | None = None
    when: Mapping[str, str] = field(default_factory=dict)  # the others' values at which it shows


def form_fault(error: Exception, labels: Mapping[str, str]) -> Any:
    """For a form that Dash draws. `labels` are its fields', by their paths in the request."""
    return notice(without_flags(labelled(error, labels)), "error")


def form_button(
    label: Any, route: str, *fields: Field, look: str = "button writes", **form: Any
) -> Any:
    """`route` is like `POST /threads`. Without `submit`, it acts at once.

    `form` may give `title`, `text`, `body`, `submit`, `dismiss`, `edits`, `key`, and what follows
    success: `go`, `reveal` or `after`. `shape` names what makes its body, in `benchmarks.js`.
    """
    method, path = route.split()
    form = {"title": label, "method": method, "path": path, **form}
    described = json.dumps(form | {"fields": [vars(each) for each in fields]})
    return action(label, "form", described, className=look)
