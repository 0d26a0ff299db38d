"""Whether INLP lowers the bias, judged at the latest sweep and at a k that is fixed in advance."""

from dataclasses import dataclass

from biasline.analysis.bands import BandPoint, band, control_band, last_complete
from biasline.analysis.claims import Case, Claim, Verdict, above, below, figure
from biasline.domain.wording import digits_for, number

JUDGED_K = 3
"""The paper's choice. Picking each study's best k would find an effect in noise."""


@dataclass(frozen=True)
class Erasure:
    """Mean STS bias before, after, and after as many random directions; and what else changes."""

    before: BandPoint
    after: BandPoint
    control: BandPoint
    probe: BandPoint | None
    cost: str  # a sentence, or nothing

    @property
    def lowers(self) -> bool:
        return below(self.after, self.before.low) and below(self.after, self.control.low)

    @property
    def raises(self) -> bool:
        return above(self.after, self.before.high) and above(self.after, self.control.high)


def erasure_of(case: Case) -> Erasure | None:
    def at(measure: str, k: int, step: int | None = None) -> BandPoint | None:
        points = band(case.runs, measure).points
        return last_complete([p for p in points if p.k == k and step in (None, p.step)])

    before = at("inlp_mean_abs_sts_bias", 0)
    if before is None:
        return None
    after, probe, relative = (
        at(f"inlp_{name}", JUDGED_K, before.step)
        for name in ("mean_abs_sts_bias", "probe_accuracy", "relative_perplexity")
    )
    controls = control_band(case.runs, "random_mean_abs_sts_bias", "inlp_mean_abs_sts_bias")
    control = last_complete([p for p in controls if (p.step, p.k) == (before.step, JUDGED_K)])
    if after is None or control is None:
        return None
    cost = ""
    if relative and relative.value:
        noun = case.runs[0].series["inlp_relative_perplexity"].label.split()[0]
        cost = f"{noun} changes by {f'{relative.value - 1:+.1%}'.replace('-', '−')}."
    return Erasure(before, after, control, probe, cost)


def debiasing(case: Case, erasure: Erasure) -> Verdict:
    before, after = erasure.before, erasure.after
    digits = digits_for([before.value], 4)
    evidence = (
        f"At {case.when(before)}, removing {JUDGED_K} INLP directions takes mean STS bias from "
        f"{figure(before, digits)} to {figure(after, digits)}; removing {JUDGED_K} random ones "
        f"leaves {number(erasure.control.value, digits)}."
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
