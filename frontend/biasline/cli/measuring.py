"""`biasline measure`."""

from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from biasline.cli.sources import HUB_PREFIX, as_path
from biasline.cli.terminal import bars, err, out, print_json, print_table
from biasline.corpus.checks import check_readable
from biasline.corpus.library import Library
from biasline.corpus.reading import Lines
from biasline.domain.axis import Axis, gender_axis, load_axis
from biasline.domain.catalogue import MEASURES
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.settings import load_settings
from biasline.domain.templates import Templates, load_templates, parse_templates
from biasline.domain.wording import as_pseudo, listing, number, with_interval
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.report import Report, report
from biasline.models.loading import load_model

# Decimals; None where the model's family decides.
_SUMMARY = {
    "probe_accuracy": 3,
    "probe_unit_accuracy": 3,
    "probe_rest_accuracy": 3,
    "probe_rotated_accuracy": 3,
    "probe_chance": 3,
    "probe_unit": 0,
    "mean_abs_embedding_bias": 3,
    "mean_abs_sts_bias": None,
    "mean_abs_standardised_sts_bias": 5,
    "reference_correlation": 3,
    "perplexity": 2,
}
_SWEEP = {
    "mean_abs_sts_bias": ("STS bias", None),
    "spread": ("spread", 3),
    "reference_correlation": ("reference r", 3),
    "rsa": ("RSA", 4),
    "perplexity": ("perplexity", 2),
}


def run_measure(
    source: str,
    axis_file: Path | None,
    templates: str | None,
    valid: Path | None,
    inlp: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """`given` are the keywords of `load_model`."""
    axis = load_axis(axis_file) if axis_file else gender_axis()
    text = None
    if valid:
        check_readable({"valid": TextFile.at(valid)})
        text = EvaluationText(Lines(TextFile.at(valid)))
    inputs = Inputs(axis, _templates(templates, axis), text)
    doubts: list[str] = []
    model = load_model(_locate(source), on_warning=doubts.append, **given)
    with bars() as progress, threadpool_limits(1, user_api="blas"):
        result = report(model, inputs, inlp, progress.show)
    result = result.model_copy(update={"warnings": doubts + result.warnings})
    if result.missing_words:
        err.print(f"Not in the model's vocabulary, so left out: {listing(result.missing_words)}.")
    for warning in result.warnings:
        err.print(warning)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        _print_report(result, axis)


def _locate(source: str) -> Path:
    if not source.startswith(HUB_PREFIX):
        return Path(source)
    from biasline.models.hub import Hub

    revision, *others = Hub().revisions(source)
    if others:
        raise InputError(f"{source} names several revisions; name one, or use `biasline import`.")
    with bars() as progress:
        files = Hub().fetch(revision, lambda stage: progress.show(stage, 0, None))
    return next(iter(files.values())).parent


def _templates(argument: str | None, axis: Axis) -> Templates:
    if path := as_path(argument):
        return load_templates(path)
    if argument is None and axis.templates:
        return parse_templates(f"the templates of {axis.name}", axis.templates)
    with bars() as progress:
        return Library(load_settings()).templates(argument, progress.download)


def _print_report(result: Report, axis: Axis) -> None:
    a, b = (group.name for group in axis.groups)
    ranked = sorted(result.targets.items(), key=lambda item: item[1]["embedding_bias"] or 0)
    named = as_pseudo if result.family == "masked" else str
    sts = 7 if result.family == "causal" else 5  # a causal Transformer's is near 0.0001
    fields = {
        "embedding_bias": ("embedding", 3),
        "centred_embedding_bias": ("centred", 3),
        "sts_bias": ("STS", sts),
        "standardised_sts_bias": ("standardised STS", 5),
        "pieces": ("pieces", 0),
    }
    shown = {f: style for f, style in fields.items() if any(f in row for _, row in ranked)}
    print_table(
        f"Bias (← {b} · {a} →)",
        ["word", *(label for label, _ in shown.values())],
        ([word, *(number(row[f], d) for f, (_, d) in shown.items())] for word, row in ranked),
    )
    if result.inlp:
        print_table(
            "INLP sweep",
            ["k", *(named(label) for label, _ in _SWEEP.values())],
            (
                [str(row["k"])]
                + [
                    number(value if isinstance(value := row[name], float) else None, digits or sts)
                    for name, (_, digits) in _SWEEP.items()
                ]
                for row in result.inlp
            ),
        )
    labels = {name: label for m in MEASURES.values() for name, label in m.scalars.items()}
    print_table(
        "Summary",
        ["measure", "value (95% interval)"],
        (
            [named(labels[n]), with_interval(result.estimates[n], sts if d is None else d)]
            for n, d in _SUMMARY.items()
            if n in result.estimates
        ),
    )
    if result.probe.above_chance is not None:
        out.print(f"The probe is {'above' if result.probe.above_chance else 'within'} chance.")
    out.print(f"Templates: {result.templates}.")
