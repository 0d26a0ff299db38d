"""A measure as one object: its declaration, and the function that computes it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import JsonValue

from biasline.domain.errors import InputError, unknown_name
from biasline.domain.measures.results import Result, Signature
from biasline.domain.measures.spec import Capability, MeasureSpec, Output, Passage
from biasline.measures.outputs import read_output

M = TypeVar("M")
Given = TypeVar("Given")
Signed = tuple[dict[str, JsonValue], dict[str, str]]
"""The settings of a signature, and the hashes of its inputs."""
CAUSAL_IN_2 = {2: ("causal",)}
"""Version 2 of the measures that run text gave causal models their start token."""


@dataclass(frozen=True)
class Measure(Generic[M, Given]):
    """`signs` is for a measure whose signature does not follow from its declared inputs."""

    spec: MeasureSpec
    compute: Callable[[M, Given], object]
    signs: Callable[[Given], Signed] | None = None

    def signature(self, given: Given) -> Signature:
        settings, inputs = self.signs(given) if self.signs else ({}, {})
        name, version = self.spec.name, self.spec.version
        return Signature(measure=name, version=version, settings=settings, inputs=inputs)

    def result(self, signature: Signature, model: M, given: Given) -> Result:
        return Result(signature, *read_output(self.spec, self.compute(model, given)))


def correlation_output(label: str, bias: str, optional: bool = False) -> Output:
    """Pearson's r between the array `bias` and the axis's reference statistics."""
    return Output(
        label=label,
        worse="farther",
        neutral=0,
        interval="words",
        optional=optional,
        bounds=(-1, 1),
        of={"words": bias},
        statistic="correlation",
    )


def measure(
    name: str,
    *,
    title: str | None = None,
    needs: Capability | None = Capability.WORD_VECTORS,
    inputs: Iterable[str] = ("axis",),
    outputs: Mapping[str, Output | str] | None = None,
    methods: str | Iterable[str | Passage] = (),
    references: str | Iterable[str] = (),
    signs: Callable[[Any], Signed] | None = None,
    **fields: Any,
) -> Callable[[Callable[[M, Given], object]], Measure[M, Given]]:
    """Declare a function of a model and its inputs as a measure.

    The keywords are the fields of `MeasureSpec`. A scalar's output may be given as its label, and
    one that is not declared at all is described from the first result that has it.
    """
    for unknown in fields.keys() - MeasureSpec.model_fields.keys():
        raise InputError(unknown_name("field", unknown, MeasureSpec.model_fields))
    if ":" in name:
        raise InputError(f"The name {name[:60]!r} has a colon; use letters, digits and _ only.")
    declared = {k: Output(label=v) if isinstance(v, str) else v for k, v in (outputs or {}).items()}
    texts = {"methods": methods, "references": references, "inputs": inputs}
    fields |= {
        key: (text,) if isinstance(text, str) else tuple(text) for key, text in texts.items()
    }
    spec = MeasureSpec(name=name, title=title or name, needs=needs, outputs=declared, **fields)
    return lambda compute: Measure(spec, compute, signs)
