"""Threads, findings and the activity log, as the study pages and the review pages list them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from dash import html

from biasline.dashboard.components.elements import badge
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
    RelatedFinding,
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
    year = f" {local.year}" * (local.year != datetime.now().astimezone().year)
    text = f"{local.day} {local:%b}{year}, {local:%H:%M}"
    return html.Time(text, title=f"{local:%c %Z}", className="nowrap")


def section(title: str, body: Any, *tools: Any, flush: bool = True) -> Any:
    head = html.Header([html.H2(title), html.Div(list(tools), className="cluster")])
    return html.Section([head, html.Div(body, className="card" + " flush" * flush)])


def columns(main: list[Any], side: list[Any]) -> Any:
    """Side by side where there is room, and else `main` first."""
    return html.Div(
        [html.Div(part, className="sections") for part in (main, side)], className="split"
    )


def entry(title: Any, facts: Sequence[Any], *after: Any, before: Any = None, key: str = "") -> Any:
    """A row of `entries`: a title over a line of facts, with marks or buttons at its end."""
    line = [part for fact in facts if fact for part in (" · ", fact)][1:]
    text = html.Div([html.Div(title, className="entry-title"), html.P(line, className="hint")])
    end = html.Div(list(after), className="cluster") if after else None
    return html.Li([before, html.Div([text, end], className="entry")], key=key or None)


def entries(rows: Iterable[Any]) -> Any:
    return html.Ul(list(rows), className="entries")


def finding_badges(finding: FindingSummary) -> list[Any]:
    marks = [badge(STATUS_NAMES[finding.status], _COLOURS[finding.status])]
    if finding.is_revised:
        return [badge("revised"), *marks * (finding.status != "approved")]
    return marks + [badge("superseded", "yellow")] * bool(finding.superseded)


def finding_link(finding: FindingSummary | RelatedFinding) -> Any:
    return link(finding.claim, href=f"/findings/{finding.id}")


def subject_of(thread: Thread) -> str:
    if thread.about == "word":
        return f"The word “{thread.label}”"
    return f"Finding: {thread.label}" if thread.finding else thread.label or "The whole study"


def thread_link(thread: Thread, with_study: bool = False, is_open: bool = False) -> Any:
    """Following it restores the view that the thread is about."""
    replies = len(thread.comments) - 1
    shown = thread.comments[-1 if thread.unread or thread.finding else 0]
    facts = [thread.study_name] * with_study + [plural(replies, "reply")] * bool(replies)
    facts += [f"resolved by {thread.resolved_by.name}"] if thread.resolved_by else []
    unread = f"{thread.unread} unread" if thread.unread and not is_open else None
    parts = [
        html.Div([html.Strong(subject_of(thread)), html.Span(unread, className="count")]),
        None
        if is_open
        else html.P(f"{shown.author.name}: {to_plain(shown.body[:400])}", className="excerpt"),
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
    gone = (
        f"{plural(thread.removed, 'comment')} {'was' if thread.removed == 1 else 'were'} removed."
    )
    return [
        *(_comment(thread, comment, user) for comment in thread.comments),
        html.P(gone, className="hint comment") if thread.removed and thread.comments else None,
        None if thread.comments else html.P("No comments yet.", className="hint comment"),
        buttons,
    ]


def _comment(thread: Thread, comment: Comment, user: User) -> Any:
    route, is_own = f"/comments/{comment.id}", user.owns(comment.author.id)
    decision = comment.decision if thread.finding else None
    edit = form_button(
        "Edit",
        f"PATCH {route}",
        Field("body", "Comment", "text", comment.body),
        look="tool writes",
        title="Edit your comment",
        body={"version": comment.version},
        edits=True,
        submit="Save",
    )
    if decision:
        noun, rest = "note", "The decision stays."
    elif len(thread.comments) > 1:
        noun, rest = "comment", "The other comments stay."
    else:
        noun, rest = "comment", "" if thread.finding else "Its thread goes with it."
    whose = "your" if is_own else f"{comment.author.name}'s"
    remove = form_button(
        "Remove",
        f"DELETE {route}",
        look="tool writes",
        title=f"Remove {whose} {noun}?",
        text=f"{rest} Admins can still read the text in the activity log.".strip(),
        submit="Remove",
    )
    tools = [*[edit] * is_own, *[remove] * (is_own or user.may("admin"))]
    head = [
        html.Strong(comment.author.name),
        html.Span(
            [when(comment.created_at), " · edited" * bool(comment.edited_at)], className="hint"
        ),
        None if comment.body == decision else html.Div(tools, className="tools"),
    ]
    return html.Div([html.Header(head), prose(comment.body)], className="comment")


def activity_list(log: Sequence[Activity], claim: str | None = None) -> Any:
    """On the page of the finding with this `claim`, the entries neither repeat nor link to it."""

    def row(event: Activity) -> Any:
        text: Any = event.text
        if claim:
            text = text.replace(f"“{claim}”", "this finding")
        elif (event.subject or "").startswith("finding-"):
            text = link(text, href=f"/findings/{event.subject}")
        old = [
            html.Pre(listing(v, 20) if isinstance(v, list) else str(v))
            for v in event.before.values()
            if v
        ]
        before = html.Details([html.Summary("What it said before"), *old], className="prose")
        what = html.Div([html.Strong(event.actor.name), " ", text, before if old else None])
        return html.Li([what, html.Span(when(event.time), className="hint")], key=str(event.id))

    return html.Ul(list(map(row, log)), className="entries events")
