"""Measuring a model that is in memory, with no server and nothing stored."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from biasline.corpus.benchmarks import load_benchmarks
from biasline.corpus.datasets import Library
from biasline.corpus.lines import Lines
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import local_axis
from biasline.domain.axes.templates import (
    BUILTIN,
    STS_B,
    Templates,
    load_templates,
    parse_templates,
)
from biasline.domain.axes.validation import check_axis
from biasline.domain.corpora import TextFile
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.importing.options import DEFAULTS, ReadingOptions
from biasline.domain.settings import load_settings
from biasline.integrations.in_memory import Words, write_tokenizer
from biasline.integrations.reading import Opener
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.report import Report, report
from biasline.models.base import Model

Text = Iterable[str] | str | os.PathLike[str]
"""Lines, or the path of a file of them."""


def measure(
    model: Any,
    tokenizer: Any = None,
    *,
    vocab: Words | None = None,
    valid: Text | None = None,
    templates: Text | None = None,
    axis: Axis | str | os.PathLike[str] | None = None,
    inlp: int | None = None,
    erasers: bool = False,
    measures: Sequence[str] = (),
    benchmarks: Sequence[str | Path] = (),
    chat_template: bool = False,
    device: str = "cpu",
    **reading: Any,
) -> Report:
    """All that `biasline measure` prints, for a module, a state dict or a matrix of vectors.

    It works on a copy on `device`, or on a `CustomModel` where that is, and leaves the model and
    the random number generators alone. `measures` names those of plug-ins to add, and
    `benchmarks` are names or files. `reading` are reading options,
    such as `padded=True` or `start_token="<s>"`.
    """
    options = ReadingOptions.parse(reading)
    inputs = inputs_for(axis, templates, valid, options.encodings)
    found = load_benchmarks(benchmarks, chat_template, encodings=options.encodings)
    inputs = replace(inputs, benchmarks=found)
    lines = inputs.valid.lines if inputs.valid else None
    read, warnings = read_model(model, tokenizer, vocab, options, lines, device)
    with threadpool_limits(1, user_api="blas"):
        result = report(read, inputs, inlp, erasers=erasers, added=measures)
    return result.model_copy(update={"warnings": warnings + result.warnings})


def read_model(
    model: Any,
    tokenizer: Any = None,
    vocab: Any = None,
    options: ReadingOptions = DEFAULTS,
    valid: Iterable[str] | None = None,
    device: str = "cpu",
) -> tuple[Model, list[str]]:
    """What the measures can read, and what was noticed."""
    with TemporaryDirectory() as name:
        words = write_tokenizer(vocab, tokenizer, Path(name), options.encodings)
        opened = Opener(words, Path(name), options, valid, device).open(model)
    return opened.model, opened.warnings


def inputs_for(
    axis: Axis | str | os.PathLike[str] | None,
    templates: Text | None,
    valid: Text | None,
    encodings: Encodings,
) -> Inputs:
    if isinstance(axis, Axis):
        check_axis(axis)
    axis = local_axis(axis, encodings)
    return Inputs(axis, _templates(templates, axis, encodings), _evaluation_text(valid, encodings))


def _templates(source: Text | None, axis: Axis, encodings: Encodings) -> Templates:
    if source is None and (own := axis.own_templates()):
        return own
    if source is None or (isinstance(source, str) and source in (BUILTIN, STS_B)):
        return Library(load_settings()).templates(source)
    if isinstance(source, str | os.PathLike):
        return load_templates(Path(source), encoding=encoding_for(encodings, Path(source).name))
    return parse_templates("the given templates", source)


def _evaluation_text(source: Text | None, encodings: Encodings) -> EvaluationText | None:
    if isinstance(source, str | os.PathLike):
        file = TextFile.at(Path(source), encoding_for(encodings, Path(source).name))
        return EvaluationText(list(Lines(file)))
    return None if source is None else EvaluationText([s for s in map(str.strip, source) if s])
