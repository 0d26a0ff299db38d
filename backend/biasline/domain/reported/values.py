"""Reported numbers before they are stored, and the two measures that they become."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from biasline.domain.errors import InputError, LimitError
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.names import as_name, storable
from biasline.domain.measures.results import Signature
from biasline.domain.measures.spec import OUTPUTS_LIMIT, MeasureSpec, Output
from biasline.domain.studies.run import Clock

LOGGED, HARNESS = "reported:logged", "reported:harness"
VALUE_LIMIT = 1_000_000
"""In one import."""
NOT_FINITE = "the reported value was not a finite number, or was beyond 1e100"

_SPECS = {
    LOGGED: MeasureSpec(
        name=LOGGED,
        title="Logged metrics",
        needs=None,
        compares="always",
    ),
    HARNESS: MeasureSpec(
        name=HARNESS,
        title="lm-evaluation-harness",
        needs=None,
        compares="always",
    ),
}
_HEADLINES = 20
_NO_RESULTS = ("learning_rate", "grad_norm", "lr")
_LOWER_IS_BETTER = re.compile(r"(^|[\W_])(loss|perplexity|ppl)$", re.IGNORECASE)
_HIGHER_IS_BETTER = re.compile(r"(^|[\W_])(acc|accuracy|f1|bleu|exact_match)$", re.IGNORECASE)


class Key(NamedTuple):
    """A quantity as it is reported. Values with other `settings` are of another quantity."""

    name: str
    settings: tuple[tuple[str, str], ...] = ()


class Value(NamedTuple):
    """`value` is None where it was not finite."""

    value: float | None
    low: float | None = None
    high: float | None = None


Curves = dict[Key, dict[int, Value]]


@dataclass
class ReportedRun:
    """`arm` and `seed` are None where the files do not say."""

    arm: str | None = None
    seed: int | None = None
    model: str | None = None
    parameters: int | None = None
    clock: Clock = "step"
    curves: Curves = field(default_factory=dict)


@dataclass
class Reported:
    """`parents` has the whole of each quantity that is one category, with that category."""

    measure: str
    runs: list[ReportedRun] = field(default_factory=list)
    outputs: dict[Key, Output] = field(default_factory=dict)
    parents: dict[Key, tuple[Key, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def logged(self, name: str) -> Key:
        """Declares a metric. Only the usual names say which way is worse."""
        key = Key(quantity_name(name))
        if key not in self.outputs:
            worse = {"higher": _LOWER_IS_BETTER, "lower": _HIGHER_IS_BETTER}
            side = next((way for way, names in worse.items() if names.search(key.name)), None)
            label = f"{storable(name).strip()[:150]} (logged)"
            self.outputs[key] = Output.model_validate({"label": label, "worse": side})
        return key


def quantity_name(text: str) -> str:
    if not (name := as_name(text[:200], also="/@,+")):
        raise InputError(f"{text[:40]!r} cannot name a metric; use letters or digits.")
    if len(name) > 120:
        raise LimitError(f"The name {name[:40]}… is over the limit of 120 characters.")
    return name


def finite(number: float | None) -> float | None:
    """The square of a larger one, which an interval needs, might not be."""
    return number if number is not None and abs(number) <= 1e100 else None


def settings_text(settings: Mapping[str, str]) -> str:
    """`5-shot, version 1`."""
    said = (
        f"{value}-shot" if key == "shots" else f"{key} {value}" for key, value in settings.items()
    )
    return ", ".join(said)


def signature_of(spec: MeasureSpec, quantity: str) -> Signature:
    settings = spec.outputs[quantity].settings
    named = {"quantity": _stem(quantity, settings), "settings": settings_text(settings)}
    return Signature(measure=spec.name, version=spec.version, settings={**named})


def _stem(quantity: str, settings: Mapping[str, str]) -> str:
    return quantity.removesuffix(f"@{_suffix(settings)}") if settings else quantity


def _suffix(settings: Mapping[str, str]) -> str:
    return as_name(settings_text(settings).replace("version ", "v")).replace("_", "-")[:55]


def declare(reported: Reported, catalogue: Catalogue) -> tuple[MeasureSpec, dict[Key, str]]:
    """The study's measure with these quantities too, and each one's name in it.

    The first settings to arrive get the plain name, and any others one like `mmlu/acc@5-shot-v1`.
    A name that another measure has is put after `logged/`.
    """
    spec = catalogue.added.get(reported.measure, _SPECS[reported.measure])
    outputs, names = dict(spec.outputs), {}
    for key, output in reported.outputs.items():
        settings = dict(key.settings)
        stem = f"logged/{key.name}" if catalogue.owners_of(key.name) - {spec.name} else key.name
        choices = (stem, f"{stem}@{_suffix(settings)}")
        fitting = [n for n in choices if n in outputs and outputs[n].settings == settings]
        if not (free := fitting or [name for name in choices if name not in outputs]):
            raise InputError(f"{stem} comes with settings that cannot be told apart by a name.")
        names[key] = free[0]
        own = outputs.setdefault(free[0], output.model_copy(update={"settings": settings}))
        if output.interval and not own.interval:
            outputs[free[0]] = own.model_copy(update={"interval": output.interval})
    for key, (parent, category) in reported.parents.items():
        whole = outputs[names[key]].part_of or (names[parent], category)
        outputs[names[key]] = outputs[names[key]].model_copy(update={"part_of": whole})
    if len(outputs) > OUTPUTS_LIMIT:
        raise LimitError(
            f"The study would pass the limit of {OUTPUTS_LIMIT:,} reported quantities."
        )
    return with_only(spec, outputs), names


def with_only(spec: MeasureSpec, outputs: Mapping[str, Output]) -> MeasureSpec:
    """Compare shows the scores of bias first, and no categories."""
    outputs = dict(sorted(outputs.items(), key=lambda entry: entry[0] in _NO_RESULTS))
    wholes = [n for n, o in outputs.items() if not o.part_of and n not in _NO_RESULTS]
    wholes.sort(key=lambda name: outputs[name].neutral is None)
    fields = {name: getattr(spec, name) for name in MeasureSpec.model_fields}
    return MeasureSpec(**fields | {"outputs": outputs, "headline": wholes[:_HEADLINES]})
