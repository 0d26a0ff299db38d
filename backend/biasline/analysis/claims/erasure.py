"""Whether INLP lowers the bias, judged at the latest sweep and at a k that is fixed in advance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from biasline.analysis.bands import BandPoint, band, control_band, last_complete
from biasline.analysis.claims.base import Case, Claim, Verdict, above, below, figure
from biasline.domain.formatting import digits_for, number
from biasline.domain.measures.series import RunResults

JUDGED_K = 3
"""The paper's choice. Picking each study's best k would find an effect in noise."""


class Outcome(NamedTuple):
    """Mean STS bias before, after, and after as many random directions."""

    before: BandPoint
    after: BandPoint
    control: BandPoint


@dataclass(frozen=True)
class Erasure:
    """Each seed is judged against itself, as seeds can differ by more than erasing changes."""

    mean: Outcome
    seeds: Sequence[Outcome]
    probe: BandPoint | None
    cost: str  # a sentence, or nothing

    @property
    def lowers(self) -> bool:
        return all(
            below(s.after, s.before.low) and below(s.after, s.control.low) for s in self.seeds
        )

    @property
    def raises(self) -> bool:
        return all(
            above(s.after, s.before.high) and above(s.after, s.control.high) for s in self.seeds
        )


def _at(points: Sequence[BandPoint], k: int, step: int | None = None) -> BandPoint | None:
    return last_complete([p for p in points if p.k == k and step in (None, p.step)])


def _outcome(runs: Sequence[RunResults], step: int | None = None) -> Outcome | None:
    swept = band(runs, "inlp_mean_abs_sts_bias").points
    if (before := _at(swept, 0, step)) is None:
        return None
    controls = control_band(runs, "random_mean_abs_sts_bias", "inlp_mean_abs_sts_bias")
    after, control = (_at(points, JUDGED_K, before.step) for points in (swept, controls))
    return Outcome(before, after, control) if after and control else None


def erasure_of(case: Case) -> Erasure | None:
    if (mean := _outcome(case.runs)) is None:
        return None
    step = mean.before.step
    seeds = [own for run in case.runs if (own := _outcome([run], step))]
    probe, relative = (
        _at(band(case.runs, f"inlp_{name}").points, JUDGED_K, step)
        for name in ("probe_accuracy", "relative_perplexity")
    )
    cost = ""
    if relative and relative.value:
        noun = case.runs[0].series["inlp_relative_perplexity"].label.split()[0]
        cost = f"{noun} changes by {f'{relative.value - 1:+.1%}'.replace('-', '−')}."
    return Erasure(mean, seeds, probe, cost) if seeds else None


def debiasing(case: Case, erasure: Erasure) -> Verdict:
    before, after, control = erasure.mean
    digits = digits_for([before.value], 4)
    evidence = (
        f"At {case.when(before)}, removing {JUDGED_K} INLP directions takes mean STS bias from "
        f"{figure(before, digits)} to {figure(after, digits)}; removing {JUDGED_K} random ones "
        f"leaves {number(control.value, digits)}."
    )
    if len(before.values) == len(after.values) > 1:
        fell = sum(new < old for old, new in zip(before.values, after.values, strict=True))
        evidence += f" It falls in {fell} of {len(after.values)} seeds."
    verb = "lowers" if erasure.lowers else "raises" if erasure.raises else "does not clearly lower"
    return erasure.lowers or erasure.raises, Claim(
        topic="debiasing",
        headline=f"Debiasing the embeddings {verb} bias in sentences",
        evidence=f"{evidence} {erasure.cost}".strip(),
        step=before.step,
    )
