"""Declarations of plug-ins' measures: those that workers offer, and those of a study."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from biasline.domain.errors import ConflictError, LimitError
from biasline.domain.measures.catalogue import ADDABLE, Catalogue, require_offered
from biasline.domain.measures.spec import MEASURES_LIMIT, MeasureSpec
from biasline.store.db.queries import insert_new
from biasline.store.db.tables import measures, studies, study_measures

_ADDED = (
    select(study_measures.c.definition)
    .filter_by(study=bindparam("study"))
    .order_by(study_measures.c.position)
)


def _definition(spec: MeasureSpec) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_computed_fields=True)


def offered_measures(connection: Connection) -> list[MeasureSpec]:
    found = connection.scalars(select(measures.c.definition).order_by(measures.c.name))
    return [*map(MeasureSpec.model_validate, found)]


def find_offered(connection: Connection, names: Iterable[str]) -> list[MeasureSpec]:
    return require_offered(names, offered_measures(connection))


def offer_measure(connection: Connection, spec: MeasureSpec) -> None:
    """Record a worker's declaration. A higher version makes the studies' results older."""
    insert_new(connection, measures, name=spec.name, definition=_definition(spec))
    stored = select(measures.c.definition).filter_by(name=spec.name)
    kept = _newer(MeasureSpec.model_validate(connection.scalar(stored)), spec)
    connection.execute(
        update(measures).filter_by(name=spec.name).values(definition=_definition(kept))
    )
    users = select(study_measures).join(studies).where(studies.c.bundle.is_(None))
    for row in connection.execute(users.where(study_measures.c.name == spec.name)).all():
        if row.definition["version"] < spec.version:
            raised = update(studies).filter_by(id=row.study).values(revision=studies.c.revision + 1)
            connection.execute(raised)
            redeclare(
                connection, row.study, _newer(MeasureSpec.model_validate(row.definition), spec)
            )


def added_measures(connection: Connection, study: str) -> list[MeasureSpec]:
    return [*map(MeasureSpec.model_validate, connection.scalars(_ADDED, {"study": study}))]


def catalogue_of(connection: Connection, study: str) -> Catalogue:
    return Catalogue(added_measures(connection, study))


def add_measures(connection: Connection, study: str, specs: Sequence[MeasureSpec]) -> None:
    """The caller holds the study's lock. A measure that it has stays as it is."""
    for spec in specs:
        catalogue = catalogue_of(connection, study)
        if known := catalogue.added.get(spec.name):
            ours, theirs = spec.benchmark, known.benchmark
            if ours and theirs and (ours.digest, ours.chat) != (theirs.digest, theirs.chat):
                raise ConflictError(
                    f"The study has a benchmark {theirs.name} with other items; remove that first, "
                    "or rename the file. Only the first 60 characters of its name count."
                )
            continue
        if len(catalogue.added) >= MEASURES_LIMIT:
            raise LimitError(f"The study is at the limit of {MEASURES_LIMIT} added measures.")
        if spec.name not in ADDABLE:
            catalogue.require_own_names(spec)
        last = connection.scalar(select(func.max(study_measures.c.position)).filter_by(study=study))
        row = {"study": study, "name": spec.name, "position": 0 if last is None else last + 1}
        connection.execute(insert(study_measures).values(definition=_definition(spec), **row))


def record_outputs(connection: Connection, study: str, spec: MeasureSpec) -> None:
    """With a result, in its transaction: keep the declaration under which it was measured."""
    catalogue = catalogue_of(connection, study)
    catalogue.require_own_names(spec)
    redeclare(connection, study, _newer(catalogue.added[spec.name], spec))


def _newer(stored: MeasureSpec, spec: MeasureSpec) -> MeasureSpec:
    """The newer declaration, with the outputs that only the other's results have."""
    older, newer = (spec, stored) if stored.version > spec.version else (stored, spec)
    return newer.with_outputs({n: o for n, o in older.outputs.items() if n not in newer.outputs})


def redeclare(connection: Connection, study: str, spec: MeasureSpec) -> None:
    own = update(study_measures).filter_by(study=study, name=spec.name)
    connection.execute(own.values(definition=_definition(spec)))
