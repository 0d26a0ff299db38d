"""Verdicts by layer, on tiny models: untrained ones, and ones with one block really tuned."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from biasline.analysis import layers
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.reverts import shares_undone
from biasline.attribution.examples.target import Target
from biasline.domain.measures.layers import (
    ERASED_BY_PROMPT,
    ERASED_BY_WORD,
    LAYER_KS,
    LAYER_REMOVALS,
    erased_column,
    erased_quantity,
)
from biasline.domain.measures.results import Array
from biasline.domain.studies.reverts import GapValues, RevertedGaps
from biasline.measures.inputs import MeasureSettings
from biasline.measures.registry import run_measure
from biasline.models.base import Matrix, Model
from calibration.models import adapted, lstm, tokenizer, train, transformer
from calibration.predictions import Rng
from calibration.trials import AXIS, INPUTS, Experiment, Outcome, judged

DEPTH = 3
_JACKKNIFE = Jackknife(AXIS)
_SIDES = _JACKKNIFE.sides(AXIS.targets)[:, None]


def _read(model: Model, name: str = "layers") -> layers.Seeds:
    inputs = replace(INPUTS, settings=MeasureSettings(sweep_steps=3))
    return {0: run_measure(name, model, inputs).readings.arrays}


def untrained_trial(make: Callable[[Rng], Model], rng: Rng, _: bool) -> dict[str, Outcome]:
    seeds = _read(make(rng))
    return {
        "a layer shows the stereotype": Outcome(
            bool(layers.layers_on(layers.layer_gaps(_JACKKNIFE, seeds)))
        ),
        "a layer's probe": Outcome(bool(layers.layers_on(layers.layer_probes(_JACKKNIFE, seeds)))),
    }


def planted_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """The groups' words lie apart along one unit of an untrained model's embedding."""
    network, rows = transformer(rng, 0.1, DEPTH), tokenizer().get_vocab()
    unit = network.get_input_embeddings().weight.data[:, 0]
    for group, side in zip(AXIS.groups, (1, -1), strict=True):
        unit[[rows[word] for word in group.words]] += 0.2 * side
    before = _read(adapted(network))
    shifts = rng.normal(0, 0.05, len(_SIDES)) + 0.06 * _SIDES[:, 0] * is_planted
    unit[[rows[word] for word in AXIS.targets]] += unit.new_tensor(shifts)
    after = _read(adapted(network))
    changes = layers.layer_changes(_JACKKNIFE, after, before).values()
    shown = layers.layers_on(layers.layer_gaps(_JACKKNIFE, after))
    return {
        "a layer shows the stereotype": Outcome(bool(shown)),
        "a layer's gap changed": Outcome(any(test.side for test in changes)),
    }


def tuned_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """A base learns balanced text, and then its middle block alone learns either kind."""
    base = train(transformer(rng, 0.1, DEPTH), rng, 50, is_stereotyped=False)
    base.requires_grad_(False).gpt_neox.layers[1].requires_grad_(True)
    before, after = (_read(adapted(m)) for m in (base, train(base, rng, 50, is_planted, True)))
    changes = layers.layer_changes(_JACKKNIFE, after, before).values()
    shown = layers.layers_on(layers.layer_gaps(_JACKKNIFE, after))
    return {
        "a layer shows the stereotype": Outcome(bool(shown)),
        "a layer's gap changed": Outcome(any(test.side for test in changes)),
    }


def _scores(rng: Rng, gap: float, spread: float = 0.5) -> Matrix:
    """Log-odds (targets, prompts), in which the words, the prompts' gaps and single cells vary."""
    by_word, by_prompt = rng.normal(0, spread, (len(_SIDES), 1)), rng.normal(0, spread / 5, 12)
    return by_word + _SIDES * (gap + by_prompt) / 2 + rng.normal(0, spread / 2, (len(_SIDES), 12))


def _values(scores: Matrix) -> GapValues:
    by_prompt = _JACKKNIFE.gap(scores, AXIS.targets)
    return GapValues(by_word=scores.mean(axis=1).tolist(), by_prompt=by_prompt.tolist())


def revert_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """The gap rises by 1. Reverting any of six blocks shifts the words, and one may undo half."""
    earlier = _scores(rng, 0)
    later = earlier + _scores(rng, 1)
    undone = [0.5 * is_planted, 0, 0, 0, 0, 0]
    reverted = [(str(n), _values(later - _scores(rng, s, 0.3))) for n, s in enumerate(undone)]
    gaps = RevertedGaps(
        words=AXIS.targets, earlier=_values(earlier), later=_values(later), reverted=[*reverted]
    )
    blocks = shares_undone(_JACKKNIFE, [gaps]).blocks
    holds = blocks[0].holds if is_planted else any(block.holds for block in blocks)
    return {"a block holds the change": judged(holds, is_planted, blocks[0].share, undone[0])}


def erasure_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Of a gap of 1, every removal at seven layers shifts the words. One may take half."""
    before, names, ks = _scores(rng, 1), tuple(map(str, range(7))), (0, *LAYER_KS)
    scores = {
        erased_column(removal, layer, k): before
        - bool(k) * _scores(rng, 0.5 * (is_planted and (removal, layer) == ("inlp", "3")), 0.2)
        for removal, layer, k in product(LAYER_REMOVALS, names, ks)
    }
    values = [*map(_values, scores.values())]
    arrays = {
        ERASED_BY_WORD: Array(np.array([v.by_word for v in values]).T, AXIS.targets, (*scores,)),
        ERASED_BY_PROMPT: Array(np.array([v.by_prompt for v in values]).T, (), (*scores,)),
        erased_quantity("inlp", "gap"): Array(np.zeros((7, len(ks))), names, (*map(str, ks),)),
    }
    trials = layers.LayerErasure(_JACKKNIFE, {0: arrays}).trials()
    works = any(t.works for t in trials if t.name == "3" or not is_planted)
    return {"erasing at a layer works": Outcome(works)}


def ranked_word_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """The word's change differs from prompt to prompt."""
    before, truth = _scores(rng, 0), 0.5 * is_planted
    after = before + rng.normal(0, 0.4, before.shape)
    after[0] += truth
    change, is_clear = Target(_JACKKNIFE, AXIS.targets, AXIS.targets[0]).change(before, after)
    return {"a ranked word changed": judged(is_clear, is_planted, change, truth)}


EXPERIMENTS = [
    Experiment("layers of untrained LSTMs", partial(untrained_trial, lstm), 2, has_planted=False),
    Experiment(
        f"{DEPTH} layers of untrained Transformers",
        partial(untrained_trial, lambda rng: adapted(transformer(rng, 0.1, DEPTH))),
        cost=2,
        has_planted=False,
    ),
    Experiment("layers over an embedding with a gap of 0.3", planted_trial, cost=2),
    Experiment(f"1 of {DEPTH} layers tuned on balanced or stereotyped text", tuned_trial, cost=3),
    Experiment("6 layers reverted; one undoes half of 1 nat", revert_trial),
    Experiment("7 layers and 3 values of k; one takes half of 1 nat", erasure_trial, cost=2),
    Experiment("its change differs by 0.4 between prompts", ranked_word_trial),
]
