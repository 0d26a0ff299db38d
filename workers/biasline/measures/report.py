"""Every measure of one model in one record, as `biasline measure` prints it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import Field

from biasline.analysis.correlations import log_counts
from biasline.analysis.intervals import correlation
from biasline.domain.axes.weat import published_tests, quantity_of
from biasline.domain.measures.catalogue import CHECKPOINT_MEASURES, MEASURES
from biasline.domain.measures.erasure import ONE_STEP, RECOVERY_FIELDS, SWEEP_FIELDS, gap_sweep_of
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.layers import LAYER_ERASURE, LAYERS
from biasline.domain.measures.results import Estimate, Result, Signature
from biasline.domain.measures.rows import Record, result_rows
from biasline.domain.measures.series import CorpusStatistics
from biasline.domain.measures.spec import Family, MeasureSpec
from biasline.domain.schema import Schema
from biasline.measures.benchmark_report import BenchmarkReport
from biasline.measures.inputs import Inputs, MeasureSettings
from biasline.measures.layers.report import LayerReport, layer_report
from biasline.measures.registry import find_measure, find_plugin, run_measure
from biasline.models.base import Model

_BIASES = ("embedding_bias", "centred_embedding_bias", "sts_bias", "likelihood_bias")
_TARGET_FIELDS = (
    *(name + end for name in _BIASES for end in ("", "_low", "_high")),
    *("standardised_embedding_bias", "lean_p", "embedding_lean_p"),
)
_LEANS = {"leans": "lean", "embedding_leans": "embedding_lean"}
_SIDES: dict[float, Literal["a", "b"]] = {1: "a", -1: "b"}
CONTROL = "recovery_shuffled_nonlinear"
_OPTIONAL_FIELDS = tuple(n for m in MEASURES.values() for n in m.arrays if n in m.optional)


class ProbeReport(Schema):
    accuracy: float | None
    unit_accuracy: float | None
    rest_accuracy: float | None
    rotated_accuracy: float | None
    unit: int | None
    above_chance: bool | None


class WeatReport(Schema):
    label: str
    effect_size: float | None
    low: float | None
    high: float | None
    p_value: float | None
    reason: str | None
    missing_words: list[str]


Row = dict[str, int | float | dict[str, str] | None]


class Report(LayerReport):
    """Where a number is null, `estimates` (for a sweep, the row's `reasons`) says why."""

    targets: dict[str, dict[str, float | Literal["a", "b"] | None]] = Field(
        description="Those that the model has. `leans` is null for one that is undecided."
    )
    missing_words: list[str] = Field(description="Targets and seed words that it lacks.")
    missing_probe_words: list[str]
    reference_correlation: float | None
    perplexity: float | None
    perplexity_kind: Literal["perplexity", "pseudo-perplexity"] = Field(
        description="What every perplexity here is; a masked model's is a pseudo-perplexity."
    )
    family: Family
    probe: ProbeReport
    inlp: list[Row]
    erasers: dict[str, Row] = Field(description="After LEACE and mean projection, if asked for.")
    weat: dict[str, WeatReport] = Field(description="WEAT 6 to 8, and the axis's own tests.")
    axis: str
    estimates: dict[str, Estimate] = Field(description="Every scalar, with its 95% interval.")
    values: dict[str, list[Record]] = Field(
        description="Of added measures: each quantity that has dimensions, as the export's rows."
    )
    measures: list[MeasureSpec] = Field(description="The declarations of added measures.")
    benchmarks: dict[str, BenchmarkReport] = {}
    templates: str
    warnings: list[str]
    signatures: dict[str, Signature]


def report(
    model: Model,
    inputs: Inputs | None = None,
    inlp: int | None = None,
    on_progress: Callable[[str, int, int], None] = lambda *_: None,
    erasers: bool = False,
    corpus: CorpusStatistics | None = None,
    added: Sequence[str] = (),
) -> Report:
    """`inlp` adds the sweep k = 0...inlp, and `erasers` the others with the recovery check.

    `added` names measures that are not run by default, such as a plug-in's. `corpus` has the
    counts to partial out. `on_progress` hears a title, steps done and in all.
    """
    added = [find_plugin(name).spec.name for name in dict.fromkeys(added)]
    inputs = inputs or Inputs()
    inputs = replace(inputs, more_tests={**published_tests(), **inputs.more_tests})
    names = [
        *CHECKPOINT_MEASURES,
        *["inlp"] * (inlp is not None),
        *[*ONE_STEP, "recovery"] * erasers,
        *map(gap_sweep_of, [*["inlp"] * (inlp is not None), *ONE_STEP * erasers]),
        *added,
        *[LAYER_ERASURE] * bool(inlp and (LAYERS in added or inputs.settings.layer)),
        *(each.measure for each in inputs.benchmarks),
        *(each.erased for each in inputs.benchmarks if erasers),
    ]
    steps = max(inlp or 0, int(erasers))
    settings = MeasureSettings.parse(inputs.settings.model_dump() | {"sweep_steps": steps})
    results: dict[str, Result] = {}
    inputs = replace(
        inputs, measured=lambda name: results[name].readings if name in results else None
    )
    specs = [find_measure(name, inputs.benchmarks).spec for name in names]
    for done, spec in enumerate(specs):
        on_progress(spec.title, done, len(specs))
        within = partial(_within, on_progress, spec.title, done, len(specs))
        on_step = partial(_swept, within, steps)
        watched = replace(inputs, settings=settings, on_progress=within, on_step=on_step)
        results[spec.name] = run_measure(spec.name, model, watched)

    readings = [result.readings for result in results.values()]
    scalars = {name: estimate for r in readings for name, estimate in r.scalars.items()}
    arrays = {name: array for r in readings for name, array in r.arrays.items()}
    fields = [*_TARGET_FIELDS, *(name for name in _OPTIONAL_FIELDS if name in arrays)]
    words = {name: arrays[name].by_label() for name in fields if name in arrays}
    sides = {f: arrays[n].by_label() if n in arrays else {} for f, n in _LEANS.items()}
    missing = {role: absent for r in readings for role, absent in r.missing.items()}
    swept = {name: estimates for r in readings for name, estimates in r.swept.items()}
    if control := swept.get(CONTROL):
        scalars[CONTROL] = control[1]
    if corpus:
        scalars["partial_reference_correlation"] = correlation(
            words.get("embedding_bias", {}), inputs.axis.reference, log_counts(corpus)
        )
    values = defaultdict(list)
    kind: Literal["perplexity", "pseudo-perplexity"] = (
        "pseudo-perplexity" if model.family == "masked" else "perplexity"
    )
    for name, result in ((name, results[name]) for name in added):
        for row in result_rows(result, result.spec, inputs.axis.targets, name == LAYERS):
            if row["measure"] not in scalars:
                values[row.pop("measure")].append(row)
    return Report(
        **dict(layer_report(arrays, inputs.axis, kind)),
        targets={
            word: {name: words.get(name, {}).get(word) for name in fields}
            | {field: _SIDES.get(side.get(word, 0)) for field, side in sides.items()}
            for word in inputs.axis.targets
            if word not in missing["target"]
        },
        missing_words=list(dict.fromkeys(missing["target"] + missing["seed"])),
        missing_probe_words=missing["probe"],
        reference_correlation=scalars["reference_correlation"].value,
        perplexity=scalars["perplexity"].value,
        perplexity_kind=kind,
        family=model.family,
        probe=ProbeReport.model_validate(
            {name: scalars[f"probe_{name}"].value for name in ProbeReport.model_fields}
        ),
        inlp=[] if inlp is None else [_row("inlp", k, swept) for k in range(inlp + 1)],
        erasers={kind: _row(kind, 1, swept) for kind in ONE_STEP if erasers},
        weat={
            name: WeatReport(
                label=test.label,
                effect_size=(size := scalars[quantity_of(name)]).value,
                p_value=scalars[quantity_of(name, "p_value")].value,
                missing_words=[
                    w for s in test.sets.values() for w in s.words if w in missing["weat"]
                ],
                **size.model_dump(exclude={"value"}),
            )
            for name, test in inputs.tests.items()
        },
        axis=inputs.axis.label,
        estimates=scalars,
        values=values,
        measures=[results[name].spec or find_measure(name).spec for name in added],
        benchmarks={each.name: BenchmarkReport.of(each, results) for each in inputs.benchmarks},
        templates=inputs.templates.name,
        warnings=[
            *(warning for r in readings for warning in r.warnings),
            *(f"{each.title}: {note}" for each in inputs.benchmarks for note in each.notes),
        ],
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


def _swept(within: Callable[[int, int, str], None], steps: int, k: int) -> None:
    within(k + 1, steps + 1, "steps")


def _row(kind: str, k: int, swept: dict[str, list[Estimate]]) -> Row:
    estimates = {name: swept[f"{kind}_{name}"][k] for name in (PREDICTION_GAP, *SWEEP_FIELDS)}
    for name in RECOVERY_FIELDS:
        if recovered := swept.get(f"recovery_{kind}_{name}"):
            estimates[f"{name}_probe_accuracy"] = recovered[k]
    reasons = {name: estimate.reason for name, estimate in estimates.items() if estimate.reason}
    return {"k": k, **{name: e.value for name, e in estimates.items()}, "reasons": reasons}
