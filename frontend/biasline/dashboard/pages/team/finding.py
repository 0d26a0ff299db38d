"""One finding: its claim, its chart as it was pinned, and its review."""

from collections.abc import Mapping
from typing import Any

from dash import dcc, html

from biasline.client import Client
from biasline.dashboard.components.elements import notice
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.components.markdown import prose
from biasline.dashboard.components.review import (
    activity_table,
    conversation,
    finding_badges,
    section,
    when,
)
from biasline.domain.formatting import plural
from biasline.domain.team.accounts import User
from biasline.domain.team.review import ChartSnapshot, Finding, Thread, Verdict
from biasline.reports.methods.language_models import signature_list
from biasline.reports.tables import cell_text, column_digits

_PRIMARY = "button primary writes"


def draw(client: Client, query: Mapping[str, str]) -> list[Any]:
    finding, user = client.finding(query["finding"]), client.me()
    thread = client.thread(finding.thread)
    if thread.unread:
        client.mark_read(thread)
    drawing, study = finding.drawing, finding.place.study
    about: list[Any] = [
        f"By {finding.author.name}, in ",
        link(finding.study_name, href=f"/studies/{study}/review"),
    ]
    if finding.replaces:
        about += [" · revises ", link("an earlier finding", href=f"/findings/{finding.replaces}")]
    head = [
        html.Div([html.H1(finding.claim), *finding_badges(finding)], className="title"),
        html.P(about, className="hint"),
    ]
    count = len(thread.comments)
    said = plural(count, "comment")
    signed = f"Signatures: {signature_list(drawing.signatures.values())}."
    superseded = [
        f"Newer results supersede this finding's: {finding.superseded}. ",
        "What is shown here is unchanged. ",
        link("See the view as it is today", href=finding.place.link()),
    ]
    return [
        html.Div(
            [
                html.Header(
                    [
                        html.Div(head),
                        html.Div(_buttons(finding, user, thread), className="cluster"),
                    ],
                    className="page-head",
                ),
                _standing(finding, user),
                notice(superseded) if finding.superseded else None,
                prose(finding.body),
                html.P(f"{said} in the discussion below.", className="hint") if count else None,
            ]
        ),
        _pinned(finding),
        section("Discussion", conversation(thread, user), flush=False),
        section(
            "Methods", [html.P(drawing.methods), html.P(signed, className="hint")], flush=False
        ),
        section("History", activity_table(client.activity(subject=finding.id).items)),
    ]


def _standing(finding: Finding, user: User) -> Any:
    reviewer = finding.reviewer.name if finding.reviewer else ""
    if finding.status == "approved" and finding.reviewed_at:
        parts = [
            f"Approved by {reviewer} on ",
            when(finding.reviewed_at),
            ". It can no longer be changed; Revise starts a new draft from it.",
        ]
        return notice(parts, "info")
    texts = {
        "draft": "A draft. Nobody is asked to review it until its author submits it.",
        "changes_requested": f"{reviewer} has asked for changes; see the discussion. To change the "
        "chart, choose Finding on the one that you want.",
        "withdrawn": "Withdrawn, and kept for the record. Its history below says by whom.",
        "in_review": "Waiting for someone other than its author to review it.",
    }
    if not user.owns(finding.author.id) and user.may("member"):
        texts["in_review"] = "Waiting for a review, which you can give."
    elif user.owns(finding.author.id) and finding.author.id != user.id:
        texts["in_review"] = (
            "It was submitted before there were accounts, so no admin can review it. Ask a member "
            "to, or have its author take it back and submit it under their name."
        )
    accounts = [" That needs ", link("accounts", href="/team"), "."]
    return notice(
        [texts[finding.status], *accounts * (user.is_local and finding.status == "in_review")],
        "info",
    )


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
        fixed = "The claim and its chart are then fixed for good."
        fixed += " Newer results have superseded them." * bool(finding.superseded)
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
    if status in ("approved", "withdrawn"):
        buttons.append(
            form_button(
                "Revise",
                "POST /findings",
                *texts,
                key=f"revise {finding.id}",
                text="This finding stays. A new draft gets the same view, from today's results.",
                body={"place": finding.place.model_dump(), "replaces": finding.id},
                submit="Save as a draft",
                go="/findings/{id}",
            )
        )
    if status != "withdrawn" and (is_own or user.may("admin")):
        why = Field("note", "Why, if you like", "text")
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
        html.Div(id="pinned", style={"height": f"{drawing.height}px"}),
        dcc.Store(id="pinned-drawing", data=drawing.model_dump(include={"figure", "height"})),
    ]
    pinned = f"{len(finding.results):,} results" if finding.results else "reported numbers"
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
        html.Tr(
            [
                html.Td(cell_text(v, d), className=kind)
                for v, d, kind in zip(row, digits, kinds, strict=True)
            ]
        )
        for row in drawing.rows
    ]
    return html.Div(
        html.Table([html.Thead(head), html.Tbody(rows)], className="listing"),
        className="numbers",
        tabIndex=0,
    )
