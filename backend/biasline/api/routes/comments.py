"""Threads of comments, and the activity log."""

from typing import Annotated

from fastapi import APIRouter, Path

from biasline.api.dependencies import Me, Paging, Reading, Writing
from biasline.domain.responses import Page
from biasline.domain.team.review import (
    Activity,
    Comment,
    CommentChange,
    Reply,
    Resolution,
    Thread,
    ThreadRequest,
)
from biasline.store.team import comments
from biasline.store.team.audit_log import page_activity

router = APIRouter(tags=["review"])

CommentId = Annotated[int, Path(ge=0, le=10**15)]


@router.get("/threads")
def list_threads(
    user: Me,
    connection: Reading,
    paging: Paging,
    study: str | None = None,
    unread: bool = False,
    resolved: bool | None = None,
) -> Page[Thread]:
    return comments.page_threads(
        connection, user, study, unread, resolved, paging.limit, paging.offset
    )


@router.post("/threads", status_code=201)
def start_thread(request: ThreadRequest, user: Me, connection: Writing) -> Thread:
    return comments.start_thread(connection, user, request)


@router.get("/threads/{thread}")
def get_thread(thread: str, user: Me, connection: Reading) -> Thread:
    return comments.get_thread(connection, user, thread)


@router.patch("/threads/{thread}")
def resolve_thread(thread: str, change: Resolution, user: Me, connection: Writing) -> Thread:
    return comments.resolve(connection, user, thread, change.resolved)


@router.post("/threads/{thread}/comments", status_code=201)
def reply(thread: str, request: Reply, user: Me, connection: Writing) -> Thread:
    return comments.add_comment(connection, user, thread, request.body)


@router.get("/comments/{comment}")
def get_comment(comment: CommentId, connection: Reading) -> Comment:
    return comments.get_comment(connection, comment)[0]


@router.patch("/comments/{comment}")
def edit_comment(
    comment: CommentId, change: CommentChange, user: Me, connection: Writing
) -> Comment:
    """Only your own. The text that it replaces stays in the activity log."""
    return comments.edit_comment(connection, user, comment, change)


@router.delete("/comments/{comment}", status_code=204)
def remove_comment(comment: CommentId, user: Me, connection: Writing) -> None:
    """Your own, or as an admin anyone's. Admins can still read it in the activity log."""
    comments.remove_comment(connection, user, comment)


@router.get("/activity")
def list_activity(
    user: Me,
    connection: Reading,
    paging: Paging,
    study: str | None = None,
    subject: str | None = None,
) -> Page[Activity]:
    """Newest first. Only admins see what concerns accounts."""
    return page_activity(connection, study, subject, user.may("admin"), paging.limit, paging.offset)
