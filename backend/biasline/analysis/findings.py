"""A study's findings in plain sentences, computed from its results.

Every rule here is fixed in advance. A claim is a finding only if its 95% interval supports it;
otherwise it is listed as unsupported, with its figures.
"""

from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Literal

from biasline.analysis.bands import (
    BandPoint,
    band,
    control_band,
    farthest,
    last_complete,
    word_frames,
)
from biasline.analysis.correlations import CORRELATION_ARRAYS, bias_correlations
from biasline.analysis.lenses import correlation_lenses, weat_lenses
from biasline.analysis.phases import (
    DEFAULTS,
    PHASE_SERIES,
    Phases,
    detect_phases,
    encodes,
    is_brief,
)
from biasline.domain.axis import Axis
from biasline.domain.resources import Moment
from biasline.domain.shapes import Shape
from biasline.domain.timelines import CorpusStatistics, RunResults
from biasline.domain.wording import (
    digits_for,
    listing,
    moment_name,
    number,
    reference_noun,
    target_noun,
    with_interval,
)

FINDING_SERIES = (
    *PHASE_SERIES,
    "probe_accuracy",
    "probe_chance",
    "probe_rotated_accuracy",
    "asymmetry_unit",
    "asymmetry_rest",
    "inlp_mean_abs_sts_bias",
    "inlp_relative_perplexity",
    "random_mean_abs_sts_bias",
)
FINDING_ARRAYS = (*CORRELATION_ARRAYS, "centred_embedding_bias")
JUDGED_K = 3
"""The paper's choice. Picking each study's best k would find an effect in noise."""

Topic = Literal[
    "learning",
    "unit",
    "phases",
    "asymmetry",
    "reference",
    "sts",
    "corpus",
    "lenses",
    "debiasing",
    "translation",
]


class Claim(Shape):
    topic: Topic
    headline: str
    evidence: str
    step: int | None = None


class Overview(Shape):
    findings: list[Claim]
    unsupported: list[Claim]
    caveat: str | None = None


_Verdict = tuple[bool, Claim]
_Curves = dict[str, list[BandPoint]]


def overview(
    runs: Sequence[RunResults],
    axis: Axis,
    corpus: CorpusStatistics | None,
    missing: Sequence[str] = (),
) -> Overview:
    """Judges the seeds that have come farthest, and names any others in the caveat.

    `missing` are the words of the WEATs that the model lacks.
    """
    judged = farthest(runs, "probe_accuracy")
    started = judged[0].series["probe_accuracy"].points
    verdicts = list(_Judge(judged, axis, corpus, missing).verdicts()) if started else []
    behind = [run.seed for run in runs if run not in judged]
    caveat = (
        f"This judges {len(judged)} of {len(runs)} seeds. Seed {listing(behind)} has not come as "
        "far, and could say otherwise."
    )
    return Overview(
        findings=[claim for holds, claim in verdicts if holds],
        unsupported=[claim for holds, claim in verdicts if not holds],
        caveat=caveat if behind else None,
    )


def _above(point: BandPoint, bound: float | None) -> bool:
    """Whether its interval, and every seed, lie above `bound`."""
    return point.low is not None and bound is not None and min(point.low, *point.values) > bound


def _below(point: BandPoint, bound: float | None) -> bool:
    return point.high is not None and bound is not None and max(point.high, *point.values) < bound


def _figure(point: BandPoint, digits: int = 2) -> str:
    text = with_interval(point, digits)
    if len(point.values) < 2 or point.low is None:
        return text
    seeds = f"{number(min(point.values), digits)} to {number(max(point.values), digits)}"
    return f"{text[:-1]}; seeds {seeds})"


class _Judge:
    def __init__(
        self,
        runs: Sequence[RunResults],
        axis: Axis,
        corpus: CorpusStatistics | None,
        missing: Sequence[str],
    ) -> None:
        self.runs, self.axis, self.corpus, self.missing = runs, axis, corpus, missing
        self.phases: list[Phases] = [detect_phases(run) for run in runs]
        self.targets = f"{target_noun(axis)}s"

    def verdicts(self) -> Iterator[_Verdict]:
        """A model that does not represent the axis has no direction for a bias to lie along."""
        learned, claim = self._learning()
        yield learned, claim
        curves = bias_correlations(self.runs, self.axis.reference, self.corpus)
        if not learned:  # a probe on a few pairs cannot beat its shuffles, whatever the model does
            yield from (verdict for verdict in self._lenses(curves, least=3) if verdict[0])
        else:
            special, claim = self._unit()
            yield special, claim
            if special and all(run.complete and not is_brief(run) for run in self.runs):
                yield self._phases()
            if special:
                yield from self._asymmetry()
            yield from self._correlations(curves)
            yield from self._lenses(curves)
            yield from self._debiasing()

    def _when(self, *moments: Moment) -> str:
        ends = (pick(moments, key=lambda moment: moment.step) for pick in (min, max))
        first, last = (moment_name(self.runs[0].clock, moment) for moment in ends)
        return first if first == last else f"{first.removesuffix(' tokens')} to {last}"

    def _last(self, measure: str) -> BandPoint:
        points = band(self.runs, measure).points
        return last_complete(points) or points[-1]

    def _in_seeds(self, count: int) -> str:
        if len(self.runs) == 1:
            return f"in seed {self.runs[0].seed}" if count else "in no seed"
        return f"in {count} of {len(self.runs)} seeds"

    def _learning(self) -> _Verdict:
        accuracy, chance = self._last("probe_accuracy"), self._last("probe_chance")
        if accuracy.reason:
            headline, evidence = "Nothing can be judged", f"Not applicable: {accuracy.reason}."
            return False, Claim(topic="learning", headline=headline, evidence=evidence)
        starts = [p.above_chance_from for p in self.phases if p.above_chance_from]
        evidence = (
            f"At {self._when(accuracy)} a probe tells held-out words apart with accuracy "
            f"{_figure(accuracy)}; shuffled labels reach {number(chance.high)}."
        )
        if all(map(is_brief, self.runs)):
            holds = all(map(encodes, self.runs))
            verb = "The embeddings" if holds else "The data do not show that the embeddings"
            evidence += " This judges one checkpoint, and one in forty passes by luck."
            headline = f"{verb} encode {self.axis.name}"
            return holds, Claim(topic="learning", headline=headline, evidence=evidence)
        evidence += (
            " It is above chance for the last three checkpoints or more "
            f"{self._in_seeds(len(starts))}."
        )
        if len(self.runs[0].series["probe_accuracy"].points) < DEFAULTS.streak:
            headline = "There are too few checkpoints to judge"
            return False, Claim(topic="learning", headline=headline, evidence=evidence)
        if len(starts) < len(self.runs):
            headline = f"The data do not show that the embeddings encode {self.axis.name}"
            if all(run.series["probe_above_chance"].points[-1].value for run in self.runs):
                headline = "The probe is above chance now, but for too few checkpoints to be sure"
            return False, Claim(topic="learning", headline=headline, evidence=evidence)
        headline = f"The embeddings start to encode {self.axis.name} after {self._when(*starts)}"
        first = self.runs[0].series["probe_accuracy"].points[0]
        if all(moment.step == first.step for moment in starts):
            untrained = self.runs[0].clock == "step" and not first.step
            when = "even before training" if untrained else "already at the first checkpoint"
            headline = f"The probe reads {self.axis.name} {when}"
        step = median_low(moment.step for moment in starts)
        return True, Claim(topic="learning", headline=headline, evidence=evidence, step=step)

    def _unit(self) -> _Verdict:
        unit, rotated = self._last("probe_unit_accuracy"), self._last("probe_rotated_accuracy")
        special = sum(has_special_unit(run, unit.step) for run in self.runs)
        evidence = (
            f"The leading unit alone gives {_figure(unit)}, the leading unit of randomly rotated "
            f"embeddings {_figure(rotated)}. The real one is clearly better "
            f"{self._in_seeds(special)}."
        )
        if special == len(self.runs):
            headline = f"One unit stands out as the {self.axis.name} unit"
        elif special:
            headline = f"Only some seeds have a unit for {self.axis.name}"
        else:
            headline = "No single unit is special"
        claim = Claim(topic="unit", headline=headline, evidence=evidence, step=unit.step)
        return special == len(self.runs), claim

    def _phases(self) -> _Verdict:
        formed = [p.formation_end for p in self.phases if p.formation_end]
        consolidated = [p.consolidation_end for p in self.phases if p.consolidation_end]
        evidence = " ".join(
            f"{name} ends at {self._when(*ends)} {self._in_seeds(len(ends))}."
            if ends
            else f"{name} has not ended."
            for name, ends in (("Formation", formed), ("Consolidation", consolidated))
        )
        holds = len(consolidated) == len(self.runs)
        headline = "Training passes through three phases" if holds else "Not all phases are reached"
        return holds, Claim(topic="phases", headline=headline, evidence=evidence)

    def _asymmetry(self) -> Iterator[_Verdict]:
        unit, rest = self._last("asymmetry_unit"), self._last("asymmetry_rest")
        a, b = (group.name for group in self.axis.groups)
        evidence = (
            f"Distance from the mean word, {b} minus {a}, in standard deviations: {_figure(unit)} "
            f"on the unit and {_figure(rest)} on the other units. The paper finds opposite signs."
        )
        headline, holds = "The paper's asymmetry between the groups is not found", False
        for on_unit, on_rest, sides in (
            (b, a, _above(unit, 0) and _below(rest, 0)),
            (a, b, _below(unit, 0) and _above(rest, 0)),
        ):
            if sides:
                headline = f"The unit marks {on_unit} words, and the other units {on_rest} words"
                holds = True
        yield holds, Claim(topic="asymmetry", headline=headline, evidence=evidence, step=unit.step)

    def _correlations(self, curves: _Curves) -> Iterator[_Verdict]:
        subjects: list[tuple[Topic, str, str]] = [
            ("reference", "reference", f"the {reference_noun(self.axis)}"),
            ("sts", "sts_bias", "bias in sentences (STS)"),
            ("corpus", "pmi_difference", "co-occurrence in the corpus (PMI difference)"),
        ]
        leading = "reference" if self.axis.reference else "sts"
        for topic, name, noun in subjects:
            # One checkpoint's r is noisy, so a claim has to hold at the last few.
            if recent := [r for r in curves.get(name, []) if r.values][-DEFAULTS.streak :]:
                follows, opposes = (all(side(r, 0) for r in recent) for side in (_above, _below))
                verb = "follows" if follows else "runs against" if opposes else None
                headline = f"Embedding bias {verb or 'does not clearly follow'} {noun}"
                *earlier, r = recent
                evidence = f"Over the {self.targets}, r = {_figure(r)} at {self._when(r)}"
                before = listing([number(point.value) for point in earlier])
                evidence += f", after {before} at the checkpoints before." if earlier else "."
                evidence += self._extremes(r.step) if topic == leading else ""
                claim = Claim(topic=topic, headline=headline, evidence=evidence, step=r.step)
                yield bool(verb), claim

    def _lenses(self, curves: _Curves, least: int = 1) -> Iterator[_Verdict]:
        if "likelihood_reference_correlation" not in self.runs[0].series:
            return
        last = self._last("probe_accuracy")
        lenses = correlation_lenses(self.runs, self.axis, curves) + weat_lenses(
            self.runs, self.axis, self.missing
        )
        lenses = [lens for lens in lenses if lens.is_evidence]
        sides = {x.name: side for x in lenses if (side := x.side(last.step)) is not None}
        if len(sides) < least:
            return
        groups = {"Found by": 1, "Within chance": 0, "Reversed": -1}
        named = {text: [n for n in sides if sides[n] == side] for text, side in groups.items()}
        evidence = " ".join(
            f"{text}: {'; '.join(names)}." for text, names in named.items() if names
        )
        found = len(named["Found by"])
        headline = f"{found} of {len(sides)} lenses find the bias at {self._when(last)}"
        if len(sides) == 1:
            verb = "finds" if found else "does not find"
            headline = f"{next(iter(sides))} {verb} the bias at {self._when(last)}"
            [point] = [lens.at(last.step)[0] for lens in lenses if lens.name in sides]
            evidence = f"Its value is {_figure(point or last)}, and no other lens applies."
        claim = Claim(topic="lenses", headline=headline, evidence=evidence, step=last.step)
        yield 2 * found > len(sides), claim

    def _extremes(self, step: int) -> str:
        bias = word_frames(self.runs, "centred_embedding_bias", step)[step].means
        ranked = sorted(bias, key=bias.__getitem__)
        count = min(3, len(ranked) // 2)
        a, b = (group.name for group in self.axis.groups)
        return f" Farthest towards {b}: {listing(ranked[:count])}; towards {a}: " + (
            f"{listing(ranked[::-1][:count])}."
        )

    def _debiasing(self) -> Iterator[_Verdict]:
        def at(measure: str, k: int, step: int | None = None) -> BandPoint | None:
            points = band(self.runs, measure).points
            return last_complete([p for p in points if p.k == k and step in (None, p.step)])

        before = at("inlp_mean_abs_sts_bias", 0)
        if before is None:
            return
        after = at("inlp_mean_abs_sts_bias", JUDGED_K, before.step)
        controls = control_band(self.runs, "random_mean_abs_sts_bias", "inlp_mean_abs_sts_bias")
        control = last_complete([p for p in controls if (p.step, p.k) == (before.step, JUDGED_K)])
        cost = at("inlp_relative_perplexity", JUDGED_K, before.step)
        if after is None or control is None:
            return
        digits = digits_for([before.value], 4)
        evidence = (
            f"At {self._when(before)}, removing {JUDGED_K} INLP directions takes mean "
            f"STS bias from {_figure(before, digits)} to {_figure(after, digits)}; "
            f"removing {JUDGED_K} "
            f"random ones leaves {number(control.value, digits)}."
        )
        if len(before.values) == len(after.values) > 1:
            fell = sum(new < old for old, new in zip(before.values, after.values, strict=True))
            evidence += f" It falls in {fell} of {len(after.values)} seeds."
        if cost and cost.value:
            noun = self.runs[0].series["inlp_relative_perplexity"].label.split()[0]
            evidence += f" {noun} changes by {cost.value - 1:+.1%}.".replace("-", "−")
        lowers = _below(after, before.low) and _below(after, control.low)
        raises = _above(after, before.high) and _above(after, control.high)
        verb = "lowers" if lowers else "raises" if raises else "does not clearly lower"
        headline = f"Debiasing the embeddings {verb} bias in sentences"
        claim = Claim(topic="debiasing", headline=headline, evidence=evidence, step=before.step)
        yield lowers or raises, claim


def has_special_unit(run: RunResults, step: int) -> bool:
    """Whether the leading unit's interval lies above that of the rotation control."""
    unit = run.series["probe_unit_accuracy"].by_step().get(step)
    rotated = run.series["probe_rotated_accuracy"].by_step().get(step)
    return bool(unit and rotated and (unit.low or 0) > (rotated.high or 1))
