"""Taking an added measure, a benchmark or a reported quantity out of a study."""

from sqlalchemy import Connection, delete, select, update

from biasline.domain.errors import ConflictError, NotFoundError, unknown_name
from biasline.domain.formatting import listing
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.rules import Rule
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.reported.values import with_only
from biasline.domain.studies.study import Study
from biasline.store.db.tables import (
    checkpoints,
    jobs,
    new_id,
    reported,
    results,
    signatures,
    study_measures,
)
from biasline.store.queue.submit import withdraw
from biasline.store.studies.measures import redeclare
from biasline.store.studies.reported import add_stops
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.studies.study_axes import get_study_axis
from biasline.store.team.findings import approved_on


def remove(connection: Connection, key: str, name: str) -> None:
    """`name` is a benchmark's, a plug-in's, or a reported quantity's."""
    lock_study(connection, key)
    study = get_study(connection, key)
    specs = _named(study.catalogue, name)
    if claims := approved_on(connection, key, {spec.name for spec in specs}):
        raise ConflictError(
            f"An approved finding rests on it: {listing([f'“{c}”' for c in claims], 3)}; withdraw "
            "that first."
        )
    gone = {name} if specs[0].origin == "reported" else {n for s in specs for n in s.scalars}
    for guard in (get_study_axis(connection, key, entry.key).rules for entry in study.axes):
        for text in guard.rules if guard else ():
            if Rule.parse(text).quantity in gone:
                raise ConflictError(f"The study keeps the rule `{text}`; drop that rule first.")
    for spec in specs:
        kept = {}
        if spec.origin == "reported":
            ids = [run.id for run in study.runs_and_forks]
            connection.execute(
                delete(reported).filter_by(quantity=name).where(reported.c.run.in_(ids))
            )
            _renew_stops(connection, study)
            kept = {
                other: o.model_copy(update={"part_of": None})
                if name in (o.part_of or ())[:1]
                else o
                for other, o in spec.outputs.items()
                if other != name
            }
        else:
            _set_aside(connection, study, spec.name)
        if kept:
            redeclare(connection, key, with_only(spec, kept))
        else:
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


def _renew_stops(connection: Connection, study: Study) -> None:
    """The timeline of a run that has only reported numbers is made of their steps."""
    for run in (run for run in study.runs if run.family == "unknown"):
        steps = select(reported.c.step).filter_by(run=run.id).distinct().order_by(reported.c.step)
        empty = delete(checkpoints).filter_by(run=run.id).where(checkpoints.c.step.not_in(steps))
        connection.execute(empty)
        add_stops(connection, run, connection.scalars(steps).all())


def _set_aside(connection: Connection, study: Study, measure: str) -> None:
    """Its results keep their rows, as a finding may name them, but belong to no checkpoint."""
    signed = select(signatures.c.digest).filter_by(measure=measure)
    for run in study.runs_and_forks:
        own = select(jobs).filter_by(run=run.id, kind="added_measure")
        own = own.where(jobs.c.parameters["measure"].as_string() == measure)
        withdraw(connection, run.id, connection.execute(own).all())
        subjects = select(checkpoints.c.id).filter_by(run=run.id)
        stored = select(results).where(
            results.c.subject.in_(subjects), results.c.signature.in_(signed)
        )
        for row in connection.execute(stored).all():
            aside = {"subject": new_id("replaced"), "former_subject": row.subject}
            connection.execute(update(results).filter_by(id=row.id).values(aside))
