"""Taking an added measure, a benchmark or a reported quantity out of a study."""

from sqlalchemy import Connection, delete, select, update

from biasline.domain.errors import ConflictError, NotFoundError, unknown_name
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.reported.values import with_only
from biasline.domain.studies.study import Study
from biasline.store.db.tables import (
    checkpoints,
    jobs,
    new_id,
    reported,
    results,
    runs,
    signatures,
    study_measures,
)
from biasline.store.queue.submit import withdraw
from biasline.store.studies.measures import redeclare
from biasline.store.studies.removal.refusals import approved_refusal, rule_refusal
from biasline.store.studies.reported import add_stops
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.team.findings import approved_on


def remove_measure(connection: Connection, key: str, name: str) -> None:
    """`name` is that of a benchmark, a plug-in or a reported quantity."""
    lock_study(connection, key)
    study = get_study(connection, key)
    specs = _named(study.catalogue, name)
    is_reported = specs[0].origin == "reported"
    if claims := approved_on(connection, study.id, {spec.name for spec in specs}):
        raise ConflictError(approved_refusal(claims))
    gone = {name} if is_reported else {each for spec in specs for each in spec.scalars}
    if refusal := rule_refusal(connection, study, gone):
        raise ConflictError(refusal)
    if is_reported:
        own = reported.c.run.in_([run.id for run in study.runs_and_forks])
        connection.execute(delete(reported).filter_by(quantity=name).where(own))
        drop_empty_quantities(connection, study)
        _renew_timelines(connection, study)
    else:
        for spec in specs:
            _set_aside(connection, study, spec.name)
            connection.execute(delete(study_measures).filter_by(study=key, name=spec.name))


def _named(catalogue: Catalogue, name: str) -> list[MeasureSpec]:
    known: dict[str, list[MeasureSpec]] = {}
    for spec in catalogue.added.values():
        own = [spec.benchmark.name if spec.benchmark else spec.name]
        for each in spec.outputs if spec.origin == "reported" else own:
            known.setdefault(each, []).append(spec)
    if name not in known:
        raise NotFoundError(unknown_name("added measure or benchmark", name, known))
    # A metric may be named like a benchmark, which then goes first.
    return [spec for spec in known[name] if spec.benchmark] or known[name][:1]


def drop_empty_quantities(connection: Connection, study: Study) -> None:
    held = select(reported.c.quantity).join(runs).where(runs.c.study == study.id).distinct()
    names = {*connection.scalars(held)}
    for spec in study.catalogue.of_origin("reported"):
        kept = {
            name: o
            if not o.part_of or o.part_of[0] in names
            else o.model_copy(update={"part_of": None})
            for name, o in spec.outputs.items()
            if name in names
        }
        if kept:
            redeclare(connection, study.id, with_only(spec, kept))
        else:
            connection.execute(delete(study_measures).filter_by(study=study.id, name=spec.name))


def _renew_timelines(connection: Connection, study: Study) -> None:
    """A run that has only reported numbers is made of their steps. A study keeps one run."""
    left = len(study.runs)
    for run in (run for run in study.runs if run.family == "unknown"):
        own = select(reported.c.step).filter_by(run=run.id).distinct().order_by(reported.c.step)
        connection.execute(
            delete(checkpoints).filter_by(run=run.id).where(checkpoints.c.step.not_in(own))
        )
        if steps := connection.scalars(own).all():
            add_stops(connection, run, steps)
        elif (left := left - 1) > 0:
            connection.execute(delete(runs).filter_by(id=run.id))


def _set_aside(connection: Connection, study: Study, measure: str) -> None:
    """Its results keep their rows, as a finding may name them, but belong to no checkpoint."""
    signed = select(signatures.c.digest).filter_by(measure=measure)
    for run in study.runs_and_forks:
        own = select(jobs).filter_by(run=run.id, kind="added_measure")
        own = own.where(jobs.c.parameters["measure"].as_string() == measure)
        withdraw(connection, run.id, connection.execute(own).all(), "Its measure was removed.")
        subjects = select(checkpoints.c.id).filter_by(run=run.id)
        stored = select(results).where(
            results.c.subject.in_(subjects), results.c.signature.in_(signed)
        )
        for row in connection.execute(stored).all():
            aside = {"subject": new_id("replaced"), "former_subject": row.subject}
            connection.execute(update(results).filter_by(id=row.id).values(aside))
