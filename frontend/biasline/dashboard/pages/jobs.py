"""Jobs: is it working?"""

from typing import Any, get_args
from urllib.parse import parse_qs

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update, set_props

from biasline.client import Client
from biasline.dashboard.components import workers
from biasline.dashboard.components.elements import action, plain_table, status_badge
from biasline.dashboard.components.forms import form_button
from biasline.dashboard.components.links import link
from biasline.dashboard.components.polling import Poll
from biasline.domain.formatting import clock_name, compact, duration, plural
from biasline.domain.jobs import Job, JobKind
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.studies.run import ACTIVE, Status
from biasline.figures.chart import Json

_POLL = Poll("jobs-poll", 2)
_SHOWN, _WORKERS_SHOWN = 25, 200
_HEADINGS = ("Job", "Study", "Status", "Progress", "")
_TITLES = {
    "train": "Training",
    "corpus": "Corpus statistics",
    "fetch": "Fetching from the hub",
    "debias": "A debiased checkpoint",
    "trace": "A trace",
    "revert": "Reverting blocks",
    "rank": "A ranking of examples",
    "translate": "A typed sentence",
}


def layout(search: str) -> Any:
    study = parse_qs(search.removeprefix("?")).get("study", [None])[0]
    everything = link("Show all studies' jobs", href="/jobs", className="button") if study else None
    return html.Div(
        [
            _POLL.timer(),
            dcc.Store(id="jobs-study", data=study),
            dcc.Store(id="log-job"),
            html.Header([html.H1("Jobs"), everything], className="page-head"),
            html.Div(html.P("Loading…", className="blank"), id="jobs"),
            dmc.Modal(
                html.Pre(id="log", className="log"),
                id="log-modal",
                title="Log",
                size="xl",
                closeButtonProps={"aria-label": "Close"},
            ),
        ],
        key=f"jobs/{study}",
    )


def _title(job: Job) -> str:
    axis = f" ({job.axis_label})" if job.axis_label else ""
    if job.kind in _TITLES:
        return _TITLES[job.kind] + axis
    title = "Embedding measures" if job.kind == "embeddings" else "Measures"
    where = clock_name(job.clock, job.step or 0)
    title = MEASURES[job.measure].title if job.measure in MEASURES else job.measure or title
    return f"{title}, {where}{axis}"


def _progress(job: Job) -> Any:
    if job.error:
        return html.Span(job.error.message, className="fault")
    if job.status == "finished" and job.started_at and job.finished_at:
        took = (job.finished_at - job.started_at).total_seconds()
        return html.Span(f"Ended after {duration(took)}", className="hint")
    facts = [job.stage] if job.stage and job.status in ACTIVE else []
    if job.total:
        facts.append(f"{compact(job.done)} of {compact(job.total)} {job.unit}")
    if job.rate and job.seconds_left is not None:
        facts += [f"{compact(job.rate)} {job.unit}/s", f"{duration(job.seconds_left)} left"]
    bar = (
        dmc.Progress(value=100 * job.done // job.total, size="sm", **{"aria-label": "Progress"})
        if job.total
        else None
    )
    return html.Div([bar, html.Span(" · ".join(facts), className="hint")])


def _row(job: Job) -> list[Any]:
    buttons = [action("Log", "job-log", job.id, className="tool")]
    # A run's training stands for the run: stopping or retrying it takes its measuring along.
    scope, key = ("run", job.run) if job.kind == "train" else ("job", job.id)
    if job.status != "finished":
        verb = "cancel" if job.status in ACTIVE else "retry"
        buttons.append(
            form_button(verb.capitalize(), f"POST /{scope}s/{key}/{verb}", look="tool writes")
        )
    return [
        _title(job),
        link(f"{job.study_name} · {job.run_label}", href=f"/studies/{job.study}/unit"),
        status_badge(job.status),
        _progress(job),
        html.Div(buttons, className="tools"),
    ]


def _all_at_once(client: Client, job: Job, statuses: tuple[Status, ...]) -> Any:
    """For the jobs of its study that have these statuses, if there are several."""
    if (count := client.jobs(job.study, statuses, limit=1).total) < 2:
        return None
    route, look = f"POST /studies/{job.study}", "button small writes"
    if job.status not in ACTIVE:
        buttons = [form_button("Retry all", f"{route}/retry", look=look)]
    else:
        cancel = form_button(
            "Cancel all",
            f"{route}/cancel",
            title=f"Cancel the jobs of “{job.study_name}”",
            text="Everything that is queued or running stops. What is stored stays, and Retry all "
            "goes on from there.",
            submit="Cancel them all",
            dismiss="Keep them",
            look=look,
        )
        sweeps = form_button(
            "Cancel the sweeps",
            f"{route}/cancel?only_sweeps=true",
            title=f"Cancel the sweeps of “{job.study_name}”",
            text="Sweeps judge the erasers, or a translator's τ. The study finishes without them, "
            "and they can be retried later.",
            submit="Cancel the sweeps",
            dismiss="Keep them",
            look=look,
        )
        buttons = [*[sweeps] * bool(client.jobs(job.study, ACTIVE, ["sweep"], 1).total), cancel]
    name = html.Span([html.Strong(job.study_name), f" · {plural(count, 'job')}"])
    return html.Div([name, html.Div(buttons, className="cluster")], className="all-jobs")


def _section(
    client: Client, study: str | None, title: str, statuses: tuple[Status, ...], none: str
) -> Any:
    """Training first; of the many small measuring jobs, only as many as there is room for."""
    training = client.jobs(study, statuses, ["train"], _SHOWN)
    room = max(5, _SHOWN // 2 - len(training.items))
    others = client.jobs(
        study, statuses, [kind for kind in get_args(JobKind) if kind != "train"], room
    )
    jobs = training.items + others.items
    if not jobs and not none:
        return None
    body = [plain_table(_HEADINGS, map(_row, jobs)) if jobs else html.P(none, className="blank")]
    if "finished" not in statuses:
        by_study = {job.study: job for job in jobs}
        body[:0] = [_all_at_once(client, job, statuses) for job in by_study.values()]
    if more := training.total + others.total - len(jobs):
        body.append(html.P(f"And {plural(more, 'other job')}.", className="hint more"))
    return html.Section([html.H2(title), html.Div(body, className="card flush jobs stacked")])


def register(app: Dash, client: Client) -> None:
    @app.callback(
        Output("jobs", "children"),
        _POLL.tick,
        Input("refresh", "data"),
        State("jobs-study", "data"),
    )
    def list_jobs(_: int, __: object, study: str | None) -> list[Any]:
        workload = client.workload()
        set_props("workload", {"children": workers.banner(workload)})
        return [
            _section(client, study, "Running and waiting", ACTIVE, "Nothing is running."),
            _section(client, study, "Failed or cancelled", ("failed", "cancelled"), ""),
            workers.section(client.workers(limit=_WORKERS_SHOWN), workload),
            _section(client, study, "Finished", ("finished",), ""),
        ]

    @app.callback(
        Output("log", "children"),
        Output("log-modal", "opened"),
        Input("log-job", "data"),
        _POLL.tick,
        State("log-modal", "opened"),
        prevent_initial_call=True,
    )
    def show_log(request: Json | None, _: int, opened: bool) -> Any:
        asked = "log-job.data" in ctx.triggered_prop_ids
        if not request or not (asked or opened):
            return no_update
        lines = client.job_log(request["id"]).items
        text = "\n".join(f"{line.time.astimezone():%H:%M:%S}  {line.text}" for line in lines)
        return text or "The job has not started.", True if asked else no_update
