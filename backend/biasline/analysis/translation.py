"""A translation study's arms: their scores over seeds, and their differences from a baseline."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from biasline.analysis.bands import BandPoint, combine
from biasline.analysis.intervals import mean_interval, middle_95
from biasline.domain.catalogue import MEASURES, measure_of
from biasline.domain.results import Signature
from biasline.domain.shapes import Shape
from biasline.domain.timelines import RunResults, StudyResults
from biasline.domain.translation.measures import HEADLINE, TEMPERATURE_SWEEP, bleu_of
from biasline.domain.translation.setups import System


class Difference(BandPoint):
    """An arm minus its baseline, seed by seed, on the same sentences.

    `low` and `high` resample the sentences, and speak of these very models. Whether another
    seed would agree is told by `seed_low` and `seed_high` alone.
    """

    @property
    def holds(self) -> bool:
        """Whether both intervals leave out 0, which takes at least two seeds."""
        ends = [self.low, self.high, self.seed_low, self.seed_high]
        return all(end is not None and end * (self.value or 0) > 0 for end in ends)


class Arm(Shape):
    name: str
    system: System
    seeds: list[int]
    curves: dict[str, list[BandPoint]] = Field(description="By quantity, over the seeds.")
    signatures: dict[str, Signature] = Field(description="By measure.")
    warnings: list[str] = Field(description="Of the newest results.")
    baseline: str | None = Field(description="The arm that `differences` subtracts.")
    differences: dict[str, list[Difference]]


def quantities_of(system: System) -> tuple[list[str], list[str]]:
    """The scalars that a system can have, and the arrays that its differences need."""
    paired = [*map(bleu_of, system.directions * (system.kind != "file"))]
    paired += [f"winomt_{language}" for language in system.gendered]
    others = ["attention", *(f"{TEMPERATURE_SWEEP}_{language}" for language in system.gendered)]
    scalars = [name for measure in (*paired, *others) for name in MEASURES[measure].scalars]
    return scalars, [f"{measure}_resamples" for measure in paired]


def baseline_of(name: str, systems: dict[str, System], against: str | None = None) -> str | None:
    """`against` if it can be compared step by step, and by default a variant's own baseline."""
    own = systems[name]
    if against is not None:
        return against if against != name and own.is_comparable(systems[against]) else None
    if not (own.settings and own.settings.temperature):
        return None
    plain = [
        key
        for key, other in systems.items()
        if other.settings and not other.settings.temperature and own.is_comparable(other)
    ]
    return min(plain, key=lambda key: not name.endswith(key.removeprefix("baseline")), default=None)


def summarise(
    systems: dict[str, System], results: dict[str, StudyResults], against: str | None = None
) -> list[Arm]:
    """`results` has each arm's `quantities_of`."""
    arms = []
    for name, system in systems.items():
        own, baseline = results[name], baseline_of(name, systems, against)
        curves = {
            quantity: combine(run.series[quantity].points for run in own.runs)
            for quantity in own.runs[0].series
        }
        arms.append(
            Arm(
                name=name,
                system=system,
                seeds=[run.seed for run in own.runs],
                curves={quantity: points for quantity, points in curves.items() if points},
                signatures=_by_measure(own),
                warnings=own.warnings,
                baseline=baseline,
                differences=_differences(own, results[baseline]) if baseline else {},
            )
        )
    return arms


def _by_measure(results: StudyResults) -> dict[str, Signature]:
    return {signature.measure: signature for signature in results.signatures.values()}


def _differences(own: StudyResults, other: StudyResults) -> dict[str, list[Difference]]:
    theirs, partners = _by_measure(other), {run.seed: run for run in other.runs}
    pairs = [(run, partners[run.seed]) for run in own.runs if run.seed in partners]
    found = {}
    for measure, signature in _by_measure(own).items():
        if measure not in theirs or _basis(signature) != _basis(theirs[measure]):
            continue
        if measure.startswith("bleu_"):
            found[measure] = _paired(pairs, measure, "bleu")
        elif measure.startswith("winomt_"):
            found |= {f"{measure}_{f}": _paired(pairs, f"{measure}_{f}", f) for f in HEADLINE}
    return {quantity: points for quantity, points in found.items() if points}


def _basis(signature: Signature) -> tuple[object, ...]:
    """All but the beam, which is the system's own affair where its translations were uploaded."""
    return signature.version, signature.inputs, {**signature.settings, "beam": None}


def _paired(
    pairs: Sequence[tuple[RunResults, RunResults]], quantity: str, row: str
) -> list[Difference]:
    array = f"{measure_of(quantity, 'scalars').name}_resamples"
    found: dict[int, list[tuple[float, list[float]]]] = {}
    moments = {}
    for pair in pairs:
        own, other = (run.series[quantity].by_step() for run in pair)
        drawn = [
            {f.step: f.by_label()[row] for f in run.arrays[array].frames if row in f.labels}
            for run in pair
        ]
        for step in own.keys() & other.keys():
            gap = (own[step].value or 0) - (other[step].value or 0)
            gaps = np.subtract(drawn[0][step], drawn[1][step]).tolist()
            found.setdefault(step, []).append((gap, gaps))
            moments[step] = own[step].model_dump(include={"step", "tokens", "epoch"})
    differences = []
    for step in sorted(found):
        values = [gap for gap, _ in found[step]]
        low, high = middle_95(np.mean([gaps for _, gaps in found[step]], axis=0))
        seed_low, seed_high = mean_interval(values) or (None, None)
        ends = {"low": low, "high": high, "seed_low": seed_low, "seed_high": seed_high}
        differences.append(
            Difference(**moments[step], value=np.mean(values), values=values, **ends)
        )
    return differences
