"""Opening a checkpoint and its measures' inputs in this process, with no server."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from biasline.cli.options import HUB_PREFIX, as_path, read_axis
from biasline.cli.output import bars
from biasline.corpus.datasets import Library
from biasline.corpus.lines import Lines
from biasline.corpus.validation import check_readable
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import load_tests, local_axis
from biasline.domain.axes.templates import Templates, load_templates
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.settings import load_settings
from biasline.measures.inputs import EvaluationText, Inputs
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
