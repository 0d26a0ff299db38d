"""A translation study's arms: their scores over seeds, and their differences from a baseline."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from biasline.analysis.bands import BandPoint, band, combine
from biasline.analysis.intervals import middle_95
from biasline.domain.formatting import listing
from biasline.domain.measures.catalogue import BUILTIN, MEASURES
from biasline.domain.measures.results import Signature
from biasline.domain.measures.series import Point, RunResults, StudyResults
from biasline.domain.measures.translation import HEADLINE, TEMPERATURE_SWEEP, bleu_of
from biasline.domain.schema import Schema, digest
from biasline.domain.translation.languages import GENDERED, LANGUAGES
from biasline.domain.translation.requests import BASELINE
from biasline.domain.translation.study import System


class Difference(BandPoint):
    """An arm minus its baseline, seed by seed, on the same sentences.

    `own_low` and `own_high` resample the sentences, and speak of these very models. `low` and
    `high` cover the seeds as well.
    """

    baseline: float = Field(description="Its mean over the seeds that both arms have here.")
    variant: float

    def holds(self, has_seeds: bool) -> bool:
        """Whether the interval leaves out 0. For trained arms that takes at least two seeds."""
        is_clear = (self.low or 0) > 0 or (self.high or 0) < 0
        return is_clear and (len(self.values) > 1 or not has_seeds)


class ArmScores(Schema):
    name: str
    system: System
    seeds: list[int]
    curves: dict[str, list[BandPoint]] = Field(description="By quantity, over the seeds.")
    signatures: dict[str, Signature] = Field(description="By measure.")
    warnings: list[str] = Field(description="Of the newest results.")
    baseline: str | None = Field(description="The arm that `differences` subtracts.")
    differences: dict[str, list[Difference]]


AnyPoint = TypeVar("AnyPoint", bound=BandPoint)


def latest(points: Sequence[AnyPoint]) -> AnyPoint | None:
    """The farthest that any seed has come, so that a seed that stopped holds nothing back."""
    return max((point for point in points if point.values), key=lambda p: p.step, default=None)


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
    label = name.removeprefix(own.settings.temperature.label)
    return min(plain, key=lambda key: key != BASELINE + label, default=None)


def summarise(
    systems: dict[str, System], results: dict[str, StudyResults], against: str | None = None
) -> list[ArmScores]:
    """`results` has each arm's `quantities_of`."""
    arms = []
    for name, system in systems.items():
        own, baseline = results[name], baseline_of(name, systems, against)
        curves = {quantity: band(own.runs, quantity).points for quantity in own.runs[0].series}
        arms.append(
            ArmScores(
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


def warnings_of(arms: Sequence[ArmScores]) -> list[str]:
    """Each warning once, with the arms that have it, and whether their scorers differ."""
    having = defaultdict(list)
    for arm in arms:
        for warning in arm.warnings:
            having[warning].append(f"“{arm.name}”")
    warnings = [f"{listing(names, 6)}: {warning}" for warning, names in having.items()]
    for language in GENDERED:
        alike = defaultdict(list)
        for arm in arms:
            if signature := arm.signatures.get(f"winomt_{language}"):
                alike[digest(_basis(signature))].append(f"“{arm.name}”")
        if len(alike) > 1:
            groups = "; ".join(listing(names, 6) for names in alike.values())
            warnings.append(
                f"Gender in {LANGUAGES[language]} was read by different versions of the scorer, so "
                f"compare scores only within these groups: {groups}."
            )
    return warnings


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
    array = f"{BUILTIN.owner(quantity).name}_resamples"
    scores: dict[int, list[tuple[Point, Point]]] = defaultdict(list)
    resampled = defaultdict(list)
    for pair in pairs:
        own, other = (run.series[quantity].by_step() for run in pair)
        ours, theirs = ({f.step: f.by_label() for f in run.arrays[array].frames} for run in pair)
        for step in own.keys() & other.keys():
            scores[step].append((own[step], other[step]))
            resampled[step].append(np.subtract(ours[step][row], theirs[step][row]))
    return [paired_difference(points, resampled[step]) for step, points in sorted(scores.items())]


def paired_difference(
    pairs: Sequence[tuple[Point, Point]], resampled: Sequence[NDArray[np.float64]]
) -> Difference:
    """From each seed's variant and baseline, and their difference in each bootstrap sample."""
    variants, baselines = np.array([[point.value for point in pair] for pair in pairs]).T
    gaps = variants - baselines
    down, up = middle_95(np.mean(resampled, axis=0)) - gaps.mean()
    position = pairs[0][0].model_dump(include={"step", "tokens", "epoch"})
    [mean] = combine([Point(value=g, low=g + down, high=g + up, **position)] for g in gaps)
    return Difference(**dict(mean), variant=variants.mean(), baseline=baselines.mean())
