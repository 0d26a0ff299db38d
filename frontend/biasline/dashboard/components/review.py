"""Threads, findings and the activity log, as the study pages and the review pages list them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import dash_mantine_components as dmc
from dash import html

from biasline.dashboard.components.elements import badge, plain_table
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.components.markdown import prose
from biasline.domain.formatting import listing, plural
from biasline.domain.team.accounts import User
from biasline.domain.team.review import (
    STATUS_NAMES,
    Activity,
    Comment,
    FindingStatus,
    FindingSummary,
    Thread,
)
from biasline.reports.markdown import to_plain

_COLOURS: dict[FindingStatus, str] = {
    "draft": "gray",
    "in_review": "blue",
    "changes_requested": "orange",
    "approved": "teal",
    "withdrawn": "gray",
}


def when(time: datetime) -> Any:
    """In the server's time zone, which the tooltip names."""
    local = time.astimezone()
    return html.Time(f"{local:%Y-%m-%d %H:%M}", title=f"{local:%c %Z}", className="hint nowrap")


def section(title: str, body: Any, *tools: Any, flush: bool = True) -> Any:
    head = html.Header([html.H2(title), html.Div(list(tools), className="cluster")])
    return html.Section([head, html.Div(body, className="card" + " flush" * flush)])


def finding_badges(finding: FindingSummary) -> list[Any]:
    flag = [badge("superseded", "yellow")] if finding.superseded else []
    return [badge(STATUS_NAMES[finding.status], _COLOURS[finding.status]), *flag]


def findings_table(findings: Sequence[FindingSummary], choosing: bool = False) -> Any:
    def row(finding: FindingSummary) -> list[Any]:
        label = {"aria-label": f"Put “{finding.claim}” in the report"}
        box = dmc.Checkbox(
            id=f"choose-{finding.id}",
            value=finding.id,
            persistence=True,
            persistence_type="memory",
            attributes={"input": {"name": "finding", **label}},
        )
        return [
            *[box] * choosing,
            link(finding.claim, href=f"/findings/{finding.id}", className="name"),
            html.Div(finding_badges(finding), className="cluster"),
            finding.author.name,
            finding.study_name,
            when(finding.updated_at),
        ]

    headings = (*["Report"] * choosing, "Claim", "Status", "Author", "Study", "Changed")
    return plain_table(headings, map(row, findings))


def subject_of(thread: Thread) -> str:
    if thread.about == "word":
        return f"The word “{thread.label}”"
    return f"Finding: {thread.label}" if thread.finding else thread.label or "The whole study"


def thread_link(thread: Thread, with_study: bool = False, is_open: bool = False) -> Any:
    """Following it restores the view that the thread is about."""
    first, replies = thread.comments[0], len(thread.comments) - 1
    facts = [thread.study_name] * with_study + [plural(replies, "reply")] * bool(replies)
    facts += [f"resolved by {thread.resolved_by.name}"] if thread.resolved_by else []
    unread = f"{thread.unread} unread" if thread.unread and not is_open else None
    parts = [
        html.Div([html.Strong(subject_of(thread)), html.Span(unread, className="count")]),
        None
        if is_open
        else html.P(f"{first.author.name}: {to_plain(first.body[:400])}", className="excerpt"),
        html.P(" · ".join(facts), className="hint"),
    ]
    return link(parts, href=thread.link, title="Show the view that this is about")


def thread_item(thread: Thread, user: User, is_open: bool = False, with_study: bool = False) -> Any:
    kinds = ["thread"] + ["open"] * is_open + ["resolved"] * bool(thread.resolved_by)
    body = [
        thread_link(thread, with_study, is_open),
        *(conversation(thread, user) if is_open else ()),
    ]
    return html.Article(body, className=" ".join(kinds), key=thread.id)


def conversation(thread: Thread, user: User) -> list[Any]:
    route, look = f"/threads/{thread.id}", "button small writes"
    verb = "Reply" if thread.comments else "Comment"
    reply = form_button(
        verb,
        f"POST {route}/comments",
        Field("body", verb, "text"),
        look=look,
        text=subject_of(thread),
        submit="Post",
    )
    resolved = bool(thread.resolved_by)
    resolve = form_button(
        "Reopen" if resolved else "Resolve",
        f"PATCH {route}",
        look=look,
        body={"resolved": not resolved},
    )
    buttons = html.Div([reply, resolve if thread.comments else None], className="cluster")
    return [*(_comment(comment, user) for comment in thread.comments), buttons]


def _comment(comment: Comment, user: User) -> Any:
    edit = form_button(
        "Edit",
        f"PATCH /comments/{comment.id}",
        Field("body", "Comment", "text", comment.body),
        look="tool writes",
        title="Edit your comment",
        body={"version": comment.version},
        edits=True,
        submit="Save",
    )
    head = [
        html.Strong(comment.author.name),
        when(comment.created_at),
        html.Span("edited", className="hint") if comment.edited_at else None,
        edit if user.owns(comment.author.id) else None,
    ]
    return html.Div([html.Header(head), prose(comment.body)], className="comment")


def activity_table(entries: Sequence[Activity]) -> Any:
    def what(entry: Activity) -> list[Any]:
        text: Any = entry.text
        if (entry.subject or "").startswith("finding-"):
            text = link(text, href=f"/findings/{entry.subject}", style={"display": "inline"})
        old = [
            html.Pre(listing(v, 20) if isinstance(v, list) else str(v))
            for v in entry.before.values()
            if v
        ]
        before = html.Details([html.Summary("What it replaced"), *old], className="prose")
        return [html.Strong(entry.actor.name), " ", text, before if old else None]

    return plain_table(("When", "What"), ([when(entry.time), what(entry)] for entry in entries))
