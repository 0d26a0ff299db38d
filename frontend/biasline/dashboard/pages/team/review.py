"""Review: what does the team conclude, and what is waiting for me?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import html

from biasline.client import Client
from biasline.dashboard.components.axis_bar import axis_query
from biasline.dashboard.components.elements import badge, notice
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import at, link
from biasline.dashboard.components.markdown import prose
from biasline.dashboard.components.review import (
    activity_list,
    columns,
    entries,
    entry,
    finding_badges,
    finding_link,
    section,
    thread_item,
    when,
)
from biasline.dashboard.pages.study.layout import head
from biasline.domain.formatting import plural
from biasline.domain.responses import Page
from biasline.domain.studies.study import Study
from biasline.domain.team.accounts import User
from biasline.domain.team.review import FindingSummary

_FINDINGS, _THREADS, _RECENT, _LOG_PAGE = 200, 50, 6, 100


def waiting_for(client: Client, user: User) -> list[FindingSummary]:
    """What they can review, and their own that came back or were questioned; the oldest first."""

    def waits(finding: FindingSummary) -> bool:
        if finding.status == "in_review" and finding.author.id == user.id:
            return client.thread(finding.thread).awaits(finding.author)
        if finding.status == "in_review":
            return True
        return user.owns(finding.author.id)

    undecided = client.findings(statuses=["in_review", "changes_requested"], limit=_FINDINGS).items
    return [finding for finding in reversed(undecided) if user.may("member") and waits(finding)]


def queue(client: Client, _: Mapping[str, str]) -> list[Any]:
    user = client.me()
    waiting = [_task(finding, user) for finding in waiting_for(client, user)]
    unread = client.threads(unread=True, limit=_THREADS).items
    news = [thread_item(thread, user, with_study=True) for thread in unread]
    nothing = html.P("No finding is waiting for you.", className="blank")
    alone = [
        "Someone other than its author must approve a finding. ",
        link("Set up accounts", href="/team"),
        " to work as a team.",
    ]
    return [
        html.Header(html.H1("Review"), className="page-head"),
        notice(alone, "info") if user.is_local else None,
        columns(
            [
                section("Waiting for you", entries(waiting) if waiting else nothing),
                section("Unread comments", news, flush=False) if news else None,
                _findings(client.findings(limit=_FINDINGS), None),
            ],
            [_recent(client, None)],
        ),
    ]


def of_study(client: Client, query: Mapping[str, str]) -> list[Any]:
    study, user = client.on_axis(query.get("axis")).study(query["study"]), client.me()
    threads = client.threads(study.id, limit=_THREADS).items
    threads.sort(key=lambda thread: bool(thread.resolved_by))
    none = html.P("No comments yet. Choose Share → Comment on any chart.", className="hint")
    report = f"/api/v1/report?study={study.id}" + axis_query(study, "&")
    tools = [
        link("Download the report", href=f"{report}&download=true", className="button small"),
        link("Open the report", href=report, target="_blank", className="button small primary"),
    ]
    page = client.findings(study.id, limit=_FINDINGS)
    verdict = [
        html.H2("What does the team conclude?", id="question"),
        html.P(_conclusion(page.items), className="conclusion"),
        html.Div(tools, className="controls"),
    ]
    notes = prose(study.notes) if study.notes else html.P("No notes yet.", className="hint")
    edit, *care = _study_tools(study, user)
    about = [notes, html.Div(care, className="cluster card-foot writes")]
    return [
        html.Div([*head(study, "review"), html.Div(verdict, className="verdict")]),
        columns(
            [
                _findings(page, study.id),
                section("Comments", [thread_item(t, user) for t in threads] or none, flush=False),
            ],
            [section("This study", about, edit, flush=False), _recent(client, study.id)],
        ),
    ]


def log(client: Client, query: Mapping[str, str]) -> list[Any]:
    text = query.get("offset", "")
    offset, study = int(text) if text.isdecimal() and len(text) < 9 else 0, query.get("study")
    page = client.activity(study, limit=_LOG_PAGE, offset=offset)
    links = [
        link(label, href=f"/activity?{urlencode({**query, 'offset': start})}", className="button")
        for label, start in (("Newer", offset - _LOG_PAGE), ("Older", offset + _LOG_PAGE))
        if 0 <= start < page.total
    ]
    about = f"{plural(page.total, 'entry')}, the newest first. Nobody can change this log."
    title = html.Div(
        [html.H1("Activity in one study" if study else "Activity"), html.P(about, className="hint")]
    )
    nothing = html.P("Nothing has happened yet.", className="blank")
    return [
        html.Header([title, html.Div(links, className="cluster")], className="page-head log-page"),
        html.Div(
            activity_list(page.items) if page.items else nothing, className="card flush log-page"
        ),
    ]


def _task(finding: FindingSummary, user: User) -> Any:
    if finding.status == "changes_requested":
        task = badge("make the changes", "orange")
    elif finding.author.id == user.id:
        task = badge("answer a comment", "orange")
    else:
        task = badge("review it", "blue")
    facts = [finding.author.name, finding.study_name, when(finding.updated_at)]
    return entry(finding_link(finding), facts, task, key=finding.id)


def _study_tools(study: Study, user: User) -> list[Any]:
    route, look = f"/studies/{study.id}", "button small writes"
    edit = form_button(
        "Edit name, tags and notes",
        f"PATCH {route}",
        Field("name", "Name", value=study.name),
        Field("tags", "Tags, with commas between", value=study.tags),
        Field("notes", "Notes", "text", study.notes),
        look=look,
        body={"version": study.version},
        edits=True,
        submit="Save",
    )
    archive = form_button(
        "Unarchive" if study.archived else "Archive",
        f"PATCH {route}",
        look=look,
        body={"archived": not study.archived},
    )
    delete = form_button(
        "Delete",
        f"DELETE {route}",
        look=look,
        title=f"Delete “{study.name}”?",
        text="Its jobs are cancelled, and its comments and findings are hidden with it. It can be "
        "restored from Deleted, on the Studies page.",
        submit="Delete",
        go="/?shelf=deleted",
    )
    prune = form_button(
        "Free space",
        f"POST {route}/prune",
        Field("keep", "Checkpoints that keep their weights, in each run", value="3"),
        look=look,
        text="The other weights are deleted for good. Every result stays, but those checkpoints "
        "can no longer be downloaded, swept, traced, forked or measured on another axis.",
        submit="Delete the other weights",
        after="Their weights are deleted. The activity log says how many.",
    )
    return [edit, *[prune] * (user.may("admin") and not study.imported), archive, delete]


def _conclusion(findings: Sequence[FindingSummary]) -> str:
    statuses = Counter(finding.status for finding in findings if not finding.is_revised)
    approved, waiting = statuses["approved"], statuses["in_review"]
    agreed = (
        f"The team has approved {plural(approved, 'finding') if approved else 'no finding yet'}."
    )
    return agreed + f" {waiting:,} {'is' if waiting == 1 else 'are'} in review." * bool(waiting)


def _findings(page: Page[FindingSummary], study: str | None) -> Any:
    if not page.items:
        none = "No findings yet. Choose Share → Finding on any chart to make a claim about it."
        return section("Findings", html.P(none, className="blank"))

    def row(finding: FindingSummary) -> Any:
        label = {"aria-label": f"Put “{finding.claim}” in the report"}
        box = dmc.Checkbox(
            id=f"choose-{finding.id}",
            value=finding.id,
            persistence=True,
            persistence_type="memory",
            attributes={"input": {"name": "finding", **label}},
        )
        facts = [finding.author.name, not study and finding.study_name, when(finding.updated_at)]
        facts += ["a revision is under way"] * bool(finding.revision and not finding.is_revised)
        badges = finding_badges(finding)
        return entry(finding_link(finding), facts, *badges, before=box, key=finding.id)

    ranked = sorted(page.items, key=lambda finding: finding.standing)
    past = [finding for finding in ranked if finding.is_revised or finding.status == "withdrawn"]
    folded = [html.Summary(f"{len(past):,} revised or withdrawn"), entries(map(row, past))]
    more = page.total - len(page.items)
    choosing = "A report has the ticked findings, or the approved ones if none is ticked."
    body = [
        entries(map(row, ranked[: len(ranked) - len(past)])),
        html.Details(folded, className="past") if past else None,
        html.P(
            f"{more:,} older findings are not listed. " * bool(more) + choosing,
            className="hint more",
        ),
    ]
    report = html.Button(
        "Report on findings",
        type="submit",
        name="approved",
        value=study or "all",
        className="button small",
    )
    return html.Form(
        section("Findings", body, report), action=at("/api/v1/report"), target="_blank"
    )


def _recent(client: Client, study: str | None) -> Any:
    log = client.activity(study, limit=_RECENT).items
    everything = link("All activity", href="/activity" + f"?study={study}" * bool(study))
    return section("Recent activity", activity_list(log), everything) if log else None
