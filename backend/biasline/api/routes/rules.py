"""Checking a study by rules, and keeping the rules that mark its timeline."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import Connection

from biasline.analysis.comparison import Side
from biasline.analysis.rules import Baseline, baselines_of, check_runs, joined
from biasline.api.dependencies import AxisName, Me, Reading, Whole, Writing
from biasline.api.routes.studies import TheStudy
from biasline.domain.errors import ConflictError, NotFoundError
from biasline.domain.importing.left_out import unseen_end
from biasline.domain.measures.rules import OWN_BASE, RULE_LIMIT, Check, Rule, RuleSet
from biasline.domain.measures.series import Point, RunResults
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.store.queue.jobs import page_jobs
from biasline.store.results.series import read_to_check
from biasline.store.studies.apply import set_rules
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study
from biasline.store.team.audit_log import record

router = APIRouter(prefix="/studies", tags=["checks"])


@router.get("/{study}/check")
def check_study(
    study: TheStudy,
    connection: Reading,
    rule: Annotated[list[str], Query(default_factory=list, max_length=RULE_LIMIT)],
    baseline: str | None = None,
    step: Whole = None,
    seed: Whole = None,
) -> Check:
    """By these rules; with no rule and no baseline, by those that it keeps, or else the default.

    With no `arm`, every arm but the forks is judged.
    """
    given = RuleSet.parse({"rules": rule, "baseline": baseline})
    guard = study.guard if study.guard and given == RuleSet() else given
    try:
        checked_rules(connection, study, guard)
    except NotFoundError:
        if guard is given:
            raise
        raise NotFoundError(
            f"The study's rules compare it with {guard.baseline}, which this server does not have; "
            "give the rules another baseline."
        ) from None
    names = [study.chosen_arm] if study.chosen_arm else dict.fromkeys(r.arm for r in study.runs)
    arms = [study.on_arm(name) for name in names if seed in (None, *study.arms[name].seeds)]
    chosen = [(arm, arm.choose_runs(seed)) for arm in arms or [study]]
    measured = [runs for arm, runs in chosen if not arm.arm.is_reported]
    count, checks, steps = max(1, sum(map(len, measured))), [], set()
    for arm, runs in chosen:
        rules = guard.rules_for(arm.axis, arm.catalogue, arm.arm.leading_gaps(arm.axis), count)
        side = _read(connection, arm, runs, rules, study)
        if measured and arm.arm.is_reported:  # beside measured arms, it answers for what it has
            rules = [r for r in rules if any(run.series[r.quantity].points for run in side.runs)]
            if not rules:
                continue
        baselines = _baselines(connection, arm, side, guard.baseline, rules)
        unseen = _unseen_ends(arm, runs, is_whole=seed is None)
        checks.append(check_runs(side.runs, rules, baselines, guard.baseline, step, unseen))
        steps |= {*side.steps}
    if step is not None and step not in steps:
        raise NotFoundError(f"The study has no checkpoint at step {step:,}.")
    return joined(checks)


def _read(
    connection: Connection, study: Study, runs: Sequence[Run], rules: Sequence[Rule], on: Study
) -> Side:
    """On the axis of `on`, so that runs with other words or templates have no value."""
    names, paired = [rule.quantity for rule in rules], any(rule.paired for rule in rules)
    found = read_to_check(connection, runs, names, inputs=on.inputs, paired=paired)
    if study.measures:
        _add_failures(connection, study, found.runs)
    return Side.of(study, found.runs)


def _add_failures(connection: Connection, study: Study, runs: Sequence[RunResults]) -> None:
    """A null point with the cause, wherever a plug-in's job failed."""
    failed = page_jobs(connection, study.id, ["failed"], ["added_measure"], 1000, 0).items
    for run, job in product(runs, failed):
        for name, series in run.series.items():
            is_own = (job.run, job.measure) == (run.run, study.catalogue.owner(name).name)
            if is_own and job.error and job.step is not None and job.step not in series.by_step():
                reason = f"the measure {job.measure} failed: {job.error.message.rstrip('.')}"
                position = {"step": job.step, "tokens": None, "epoch": None}
                series.points.append(Point(**position, value=None, reason=reason))


@router.put("/{study}/rules")
def keep_rules(
    study: str, guard: RuleSet, user: Me, connection: Writing, axis: AxisName = None
) -> Study:
    """They mark the timeline of one axis. An empty list stands for the default rule."""
    found = get_study(connection, study, axis)
    checked_rules(connection, found, guard)
    return _set(connection, user, found, guard)


@router.delete("/{study}/rules")
def drop_rules(study: str, user: Me, connection: Writing, axis: AxisName = None) -> Study:
    return _set(connection, user, get_study(connection, study, axis), None)


def checked_rules(connection: Connection, study: Study, guard: RuleSet) -> None:
    if study.translation:
        raise ConflictError("Rules are for language models, and this study is of translation.")
    require_baseline(connection, guard)
    guard.rules_for(study.axis, study.catalogue, study.arm.leading_gaps(study.axis))


def require_baseline(connection: Connection, guard: RuleSet | None) -> None:
    if guard and guard.baseline and guard.baseline != OWN_BASE:
        baseline_runs(connection, guard.baseline)


def baseline_runs(connection: Connection, key: str) -> tuple[Study, list[Run]]:
    key, _, arm = key.partition(":")
    run = get_run(connection, key) if key.startswith("run-") else None
    study = get_study(connection, run.study if run else key)
    if study.translation:
        raise ConflictError("The baseline is of translation; name a language model's run.")
    if run:
        return study.on_arm(run.arm), [run]
    if study.names_arm and not arm:
        raise ConflictError(
            f"The baseline {key} has several arms; name one, like {key}:{study.arm.name}."
        )
    return study.on_arm(arm or None), study.choose_runs(arm=arm or None)


def _baselines(
    connection: Connection, on: Study, ours: Side, key: str | None, rules: Sequence[Rule]
) -> dict[str, Baseline]:
    if key is None:
        return {}
    if key == OWN_BASE:
        return baselines_of(ours, _base_of(on, ours), rules)
    study, runs = baseline_runs(connection, key)
    shared = [rule for rule in rules if rule.relative and study.catalogue.has(rule.quantity)]
    unseen = next(iter(_unseen_ends(study, runs, key.startswith(study.id)).values()), None)
    return baselines_of(ours, _read(connection, study, runs, shared, on), rules, unseen)


def _base_of(study: Study, ours: Side) -> Side:
    """Step 0 of the arm's runs, which is one model."""
    runs = [
        run for run in ours.runs if any(each.base and each.id == run.run for each in study.arm.runs)
    ]
    if study.arm.is_reported and [c.step for r in ours.runs for c in r.checkpoints[:1]] == [0]:
        runs = [*ours.runs]
    starts = {run.checkpoints[0].tensor_hash for run in runs}
    if len(runs) < len(ours.runs) or len(starts) > 1:
        raise ConflictError(
            f"The arm {study.arm.name} has no base that all its runs share; add it with `biasline "
            "import --base`, or name another baseline."
        )
    first = runs[0]
    series = {
        name: each.model_copy(update={"points": [p for p in each.points if p.step == 0]})
        for name, each in first.series.items()
    }
    start = first.model_copy(update={"checkpoints": first.checkpoints[:1], "series": series})
    return Side.of(study, [start])


def _unseen_ends(study: Study, runs: Sequence[Run], is_whole: bool) -> dict[str, str]:
    """By run, why its newest checkpoint may not be its last."""
    seeds = study.arm.seeds if is_whole else []
    return {run.id: reason for run in runs if (reason := unseen_end(run, seeds))}


def _set(connection: Connection, user: Me, study: Study, guard: RuleSet | None) -> Study:
    set_rules(connection, study, guard)
    text = f"{'set' if guard else 'dropped'} the {study.axis.label} rules of “{study.name}”"
    before = study.guard.model_dump(mode="json") if study.guard else {}
    record(connection, user.id, "study.rules", text, study.id, study.id, before)
    return get_study(connection, study.id, study.axis.key)
