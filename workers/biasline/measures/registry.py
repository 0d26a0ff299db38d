"""Finding a measure of language models by its name, running it, and signing the result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast, get_args

from cachetools import LRUCache, cached

from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.errors import InputError, NotApplicableError, NotFoundError, unknown_name
from biasline.domain.measures.catalogue import (
    ADDABLE,
    CHAT_TEMPLATE,
    PSEUDO_LIKELIHOOD,
    START_TOKEN,
    WINDOW_START,
)
from biasline.domain.measures.results import Estimate, MeasureOutput, Result, Signature
from biasline.domain.measures.spec import Family, InputName, MeasureSpec
from biasline.measures.base import Measure
from biasline.measures.behaviour.benchmarks import measures_of
from biasline.measures.behaviour.leans import leans
from biasline.measures.behaviour.likelihood_bias import likelihood_bias
from biasline.measures.behaviour.perplexity import test_perplexity, validation_perplexity
from biasline.measures.behaviour.sts_bias import sts_bias
from biasline.measures.embedding.embedding_bias import embedding_bias
from biasline.measures.embedding.embedding_gap import embedding_gap
from biasline.measures.embedding.probe import probe
from biasline.measures.embedding.weat import measure_weat
from biasline.measures.entry_points import installed
from biasline.measures.erasure.gap_sweep import GAP_SWEEPS, erasure_costs
from biasline.measures.erasure.recovery import recovery
from biasline.measures.erasure.sweep import SWEEPS, last_k
from biasline.measures.inputs import Inputs
from biasline.measures.layers.erasing import layer_erasure
from biasline.measures.layers.reading import layers
from biasline.measures.words import group_words, listed_probe_words, missing
from biasline.models.base import Model
from biasline.models.runtime import DEFAULT_RUNTIME, Runtime

BUILTIN_MEASURES: Mapping[str, Measure[Model, Inputs]] = {
    each.spec.name: each
    for each in (
        *(probe, measure_weat, embedding_gap, embedding_bias, likelihood_bias, leans, sts_bias),
        *(validation_perplexity, test_perplexity, *SWEEPS, *GAP_SWEEPS, erasure_costs, recovery),
        *(layers, layer_erasure),
    )
}
"""In the order in which they are measured: the quick ones first."""
_WINDOWED = {"valid", "test"}


_of_benchmark = cached(LRUCache(4), key=lambda each: (each.summary, each.title))(measures_of)


def find_measure(name: str, benchmarks: Sequence[Benchmark] = ()) -> Measure[Model, Inputs]:
    for benchmark in benchmarks:
        if name in (benchmark.measure, benchmark.erased):
            return _of_benchmark(benchmark)[name]
    if found := BUILTIN_MEASURES.get(name) or installed().measures.get(name):
        return found
    plugins = installed()
    unknown = unknown_name("measure of a model", name, [*BUILTIN_MEASURES, *plugins.measures])
    raise NotFoundError(" ".join([unknown, *plugins.errors]))


def find_plugin(name: str) -> Measure[Model, Inputs]:
    if name in BUILTIN_MEASURES and name not in ADDABLE:
        raise InputError(f"{name} is built in, and needs no adding; leave it out.")
    return find_measure(name)


def signature_of(
    name: str, inputs: Inputs, family: Family = "recurrent", runtime: Runtime = DEFAULT_RUNTIME
) -> Signature:
    found, start = find_measure(name, inputs.benchmarks), runtime.start
    spec, own = found.spec, found.signature(inputs)
    sources = {key: getattr(inputs, key) for key in spec.inputs}
    settings = own.settings | {key: getattr(inputs.settings, key) for key in spec.settings}
    reads_windows = bool(_WINDOWED & {*sources})
    reads_sentences = spec.cost == "model" and {*sources} not in ({"valid"}, {"test"})
    hashes: dict[str, str] = {k: each.digest() for k, each in sources.items() if each is not None}
    if family == "masked" and (reads_windows or spec.benchmark):
        settings |= PSEUDO_LIKELIHOOD
    if benchmark := spec.benchmark:
        hashes["benchmark"], has_contexts = benchmark.digest, benchmark.kind == "choices"
        reads_windows = has_contexts and not benchmark.chat
        reads_sentences = not (has_contexts or benchmark.chat)
        if benchmark.chat:
            frame = start and start.chat
            settings |= {"chat": True, CHAT_TEMPLATE: "$QUESTION".join(frame) if frame else None}
    if start and reads_windows:
        settings[WINDOW_START] = start.window
    if start and reads_sentences:
        settings[START_TOKEN] = start.sentence
    if runtime.dtype != DEFAULT_RUNTIME.dtype and spec.cost == "model":
        settings["dtype"] = runtime.dtype
    version = spec.version_for(family)
    return Signature(measure=name, version=version, settings=settings, inputs=own.inputs | hashes)


def run_measure(name: str, model: Model, inputs: Inputs | None = None) -> Result:
    """Measure a model. What does not apply to it comes back as nulls with the reason."""
    inputs = inputs or Inputs()
    found = find_measure(name, inputs.benchmarks)
    spec, signature = found.spec, signature_of(name, inputs, model.family, model.runtime)
    try:
        if spec.needs and (reason := model.lacks(spec.needs)):
            raise NotApplicableError(reason)
        result = found.result(signature, model, cast(Inputs, _Declared(inputs, spec)))
    except NotApplicableError as error:
        result = Result(signature, _nulls(spec, inputs, str(error)), spec)
    absent: dict[str, list[str]] = {
        role: missing(model, _words(role, inputs)) for role in spec.words
    }
    return replace(result, readings=replace(result.readings, missing=absent))


class _Declared:
    """The inputs that a measure declares. Any other would change its numbers without a trace."""

    def __init__(self, inputs: Inputs, spec: MeasureSpec) -> None:
        self._inputs, self._spec = inputs, spec

    def __getattr__(self, name: str) -> Any:
        if name in get_args(InputName) and name not in self._spec.inputs:
            raise InputError(
                f"The measure {self._spec.name} reads inputs.{name} without declaring it; add "
                f"{name!r} to its `inputs`."
            )
        return getattr(self._inputs, name)


def _nulls(spec: MeasureSpec, inputs: Inputs, reason: str) -> MeasureOutput:
    null, nulls = Estimate.undefined(reason), MeasureOutput()
    for name in (name for name in spec.scalars if name not in spec.optional):
        if spec.outputs[name].dims:
            nulls.swept[name] = [null] * (last_k(spec.name, inputs) + 1)
        else:
            nulls.scalars[name] = null
    if not spec.scalars:  # so nothing else would say why there is no value
        nulls.warnings.append(f"{spec.title} does not apply, as {reason}.")
    return nulls


def _words(role: str, inputs: Inputs) -> tuple[str, ...]:
    if role == "weat":
        return tuple(w for t in inputs.tests.values() for s in t.sets.values() for w in s.words)
    axis = inputs.axis
    lists = {"seed": group_words(axis), "probe": listed_probe_words(axis), "target": axis.targets}
    return tuple(lists[role])
