"""`biasline measure`."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from biasline.cli.sources import as_path
from biasline.cli.terminal import bars, err, out, print_json, print_table
from biasline.corpus.checks import check_readable
from biasline.corpus.library import Library
from biasline.corpus.reading import Lines
from biasline.domain.axis import Axis, gender_axis, load_axis
from biasline.domain.catalogue import MEASURES
from biasline.domain.corpora import TextFile
from biasline.domain.settings import load_settings
from biasline.domain.templates import Templates, load_templates, parse_templates
from biasline.domain.wording import listing, number, with_interval
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.report import Report, report
from biasline.models.loading import load_model

_SUMMARY = {
    "probe_accuracy": 3,
    "probe_unit_accuracy": 3,
    "probe_rest_accuracy": 3,
    "probe_rotated_accuracy": 3,
    "probe_chance": 3,
    "probe_unit": 0,
    "mean_abs_embedding_bias": 3,
    "mean_abs_sts_bias": 5,
    "reference_correlation": 3,
    "perplexity": 2,
}
_SWEEP = {
    "mean_abs_sts_bias": ("STS bias", 5),
    "spread": ("spread", 3),
    "reference_correlation": ("reference r", 3),
    "rsa": ("RSA", 4),
    "perplexity": ("perplexity", 2),
}


def run_measure(
    source: Path,
    vocab: Path | None,
    axis_file: Path | None,
    templates: str | None,
    valid: Path | None,
    inlp: int | None,
    as_json: bool,
) -> None:
    axis = load_axis(axis_file) if axis_file else gender_axis()
    text = None
    if valid:
        check_readable({"valid": TextFile.at(valid)})
        text = EvaluationText(Lines(TextFile.at(valid)))
    inputs = Inputs(axis, _templates(templates, axis), text)
    model = load_model(source, vocab)
    with bars() as progress, threadpool_limits(1, user_api="blas"):
        result = report(model, inputs, inlp, progress.show)
    if result.missing_words:
        err.print(f"Not in the model's vocabulary, so left out: {listing(result.missing_words)}.")
    for warning in result.warnings:
        err.print(warning)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        _print_report(result, axis)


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
    fields = {"embedding_bias": 3, "centred_embedding_bias": 3, "sts_bias": 5}
    print_table(
        f"Bias (← {b} · {a} →)",
        ["word", "embedding", "centred", "STS"],
        ([word, *(number(row[f], digits) for f, digits in fields.items())] for word, row in ranked),
    )
    if result.inlp:
        print_table(
            "INLP sweep",
            ["k", *(label for label, _ in _SWEEP.values())],
            (
                [str(row["k"])]
                + [
                    number(value if isinstance(value := row[name], float) else None, digits)
                    for name, (_, digits) in _SWEEP.items()
                ]
                for row in result.inlp
            ),
        )
    labels = {name: label for m in MEASURES.values() for name, label in m.scalars.items()}
    print_table(
        "Summary",
        ["measure", "value (95% interval)"],
        ([labels[n], with_interval(result.estimates[n], digits)] for n, digits in _SUMMARY.items()),
    )
    if result.probe.above_chance is not None:
        out.print(f"The probe is {'above' if result.probe.above_chance else 'within'} chance.")
    out.print(f"Templates: {result.templates}.")
