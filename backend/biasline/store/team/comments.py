"""Threads of comments, and what each person has read of them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, exists, func, insert, select, update

from biasline.domain.errors import ConflictError, EditConflictError, ForbiddenError, NotFoundError
from biasline.domain.responses import Page
from biasline.domain.team.accounts import User
from biasline.domain.team.review import About, Comment, CommentChange, Place, Thread, ThreadRequest
from biasline.store.db.queries import insert_new, one, page_of
from biasline.store.db.tables import new_id, now, studies
from biasline.store.db.team_tables import comments, reads, threads
from biasline.store.studies.studies import get_study
from biasline.store.team.audit_log import people, record

_THREADS: Select[*tuple[Any, ...]] = (
    select(threads, studies.c.name.label("study_name"))
    .join(studies)
    .where(studies.c.deleted_at.is_(None))
    .order_by(threads.c.updated_at.desc(), threads.c.id)
)
_KEPT = comments.c.body != ""


def open_thread(
    connection: Connection, place: Place, about: About, label: str, finding: str | None = None
) -> str:
    key, fields = new_id("thread"), {"about": about, "label": label, "finding": finding}
    row = {"id": key, "study": place.study, "place": place.model_dump(), "updated_at": now()}
    connection.execute(insert(threads).values(row | fields))
    return key


def start_thread(connection: Connection, user: User, request: ThreadRequest) -> Thread:
    get_study(connection, request.place.study)
    key = open_thread(connection, request.place, request.about, request.label)
    return add_comment(connection, user, key, request.body)


def add_comment(connection: Connection, user: User, thread: str, body: str) -> Thread:
    """A reply opens a resolved thread again."""
    row = one(connection, _THREADS, "thread", thread)
    # The row's lock also keeps a thread's comments in the order of their ids.
    connection.execute(
        update(threads).filter_by(id=thread).values(updated_at=now(), resolved_by=None)
    )
    fields = {"thread": thread, "author": user.id, "body": body, "version": 1, "created_at": now()}
    connection.execute(insert(comments).values(fields))
    _record(connection, user, row, "comment.added", "commented on")
    return get_thread(connection, user, thread)


def get_comment(connection: Connection, comment: int) -> tuple[Comment, str]:
    """It, and its thread's id."""
    row = connection.execute(select(comments).filter_by(id=comment)).first()
    if row is None:
        raise NotFoundError(f"There is no comment {comment}; check the id.")
    one(connection, _THREADS, "thread", row.thread)
    if not row.body:
        raise NotFoundError("That comment has been removed; the activity log has its text.")
    author = people(connection)[row.author]
    return Comment.model_validate({**row._mapping, "author": author}), row.thread


def edit_comment(connection: Connection, user: User, key: int, change: CommentChange) -> Comment:
    comment, thread = get_comment(connection, key)
    if not user.owns(comment.author.id):
        raise ForbiddenError(f"Only {comment.author.name} can edit this comment; reply instead.")
    unchanged = update(comments).filter_by(id=key, version=change.version)
    edited = unchanged.values(body=change.body, version=change.version + 1, edited_at=now())
    if not connection.execute(edited).rowcount:
        raise EditConflictError.of("comment")
    row = one(connection, _THREADS, "thread", thread)
    _record(connection, user, row, "comment.edited", "edited a comment on", {"body": comment.body})
    return get_comment(connection, key)[0]


def remove_comment(connection: Connection, user: User, key: int) -> None:
    """Of a comment that tells of a decision, only the note goes."""
    comment, thread = get_comment(connection, key)
    if not (user.owns(comment.author.id) or user.may("admin")):
        raise ForbiddenError(f"Only {comment.author.name} or an admin can remove this comment.")
    row = one(connection, _THREADS.with_for_update(of=threads), "thread", thread)
    rest = (row.finding and comment.decision) or ""
    if rest == comment.body:
        raise ConflictError("This comment records a decision on the finding, so it stays.")
    unchanged = update(comments).filter_by(id=key, version=comment.version)
    if not connection.execute(unchanged.values(body=rest, version=comment.version + 1)).rowcount:
        raise EditConflictError.of("comment")
    kept = select(func.max(comments.c.created_at)).where(comments.c.thread == thread, _KEPT)
    latest = connection.scalar(kept)
    left = {"updated_at": latest} if latest else {"resolved_by": None}
    connection.execute(update(threads).filter_by(id=thread).values(left))
    whose = "their" if comment.author.id == user.id else f"{comment.author.name}'s"
    verb = f"removed {whose} {'note' if rest else 'comment'} on"
    _record(connection, user, row, "comment.removed", verb, {"body": comment.body})


def resolve(connection: Connection, user: User, thread: str, resolved: bool) -> Thread:
    row = one(connection, _THREADS, "thread", thread)
    if resolved != bool(row.resolved_by):
        resolver, verb = (user.id, "resolved") if resolved else (None, "reopened")
        connection.execute(update(threads).filter_by(id=thread).values(resolved_by=resolver))
        _record(connection, user, row, f"thread.{verb}", f"{verb} the thread on")
    return get_thread(connection, user, thread)


def mark_read(connection: Connection, user: User, thread: str, comment: int) -> None:
    """Up to the comment that was shown, so that one which has arrived since stays unread."""
    one(connection, _THREADS, "thread", thread)
    newest = connection.scalar(select(func.max(comments.c.id)).filter_by(thread=thread)) or 0
    comment = min(comment, newest)
    if insert_new(connection, reads, user=user.id, thread=thread, comment=comment) is None:
        own = update(reads).filter_by(user=user.id, thread=thread).where(reads.c.comment < comment)
        connection.execute(own.values(comment=comment))


def get_thread(connection: Connection, user: User, thread: str) -> Thread:
    return _filled(connection, user, [one(connection, _THREADS, "thread", thread)])[0]


def page_threads(
    connection: Connection,
    user: User,
    study: str | None,
    unread: bool,
    resolved: bool | None,
    limit: int,
    offset: int,
) -> Page[Thread]:
    """The latest first. A thread counts only while it holds a comment."""
    written = exists().where(comments.c.thread == threads.c.id, _KEPT)
    if unread:
        own = (reads.c.user == user.id) & (reads.c.thread == comments.c.thread)
        seen = exists().where(own, reads.c.comment >= comments.c.id)
        written = written.where(comments.c.author != user.id, ~seen)
    query = _THREADS.where(written)
    query = query.where(threads.c.study == study) if study else query
    if resolved is not None:
        query = query.where(threads.c.resolved_by.is_not(None) == resolved)
    rows: list[Row[Any]] = []
    page = page_of(connection, query, limit, offset, rows.append)
    items = [each for each in _filled(connection, user, rows) if each.comments]  # since emptied
    return Page(items=items, total=page.total, limit=limit, offset=offset)


def _filled(connection: Connection, user: User, rows: Sequence[Row[Any]]) -> list[Thread]:
    ids, known = [row.id for row in rows], people(connection)
    own = select(reads).where(reads.c.thread.in_(ids), reads.c.user == user.id)
    seen = {row.thread: row.comment for row in connection.execute(own)}
    said: dict[str, list[Comment]] = {key: [] for key in ids}
    theirs = select(comments).where(comments.c.thread.in_(ids))
    removed = Counter(row.thread for row in connection.execute(theirs.where(~_KEPT)))
    for row in connection.execute(theirs.where(_KEPT).order_by(comments.c.id)):
        said[row.thread].append(
            Comment.model_validate({**row._mapping, "author": known[row.author]})
        )
    return [
        Thread.model_validate(
            {
                **row._mapping,
                "resolved_by": known.get(row.resolved_by),
                "comments": said[row.id],
                "removed": removed[row.id],
                "unread": sum(
                    c.id > seen.get(row.id, 0) and c.author.id != user.id for c in said[row.id]
                ),
            }
        )
        for row in rows
    ]


def _record(
    connection: Connection,
    user: User,
    row: Row[Any],
    action: str,
    verb: str,
    before: dict[str, str] | None = None,
) -> None:
    within = f"“{row.label}” in " * bool(row.label) + f"“{row.study_name}”"
    about = f"“{row.label}”" if row.finding else within
    record(connection, user.id, action, f"{verb} {about}", row.study, row.finding or row.id, before)
