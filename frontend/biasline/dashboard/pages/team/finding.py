"""One finding: its claim, its chart as it was pinned, and its review."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any

from dash import dcc, html

from biasline.client import Client
from biasline.dashboard.components.elements import notice
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.components.markdown import prose
from biasline.dashboard.components.review import (
    activity_list,
    columns,
    conversation,
    finding_badges,
    finding_link,
    section,
    when,
)
from biasline.domain.formatting import plural
from biasline.domain.team.accounts import User
from biasline.domain.team.review import STATUS_NAMES, ChartSnapshot, Finding, Thread, Verdict
from biasline.reports.markdown import to_plain
from biasline.reports.methods.paragraph import signature_list
from biasline.reports.tables import cell_texts, column_digits

_PRIMARY = "button primary writes"


def draw(client: Client, query: Mapping[str, str]) -> list[Any]:
    finding, user = client.finding(query["finding"]), client.me()
    thread = client.thread(finding.thread)
    if thread.unread:
        client.mark_read(thread)
    drawing, study = finding.drawing, finding.place.study
    about = [
        f"By {finding.author.name}, in ",
        link(finding.study_name, href=f"/studies/{study}/review"),
        *([" · revises “", finding_link(finding.original), "”"] if finding.original else []),
    ]
    title = html.Div([html.H1(finding.claim), html.P(about, className="hint")])
    standing = [
        html.Div(finding_badges(finding), className="cluster"),
        html.P(_standing(finding, user, thread)),
        html.Div(_buttons(finding, user, thread), className="cluster"),
    ]
    signed = f"Signatures: {signature_list(drawing.signatures.values())}."
    methods = [html.Summary("Methods"), html.P(drawing.methods), html.P(signed, className="hint")]
    history = activity_list(client.activity(subject=finding.id).items, finding.claim)
    return [
        html.Header(title, className="page-head"),
        html.Div([html.Div(standing, className="card standing"), *_warnings(finding)]),
        columns(
            [
                prose(finding.body) if finding.body else None,
                _pinned(finding),
                html.Details(methods, className="card folded"),
            ],
            [
                section("Discussion", conversation(thread, user), flush=False),
                section("History", history),
            ],
        ),
    ]


def _warnings(finding: Finding) -> list[Any]:
    found = []
    if (revision := finding.revision) and finding.is_revised:
        parts = ["An approved revision has replaced this finding: “", finding_link(revision), "”."]
        found.append(notice(parts))
    elif revision:
        parts = [
            "A revision is under way: “",
            finding_link(revision),
            f"” ({STATUS_NAMES[revision.status]}).",
        ]
        found.append(notice(parts, "info"))
    if finding.superseded:
        parts = [
            f"This finding may be out of date: {finding.superseded}. ",
            "It still shows what its author saw. ",
            link("See today's chart", href=finding.place.link()),
        ]
        found.append(notice(parts))
    return found


def _standing(finding: Finding, user: User, thread: Thread) -> list[Any]:
    reviewer = finding.reviewer.name if finding.reviewer else ""
    is_own = user.owns(finding.author.id)
    if finding.status == "approved" and finding.reviewed_at:
        return [
            f"Approved by {reviewer} on ",
            when(finding.reviewed_at),
            ". It can no longer be edited.",
        ]
    if finding.status == "changes_requested":
        how = " To swap the chart, choose Share → Finding on the new one." * is_own
        notes = [c.body.removeprefix(c.decision) for c in thread.comments if c.decision]
        note = shorten(to_plain(notes[-1]), 200, placeholder=" …") if notes else ""
        return [f"{reviewer} asked for changes", f": “{note}”" if note else ".", how]
    if finding.status == "draft":
        return ["Nobody is asked to review a draft until it is submitted."]
    if finding.status == "withdrawn":
        return ["It is kept only for the record."]
    if user.is_local:
        return ["Someone else must review it, and that needs ", link("accounts", href="/team"), "."]
    if is_own and finding.author.id != user.id:
        return [
            "It was submitted before there were accounts, so no admin can review it. Ask a member "
            "to, or have its author take it back and submit it under their name."
        ]
    if not is_own and user.may("member"):
        return [f"{finding.author.name} asks for a review. Does the evidence support the claim?"]
    return ["It is waiting for another member's review."]


def _buttons(finding: Finding, user: User, thread: Thread) -> list[Any]:
    route, version = f"/findings/{finding.id}", {"version": finding.version}

    def decide(label: str, verdict: Verdict, *fields: Field, **form: Any) -> Any:
        body = version | {"verdict": verdict}
        return form_button(
            label,
            f"POST {route}/decisions",
            *fields,
            body=body,
            key=f"{verdict} {finding.id}",
            **form,
        )

    texts = (
        Field("claim", "Claim", value=finding.claim),
        Field("body", "Reasoning and caveats", "text", finding.body),
    )
    status, is_own, buttons = finding.status, user.owns(finding.author.id), []
    if is_own and status in ("draft", "changes_requested"):
        buttons.append(decide("Submit for review", "submit", look=_PRIMARY))
        buttons.append(
            form_button(
                "Edit",
                f"PATCH {route}",
                *texts,
                title="Edit the finding",
                body=version,
                edits=True,
                submit="Save",
            )
        )
        if finding.superseded:
            buttons.append(
                form_button(
                    "Pin today's results", f"PATCH {route}", body=version | {"redraw": True}
                )
            )
    if status == "in_review" and not is_own:
        fixed = "Once approved, the claim and its chart can never be changed."
        fixed += " This finding may be out of date." * bool(finding.superseded)
        fixed += " Its author has not answered the last comment." * thread.awaits(finding.author)
        note, needed = (
            Field("note", "Note, if any", "text"),
            Field("note", "What should change?", "text"),
        )
        buttons.append(
            decide("Approve", "approve", note, look=_PRIMARY, text=fixed, submit="Approve")
        )
        buttons.append(
            form_button(
                "Ask a question",
                f"POST /threads/{finding.thread}/comments",
                Field("body", "Question", "text"),
                text="It joins the discussion below, and the finding stays in review.",
                submit="Post",
            )
        )
        buttons.append(decide("Request changes", "request_changes", needed, submit="Send"))
    if status == "in_review" and is_own:
        buttons.append(decide("Take back", "recall"))
    if status in ("approved", "withdrawn") and not finding.revision:
        buttons.append(
            form_button(
                "Revise",
                "POST /findings",
                *texts,
                key=f"revise {finding.id}",
                text="The revision is a new draft of the same view, with today's results. It "
                "replaces this finding once it is approved.",
                body={"place": finding.place.model_dump(), "replaces": finding.id},
                submit="Save as a draft",
                go="/findings/{id}",
            )
        )
    if status != "withdrawn" and (is_own or user.may("admin")):
        why = Field("note", "Reason, if any", "text")
        buttons.append(
            decide(
                "Withdraw",
                "withdraw",
                why,
                text="It stays on record, marked as withdrawn.",
                submit="Withdraw",
            )
        )
    report = link(
        "Report", href=f"/api/v1/report?finding={finding.id}", target="_blank", className="button"
    )
    return [*buttons, report]


def _pinned(finding: Finding) -> Any:
    drawing, table = finding.drawing, f"/api/v1/findings/{finding.id}/table"
    tools = [
        link("Open this view", href=finding.place.link(), className="tool"),
        link("CSV", href=table, className="tool"),
        link("LaTeX", href=f"{table}?format=latex", className="tool"),
    ]
    graph = [
        html.Div(id="pinned", style={"minHeight": f"{drawing.height}px"}),
        dcc.Store(id="pinned-drawing", data=drawing.model_dump(include={"figure", "height"})),
    ]
    pinned = plural(len(finding.results), "result") if finding.results else "reported numbers"
    rests = f"Pinned to {pinned} · fingerprint {finding.fingerprint[:12]}"
    return html.Section(
        [
            html.Header([html.H2(drawing.title), html.Div(tools, className="tools")]),
            html.P(f"{drawing.note} Source: {drawing.source}.", className="note"),
            html.Div(graph, className="paper") if drawing.figure else _numbers(drawing),
            notice([html.P(text) for text in drawing.cautions]) if drawing.cautions else None,
            html.Details([html.Summary("How to read this"), html.P(drawing.explanation)]),
            html.P(rests, className="hint"),
        ],
        className="card pinned",
    )


def _numbers(drawing: ChartSnapshot) -> Any:
    digits = column_digits(drawing)
    kinds = ["" if decimals is None else "number" for decimals in digits]
    head = html.Tr(
        [html.Th(name, className=kind) for name, kind in zip(drawing.columns, kinds, strict=True)]
    )
    rows = [
        html.Tr([html.Td(text, className=kind) for text, kind in zip(row, kinds, strict=True)])
        for row in cell_texts(drawing)
    ]
    return html.Div(
        html.Table([html.Thead(head), html.Tbody(rows)], className="listing"),
        className="numbers",
        tabIndex=0,
    )
