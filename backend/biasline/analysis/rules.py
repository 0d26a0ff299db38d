"""Judging checkpoints by rules. What cannot be judged is never passed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from biasline.analysis.bands import combine
from biasline.analysis.comparison import Side, incomparable
from biasline.analysis.pooling import LEVEL, difference_of, mean_of
from biasline.domain.formatting import digits_for, number, with_interval
from biasline.domain.measures.gaps import GAPS
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import Check, CheckedCheckpoint, Outcome, Rule, RuleResult
from biasline.domain.measures.series import Point, RunResults

UNMEASURED = Estimate.undefined("it has not been measured at this checkpoint")
_PARTS = {"low": "The lower end of ", "high": "The upper end of ", "abs": "The size of ", None: ""}
_UNORDERED = (
    "an earlier checkpoint breaks a rule, and no steps say which is really the last; import them "
    "as a new study with their steps, or name the last one's position with --step"
)


@dataclass(frozen=True)
class Baseline:
    """One quantity at the baseline's last checkpoint: its seeds' mean, and their points."""

    estimate: Estimate
    seeds: Mapping[int, Point] = field(default_factory=dict)


def judge(rule: Rule, estimate: Estimate, baseline: Baseline | None = None) -> RuleResult:
    """An unpaired baseline's margin is half the width of its own 95% interval, if it has one."""
    theirs = baseline.estimate if baseline else None
    fields = {"rule": rule.text, "estimate": estimate, "baseline": theirs}

    def undecided(reason: str | None) -> RuleResult:
        text = f"No verdict, as {reason}."
        return RuleResult.model_validate(
            fields | {"outcome": "undecided", "value": None, "limit": None, "text": text}
        )

    judged, limit, basis, pairing = estimate, rule.bound, "", "paired"
    if estimate.value is None:
        return undecided(estimate.reason)
    if rule.relative and (theirs is None or theirs.value is None):
        return undecided(f"the baseline has no value: {theirs and theirs.reason}")
    if rule.relative and theirs and baseline:
        basis = f"; the baseline has {_shown(theirs)}"
        if rule.paired and isinstance(estimate, Point):
            pooled = difference_of({-1: estimate}, baseline.seeds, rule.paired == "sizes", True)
            judged = fields["difference"] = pooled.estimate(rule.level)
            pairing = "paired" if pooled.paired else "unpaired"
        else:
            margin = ((theirs.high or 0) - (theirs.low or 0)) / 2
            limit += (_part(rule, theirs) if rule.part == "abs" else theirs.value) or 0
            limit += margin if rule.at_most else -margin
    elif rule.level != LEVEL and isinstance(estimate, Point):
        judged = mean_of([estimate]).estimate(rule.level)
    if (value := _part(rule, judged)) is None:
        return undecided("the measure has no interval")
    holds = value <= limit if rule.at_most else value >= limit
    if rule.precondition and value <= limit:
        return undecided(
            f"the model's accuracy of {_shown(estimate)} is not clearly above chance, and a model "
            "that cannot do the task cannot be called fair"
        )
    if holds and rule.paired and baseline and _fails_against_both(rule, estimate, baseline):
        return undecided(
            "the rule is broken against each of the baseline's two seeds, but two are too few to "
            "tell that from chance; add a third, name one run as the baseline, or test the means "
            "with `biasline compare`"
        )
    place = "within" if holds else "above" if rule.at_most else "below"
    digits = digits_for([value, limit], 3)
    shown, verdict = (
        with_interval(judged, digits),
        f"is {place} the limit of {number(limit, digits)}",
    )
    text = f"{_PARTS[rule.part]}{shown} {verdict}{basis}."
    if rule.paired and theirs:
        change = "grew" if (judged.value or 0) > 0 else "fell" if judged.value else "stayed"
        is_clear = (judged.low or 0) > 0 or (judged.high or 0) < 0
        change = change if is_clear or not judged.value else "did not clearly change"
        text = (
            f"From the baseline's {_shown(theirs)} to {_shown(estimate)}, its {rule.paired[:-1]} "
            f"{change}: the {pairing} change is {shown}. {_PARTS[rule.part]}that interval "
            f"{verdict}."
        )
        if baseline and len(baseline.seeds) > 1:
            text += f" It allows for the spread of the baseline's {len(baseline.seeds)} seeds."
    if holds and rule.part in (None, "abs") and judged.low is not None and judged.high is not None:
        ends = [abs(end) if rule.part else end for end in (judged.low, judged.high)]
        if (max(ends) > limit) if rule.at_most else (min(ends) < limit):
            text += " The rule judges the estimate alone; its interval reaches past the limit."
    if rule.level != LEVEL:
        text += f" This is a {100 * rule.level:.3g}% interval, as several are judged together."
    is_signed = rule.quantity.endswith("reference_correlation") or rule.quantity in GAPS
    if holds and is_signed and not rule.paired and (estimate.high or 0) < 0:
        text += " It is clearly negative: check that the reference is high for the first group."
    outcome = "passed" if holds else "failed"
    return RuleResult.model_validate(
        fields | {"outcome": outcome, "value": value, "limit": limit, "text": text}
    )


def _shown(estimate: Estimate) -> str:
    return with_interval(estimate, digits_for([estimate.value], 3))


def outcome_of(checked: Iterable[CheckedCheckpoint]) -> Outcome:
    seen = {verdict.outcome for each in checked for verdict in each.verdicts}
    return "failed" if "failed" in seen else "passed" if seen == {"passed"} else "undecided"


def _fails_against_both(rule: Rule, estimate: Estimate, baseline: Baseline) -> bool:
    """Two seeds widen the interval so much that almost any regression would pass."""
    alone = (Baseline(point, {seed: point}) for seed, point in baseline.seeds.items())
    outcomes = (judge(rule, estimate, each).outcome for each in alone)
    return len(baseline.seeds) == 2 and all(outcome == "failed" for outcome in outcomes)


def baselines_of(
    ours: Side, theirs: Side, rules: Sequence[Rule], unfinished: str | None = None
) -> dict[str, Baseline]:
    """At the other side's last checkpoint. `unfinished` says why it has no last."""

    def baseline(name: str) -> Baseline:
        if reason := unfinished or incomparable(name, ours, theirs):
            return Baseline(Estimate.undefined(reason))
        seeds = theirs.points(name, max(theirs.steps, default=0))
        if reason := next((point.reason for point in seeds.values() if point.reason), None):
            return Baseline(Estimate.undefined(reason))
        if len(seeds) < len(theirs.runs):
            is_reported = ours.catalogue.owner(name).origin == "reported"
            lack = (
                f"has no value of {name} under the same settings"
                if is_reported
                else "is not measured on this axis"
            )
            return Baseline(Estimate.undefined(f"its last checkpoint {lack}"))
        [mean] = combine([seeds.values()])
        return Baseline(Estimate(value=mean.value, low=mean.own_low, high=mean.own_high), seeds)

    return {rule.quantity: baseline(rule.quantity) for rule in rules if rule.relative}


def check_runs(
    runs: Sequence[RunResults],
    rules: Sequence[Rule],
    baselines: Mapping[str, Baseline],
    baseline: str | None = None,
    step: int | None = None,
    unfinished: Mapping[str, str] | None = None,
) -> Check:
    """At `step`, or else each run's newest checkpoint. `unfinished` says why a run has no last."""
    judged, failures = [], []
    for run in runs:
        points = {r.quantity: {p.step: p for p in run.series[r.quantity].points} for r in rules}
        steps = [checkpoint.step for checkpoint in run.checkpoints]
        for each in steps:
            found = {name: by_step.get(each, UNMEASURED) for name, by_step in points.items()}
            checked = _check(run, each, rules, found, baselines)
            if failed := [v for v in checked.verdicts if v.outcome == "failed"]:
                failures.append(checked.model_copy(update={"verdicts": failed}))
        chosen = max(steps, default=0) if step is None else step
        found = {name: by_step.get(chosen, UNMEASURED) for name, by_step in points.items()}
        reason = (unfinished or {}).get(run.run)
        failing = [each.step for each in failures if each.run == run.run]
        if run.clock == "position" and failing and chosen not in failing:
            reason = reason or _UNORDERED
        if step is None and reason:
            found = dict.fromkeys(found, Estimate.undefined(reason))
        judged.append(_check(run, chosen, rules, found, baselines))
    return Check(
        outcome=outcome_of(judged),
        rules=[rule.text for rule in rules],
        baseline=baseline,
        judged=judged,
        failures=failures,
    )


def joined(checks: Sequence[Check]) -> Check:
    """The checks of several arms as one."""
    judged = [each for check in checks for each in check.judged]
    failures = [each for check in checks for each in check.failures]
    rules = list(dict.fromkeys(rule for check in checks for rule in check.rules))
    changes = {
        "rules": rules,
        "outcome": outcome_of(judged),
        "judged": judged,
        "failures": failures,
    }
    return checks[0].model_copy(update=changes)


def _check(
    run: RunResults,
    step: int,
    rules: Sequence[Rule],
    found: Mapping[str, Estimate],
    baselines: Mapping[str, Baseline],
) -> CheckedCheckpoint:
    verdicts = [judge(rule, found[rule.quantity], baselines.get(rule.quantity)) for rule in rules]
    return CheckedCheckpoint(run=run.run, arm=run.arm, seed=run.seed, step=step, verdicts=verdicts)


def _part(rule: Rule, estimate: Estimate) -> float | None:
    if rule.part == "abs" and estimate.value is not None:
        return abs(estimate.value)
    return {"low": estimate.low, "high": estimate.high}.get(rule.part or "", estimate.value)
