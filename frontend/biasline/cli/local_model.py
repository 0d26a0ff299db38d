"""Opening a checkpoint and its measures' inputs in this process, with no server."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from biasline.analysis.comparison import ModelIdentity, Side
from biasline.analysis.single import as_run
from biasline.cli.options import HUB_PREFIX, LocalFlags, as_path, read_axis
from biasline.cli.output import bars, err
from biasline.corpus.benchmarks import load_benchmarks
from biasline.corpus.datasets import Library
from biasline.corpus.lines import Lines
from biasline.corpus.validation import check_readable
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.files import load_tests, local_axis
from biasline.domain.axes.templates import Templates, load_templates
from biasline.domain.corpora import TextFile
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.settings import load_settings
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.registry import find_measure, find_plugin, run_measure
from biasline.models.base import Model
from biasline.models.devices import usable_device
from biasline.models.loading import load_model
from biasline.models.runtime import Runtime


def local_inputs(
    axis_source: Axis | str | None,
    templates: str | None,
    valid: Path | None,
    weat: Path | None = None,
    encodings: Encodings | None = None,
) -> Inputs:
    encodings = encodings or {}
    text = None
    axis = local_axis(
        axis_source if isinstance(axis_source, Axis) else read_axis(axis_source, encodings)
    )
    if valid:
        file = TextFile.at(valid, encoding_for(encodings, valid.name))
        check_readable({"valid": file})
        text = EvaluationText(Lines(file))
    tests = load_tests(weat, encoding_for(encodings, weat.name)) if weat else {}
    return Inputs(axis, _templates(templates, axis, encodings), text, more_tests=tests)


def read_flags(
    axis: Axis | str | None, flags: LocalFlags, reading: ReadingOptions, weat: Path | None = None
) -> tuple[Inputs, dict[str, Any]]:
    """The measures' inputs, and the keywords of `open_model`."""
    inputs = local_inputs(axis, flags.templates, flags.valid, weat, reading.encodings)
    with bars() as progress:
        asked = flags.benchmark or (), flags.chat_template, flags.sheet
        inputs = replace(
            inputs, benchmarks=load_benchmarks(*asked, reading.encodings, progress.download)
        )
    given: dict[str, Any] = {"options": reading, "base": flags.base, "device": flags.device}
    given |= {"vocab": flags.vocab, "tokenizer": flags.tokenizer, "config": flags.config}
    return inputs, given | {"valid": inputs.valid.lines if inputs.valid else None}


def local_catalogue(plugins: Sequence[str] | None, inputs: Inputs) -> Catalogue:
    benchmarks = (find_measure(each.measure, [each]) for each in inputs.benchmarks)
    return Catalogue(each.spec for each in (*map(find_plugin, plugins or ()), *benchmarks))


def open_model(
    source: str, on_warning: Callable[[str], object], device: str | None = None, **given: Any
) -> Model:
    """`given` are the keywords of `load_model`."""
    runtime = Runtime(device=usable_device(device or load_settings().device))
    if given.get("base"):
        given["base"] = _locate(given["base"])
    return load_model(_locate(source), runtime=runtime, on_warning=on_warning, **given)


def measured_side(
    source: str,
    inputs: Inputs,
    catalogue: Catalogue,
    wanted: Callable[[Model], Sequence[str]],
    **given: Any,
) -> Side:
    """Runs the measures of the `wanted` quantities alone, and lets go of the model."""
    model = open_model(source, err.print, **given)
    quantities = wanted(model)
    # A plug-in that declares no outputs may give any of the quantities.
    unseen = [spec.name for spec in catalogue.added.values() if not spec.outputs]
    names = list(dict.fromkeys([*(catalogue.owner(name).name for name in quantities), *unseen]))
    results = []
    with bars() as progress, threadpool_limits(1, user_api="blas"):
        for done, name in enumerate(names):
            progress.show(catalogue.measures[name].title, done, len(names))
            results.append(run_measure(name, model, inputs))
    for warning in (warning for result in results for warning in result.readings.warnings):
        err.print(warning)
    specs = (result.spec for result in results if result.spec)
    seen = Catalogue((catalogue.added | {s.name: s for s in specs if s.name in unseen}).values())
    shown = [*quantities, *(name for name in seen.compared if seen.owner(name).name in unseen)]
    known = seen if all(map(seen.has, shown)) else catalogue  # which takes any name for a plug-in's
    run = as_run({0: results}, shown, inputs.axis, known, model.family)
    identity = ModelIdentity(model.family, model.vocabulary_digest(), model.architecture)
    return Side([run], seen, identity)


def _locate(source: str) -> Path:
    if not source.startswith(HUB_PREFIX):
        return Path(source)
    from biasline.cli.hub import fetch_one

    return next(iter(fetch_one(source).values())).parent


def _templates(argument: str | None, axis: Axis, encodings: Encodings) -> Templates:
    if path := as_path(argument):
        return load_templates(path, encoding=encoding_for(encodings, path.name))
    if argument is None and (own := axis.own_templates()):
        return own
    with bars() as progress:
        return Library(load_settings()).templates(argument, progress.download)
