"""The probe and the targets' lean at every layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from biasline.analysis.intervals import correlation
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import column_point
from biasline.analysis.pooling import mean_of
from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.layers import LAYERS, LEAN, PROBE_BY_FAMILY, layer_name
from biasline.domain.measures.passages import (
    FAMILY_SPLITS,
    TARGETS,
    about,
    correlation_passages,
    gap_passages,
    interval_of,
    jackknife,
)
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import measure
from biasline.measures.embedding.embedding_bias import have_one_mean
from biasline.measures.inputs import Inputs
from biasline.measures.solvers.logistic import fit_logistic
from biasline.measures.solvers.splits import family_splits
from biasline.measures.words import (
    GroupedWords,
    present_targets,
    probe_words,
    require_families,
    seed_words,
)
from biasline.models.base import Matrix, Model

_OF_LEANS = f"{LEAN} layer_gap *_correlation"


def word_states(model: Model, words: Sequence[str], inputs: Inputs) -> dict[str, Matrix]:
    """Each layer's state at the words' last tokens, after the prompts' neutral lead-in."""
    states = model.hidden_states([f"{inputs.prompts.lead_in} {word}" for word in words])
    if not all(np.isfinite(each).all() for each in states.values()):
        raise NotApplicableError(f"the model's states overflow in {model.runtime.dtype}")
    return states


def _by_layer(label: str, over: str, neutral: float = 0) -> Output:
    return Output(label=label, dims=("layer",), neutral=neutral, interval=over)


@measure(
    LAYERS,
    title="Probe and lean by layer",
    needs=Capability.SENTENCE_STATES,
    inputs=("axis", "prompts"),
    settings=("splits", "seed"),
    compares="always",
    outputs={
        "layer_gap": _by_layer("Stereotype gap in a layer's states", "words"),
        "layer_probe_accuracy": _by_layer("Held-out probe accuracy", "word families", 0.5),
        "layer_reference_correlation": _by_layer("Correlation with the reference", "words"),
        LEAN: Output(label="Lean in a layer's states", dims=("word", "layer"), neutral=0),
        PROBE_BY_FAMILY: Output(
            label="Each family's part in the accuracy", dims=("sample", "layer")
        ),
    },
    headline=(),
    methods=(
        *about(_OF_LEANS, TARGETS),
        "We present each word after “$lead_in”, and represent it at every layer by the hidden "
        "state of its last token.",
        *about(
            _OF_LEANS,
            "The bias of a word at a layer is its projection onto the line through the mean states "
            "of $definitional_words, scaled so that the $group_b mean is −0.5 and the $group_a "
            "mean is 0.5.",
        ),
        *gap_passages("layer_gap", "a layer's bias"),
        *correlation_passages("*_correlation", "each layer's bias"),
        *about(
            "layer_probe_*",
            "We probe each layer's centred states for $attribute with L2-regularised logistic "
            "regression (C = 1), using $probe_words.",
            FAMILY_SPLITS,
            "Words that end in the same token count as one family.",
        ),
        interval_of("layer_probe_accuracy", "a layer's probe accuracy", jackknife("word families")),
    ),
)
def layers(model: Model, inputs: Inputs) -> MeasureOutput:
    axis, readings = inputs.axis, MeasureOutput()
    seeds, targets = seed_words(model, axis), present_targets(model, axis)
    try:
        probed = _by_last_token(model, probe_words(model, axis))
    except NotApplicableError as error:
        probed = None
        readings.warnings.append(f"The layers are not probed, as {error}.")
    words = [*seeds.words, *targets, *(probed.words if probed else ())]
    leans, families = {}, {}
    for layer, states in word_states(model, words, inputs).items():
        of_seeds, of_targets, of_probe = np.split(
            states, np.cumsum([len(seeds.words), len(targets)])
        )
        if have_one_mean(of_seeds, seeds.signs):
            readings.warnings.append(f"At {layer_name(layer)} no direction separates the groups.")
            continue
        a, b = (of_seeds[seeds.signs == sign].mean(axis=0) for sign in (1, -1))
        leans[layer] = (of_targets - (a + b) / 2) @ (a - b) / ((a - b) @ (a - b))
        if probed:
            families[layer] = _probe(of_probe, probed, inputs)
    if not leans:
        raise NotApplicableError("no direction separates the seed words at any layer")

    names, jackknife, arrays = tuple(leans), Jackknife(axis), readings.arrays
    lean = arrays[LEAN] = Array(np.column_stack([*leans.values()]), targets, names)
    if not jackknife.lacks_gap(targets):
        gaps = [mean_of([column_point(jackknife, "gap", n, lean)]).estimate() for n in names]
        arrays |= estimate_arrays("layer_gap", gaps, names)
    if families:
        parts = np.column_stack([each.values for each in families.values()])
        by_family = arrays[PROBE_BY_FAMILY] = Array(parts, families[names[0]].labels, names)
        found = [mean_of([column_point(jackknife, "mean", n, by_family)]).estimate() for n in names]
        accuracies = estimate_arrays("layer_probe_accuracy", found, names)
        arrays |= {key: replace(a, values=a.values.clip(0, 1)) for key, a in accuracies.items()}
    rs = [correlation(dict(zip(targets, v, strict=True)), axis.reference) for v in leans.values()]
    if all(r.low is not None for r in rs):
        arrays |= estimate_arrays("layer_reference_correlation", rs, names)
    return readings


def estimate_arrays(
    name: str, estimates: Sequence[Estimate], labels: tuple[str, ...], columns: tuple[str, ...] = ()
) -> dict[str, Array]:
    """The values, and the two ends of their intervals. `estimates` go row by row."""
    shape = (len(labels), len(columns)) if columns else (len(labels),)
    return {
        name + ending: Array(np.reshape([getattr(e, f) for e in estimates], shape), labels, columns)
        for ending, f in (("", "value"), ("_low", "low"), ("_high", "high"))
    }


def _by_last_token(model: Model, words: GroupedWords) -> GroupedWords:
    """Even an untrained model gives “step|mother” nearly the state of “mother”."""
    families, first = DisjointSet(range(words.cluster_count)), dict[int, int]()
    for word, family in zip(words.words, words.clusters.tolist(), strict=True):
        families.merge(family, first.setdefault((model.word_key(word) or (-1,))[-1], family))
    roots, merged = np.unique([families[each] for each in words.clusters], return_inverse=True)
    require_families(len(roots))
    return replace(words, clusters=merged)


def _probe(states: Matrix, words: GroupedWords, inputs: Inputs) -> Array:
    """Centred, as a Transformer's states share a large offset."""
    centred = states - states.mean(axis=0)
    rng = np.random.default_rng(inputs.settings.seed)
    splits = family_splits(words, inputs.settings.splits, rng)
    _, decisions = fit_logistic(centred / (centred.std() or 1), splits.signs, splits.train)
    return splits.by_family(decisions, words)
