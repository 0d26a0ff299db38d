"""Which layers hold the stereotype or the axis, and at which erasing works.

Every layer is one more chance of a false alarm, so each test's level is divided among them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

import numpy as np

from biasline.analysis.claims.erasure import Trial, best_trial
from biasline.analysis.claims.stereotype import Test
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.pooling import LEVEL
from biasline.domain.formatting import listing, percent
from biasline.domain.measures.layers import (
    ERASED_BY_PROMPT,
    ERASED_BY_WORD,
    LEAN,
    PROBE_BY_FAMILY,
    erased_column,
    erased_quantity,
    layer_name,
)
from biasline.domain.measures.results import Array
from biasline.domain.measures.series import Point, RunResults
from biasline.domain.measures.spec import Output

Seeds = Mapping[int, Mapping[str, Array]]
"""One checkpoint's arrays, by seed and name."""


def arrays_by_step(runs: Sequence[RunResults]) -> dict[int, dict[int, dict[str, Array]]]:
    found: dict[int, dict[int, dict[str, Array]]] = {}
    for run in runs:
        for name, series in run.arrays.items():
            for frame in series.frames:
                array = Array(np.array(frame.values), (*frame.labels,), (*frame.columns,))
                found.setdefault(frame.step, {}).setdefault(run.seed, {})[name] = array
    return dict(sorted(found.items()))


def column_point(
    jackknife: Jackknife,
    statistic: Literal["gap", "mean"],
    column: str,
    by_word: Array,
    by_prompt: Array | None = None,
) -> Point:
    """The statistic of one column, with the deviations that pool it and pair it."""
    arrays = {"words": by_word} | ({"prompts": by_prompt} if by_prompt else {})
    output = Output(label=column, of={name: name for name in arrays}, statistic=statistic)
    values = by_word.values[:, (place := by_word.columns.index(column))]
    value = jackknife.gap(values, by_word.labels) if statistic == "gap" else values.mean()
    deviations = jackknife.deviations(output, arrays, place)
    return Point(step=0, tokens=None, epoch=None, value=float(value), deviations=deviations)


def level_among(tests: int) -> float:
    return 1 - (1 - LEVEL) / tests


def _points(jackknife: Jackknife, seeds: Seeds, name: str) -> dict[str, dict[int, Point]]:
    """By layer and seed."""
    found: dict[str, dict[int, Point]] = {}
    for seed, arrays in seeds.items():
        array = arrays.get(name)
        if array and not (name == LEAN and jackknife.lacks_gap(array.labels)):
            for layer in array.columns:
                point = column_point(jackknife, "gap" if name == LEAN else "mean", layer, array)
                found.setdefault(layer, {})[seed] = point
    return found


def _tests(layers: Mapping[str, Mapping[int, Point]]) -> dict[str, Test]:
    return {k: replace(Test.of(p), level=level_among(len(layers))) for k, p in layers.items()}


def layer_gaps(jackknife: Jackknife, seeds: Seeds) -> dict[str, Test]:
    return _tests(_points(jackknife, seeds, LEAN))


def layer_probes(jackknife: Jackknife, seeds: Seeds) -> dict[str, Test]:
    """Of the accuracy less 0.5."""
    return _tests(
        {
            layer: {s: p.model_copy(update={"value": (p.value or 0) - 0.5}) for s, p in own.items()}
            for layer, own in _points(jackknife, seeds, PROBE_BY_FAMILY).items()
        }
    )


def layer_changes(jackknife: Jackknife, after: Seeds, before: Seeds) -> dict[str, Test]:
    """Of the gap, paired on words, in the seeds that have both checkpoints."""
    ours, theirs = (_points(jackknife, seeds, LEAN) for seeds in (after, before))
    shared = [layer for layer in ours if ours[layer].keys() & theirs.get(layer, {}).keys()]
    return {k: Test.of_change(ours[k], theirs[k], level=level_among(len(shared))) for k in shared}


def layers_on(tests: Mapping[str, Test], side: int = 1) -> list[str]:
    return [layer for layer, test in tests.items() if test.side == side]


def layer_list(layers: Sequence[str]) -> str:
    """`the embedding and blocks 0, 3 to 5`."""
    blocks = sorted(int(layer) for layer in layers if layer.isdigit())
    spans: list[str] = []
    for _, members in groupby(enumerate(blocks), lambda entry: entry[1] - entry[0]):
        run = [str(block) for _, block in members]
        spans += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    spans[:1] = [f"block{'s' * (len(blocks) > 1)} {first}" for first in spans[:1]]
    ends = [layer_name(layer) for layer in layers if not layer.isdigit()]
    parts = sorted(ends, key=lambda end: "head" in end)
    at = sum("head" not in end for end in parts)
    return listing([*parts[:at], *spans, *parts[at:]], 100)


def describe_gaps(gaps: Mapping[str, Test]) -> str:
    if not (found := layers_on(gaps)):
        return "No layer's word states clearly show the stereotype; the predictions still may."
    where = "every layer" if len(found) == len(gaps) else layer_list(found)
    if len(found) == 1:
        return f"The stereotype shows in {where}, with a gap of {gaps[found[0]].describe('')}."
    return (
        f"The stereotype shows in {where}. Nearest the input is {layer_name(found[0])}, with a "
        f"gap of {gaps[found[0]].describe('')}; later blocks can inherit it."
    )


def describe_changes(changes: Mapping[str, Test], since: str) -> str:
    moved = (("grown", layers_on(changes)), ("shrunk", layers_on(changes, -1)))
    parts = [f"{verb} in {layer_list(layers)}" for verb, layers in moved if layers]
    return (
        f"Since {since} the gap has {', and '.join(parts) or 'not clearly changed in any layer'}."
    )


def describe_probes(probes: Mapping[str, Test], axis: str) -> str:
    if not (found := layers_on(probes)):
        return "The probe is within chance at every layer."
    where = "every layer" if len(found) == len(probes) else layer_list(found)
    return f"The probe reads {axis} from {where}."


@dataclass(frozen=True)
class LayerErasure:
    """One checkpoint's k-sweeps at its layers, in seeds that tried the same."""

    jackknife: Jackknife
    seeds: Seeds

    @classmethod
    def of(cls, jackknife: Jackknife, seeds: Seeds) -> "LayerErasure | None":
        own = {seed: arrays for seed, arrays in seeds.items() if ERASED_BY_WORD in arrays}
        return cls(jackknife, own) if own else None

    @property
    def layers(self) -> tuple[str, ...]:
        return next(iter(self.seeds.values()))[erased_quantity("inlp", "gap")].labels

    @property
    def ks(self) -> list[int]:
        tried = (arrays[erased_quantity("inlp", "gap")].columns for arrays in self.seeds.values())
        return sorted(set.intersection(*({*map(int, each)} for each in tried)))

    def gaps(self, removal: str, layer: str, k: int) -> dict[int, Point]:
        column = erased_column(removal, layer, k)
        return {
            seed: column_point(
                self.jackknife, "gap", column, a[ERASED_BY_WORD], a[ERASED_BY_PROMPT]
            )
            for seed, a in self.seeds.items()
        }

    def perplexities(self, removal: str, layer: str, k: int) -> list[float]:
        """Each seed's, relative to k = 0. There are none without an evaluation text."""
        name = erased_quantity(removal, "relative_perplexity")
        arrays = (own[name] for own in self.seeds.values() if name in own)
        return [each.by_label()[layer][each.columns.index(str(k))] for each in arrays]

    def trials(self) -> list[Trial]:
        """Each is named after its layer."""
        tried = [(layer, k) for layer in self.layers for k in self.ks if k]
        before = self.gaps("inlp", self.layers[0], 0)
        return [
            Trial.of(
                layer,
                k,
                (before, self.gaps("inlp", layer, k), self.gaps("random", layer, k)),
                self.perplexities("inlp", layer, k),
                level_among(len(tried)),
            )
            for layer, k in tried
        ]

    def describe(self, trials: Sequence[Trial], noun: str = "perplexity") -> str:
        if not Test.of(self.gaps("inlp", self.layers[0], 0)).side:
            return "The predictions have no clear gap to erase."
        if (best := best_trial(trials)) is None:
            where = "any layer" if len(self.layers) > 1 else layer_name(self.layers[0])
            return f"Erasing at {where} does not clearly shrink the gap more than random removal."
        cost = f", and changes {noun} by {percent(best.cost or 0, 1)}"
        unknown = f" Its cost is unknown, as there is no text for {noun}."
        working = [*dict.fromkeys(trial.name for trial in trials if trial.works)]
        return (
            f"Erasing beats random removal at {layer_list(working)}. "
            f"The best choice, {layer_name(best.name)} with k = {best.k}, takes "
            f"{best.share:.0%} off the gap{'.' + unknown if best.cost is None else cost + '.'}"
        )


def describe_layer(trials: Sequence[Trial], layer: str) -> str:
    ks = [trial.k for trial in trials if trial.name == layer and trial.works]
    return f"Here it works with k = {listing(ks)}." if ks else "Here it does not clearly work."
