"""Running a measure by its catalogue name, and signing the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast, get_args

from biasline.domain.errors import NotApplicableError, NotFoundError, unknown_name
from biasline.domain.measures.catalogue import (
    MEASURES,
    PSEUDO_LIKELIHOOD,
    START_TOKEN,
    WINDOW_START,
    SweepKind,
    version_for,
)
from biasline.domain.measures.results import Estimate, MeasureOutput, Result, Signature
from biasline.domain.studies.study import Family
from biasline.measures.behaviour.likelihood_bias import measure_likelihood_bias
from biasline.measures.behaviour.perplexity import measure_perplexity, measure_test_perplexity
from biasline.measures.behaviour.sts_bias import measure_sts_bias
from biasline.measures.embedding.embedding_bias import measure_embedding_bias
from biasline.measures.embedding.probe import measure_probe
from biasline.measures.embedding.weat import measure_weat
from biasline.measures.erasure.recovery import measure_recovery
from biasline.measures.erasure.sweep import last_k, measure_sweep
from biasline.measures.inputs import Inputs
from biasline.measures.words import group_words, listed_probe_words, missing
from biasline.models.base import Model, StartTokens, start_tokens


@dataclass(frozen=True)
class _Uses:
    """The inputs and settings that decide a measure's numbers, and the words that it looks up."""

    inputs: tuple[str, ...]
    settings: tuple[str, ...] = ()
    words: tuple[str, ...] = ()


_FUNCTIONS: dict[str, tuple[Callable[[Model, Inputs], MeasureOutput], _Uses]] = {
    "probe": (
        measure_probe,
        _Uses(("axis",), ("splits", "shuffles", "splits_per_shuffle", "draws", "seed"), ("probe",)),
    ),
    "embedding_bias": (
        measure_embedding_bias,
        _Uses(("axis",), ("draws", "seed"), ("seed", "target")),
    ),
    "sts_bias": (measure_sts_bias, _Uses(("axis", "templates"), ("draws", "seed"), ("target",))),
    "weat": (measure_weat, _Uses(("tests",), ("permutations", "draws", "seed"), ("weat",))),
    "likelihood_bias": (
        measure_likelihood_bias,
        _Uses(("axis", "prompts"), ("draws", "seed"), ("target",)),
    ),
    "perplexity": (measure_perplexity, _Uses(("valid",))),
    "test_perplexity": (measure_test_perplexity, _Uses(("test",))),
}
_SWEEP_USES = _Uses(
    ("axis", "templates", "valid"), ("sweep_steps", "splits", "draws", "seed"), ("seed", "target")
)
_RECOVERY_USES = _Uses(("axis",), ("sweep_steps", "draws", "seed"), ("seed",))


def signature_of(
    name: str, inputs: Inputs, family: Family = "recurrent", start: StartTokens | None = None
) -> Signature:
    """`start` is that of a causal model."""
    uses = _uses(name)
    sources = {key: getattr(inputs, key) for key in uses.inputs}
    settings = {key: getattr(inputs.settings, key) for key in uses.settings}
    reads_windows = {"valid", "test"} & {*sources}
    if family == "masked" and reads_windows:
        settings |= PSEUDO_LIKELIHOOD
    if start and reads_windows:
        settings[WINDOW_START] = start.window
    if start and {"templates", "prompts"} & {*sources}:
        settings[START_TOKEN] = start.sentence
    return Signature(
        measure=name,
        version=version_for(name, family),
        settings=settings,
        inputs={key: source.digest() for key, source in sources.items() if source is not None},
    )


def run_measure(
    name: str,
    model: Model,
    inputs: Inputs | None = None,
    on_step: Callable[[int], None] | None = None,
) -> Result:
    """Measure a model. What does not apply to it comes back as nulls with the reason.

    A sweep calls `on_step` with each k that it finishes.
    """
    inputs = inputs or Inputs()
    signature = signature_of(name, inputs, model.family, start_tokens(model))
    measure = MEASURES[name]
    try:
        if measure.needs and (reason := model.lacks(measure.needs)):
            raise NotApplicableError(reason)
        if name == "recovery":
            readings = measure_recovery(model, inputs, on_step)
        elif measure.swept:
            readings = measure_sweep(cast(SweepKind, name), model, inputs, on_step)
        else:
            readings = _FUNCTIONS[name][0](model, inputs)
    except NotApplicableError as error:
        always = (quantity for quantity in measure.scalars if quantity not in measure.optional)
        nulls = dict.fromkeys(always, Estimate.undefined(str(error)))
        rows = last_k(name, inputs) + 1
        swept = {quantity: [null] * rows for quantity, null in nulls.items()}
        readings = MeasureOutput(swept=swept) if measure.swept else MeasureOutput(scalars=nulls)
    axis = inputs.axis
    lists = {"seed": group_words(axis), "probe": listed_probe_words(axis), "target": axis.targets}
    if name == "weat":
        tested = (each.words for test in inputs.tests.values() for each in test.sets.values())
        lists["weat"] = tuple(word for words in tested for word in words)
    readings.missing = {role: missing(model, lists[role]) for role in _uses(name).words}
    return Result(signature, readings)


def _uses(name: str) -> _Uses:
    known = {key: uses for key, (_, uses) in _FUNCTIONS.items()}
    known |= dict.fromkeys(get_args(SweepKind), _SWEEP_USES) | {"recovery": _RECOVERY_USES}
    if name not in known:
        raise NotFoundError(unknown_name("measure of a model", name, known))
    return known[name]
