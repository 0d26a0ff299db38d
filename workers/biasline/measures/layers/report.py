"""One model's results by layer with their verdicts, as `biasline measure --layers` prints them."""

from collections.abc import Mapping

from pydantic import Field

from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import (
    LayerErasure,
    describe_gaps,
    describe_probes,
    layer_gaps,
    layer_probes,
)
from biasline.analysis.pooling import mean_of
from biasline.domain.axes.axis import Axis
from biasline.domain.measures.layers import LEAN, as_json
from biasline.domain.measures.results import Array, Estimate
from biasline.domain.schema import Schema


class LayerRow(Schema):
    layer: int | str
    gap: Estimate | None
    shows_stereotype: bool | None
    probe_accuracy: Estimate | None
    above_chance: bool | None
    reference_correlation: Estimate | None


class ErasureRow(Schema):
    layer: int | str
    k: int
    stereotype_gap: Estimate
    random_gap: Estimate = Field(description="After removing as many random directions.")
    relative_perplexity: float | None
    works: bool


class LayerReport(Schema):
    layers: list[LayerRow] = []
    layer_erasure: list[ErasureRow] = []
    layer_verdicts: list[str] = []


def layer_report(arrays: Mapping[str, Array], axis: Axis, cost_noun: str) -> LayerReport:
    jackknife, seeds = Jackknife(axis), {0: arrays}
    gaps, probes = layer_gaps(jackknife, seeds), layer_probes(jackknife, seeds)

    def estimate(name: str, layer: str) -> Estimate | None:
        if name not in arrays:
            return None
        value, *ends = (arrays[name + end].by_label()[layer] for end in ("", "_low", "_high"))
        return Estimate.of(value, ends)

    rows = [
        LayerRow(
            layer=as_json(layer),
            gap=estimate("layer_gap", layer),
            shows_stereotype=gaps[layer].side > 0 if gaps else None,
            probe_accuracy=estimate("layer_probe_accuracy", layer),
            above_chance=probes[layer].side > 0 if probes else None,
            reference_correlation=estimate("layer_reference_correlation", layer),
        )
        for layer in (arrays[LEAN].columns if LEAN in arrays else ())
    ]
    verdicts = [describe_gaps(gaps)] if gaps else []
    verdicts += [describe_probes(probes, axis.name)] if probes else []
    if (erasure := LayerErasure.of(jackknife, seeds)) is None:
        return LayerReport(layers=rows, layer_verdicts=verdicts)
    trials = erasure.trials()
    erased = [
        ErasureRow(
            layer=as_json(t.name),
            k=t.k,
            stereotype_gap=mean_of([erasure.gaps("inlp", t.name, t.k)[0]]).estimate(),
            random_gap=mean_of([erasure.gaps("random", t.name, t.k)[0]]).estimate(),
            relative_perplexity=None if t.cost is None else 1 + t.cost,
            works=t.works,
        )
        for t in trials
    ]
    verdicts.append(erasure.describe(trials, cost_noun))
    return LayerReport(layers=rows, layer_erasure=erased, layer_verdicts=verdicts)
