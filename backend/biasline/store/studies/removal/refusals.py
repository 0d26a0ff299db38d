"""Why something cannot be removed from a study."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from biasline.domain.formatting import listing
from biasline.domain.measures.rules import OWN_BASE, Rule
from biasline.domain.studies.run import Checkpoint, Run
from biasline.domain.studies.study import Study
from biasline.store.db.queries import row_of
from biasline.store.db.tables import checkpoints, reported, runs, studies, study_axes
from biasline.store.studies.checkpoints import count_checkpoints
from biasline.store.studies.removal.selection import Selection
from biasline.store.studies.study_axes import get_study_axis


def refusal_of(
    connection: Connection, chosen: Selection, resting: Sequence[Row[Any]]
) -> str | None:
    """`resting` are the findings that rest on it."""
    return next(filter(None, _refusals(connection, chosen, resting)), None)


def approved_refusal(claims: Sequence[str]) -> str:
    quoted = listing([f"“{claim}”" for claim in claims], 3)
    return f"An approved finding rests on it: {quoted}; withdraw that first."


def rule_refusal(connection: Connection, study: Study, quantities: Collection[str]) -> str | None:
    """If the study keeps a rule on one of these."""
    for guard in (get_study_axis(connection, study.id, entry.key).rules for entry in study.axes):
        for text in guard.rules if guard else ():
            if Rule.parse(text).quantity in quantities:
                return f"The study keeps the rule `{text}`; drop that rule first."
    return None


def _refusals(
    connection: Connection, chosen: Selection, resting: Sequence[Row[Any]]
) -> Iterator[str | None]:
    study = chosen.study
    if chosen.axis and chosen.axis.key == study.axes[0].key:
        yield "The study was made on that axis, so it stays; delete the study instead."
    if all(run.id in chosen.runs for run in study.runs):
        yield "The study would have no run left; delete the study instead."
    if chosen.checkpoint and chosen.owner:
        yield _checkpoint_refusal(connection, chosen.checkpoint, chosen.owner)
    if claims := [finding.claim for finding in resting if finding.status == "approved"]:
        yield approved_refusal(claims)
    yield _baseline_refusal(connection, chosen)
    held = select(reported.c.quantity).join(runs).where(runs.c.study == study.id).distinct()
    kept = {*connection.scalars(held.where(~chosen.reported))}
    yield rule_refusal(connection, study, {*connection.scalars(held)} - kept)


def _checkpoint_refusal(connection: Connection, checkpoint: Checkpoint, run: Run) -> str | None:
    if run.system:
        return "A translator's checkpoints go together; remove its run or the system instead."
    if run.model is None:
        return (
            "Biasline trained this run, and resuming, traces and forks need all its checkpoints; "
            "remove the whole seed instead, or prune its weights."
        )
    if run.base and checkpoint.step == 0:
        blob = row_of(connection, checkpoints, checkpoint.id).weights
        adapters = select(checkpoints.c.id).filter_by(run=run.id, base_weights=blob)
        if blob and connection.scalar(adapters.limit(1)):
            return (
                "The run's other checkpoints are adapters of this base, and were measured merged "
                "with it; remove the whole seed, and import it with the right base."
            )
    elif count_checkpoints(connection, run.id) <= 1 + bool(run.base):
        besides = " besides its base" * bool(run.base)
        return f"That is the run's only checkpoint{besides}; remove the whole seed instead."
    return None


def _baseline_refusal(connection: Connection, chosen: Selection) -> str | None:
    """Any study's rules may name a run or an arm as their baseline."""
    study, owner = chosen.study, chosen.owner
    emptied = [n for n, arm in study.arms.items() if all(r.id in chosen.runs for r in arm.runs)]
    names = {*chosen.runs, *(f"{study.id}:{name}" for name in emptied)}
    is_base = owner and owner.base and chosen.checkpoint and chosen.checkpoint.step == 0
    kept = select(studies.c.id, studies.c.name, study_axes.c.rules).join(study_axes)
    kept = kept.where(study_axes.c.rules.is_not(None), studies.c.deleted_at.is_(None))
    for key, name, rules in connection.execute(kept).all():
        baseline = rules.get("baseline")
        if baseline in names or (is_base and (key, baseline) == (study.id, OWN_BASE)):
            return f"It is the baseline of the rules of “{name}”; give those another one first."
    return None
