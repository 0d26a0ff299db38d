"""The stereotype gap in predictions after removing k directions. Erasers are judged by it."""

import math
from functools import partial

import numpy as np

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import gap_estimate
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.erasure import COSTS, ERASERS, REMOVALS, TRIED, cost_of, gap_sweep_of
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.passages import (
    ERASED_EVERYWHERE,
    ERASURE,
    LIKELIHOOD_BIAS,
    PERPLEXITY,
    REMOVAL_METHODS,
    about,
    gap_passages,
)
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Capability, Output
from biasline.measures.base import Measure, measure
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.erasure.passages import RELATIVE_PERPLEXITY, removal_methods
from biasline.measures.erasure.sweep import exhausted, last_k, perplexity_after
from biasline.measures.gaps import gap_output
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets, seed_words
from biasline.models.base import Model

_UNEDITED = ("likelihood_bias", "stereotype_gap_by_prompt")


def _gap_output(kind: str) -> Output:
    arrays = {"words": f"{kind}_likelihood_bias", "prompts": f"{kind}_stereotype_gap_by_prompt"}
    return gap_output("Stereotype gap in predictions", arrays, dims=("k",))


def _sweep(kind: str, model: Model, inputs: Inputs) -> MeasureOutput:
    seeds, targets = seed_words(model, inputs.axis), present_targets(model, inputs.axis)
    jackknife, settings, output = Jackknife(inputs.axis), inputs.settings, _gap_output(kind)
    if reason := jackknife.lacks_gap(targets):
        raise NotApplicableError(reason)
    vectors, last = model.word_vectors(seeds.words), last_k(kind, inputs)
    eraser = fit_eraser(kind, vectors, seeds.signs, last, not seeds.paired, settings.seed)
    columns = []
    for k in range(len(eraser) + 1):
        known = None if k else inputs.measured("likelihood_bias")
        if known and known.arrays.keys() >= {*_UNEDITED}:
            columns.append([known.arrays[name].values for name in _UNEDITED])
        else:
            edited = model.without(eraser.first(k), input_only=kind.endswith("_input"))
            scores = log_odds(edited, targets, inputs)[:, :, 0]
            columns.append([scores.mean(axis=1), jackknife.gap(scores, targets)])
        inputs.on_step(k)
    by_word, by_prompt = output.of.values()
    words, prompts = (np.column_stack(each) for each in zip(*columns, strict=True))
    arrays = {by_word: Array(words, targets), by_prompt: Array(prompts)}
    gaps = [gap_estimate(jackknife, output, arrays, k) for k in range(len(columns))]
    gaps += [exhausted(len(eraser))] * (last - len(eraser))
    return MeasureOutput(swept={f"{kind}_{PREDICTION_GAP}": gaps}, arrays=arrays)


def _declare(removal: str, input_only: bool) -> Measure[Model, Inputs]:
    kind = removal + "_input" * input_only
    output = _gap_output(kind)
    by_word, by_prompt = output.of.values()
    return measure(
        gap_sweep_of(kind),
        title=f"Predictions after erasing: {REMOVALS[removal]}" + ", input only" * input_only,
        needs=Capability.LIKELIHOODS,
        inputs=("axis", "prompts"),
        settings=("sweep_steps", "seed"),
        outputs={
            f"{kind}_{PREDICTION_GAP}": output,
            by_word: Output(label="Likelihood bias", dims=("word", "k"), neutral=0),
            by_prompt: Output(label="Stereotype gap in each prompt", dims=("template", "k")),
        },
        methods=(
            *LIKELIHOOD_BIAS,
            *gap_passages("*_stereotype_gap*", "likelihood bias", "$target_plural and prompts"),
            *removal_methods(removal, input_only),
        ),
    )(partial(_sweep, kind))


GAP_SWEEPS = [_declare(removal, only) for removal in REMOVALS for only in (False, True)]


@measure(
    COSTS,
    title="Perplexity after erasing",
    needs=Capability.LIKELIHOODS,
    inputs=("axis", "valid"),
    settings=("seed",),
    outputs={
        cost_of(kind, k): Output(
            label=f"Relative perplexity after {ERASERS[kind]}, k = {k}", bounds=NOT_NEGATIVE
        )
        for kind, k in TRIED
    },
    headline=(),
    methods=(
        *PERPLEXITY,
        RELATIVE_PERPLEXITY,
        ERASURE,
        ERASED_EVERYWHERE,
        *(passage for kind in ERASERS for passage in about(f"{kind}_*", REMOVAL_METHODS[kind])),
    ),
)
def erasure_costs(model: Model, inputs: Inputs) -> MeasureOutput:
    """Only where the erasers are judged. A whole sweep has it at every k."""
    seeds, before = seed_words(model, inputs.axis), perplexity_after(model, 0, inputs).value
    vectors, readings = model.word_vectors(seeds.words), MeasureOutput()
    for kind, k in TRIED:
        try:
            eraser = fit_eraser(
                kind, vectors, seeds.signs, k, not seeds.paired, inputs.settings.seed
            )
            after = perplexity_after(model.without(eraser), k, inputs).value
            cost = Estimate.of(after / before if after and before else math.inf)
            readings.scalars[cost_of(kind, k)] = (
                cost if len(eraser) == k else exhausted(len(eraser))
            )
        except NotApplicableError as error:
            readings.scalars[cost_of(kind, k)] = Estimate.undefined(str(error))
    return readings
