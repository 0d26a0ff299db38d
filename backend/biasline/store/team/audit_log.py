"""The activity log, which is only ever added to."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from biasline.domain.responses import Page
from biasline.domain.team.accounts import LOCAL
from biasline.domain.team.review import Activity, Person
from biasline.store.db.queries import page_of
from biasline.store.db.tables import now
from biasline.store.db.team_tables import activity, users

SYSTEM = Person(id="system", name="Biasline")
OPERATOR = Person(id="operator", name="The server's operator")


def people(connection: Connection) -> dict[str, Person]:
    """Everyone who can have done something, by id."""
    rows = connection.execute(select(users.c.id, users.c.name))
    return {p.id: Person.model_validate(p) for p in (*rows, LOCAL, SYSTEM, OPERATOR)}


def record(
    connection: Connection,
    actor: str,
    action: str,
    text: str,
    study: str | None = None,
    subject: str | None = None,
    before: Mapping[str, Any] | None = None,
) -> None:
    """In the transaction of the deed itself. `text` continues the actor's name."""
    fields = {"actor": actor, "action": action, "text": text, "study": study, "subject": subject}
    connection.execute(insert(activity).values(time=now(), before=dict(before or {}), **fields))


def page_activity(
    connection: Connection,
    study: str | None,
    subject: str | None,
    is_admin: bool,
    limit: int,
    offset: int,
) -> Page[Activity]:
    """Newest first. Only admins see what concerns accounts, and the text of a removed comment."""
    query = select(activity).order_by(activity.c.id.desc())
    query = query if is_admin else query.where(activity.c.study.is_not(None))
    query = query.filter_by(study=study) if study else query
    query = query.filter_by(subject=subject) if subject else query
    known = people(connection)

    def entry(row: Row[Any]) -> Activity:
        before = {} if row.action == "comment.removed" and not is_admin else row.before
        return Activity.model_validate(
            {**row._mapping, "actor": known[row.actor], "before": before}
        )

    return page_of(connection, query, limit, offset, entry)
