"""The stereotype gap in predictions after removing k directions. Erasers are judged by it."""

from functools import partial

import numpy as np

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import gap_estimate
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.erasure import REMOVALS, gap_sweep_of
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.results import Array, MeasureOutput
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import Measure, measure
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.erasure.sweep import exhausted, last_k
from biasline.measures.gaps import GAP_INTERVALS, gap_output
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets, seed_words
from biasline.models.base import Model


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
    rows = []
    for k in range(len(eraser) + 1):
        edited = model.without(eraser.first(k), input_only=kind.endswith("_input"))
        rows.append(log_odds(edited, targets, inputs)[:, :, 0])
        inputs.on_step(k)
    scores = np.stack(rows, axis=2)  # (targets, prompts, k)
    by_word, by_prompt = output.of.values()
    arrays = {
        by_word: Array(scores.mean(axis=1), targets),
        by_prompt: Array(jackknife.gap(scores, targets)),
    }
    gaps = [gap_estimate(jackknife, output, arrays, k) for k in range(len(rows))]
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
            "After each removal, the likelihood bias is measured again on the $prompt_count "
            "prompts.",
            GAP_INTERVALS,
        ),
    )(partial(_sweep, kind))


GAP_SWEEPS = [_declare(removal, only) for removal in REMOVALS for only in (False, True)]
