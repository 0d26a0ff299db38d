"""Finding or making the runs that reported numbers belong to, and storing them there."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection, insert, select

from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.templates import builtin_templates
from biasline.domain.errors import ConflictError, InputError, LimitError, unknown_name
from biasline.domain.formatting import clock_name, compact, listing, plural
from biasline.domain.importing.imports import ARM_LIMIT
from biasline.domain.reported.requests import ImportedResults, ResultsPlan
from biasline.domain.reported.values import VALUE_LIMIT, Reported, ReportedRun, declare
from biasline.domain.studies.requests import SEED_LIMIT
from biasline.domain.studies.run import BASELINE, ModelDescription, Run, run_label
from biasline.domain.studies.study import Study
from biasline.store.db.tables import checkpoints, new_id, runs, studies
from biasline.store.results.reported import add_values
from biasline.store.studies.axes import add_axis
from biasline.store.studies.checkpoints import list_checkpoints
from biasline.store.studies.measures import add_measures, catalogue_of, redeclare
from biasline.store.studies.runs import get_run, runs_of
from biasline.store.studies.studies import add_study, get_study, lock_study, require_study
from biasline.store.studies.study_axes import StudyAxis

_SLACK = 1.5
"""Names round a model's size, and adapters add to it."""
_STOPS = 300
"""The most places on the timeline of a run that has no checkpoints of its own, besides its last."""


def add_reported(
    connection: Connection, members: Sequence[Run], reported: Reported, replace: bool = True
) -> int:
    """Each of `members` gets one of the reported runs. The caller holds their study's lock.

    Returns how many values took the place of another.
    """
    if not reported.outputs:
        return 0
    study = members[0].study
    spec, names = declare(reported, catalogue := catalogue_of(connection, study))
    if spec.name not in catalogue.added or spec.outputs != catalogue.added[spec.name].outputs:
        catalogue.require_own_names(spec)
        add_measures(connection, study, [spec])
        redeclare(connection, study, spec)
    replaced = 0
    for run, own in zip(members, reported.runs, strict=True):
        if own.clock != run.clock:
            raise ConflictError(_other_clock(run, own))
        curves = {names[key]: curve for key, curve in own.curves.items()}
        replaced += add_values(connection, run.id, curves, replace)
        if run.family == "unknown":
            add_stops(connection, run, sorted({step for each in curves.values() for step in each}))
    return replaced


def import_results(
    connection: Connection, reported: Reported, plan: ResultsPlan, name: str
) -> ImportedResults:
    """`name` is for a new study."""
    if sum(len(curve) for run in reported.runs for curve in run.curves.values()) > VALUE_LIMIT:
        raise LimitError(f"The results are over the limit of {VALUE_LIMIT:,} values.")
    if not reported.runs:
        raise InputError("The table has headings, but no values below them.")
    labels = [run_label(run.arm or BASELINE, run.seed or 0, None) for run in reported.runs]
    arms, seeds = ({getattr(run, key) for run in reported.runs} for key in ("arm", "seed"))
    if (
        (plan.run and labels[1:])
        or (plan.arm and len(arms) > 1)
        or (plan.seed is not None and len(seeds) > 1)
    ):
        raise InputError(
            f"The results are of several runs ({listing(labels, 3)}); name no run, arm or seed, "
            "so that they go to the arms that the files name, or import each by itself."
        )
    study = _study(connection, plan, name)
    held = {run.arm for run in runs_of(connection, study)}
    members = [
        get_run(connection, plan.run) if plan.run else _run(connection, study, own, plan)
        for own in reported.runs
    ]
    for run, own in zip(members, reported.runs, strict=True):
        _require_same_model(run, own, is_named=bool(plan.arm))
    replaced = add_reported(connection, members, reported, plan.replace)
    notes = [
        _summary(run, own, bool(held) and run.arm not in held)
        for run, own in zip(members, reported.runs, strict=True)
    ]
    notes += reported.notes + [f"{plural(replaced, 'value')} replaced others."] * bool(replaced)
    ids = [*dict.fromkeys(run.id for run in members)]
    _, names = declare(reported, catalogue_of(connection, study))
    return ImportedResults(
        study=study, runs=ids, measure=reported.measure, quantities=[*names.values()], notes=notes
    )


def require_open_to_results(study: Study) -> None:
    if study.imported or study.translation:
        origin = "is of translation" if study.translation else "came from a bundle"
        raise ConflictError(f"The study {study.name!r} {origin}, so it takes no more numbers.")


def _study(connection: Connection, plan: ResultsPlan, name: str) -> str:
    key = get_run(connection, plan.run).study if plan.run else plan.study
    if plan.key:
        key = connection.scalar(select(studies.c.id).filter_by(key=plan.key))
    if key is not None:
        lock_study(connection, key)
        require_open_to_results(get_study(connection, key))
        return key
    axis = StudyAxis.of(add_axis(connection, gender_axis()), builtin_templates())
    made = add_study(connection, plan.name or name, axis, key=plan.key)
    return made or _study(connection, plan, name)


def _run(connection: Connection, study: str, own: ReportedRun, plan: ResultsPlan) -> Run:
    known, seed = runs_of(connection, study), own.seed if plan.seed is None else plan.seed
    arms = [*dict.fromkeys(run.arm for run in known)]
    # A logger that names no arm fills the first.
    if not (plan.arm or own.arm or plan.key) and arms[1:]:
        raise InputError(f"The study has the arms {listing(arms, 4)}; name one (--arm), or a run.")
    arm = plan.arm or own.arm or next(iter(arms), BASELINE)
    if arm not in arms:
        arm = next((each for each in arms if each.casefold() == arm.casefold()), arm)
    members = [run for run in known if run.arm == arm]
    if not (members or plan.arm or own.model) and any(run.family != "unknown" for run in known):
        raise InputError(f"{unknown_name('arm', arm, arms)} To make it a new arm, give --arm.")
    model = (
        members[0].model if members else ModelDescription.unseen(own.model or arm, own.parameters)
    )
    is_unseen = model is not None and model.family == "unknown"
    if seed is None and is_unseen and own.model:  # a model with no seed in its name is the first
        seed = 0
    if seed is None and members[1:]:
        raise InputError(f"The arm {arm} has several seeds; name one (--seed), or a run.")
    if found := next((run for run in members if seed in (None, run.seed)), None):
        return found
    if not (model and is_unseen):
        raise ConflictError(f"The arm {arm} has no seed {seed}; import its checkpoints first.")
    if len(members) >= SEED_LIMIT or (not members and len(arms) >= ARM_LIMIT):
        raise LimitError(f"A study is limited to {ARM_LIMIT} arms of {SEED_LIMIT} seeds.")
    key, label = new_id("run"), run_label(arm, seed or 0, None)
    order = select(runs.c.arm_order).filter_by(study=study, arm=arm).limit(1)
    row = {"id": key, "study": study, "name": f"{require_study(connection, study).name}, {label}"}
    connection.execute(
        insert(runs).values(
            **row,
            seed=seed or 0,
            arm=arm,
            arm_order=connection.scalar(order) if members else len(arms),
            status="finished",
            model=model.model_dump(),
            clock=members[0].clock if members else own.clock,
        )
    )
    return get_run(connection, key)


def _require_same_model(run: Run, own: ReportedRun, is_named: bool) -> None:
    """By its size, as a measured run does not know its model's name; and else by that name."""
    if (model := run.model) is None or own.model is None:
        return
    least = most = model.parameters or 0
    if sized := re.match(r"\d+ × (\d+) ", model.architecture):
        least = model.body_parameters
        most = least + 2 * model.vocabulary * int(sized[1])
    if own.parameters and most and not least / _SLACK <= own.parameters <= most * _SLACK:
        raise ConflictError(
            f"The results are of {own.model}, which has {compact(own.parameters)} parameters, and "
            f"{run.label} is a model of another size; name only the study, to give them an arm."
        )
    if (
        model.family == "unknown"
        and not is_named
        and model.architecture not in (own.model, run.arm)
    ):
        raise ConflictError(
            f"The arm {run.arm} holds the results of {model.architecture}, and these are of "
            f"{own.model}; name the study, and the arm that they are to join or make (--arm)."
        )


def add_stops(connection: Connection, run: Run, steps: Sequence[int]) -> None:
    """Checkpoints with no weights, so that the run has a timeline and a last step to check."""
    known = {each.step for each in list_checkpoints(connection, run.id)}
    new, room = [step for step in steps if step not in known], _STOPS - len(known)
    chosen = {*new[:: -(-len(new) // room)]} if new and room > 0 else set()
    chosen |= {step for step in new[-1:] if step > max(known, default=-1)}
    rows = [{"id": new_id("checkpoint"), "step": step} for step in sorted(chosen)]
    if rows:
        connection.execute(insert(checkpoints).values(run=run.id, tensor_hash=""), rows)


def _other_clock(run: Run, own: ReportedRun) -> str:
    if own.clock == "position":
        return f"Nothing says at which step {own.model} was evaluated; give that (--step N)."
    if run.clock == "position":
        return f"The steps of {run.label} are unknown, so it takes no values by {own.clock}."
    return f"The run {run.label} counts in {run.clock}s, and these values in {own.clock}s."


def _summary(run: Run, own: ReportedRun, is_new: bool) -> str:
    steps = sorted({step for curve in own.curves.values() for step in curve})
    first, last = (clock_name(own.clock, steps[end]) for end in (0, -1))
    span = f"{plural(len(steps), own.clock)}, {first} to {last}" if steps[1:] else first
    span = "one checkpoint, whose step is unknown" if own.clock == "position" else span
    label = (
        f"Seed {run.seed}"
        if run.arm == BASELINE
        else f"{'New arm' if is_new else 'Arm'} {run.label}"
    )
    names = f" ({listing([key.name for key in own.curves], 3)})" * (len(own.curves) <= 3)
    return f"{label}: {plural(len(own.curves), 'quantity')} at {span}{names}."
