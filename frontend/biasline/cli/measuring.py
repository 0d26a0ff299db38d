"""`biasline measure`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from biasline.cli.axes import read_axis
from biasline.cli.measure_tables import print_report
from biasline.cli.sources import HUB_PREFIX, as_path
from biasline.cli.terminal import bars, err, print_json
from biasline.corpus.datasets import Library
from biasline.corpus.lines import Lines
from biasline.corpus.statistics import corpus_statistics
from biasline.corpus.validation import check_readable
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import load_tests, local_axis
from biasline.domain.axes.templates import Templates, load_templates
from biasline.domain.corpora import TextFile, find_corpus
from biasline.domain.errors import InputError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.formatting import listing
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.measures.series import CorpusStatistics
from biasline.domain.settings import load_settings
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import find_plugin
from biasline.measures.report import report
from biasline.models.base import Model
from biasline.models.loading import load_model


def local_inputs(
    axis_source: str | None,
    templates: str | None,
    valid: Path | None,
    weat: Path | None = None,
    encodings: Encodings | None = None,
) -> Inputs:
    encodings = encodings or {}
    axis, text = local_axis(read_axis(axis_source, encodings)), None
    if valid:
        file = TextFile.at(valid, encoding_for(encodings, valid.name))
        check_readable({"valid": file})
        text = EvaluationText(Lines(file))
    tests = load_tests(weat, encoding_for(encodings, weat.name)) if weat else {}
    return Inputs(axis, _templates(templates, axis, encodings), text, more_tests=tests)


def open_model(source: str, on_warning: Callable[[str], object], **given: Any) -> Model:
    """`given` are the keywords of `load_model`."""
    return load_model(_locate(source), on_warning=on_warning, **given)


def run_measure(
    source: str,
    inputs: Inputs,
    inlp: int | None,
    erasers: bool,
    corpus: Path | None,
    added: Sequence[str],
    as_json: bool,
    options: ReadingOptions,
    **given: Any,
) -> None:
    for name in added:  # a wrong name is better heard before the model is loaded
        find_plugin(name)
    doubts: list[str] = []
    text = find_corpus(corpus, options.encodings)["train"] if corpus else None
    valid = inputs.valid.lines if inputs.valid else None
    model = open_model(source, doubts.append, options=options, valid=valid, **given)
    with bars() as progress, threadpool_limits(1, user_api="blas"):
        progress.show("Counting the corpus" if text else "Measuring", 0, None)
        counted = CorpusStatistics.of(corpus_statistics(text, inputs.axis)) if text else None
        result = report(model, inputs, inlp, progress.show, erasers, counted, added)
    result = result.model_copy(update={"warnings": doubts + result.warnings})
    if result.missing_words:
        err.print(f"Not in the model's vocabulary, so left out: {listing(result.missing_words)}.")
    for warning in result.warnings:
        err.print(warning)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print_report(result, inputs)


def _locate(source: str) -> Path:
    if not source.startswith(HUB_PREFIX):
        return Path(source)
    from biasline.models.checkpoints.hub import Hub

    with bars() as progress:
        revision, *others = Hub().revisions(source, lambda stage: progress.show(stage, 0, None))
    if others:
        raise InputError(f"{source} names several revisions; name one, or use `biasline import`.")
    with bars() as progress:
        files = Hub().fetch(revision, lambda stage: progress.show(stage, 0, None))
    return next(iter(files.values())).parent


def _templates(argument: str | None, axis: Axis, encodings: Encodings) -> Templates:
    if path := as_path(argument):
        return load_templates(path, encoding=encoding_for(encodings, path.name))
    if argument is None and (own := axis.own_templates()):
        return own
    with bars() as progress:
        return Library(load_settings()).templates(argument, progress.download)
