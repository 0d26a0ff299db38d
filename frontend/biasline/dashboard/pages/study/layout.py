"""What all of a study's pages share: the frame, and the callbacks that fill it."""

from dataclasses import replace
from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update
from pydantic_core import to_json

from biasline.client import Client
from biasline.dashboard.cache import PageCache, PageContent
from biasline.dashboard.components import discussion, study_header
from biasline.dashboard.components.axis_bar import axis_bar, rule_notices
from biasline.dashboard.components.cards import card, fold_heading, places
from biasline.dashboard.components.elements import action, notice
from biasline.dashboard.components.polling import Poll
from biasline.dashboard.components.study_menus import study_menus
from biasline.dashboard.components.study_nav import study_nav
from biasline.dashboard.components.timeline import (
    control,
    shared_choices,
    slider_data,
    timeline_bar,
)
from biasline.dashboard.components.translation_header import sentence_panels
from biasline.dashboard.pages.study.leads import SLOTS, leads_of
from biasline.dashboard.pages.study.sweeps import sweep_language_model, sweep_translators
from biasline.domain.errors import BiaslineError
from biasline.domain.schema import digest
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study
from biasline.figures.chart import Json
from biasline.figures.pages.base import Content, PageData, StudyPage
from biasline.figures.pages.captions import caption_of
from biasline.figures.pages.cautions import ranked_cautions, within_chance
from biasline.figures.pages.registry import pages_of, terms
from biasline.figures.pages.url_state import parse_view
from biasline.figures.palette import DARK

_BUSY_SECONDS, _IDLE_SECONDS = 2, 15
_POLL = Poll("study-poll", _BUSY_SECONDS)
_PARTS = ("notices", "remarks", *SLOTS)


def head(study: Study, current: str, *comments: Any) -> list[Any]:
    """What every page of a study starts with."""
    heading = html.Div(study_header.heading(study), id="heading")
    return [
        html.Header([heading, study_menus(study, *comments)], className="page-head study-head"),
        study_nav(study, current),
    ]


def layout(study: Study, page: StudyPage, search: str) -> Any:
    words = terms(study)
    listed = (slug for slug, each in pages_of(study).items() if each.applies(study))
    paths = {slug: f"/studies/{study.id}/{slug}" for slug in listed}
    controls = [control(each, words) for each in page.controls]
    said = [
        html.H2(words(page.question), id="question"),
        html.P(id="answer"),
        html.P(id="evidence"),
    ]
    # A card's actions need weights, which a study from a bundle does not have.
    cards = [replace(each, actions={}) if study.imported else each for each in page.cards]
    tools = [*controls, html.Div(id="lead"), html.Div(id="remarks")]
    prompt = [
        html.Span(id="prompt-text"),
        action("Sweep this checkpoint", "sweep", hidden=True, className="button writes"),
        action("Sweep all checkpoints", "sweep-all", hidden=True, className="button writes"),
        action("Go to the nearest sweep", "nearest", hidden=True),
    ]
    return html.Div(
        [
            dcc.Store(
                id="subject", data={"study": study.id, "page": page.slug, "axis": study.added_axis}
            ),
            dcc.Store(id="query", data=search),
            *(dcc.Store(id=key) for key in ("revision", "shown", "content", "sweep-request")),
            dcc.Store(id="close-request"),
            _POLL.timer(),
            *head(study, page.slug, discussion.toggle()),
            discussion.panel(search),
            timeline_bar(axis_bar(study, page.slug)),
            html.Div([*said, html.Div(tools, className="controls")], className="verdict"),
            html.Div(id="notices"),
            html.Div(id="activity"),
            html.Div(id="sweep-fault"),
            html.Div(prompt, id="prompt", className="notice info", hidden=True),
            html.Div(
                [
                    html.Div(id="aside"),
                    *(card(each, words, paths) for each in cards if not each.folded),
                    html.Div(id="claims"),
                    fold_heading(),
                    *(card(each, words, paths) for each in cards if each.folded),
                    *(sentence_panels() if study.translation else ()),
                ],
                className="cards",
            ),
        ],
        key=f"{study.id}/{page.slug}/{study.added_axis}/{study.chosen_arm}",
    )


def content_json(source: PageData, page: StudyPage, content: Content) -> Json:
    """Everything that the browser needs in order to scrub without a request."""
    choices = shared_choices(source, page.slug) | content.choices
    question = content.question or terms(source.study)(page.question)
    question += " (so far)" * bool(content.answer and source.study.status in ACTIVE)
    return {
        "charts": {key: chart.to_json() for key, chart in content.charts.items()},
        "choices": {
            key: {
                "data": [{"value": value, "label": label} for value, label in c.options.items()],
                "value": c.value,
                "disabled": len(c.options) < 2,
            }
            for key, c in choices.items()
        },
        "said": {"question": question, "answer": content.answer, "evidence": content.evidence},
        "slider": slider_data(source, content.marked),
        "defaultStep": content.default_step,
        "prompts": {step: vars(prompt) for step, prompt in content.prompts.items()},
        "study": source.study.id,
        "name": source.study.name,
        "axis": source.study.added_axis,
        "captions": {key: vars(caption_of(source, content, key)) for key in content.charts},
        "caution": " ".join(within_chance(source)),
        "page": page.slug,
        "dark": DARK,
        "revision": source.study.revision,
        "extra": content.extra,
    }


def _content(source: PageData, page: StudyPage) -> PageContent:
    content = page.content(source)
    leads = leads_of(page.slug, source, content)
    data = content_json(source, page, content)
    data["places"] = places(page.cards, content.charts, leads.get("aside") is not None)
    text = to_json(data, inf_nan_mode="null", ensure_ascii=True)
    warnings, remarks = ranked_cautions(source, page, content)
    parts = {
        "notices": [*rule_notices(source), *study_header.notices(source, warnings)],
        "remarks": study_header.remarks_mark(remarks),
    }
    return PageContent(text.decode(), parts | leads)


def register(app: Dash, client: Client) -> None:
    page_cache = PageCache()

    def state_of(study: Study, subject: Json, search: str) -> str:
        beyond = pages_of(study)[subject["page"]].beyond(client, parse_view(search))
        return digest([study.revision, beyond])

    @app.callback(
        Output("revision", "data"),
        _POLL.interval(),
        Output("activity", "children"),
        _POLL.tick,
        Input("refresh", "data"),
        State("subject", "data"),
        State("shown", "data"),
        State("query", "data"),
        prevent_initial_call=True,
    )
    def poll(
        tick: int | None, refreshed: object, subject: Json, shown: str | None, search: str
    ) -> tuple[Any, int, Any]:
        """Ask for new content only if the study has changed, or is waiting for a worker."""
        study = client.study(subject["study"])
        jobs = client.jobs(study.id, ACTIVE, limit=10).items
        busy = study.status in ACTIVE or jobs
        changed = shown not in (None, state_of(study, subject, search))
        stale = changed or (busy and (tick or 0) % 10 == 0)
        interval = _BUSY_SECONDS if busy or any(run.open for run in study.runs) else _IDLE_SECONDS
        is_slow = study.arm.model or study.translation
        forks = {run.id for run in study.forks}
        awaited = [job for job in jobs if job.kind in ("trace", "added_measure", "revert")]
        awaited += [job for job in jobs if is_slow or (job.run in forks and job.kind == "train")]
        activity = study_header.activity(awaited)
        return [tick, refreshed] if stale else no_update, interval, activity

    @app.callback(
        Output("content", "data"),
        Output("shown", "data"),
        Output("heading", "children"),
        *(Output(key, "children") for key in _PARTS),
        Input("query", "data"),
        Input("revision", "data"),
        State("subject", "data"),
    )
    def fill(search: str, _: object, subject: Json) -> tuple[Any, ...]:
        view = parse_view(search)
        study = client.on_axis(subject["axis"]).study(subject["study"]).on_arm(view.arm)
        page = pages_of(study)[subject["page"]]
        source = page.source(client, study, view)
        state = state_of(study, subject, search)  # before the content, which is then no older
        filled = page_cache.get(client, source, page, lambda: _content(source, page))
        heading = study_header.heading(study)
        return [search, filled.content], state, heading, *map(filled.parts.get, _PARTS)

    @app.callback(
        Output("revision", "data", allow_duplicate=True),
        _POLL.interval(allow_duplicate=True),
        Output("sweep-fault", "children"),
        Input("sweep-request", "data"),
        State("subject", "data"),
        State("query", "data"),
        prevent_initial_call=True,
    )
    def sweep(request: Json | None, subject: Json, search: str) -> Any:
        if not request:
            return no_update
        try:
            study, view = client.study(subject["study"]), parse_view(search)
            if study.translation:
                sweep_translators(client, study, view, request["step"])
            else:
                sweep_language_model(
                    client.on_axis(subject["axis"]),
                    study.id,
                    view,
                    request["step"],
                    subject["page"],
                )
        except BiaslineError as error:
            return no_update, no_update, notice(str(error), "error")
        return request, _BUSY_SECONDS, None

    @app.callback(
        Output("revision", "data", allow_duplicate=True),
        Input("close-request", "data"),
        State("subject", "data"),
        prevent_initial_call=True,
    )
    def close_runs(request: object, subject: Json) -> Any:
        for run in client.study(subject["study"]).runs if request else ():
            client.close_run(run.id)
        return request or no_update
