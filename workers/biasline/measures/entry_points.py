"""Finding the measures of installed plug-ins.

As a program it prints their declarations, so that a worker learns them without running their code.
"""

import json
import os
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from biasline.domain.errors import InputError
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.spec import ENTRY_POINTS
from biasline.measures.base import Measure


@dataclass(frozen=True)
class Plugins:
    measures: dict[str, Measure[Any, Any]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    """A sentence for each entry point that cannot be used."""


@cache
def installed() -> Plugins:
    """An entry point names a measure, or a module that holds some."""
    found = Plugins()
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            loaded = entry.load()
            members = [loaded] if isinstance(loaded, Measure) else vars(loaded).values()
            if not (measures := [each for each in members if isinstance(each, Measure)]):
                raise InputError("It holds no function with the decorator `measure`.")
            for each in measures:
                _add(found, each)
        except (Exception, SystemExit) as error:  # a plug-in's import can fail in any way
            cause = " ".join(str(error).split())[:300]
            found.errors.append(
                f"The plug-in {entry.value} cannot be loaded ({type(error).__name__}: {cause})."
            )
    return found


def _add(found: Plugins, new: Measure[Any, Any]) -> None:
    Catalogue(each.spec for each in found.measures.values()).require_own_names(new.spec)
    if found.measures.setdefault(new.spec.name, new) is not new:
        raise InputError(f"Another plug-in has a measure {new.spec.name!r} too.")


if __name__ == "__main__":
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # what a plug-in prints is no answer
    plugins = installed()
    specs = [each.spec.model_dump(mode="json") for each in plugins.measures.values()]
    print(json.dumps({"measures": specs, "errors": plugins.errors}), file=answer, flush=True)
