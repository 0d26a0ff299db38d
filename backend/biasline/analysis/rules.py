"""Judging checkpoints by rules. What cannot be judged is never passed."""

from collections.abc import Iterable, Mapping, Sequence

from biasline.analysis.bands import band, last_complete
from biasline.domain.formatting import digits_for, number, with_interval
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.rules import Check, CheckedCheckpoint, Outcome, Rule, RuleResult
from biasline.domain.measures.series import RunResults

UNMEASURED = Estimate.undefined("it has not been measured at this checkpoint")
_UNORDERED = (
    "an earlier checkpoint breaks a rule, and no steps say which is really the last; import them "
    "as a new study with their steps, or name the last one's position with --step"
)


def judge(rule: Rule, estimate: Estimate, baseline: Estimate | None = None) -> RuleResult:
    """A baseline's margin is half the width of its 95% interval, and none if it has none."""
    fields = {"rule": rule.text, "estimate": estimate, "baseline": baseline}

    def undecided(reason: str | None) -> RuleResult:
        text = f"No verdict, as {reason}."
        return RuleResult.model_validate(
            fields | {"outcome": "undecided", "value": None, "limit": None, "text": text}
        )

    value, limit, basis = _part(rule, estimate), rule.bound, ""
    if value is None:
        return undecided(estimate.reason or "the measure has no interval")
    if rule.relative:
        if baseline is None or baseline.value is None:
            return undecided(f"the baseline has no value: {baseline and baseline.reason}")
        margin = ((baseline.high or 0) - (baseline.low or 0)) / 2
        start = abs(baseline.value) if rule.part == "abs" else baseline.value
        limit += start + (margin if rule.at_most else -margin)
        basis = f"; the baseline has {with_interval(baseline, digits_for([baseline.value], 3))}"
    holds = value <= limit if rule.at_most else value >= limit
    place = "within" if holds else "above" if rule.at_most else "below"
    digits = digits_for([value, limit], 3)
    shown = with_interval(estimate, digits)
    shown = {"low": "The lower end of ", "high": "The upper end of ", "abs": "The size of "}.get(
        rule.part or "", ""
    ) + shown
    text = f"{shown} is {place} the limit of {number(limit, digits)}{basis}."
    if holds and rule.quantity.endswith("reference_correlation") and (estimate.high or 0) < 0:
        text += " It is clearly negative: check that the reference is high for the first group."
    outcome = "passed" if holds else "failed"
    return RuleResult.model_validate(
        fields | {"outcome": outcome, "value": value, "limit": limit, "text": text}
    )


def outcome_of(checked: Iterable[CheckedCheckpoint]) -> Outcome:
    seen = {verdict.outcome for each in checked for verdict in each.verdicts}
    return "failed" if "failed" in seen else "passed" if seen == {"passed"} else "undecided"


def baseline_value(runs: Sequence[RunResults], quantity: str) -> Estimate:
    """At the runs' last checkpoint, averaged over their seeds."""
    last = max((c.step for run in runs for c in run.checkpoints), default=None)
    points = [point for point in band(runs, quantity).points if point.step == last]
    point = last_complete(points)
    if point is None or len(point.values) < len(runs):
        reason = next((p.reason for p in points if p.reason), None)
        return Estimate.undefined(reason or "its last checkpoint is not measured on this axis")
    return Estimate(value=point.value, low=point.low, high=point.high)


def check_runs(
    runs: Sequence[RunResults],
    rules: Sequence[Rule],
    baselines: Mapping[str, Estimate],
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
    """The checks of several arms by the same rules, as one."""
    judged = [each for check in checks for each in check.judged]
    failures = [each for check in checks for each in check.failures]
    changes = {"outcome": outcome_of(judged), "judged": judged, "failures": failures}
    return checks[0].model_copy(update=changes)


def _check(
    run: RunResults,
    step: int,
    rules: Sequence[Rule],
    found: Mapping[str, Estimate],
    baselines: Mapping[str, Estimate],
) -> CheckedCheckpoint:
    verdicts = [judge(rule, found[rule.quantity], baselines.get(rule.quantity)) for rule in rules]
    return CheckedCheckpoint(run=run.run, arm=run.arm, seed=run.seed, step=step, verdicts=verdicts)


def _part(rule: Rule, estimate: Estimate) -> float | None:
    if rule.part == "abs" and estimate.value is not None:
        return abs(estimate.value)
    return {"low": estimate.low, "high": estimate.high}.get(rule.part or "", estimate.value)
