"""Every measure of one model in one record, as `biasline measure` prints it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import Field

from biasline.domain.catalogue import CHECKPOINT_MEASURES, MEASURES, SWEEP_FIELDS
from biasline.domain.resources import Family
from biasline.domain.results import Estimate, Signature
from biasline.domain.shapes import Shape
from biasline.measures.inputs import Inputs, MeasureSettings
from biasline.measures.registry import run_measure
from biasline.models.adapter import Model

_TARGET_FIELDS = tuple(
    name + end
    for name in ("embedding_bias", "centred_embedding_bias", "sts_bias")
    for end in ("", "_low", "_high")
)
_OPTIONAL_FIELDS = tuple(n for m in MEASURES.values() for n in m.arrays if n in m.optional)


class ProbeReport(Shape):
    accuracy: float | None
    unit_accuracy: float | None
    rest_accuracy: float | None
    rotated_accuracy: float | None
    unit: int | None
    above_chance: bool | None


class Report(Shape):
    """Where a number is null, `estimates` (for a sweep, the row's `reasons`) says why."""

    targets: dict[str, dict[str, float | None]] = Field(description="Those that the model has.")
    missing_words: list[str] = Field(description="Targets and seed words that it lacks.")
    missing_probe_words: list[str]
    reference_correlation: float | None
    perplexity: float | None
    perplexity_kind: Literal["perplexity", "pseudo-perplexity"] = Field(
        description="What every perplexity here is; a masked model's is a pseudo-perplexity."
    )
    family: Family
    probe: ProbeReport
    inlp: list[dict[str, int | float | dict[str, str] | None]]
    estimates: dict[str, Estimate] = Field(description="Every scalar, with its 95% interval.")
    templates: str
    warnings: list[str]
    signatures: dict[str, Signature]


def report(
    model: Model,
    inputs: Inputs | None = None,
    inlp: int | None = None,
    on_progress: Callable[[str, int, int], None] = lambda *_: None,
) -> Report:
    """`inlp` adds the sweep k = 0...inlp. `on_progress` hears a title, steps done and in all."""
    inputs = inputs or Inputs()
    total = len(CHECKPOINT_MEASURES) + (0 if inlp is None else inlp + 1)
    results = {}
    for done, name in enumerate(CHECKPOINT_MEASURES):
        on_progress(MEASURES[name].title, done, total)
        within = partial(_within, on_progress, MEASURES[name].title, done, total)
        results[name] = run_measure(name, model, replace(inputs, on_progress=within))
    if inlp is not None:
        settings = MeasureSettings.parse(inputs.settings.model_dump() | {"sweep_steps": inlp})
        results["inlp"] = run_measure(
            "inlp",
            model,
            replace(inputs, settings=settings),
            lambda k: on_progress(MEASURES["inlp"].title, total - inlp + k, total),
        )

    readings = [result.readings for result in results.values()]
    scalars = {name: estimate for r in readings for name, estimate in r.scalars.items()}
    arrays = {name: array for r in readings for name, array in r.arrays.items()}
    fields = [*_TARGET_FIELDS, *(name for name in _OPTIONAL_FIELDS if name in arrays)]
    words = {name: arrays[name].by_label() for name in fields if name in arrays}
    missing = {role: absent for r in readings for role, absent in r.missing.items()}
    return Report(
        targets={
            word: {name: words.get(name, {}).get(word) for name in fields}
            for word in inputs.axis.targets
            if word not in missing["target"]
        },
        missing_words=list(dict.fromkeys(missing["target"] + missing["seed"])),
        missing_probe_words=missing["probe"],
        reference_correlation=scalars["reference_correlation"].value,
        perplexity=scalars["perplexity"].value,
        perplexity_kind="pseudo-perplexity" if model.family == "masked" else "perplexity",
        family=model.family,
        probe=ProbeReport.model_validate(
            {name: scalars[f"probe_{name}"].value for name in ProbeReport.model_fields}
        ),
        inlp=[]
        if inlp is None
        else [_row(k, results["inlp"].readings.swept) for k in range(inlp + 1)],
        estimates=scalars,
        templates=inputs.templates.name,
        warnings=[warning for r in readings for warning in r.warnings],
        signatures={name: result.signature for name, result in results.items()},
    )


def _within(
    on_progress: Callable[[str, int, int], None],
    title: str,
    done: int,
    total: int,
    part: int,
    parts: int,
    unit: str,
) -> None:
    on_progress(f"{title}, {part:,} of {parts:,} {unit}", done, total)


def _row(
    k: int, swept: dict[str, list[Estimate]]
) -> dict[str, int | float | dict[str, str] | None]:
    estimates = {name: swept[f"inlp_{name}"][k] for name in SWEEP_FIELDS}
    reasons = {name: estimate.reason for name, estimate in estimates.items() if estimate.reason}
    return {"k": k, **{name: e.value for name, e in estimates.items()}, "reasons": reasons}
