"""The k-sweep at a layer: the gap and the perplexity after removing directions there."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import column_point
from biasline.analysis.pooling import mean_of
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.formatting import listing
from biasline.domain.measures.layers import (
    ERASED_BY_PROMPT,
    ERASED_BY_WORD,
    LAYER_ERASURE,
    LAYER_KS,
    LAYER_REMOVALS,
    erased_column,
    erased_quantity,
)
from biasline.domain.measures.passages import (
    LIKELIHOOD_BIAS,
    PERPLEXITY,
    REMOVAL_METHODS,
    about,
    gap_passages,
)
from biasline.domain.measures.results import Array, MeasureOutput
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import measure
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.behaviour.perplexity import perplexity
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.inputs import EvaluationText, Inputs
from biasline.measures.layers.reading import estimate_arrays, word_states
from biasline.measures.words import GroupedWords, present_targets, seed_words
from biasline.models.base import Eraser, Matrix, Model

TEXT_CHARACTERS = 8_000
"""The text is read for every layer and k, so only its start is."""

_OUTPUTS = {
    erased_quantity(removal, field): output.model_copy(update={"label": f"{output.label}: {name}"})
    for removal, name in LAYER_REMOVALS.items()
    for field, output in {
        "gap": Output(
            label="Stereotype gap after erasing at a layer",
            dims=("layer", "k"),
            neutral=0,
            interval="words and prompts",
        ),
        "relative_perplexity": Output(
            label="Relative perplexity after erasing at a layer",
            dims=("layer", "k"),
            neutral=1,
        ),
    }.items()
}


@measure(
    LAYER_ERASURE,
    title="Erasure by layer",
    needs=Capability.LIKELIHOODS,
    inputs=("axis", "prompts", "valid"),
    settings=("sweep_steps", "layer", "seed"),
    outputs=_OUTPUTS
    | {
        ERASED_BY_WORD: Output(label="Likelihood bias", dims=("word", "sample"), neutral=0),
        ERASED_BY_PROMPT: Output(label="The gap in each prompt", dims=("template", "sample")),
    },
    headline=(),
    methods=(
        *about("*_gap* *_bias", *LIKELIHOOD_BIAS),
        *gap_passages("*_gap*", "likelihood bias", "$target_plural and prompts"),
        "To erase $attribute at a layer, we fit INLP (Ravfogel et al., 2020) to the layer's "
        "centred hidden states for $definitional_words, each presented after “$lead_in”, and "
        "project its first k directions out of the layer's output at every position.",
        *about("layer_random_* layer_erased_*", REMOVAL_METHODS["random"]),
        *about(
            "*_perplexity",
            *PERPLEXITY,
            f"For erasure at a layer, we use only the first {TEXT_CHARACTERS:,} characters of the "
            "validation text, and report $perplexity as a ratio to its value before erasure.",
        ),
    ),
)
def layer_erasure(model: Model, inputs: Inputs) -> MeasureOutput:
    """At the layer of the settings for every k, or else at all layers for a few."""
    seeds, targets = seed_words(model, inputs.axis), present_targets(model, inputs.axis)
    jackknife, settings = Jackknife(inputs.axis), inputs.settings
    if reason := jackknife.lacks_gap(targets):
        raise NotApplicableError(reason)
    states = word_states(model, seeds.words, inputs)
    if settings.layer and settings.layer not in states:
        raise InputError(f"The model has no layer {settings.layer}; it has {listing([*states])}.")
    layers = (settings.layer,) if settings.layer else tuple(states)
    erasers = {
        (removal, layer): _fit(removal, states[layer], seeds, inputs)
        for removal, layer in product(LAYER_REMOVALS, layers)
    }
    most = min(map(len, erasers.values()))
    ks = [k for k in range(most + 1) if settings.layer or k in (0, *LAYER_KS, most)]
    edited = {
        erased_column(removal, layer, k): (layer, eraser.first(k))
        for (removal, layer), eraser in erasers.items()
        for k in ks
    }
    text = inputs.valid and EvaluationText([*_start_of(inputs.valid)])
    quiet = Inputs(inputs.axis)
    scores, perplexities = [], {}
    for done, (column, (layer, eraser)) in enumerate(edited.items()):
        inputs.on_progress(done, len(edited), "removals")
        own = model.erased_at(layer, eraser) if len(eraser) else model
        scores.append(log_odds(own, targets, quiet)[:, :, 0])
        perplexities[column] = text and perplexity(own, text, quiet)[0].value

    by_word = Array(np.column_stack([each.mean(axis=1) for each in scores]), targets, (*edited,))
    gaps = np.column_stack([jackknife.gap(each, targets) for each in scores])
    by_prompt = Array(gaps, (), (*edited,))
    readings = MeasureOutput(arrays={ERASED_BY_WORD: by_word, ERASED_BY_PROMPT: by_prompt})
    numbers = tuple(map(str, ks))
    for removal in LAYER_REMOVALS:
        columns = [erased_column(removal, layer, k) for layer, k in product(layers, ks)]
        points = (column_point(jackknife, "gap", each, by_word, by_prompt) for each in columns)
        found = [mean_of([point]).estimate() for point in points]
        readings.arrays |= estimate_arrays(erased_quantity(removal, "gap"), found, layers, numbers)
        if all(perplexities.values()):
            after = np.reshape([perplexities[each] for each in columns], (len(layers), len(ks)))
            relative = Array(after / after[:, :1], layers, numbers)
            readings.arrays[erased_quantity(removal, "relative_perplexity")] = relative
    return readings


def _fit(removal: str, states: Matrix, seeds: GroupedWords, inputs: Inputs) -> Eraser:
    """To centred states of one size, as the SVM has no intercept and a fixed C."""
    centre, settings = states.mean(axis=0), inputs.settings
    if not (size := np.linalg.norm(states - centre, axis=1).mean()):
        raise NotApplicableError("at one layer every seed word has the same state")
    scaled, steps = (states - centre) / size, settings.sweep_steps
    return fit_eraser(removal, scaled, seeds.signs, steps, not seeds.paired, settings.seed)


def _start_of(text: EvaluationText) -> Iterator[str]:
    room = TEXT_CHARACTERS
    for line in text.lines:
        yield line if len(line) <= room else line[:room].rpartition(" ")[0] or line[:room]
        if (room := room - len(line)) <= 0:
            return
