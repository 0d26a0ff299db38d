"""Renaming, annotating, archiving and deleting studies. Deleting only hides, and can be undone."""

from sqlalchemy import Connection, update

from biasline.domain.errors import ConflictError, EditConflictError, InputError
from biasline.domain.formatting import listing
from biasline.domain.studies.study import Study
from biasline.domain.team.accounts import User
from biasline.domain.team.review import StudyChange
from biasline.store.db.queries import row_of
from biasline.store.db.tables import now, runs, studies
from biasline.store.queue.submit import cancel_all
from biasline.store.studies.studies import get_study, lock_study
from biasline.store.team.audit_log import record
from biasline.store.team.findings import approved_on


def change_study(connection: Connection, user: User, key: str, change: StudyChange) -> Study:
    lock_study(connection, key)
    before = get_study(connection, key)
    texts = change.model_dump(include={"name", "tags", "notes"}, exclude_none=True)
    if change.tags:
        texts["tags"] = list(dict.fromkeys(change.tags))
    if texts and change.version is None:
        raise InputError("Give the study's version with a change of its name, tags or notes.")
    if texts and change.version != before.version:
        raise EditConflictError.of("study")
    replaced = {
        field: getattr(before, field)
        for field, new in texts.items()
        if new != getattr(before, field)
    }
    row = update(studies).filter_by(id=key)
    name = change.name or before.name
    if replaced:
        connection.execute(row.values(version=before.version + 1, **texts))
        for run in before.runs_and_forks:
            renamed = update(runs).filter_by(id=run.id).values(name=f"{name}, {run.label}")
            connection.execute(renamed)
        text = f"changed the {listing(list(replaced))} of “{name}”"
        record(connection, user.id, "study.edited", text, key, key, replaced)
    if change.archived not in (None, before.archived):
        connection.execute(row.values(archived=change.archived))
        verb = "archived" if change.archived else "unarchived"
        record(connection, user.id, f"study.{verb}", f"{verb} “{name}”", key, key)
    return get_study(connection, key)


def delete_study(connection: Connection, user: User, key: str) -> None:
    """Its jobs are cancelled; after restoring it they can be retried."""
    lock_study(connection, key)
    study = get_study(connection, key)
    if claims := approved_on(connection, key):
        quoted = listing([f"“{claim}”" for claim in claims], 2)
        raise ConflictError(
            f"An approved finding rests on this study ({quoted}), so it cannot be deleted; "
            "archive it instead."
        )
    for run in study.runs_and_forks:
        cancel_all(connection, run.id)
    connection.execute(update(studies).filter_by(id=key).values(deleted_at=now()))
    record(connection, user.id, "study.deleted", f"deleted “{study.name}”", key, key)


def restore_study(connection: Connection, user: User, key: str) -> Study:
    row = row_of(connection, studies, key)
    if row.deleted_at:
        connection.execute(update(studies).filter_by(id=key).values(deleted_at=None))
        record(connection, user.id, "study.restored", f"restored “{row.name}”", key, key)
    return get_study(connection, key)
