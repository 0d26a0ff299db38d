"""The workers and their queues, and the banner that says what keeps jobs from running."""

from typing import Any

from dash import html

from biasline.dashboard.components.elements import badge, notice, plain_table
from biasline.domain.formatting import plural
from biasline.domain.jobs import Worker
from biasline.domain.operations import EMBEDDINGS_LANE, GPU_LANES, PLUGIN_LANES, Workload
from biasline.domain.responses import Page

_LANES = {
    "train": "Training",
    GPU_LANES["cuda"]: "Training that needs a CUDA GPU",
    GPU_LANES["mps"]: "Training that needs an Apple GPU",
    "analysis": "Analysis",
    EMBEDDINGS_LANE: "Analysis of embeddings",
    "interactive": "Asked for on a page",
}


def banner(workload: Workload) -> list[Any]:
    """Commands, which the sentences quote in backticks, are set as code."""
    return [
        notice([html.Code(part) if i % 2 else part for i, part in enumerate(text.split("`"))])
        for text in workload.notices
    ]


def section(workers: Page[Worker], workload: Workload) -> Any:
    if not workers.items:
        return None
    headings = ("Worker", "Queues", "Trains on", "Threads", "State", "Last heard")
    body = [plain_table(headings, map(_row, workers.items))]
    if more := workers.total - len(workers.items):
        body.append(html.P(f"And {plural(more, 'other worker')}.", className="hint more"))
    queues = [
        [
            _LANES.get(lane.lane) or f"The plug-in for {lane.lane.removeprefix(PLUGIN_LANES)}",
            f"{lane.queued:,}",
            f"{lane.running:,}",
            f"{lane.workers:,}",
        ]
        for lane in workload.lanes
        if lane.queued or lane.running
    ]
    table = plain_table(("Queue", "Waiting", "Running", "Workers that take it"), queues)
    cards = [html.Div(part, className="card flush") for part in [body, *[table] * bool(queues)]]
    return html.Section([html.H2("Workers"), *cards], className="workers")


def _row(worker: Worker) -> list[Any]:
    state = badge("stopping", "yellow") if worker.stopping else badge("alive", "teal")
    return [
        html.Span(worker.id, title=f"Biasline {worker.version} on {worker.host}"),
        ", ".join(worker.queues),
        worker.device.upper() if "train" in worker.queues else "",
        str(worker.threads),
        state if worker.alive else badge("lost", "red"),
        worker.seen_at.astimezone().strftime("%Y-%m-%d %H:%M:%S"),
    ]
