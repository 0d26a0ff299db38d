"""Studies: what do we have, and what is running?"""

from collections.abc import Sequence
from typing import Any, get_args
from urllib.parse import parse_qs, quote, urlencode

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from biasline.client import Client
from biasline.dashboard.components.elements import badge, corpus_badges, plain_table, status_badge
from biasline.dashboard.components.forms import form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.components.markdown import prose
from biasline.dashboard.components.polling import Poll
from biasline.dashboard.pages.guide import welcome
from biasline.domain.formatting import plural, with_interval
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.schema import digest
from biasline.domain.studies.requests import NAME_LIMIT
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import LeadingGap, StudySummary
from biasline.domain.team.review import STATUS_NAMES, StudyState
from biasline.figures.palette import GREEN, GREY

_POLL = Poll("studies-poll", 3)
_PAGE_SIZE = 25
_HEADINGS = ("Study", "Stereotype gap", "Model and text", "Status", "Created")


def layout(search: str) -> Any:
    query = parse_qs(search.removeprefix("?"))
    wanted, shelf = query.get("search", [""])[0], query.get("shelf", [""])[0]
    tools = [
        dmc.SegmentedControl(
            id="shelf",
            data=[{"value": name, "label": name.capitalize()} for name in get_args(StudyState)],
            value=shelf if shelf in get_args(StudyState) else "active",
            **{"aria-label": "Which studies"},
        ),
        dmc.TextInput(
            id="search",
            value=wanted,
            placeholder="Search studies",
            debounce=250,
            w=240,
            **{"aria-label": "Search studies"},
        ),
        html.Div(id="compare-chosen"),
        link("Upload", href="/upload", className="button writes"),
        link("New run", href="/new", className="button primary writes"),
    ]
    return html.Div(
        [
            _POLL.timer(),
            dcc.Store(id="studies-shown"),
            html.Header(
                [html.H1("Studies"), html.Div(tools, className="controls")], className="page-head"
            ),
            html.Div(id="studies-welcome"),
            dmc.CheckboxGroup(
                html.Div(
                    html.P("Loading…", className="blank"),
                    id="studies",
                    className="card flush stacked",
                ),
                id="chosen-studies",
                value=[],
            ),
            dmc.Pagination(id="studies-page", total=1, value=1, hideWithOnePage=True, mt="md"),
        ],
        key="studies",
    )


def _lines(first: Any, *hints: Any, **attributes: Any) -> Any:
    return html.Div([first, *(html.Div(h, className="hint") for h in hints if h)], **attributes)


def _sparkline(study: StudySummary) -> Any:
    """One translator's accuracy by checkpoint, on one scale for all, with a line at one half."""
    if not (values := study.accuracy):
        return html.Span("not measured yet", className="hint")

    def height(value: float) -> float:
        return round(26 - 24 * (max(value, 0.35) - 0.35) / 0.65, 1)

    values = values * 2 if len(values) == 1 else values
    gap = 116 / max(len(values) - 1, 1)
    points = " ".join(f"{2 + i * gap:.1f},{height(value)}" for i, value in enumerate(values))
    picture = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="120" height="28" fill="none">'
        f'<path d="M0 {height(0.5)}H120" stroke="{GREY}" stroke-dasharray="2 3"/>'
        f'<polyline points="{points}" stroke="{GREEN}" stroke-width="2"/></svg>'
    )
    image = html.Img(src=f"data:image/svg+xml,{quote(picture)}", alt="")
    run = next(run for run in study.runs if run.system and run.system.gendered)
    line = html.Span([image, f"{values[-1]:.0%}"], className="sparkline")
    return _lines(line, "gender accuracy", f"“{run.arm[:30]}”, seed {run.seed}", className="nowrap")


def _gap(gap: LeadingGap | None, arm: str | None) -> Any:
    if gap is None or gap.value is None:
        text = "not judged" if gap else "not measured yet"
        return html.Span(text, className="hint", title=gap.reason if gap else None)
    is_clear = (gap.low or 0) > 0 or (gap.high or 0) < 0
    kind = "nats, in predictions" if gap.quantity == PREDICTION_GAP else "SD, in embeddings"
    value = (html.Strong if is_clear else html.Span)(with_interval(gap))
    return _lines(
        value,
        kind,
        arm and f"arm “{arm[:30]}”",
        className="nowrap",
        title=f"At the newest checkpoint, with its 95% interval, over {plural(gap.seeds, 'seed')}",
    )


def _first_page(study: StudySummary) -> str:
    root = f"/studies/{study.id}"
    if study.translation:
        return f"{root}/translation"
    if study.status in ACTIVE and study.arm.model is None:
        return f"{root}/unit"
    return f"{root}/compare" if study.names_arm and not study.is_reported else root


def _row(study: StudySummary) -> list[Any]:
    if study.translation:
        result = _sparkline(study)
    elif study.arm.is_reported:
        result = html.Span("not measured here", className="hint")
    else:
        result = _gap(study.gap, study.arm.name if study.names_arm else None)
    day, time = study.created_at.astimezone().strftime("%Y-%m-%d %H:%M").split()
    created = _lines(day, time, className="nowrap")
    return [_title(study), result, _subject(study), _progress(study), created]


def _title(study: StudySummary) -> Any:
    name = [link(study.name, href=_first_page(study), className="name")]
    if study.deleted_at:
        request, after = f"POST /studies/{study.id}/restore", "/studies/{id}/review"
        restore = form_button("Restore", request, look="button small writes", go=after)
        name = [html.Strong(study.name), restore]
    spoken: Any = {"aria-label": f"Choose “{study.name}” for Compare"}
    is_apart = bool(study.translation or study.deleted_at)
    tick = dmc.Checkbox(value=f"{study.id}:{study.arm.name}", disabled=is_apart, **spoken)
    named = html.Div([*name, *(badge(tag, "violet") for tag in study.tags)], className="cluster")
    summary = html.Div(prose(study.summary), className="summary") if study.summary else None
    return html.Div([tick, html.Div([named, summary])], className="choice")


def _subject(study: StudySummary) -> Any:
    corpus, model = study.corpus, study.arm.model
    kind = "translation" if study.translation else "LSTM" * bool(study.arm.settings)
    preset = ", ".join(filter(None, [kind, study.preset]))
    others = len({run.arm for run in study.runs}) - 1
    return _lines(
        model.architecture if model else preset,
        others and f"and {plural(others, 'other arm')}",
        corpus and html.Div([corpus.name, *corpus_badges(corpus)], className="cluster"),
    )


def _progress(study: StudySummary) -> Any:
    done, runs = sum(run.status == "finished" for run in study.runs), plural(len(study.runs), "run")
    badges = [status_badge(study.status), *[badge("results only")] * study.imported]
    findings: Any = ", ".join(
        f"{study.review[s]} {label}" for s, label in STATUS_NAMES.items() if s in study.review
    )
    if findings and not study.deleted_at:
        findings = link(findings, href=f"/studies/{study.id}/review")
    return _lines(
        html.Div(badges, className="cluster"),
        runs if done == len(study.runs) else f"{done} of {runs} done",
        findings and ["Findings: ", findings],
    )


def _welcome(studies: Sequence[StudySummary]) -> Any:
    ready = [study for study in studies if study.status == "finished" and not study.translation]
    first = min(ready, key=lambda study: study.created_at, default=None)
    start = ["Start with ", link(first.name, f"/studies/{first.id}"), ". "] if first else []
    return welcome(*start)


def _compare_link(chosen: Sequence[str] | None) -> Any:
    """Each is like STUDY:ARM. The others are set against the first."""
    if not chosen or len(chosen) < 2:
        return dmc.Button(
            "Compare",
            disabled=True,
            variant="default",
            attributes={"root": {"title": "Tick two studies or more."}},
        )
    first, second = (key.partition(":")[0] for key in chosen[:2])
    query = urlencode({"arms": chosen[1:], "other": second}, doseq=True)
    return link(f"Compare {len(chosen)}", f"/studies/{first}/compare?{query}", className="button")


def register(app: Dash, client: Client) -> None:
    app.callback(Output("compare-chosen", "children"), Input("chosen-studies", "value"))(
        _compare_link
    )

    @app.callback(
        Output("studies", "children"),
        Output("studies-page", "total"),
        Output("studies-page", "value"),
        Output("studies-shown", "data"),
        Output("studies-welcome", "children"),
        Input("search", "value"),
        Input("shelf", "value"),
        Input("studies-page", "value"),
        _POLL.tick,
        State("studies-shown", "data"),
    )
    def list_studies(
        search: str | None, shelf: StudyState, page: int, _: int, shown: str | None
    ) -> Any:
        page = 1 if ctx.triggered_id in ("search", "shelf") else page
        found = client.studies(
            (search or "")[:NAME_LIMIT], _PAGE_SIZE, (page - 1) * _PAGE_SIZE, shelf
        )
        state = digest([search, shelf, found.model_dump(mode="json")])
        if state == shown:
            return no_update
        if found.items:
            body = plain_table(_HEADINGS, map(_row, found.items))
        elif search:
            body = html.P(f"No study matches “{search}”.", className="blank")
        elif shelf != "active" or client.studies(limit=1, shelf="archived").total:
            body = html.P(f"No study is {shelf}.", className="blank")
        else:
            invitation = "Train a model on a text and watch it learn a bias, or bring your own."
            start = link("Start a run", href="/new", className="button primary writes")
            own = link("Upload checkpoints", href="/upload", className="button writes")
            choices = html.Div([start, own], className="cluster")
            body = html.Div(
                [html.H2("No studies yet"), html.P(invitation), choices], className="blank"
            )
        return body, max(1, -(-found.total // _PAGE_SIZE)), page, state, _welcome(found.items)
