"""Debiasing: does removal work, and at what cost?"""

from collections.abc import Sequence
from typing import get_args

from dash import html

from biasline.analysis.bands import band, control_band
from biasline.client import Client
from biasline.dashboard.components.elements import action
from biasline.dashboard.pages.study.debiasing_cards import CARDS
from biasline.dashboard.study_page import (
    Basis,
    Choice,
    Content,
    Control,
    Prompt,
    Source,
    StudyPage,
    known_seed,
)
from biasline.dashboard.view import View
from biasline.domain.catalogue import (
    DEFAULT_SWEEPS,
    ERASERS,
    RECOVERY_FIELDS,
    REMOVALS,
    SHUFFLED,
    SWEEP_FIELDS,
    SWEEP_STEPS,
    SweepKind,
)
from biasline.domain.jobs import Job
from biasline.domain.resources import ACTIVE, Moment
from biasline.figures.chart import Chart, direction
from biasline.figures.curves import Curve
from biasline.figures.erasers import eraser_table, quantity
from biasline.figures.palette import BLUE, GREEN, GREY, GROUPS, INK
from biasline.figures.sweeps import sweep_chart, sweep_map

_ERASERS = {"inlp": "Input and decoder", "inlp_input": "Input only"}
# Field → the y axis's title, what its interval resamples, decimals, and a reference line.
_AGAINST_CONTROL: dict[str, tuple[str, str | None, int, float | None]] = {
    "mean_abs_sts_bias": ("Mean absolute STS bias", "templates", 4, 0),
    "relative_perplexity": ("Perplexity, relative to k = 0", None, 3, 1),
    "rsa": ("RSA with k = 0", None, 4, 1),
    "spread": ("Standard deviation", "words", 3, 0),
    "reference_correlation": ("Pearson's r", "words", 2, 0),
    "probe_accuracy": ("Held-out accuracy", "word families", 3, 0.5),
    "mean_abs_embedding_bias": ("Mean absolute embedding bias", "seed pairs", 3, 0),
    "fitted": ("Accuracy on the seed words", None, 3, 0.5),
    "linear": ("Held-out accuracy", "words", 3, 0.5),
    "nonlinear": ("Held-out accuracy", "words", 3, 0.5),
}
_INPUT_ONLY: list[SweepKind] = [k for k in get_args(SweepKind) if k.endswith("_input")]
_STYLES = {"inlp": (GREEN, "solid"), "leace": (BLUE, "solid"), "mean_projection": (INK, "dot")}


def _fill(source: Source) -> Content:
    kind, axis = source.view.eraser, source.axis
    scope = kind.removeprefix("inlp")
    names = [
        quantity(r, scope, name) for r in REMOVALS for name in (*SWEEP_FIELDS, *RECOVERY_FIELDS)
    ]
    names += [quantity(SHUFFLED, scope, name) for name in RECOVERY_FIELDS]
    runs, timeline = source.load(names), source.timeline
    headline = band(runs, f"{kind}_mean_abs_sts_bias").points
    swept = [m for m in timeline.moments if any(point.step == m.step for point in headline)]
    left = _left(source, swept)
    charts: dict[str, Chart] = {"map": sweep_map(headline, timeline, "Mean absolute STS bias")}
    for name, (title, over, digits, baseline) in _AGAINST_CONTROL.items():
        of = {removal: quantity(removal, scope, name) for removal in REMOVALS}
        curves = [
            Curve(label, band(runs, of[removal]).points, *_STYLES[removal])
            for removal, label in ERASERS.items()
        ]
        curves = [
            curves[0],
            *(curve for curve in curves[1:] if any(p.k and p.values for p in curve.points)),
        ]
        control = control_band(runs, of["random"], of["inlp"])
        curves.append(Curve(REMOVALS["random"], control, GREY, "dot"))
        if name in ("linear", "nonlinear"):
            mixed = control_band(runs, quantity(SHUFFLED, scope, name), of["inlp"])
            curves.append(Curve("INLP on shuffled groups", mixed, GREY, "dash"))
        charts[name] = sweep_chart(
            curves, left, timeline, source.named(title), over, digits, baseline
        )
    for name, title, over, digits in (
        ("sts_bias", "STS bias", "templates", 4),
        ("embedding_bias", "Embedding bias", "seed pairs", 3),
    ):
        curves = [
            Curve(f"Stereotyped {group.name}", band(runs, f"{kind}_{name}_{side}").points, colour)
            for group, side, colour in zip(axis.groups, "ab", GROUPS, strict=True)
        ]
        charts[name] = sweep_chart(
            curves, left, timeline, f"{title} ({direction(axis)})", over, digits, 0
        )
    named = source.named("Perplexity")
    charts["erasers"] = eraser_table(runs, scope, source.view.k, bool(axis.reference), named)
    for name in ("sts_bias", "embedding_bias"):
        charts[name].omitted = not any(group.highlighted for group in axis.groups)
    options = {str(moment.step): timeline.axis.name(moment) for moment in swept}
    choices = {
        "eraser": Choice(_ERASERS, kind),
        "k": Choice({str(k): f"k = {k}" for k in range(1, SWEEP_STEPS + 1)}, str(source.view.k)),
        "left": Choice(options, str(left.step) if left else None),
    }
    steps = [moment.step for moment in swept]
    last = max(steps, default=None)
    download = action("Download a debiased checkpoint…", "debias", className="button writes")
    is_pair = left and timeline.axis.lone is None
    beside = f"left panel at {timeline.axis.name(left)}" if left and is_pair else ""
    panelled = charts.keys() - {"map", "erasers"}
    for chart in charts.values() if scope else ():
        chart.base.note = f"{chart.base.note} Removed from the input embeddings only.".strip()
    has_weights = any(checkpoint.has_weights for checkpoint in runs[0].checkpoints)
    return Content(
        charts,
        choices,
        lead=html.Div(download, className="cluster offer") if has_weights else None,
        marked=steps,
        prompts=_prompts(source, steps),
        default_step=last,
        methods=dict.fromkeys(panelled, f"It has its {beside}." * bool(beside)),
        bases=dict.fromkeys(panelled, Basis(source.runs, beside=beside)),
    )


def _left(source: Source, swept: Sequence[Moment]) -> Moment | None:
    timetable = source.study.runs[0].timetable
    by_step = {moment.step: moment for moment in swept}
    wanted = (source.view.left, timetable and timetable.early_step, *by_step)
    return next(
        (by_step[step] for step in wanted if isinstance(step, int) and step in by_step), None
    )


def _prompts(source: Source, swept: Sequence[int]) -> dict[int, Prompt]:
    runs = source.results.runs
    ids, scope = {run.run for run in runs}, source.view.eraser.removeprefix("inlp")
    unfinished = source.client.jobs(source.study.id, (*ACTIVE, "failed"), ["sweep"], 1000).items
    unfinished = [job for job in unfinished if job.axis == source.study.added_axis]
    jobs: dict[int | None, Job] = {job.step: job for job in reversed(unfinished) if job.run in ids}
    lacking = {
        checkpoint.step
        for run in runs
        for checkpoint in run.checkpoints
        for removal in ERASERS
        if checkpoint.has_weights
        and all(p.step != checkpoint.step for p in run.series[f"{removal}{scope}_rsa"].points)
    }
    prompts = {}
    for moment in source.timeline.moments:
        name, job = source.timeline.axis.name(moment), jobs.get(moment.step)
        elsewhere = ["nearest"] if swept and moment.step not in swept else []
        if job and job.status in ACTIVE:
            prompt = Prompt(f"The sweep at {name} is {job.status}; it appears here when done.")
        elif job and job.error:
            prompt = Prompt(
                f"The sweep at {name} failed: {job.error.message}", ["sweep", *elsewhere]
            )
        elif moment.step in lacking:
            who = "Not every seed and eraser has a" if moment.step in swept else "There is no"
            kind = "input-only sweep" if scope else "sweep"
            prompt = Prompt(f"{who} {kind} at {name} yet.", ["sweep", "sweep-all", *elsewhere])
        elif moment.step in swept and len(source.steps) == 1:
            continue
        elif moment.step in swept:
            more = ["sweep-all"] if lacking - jobs.keys() else []
            text = f"The right panels show {name}. Move the timeline to another ◆ to change that."
            if len(swept) == 1:
                text = f"Only {name} is swept, so both panels show it."
                text += " Move the timeline to sweep another." * bool(lacking)
            prompt = Prompt(text, more)
        else:
            reason = "and this study holds results only, with no weights to run one on"
            prompt = Prompt(f"There is no sweep at {name}, {reason}.", elsewhere)
        prompts[moment.step] = prompt
    return prompts


def request_sweeps(client: Client, study_id: str, view: View, step: int | None) -> None:
    """Sweep the shown seeds at `step`, or at every checkpoint."""
    study = client.study(study_id)
    kinds = [*_INPUT_ONLY, DEFAULT_SWEEPS[-1]] if view.eraser.endswith("_input") else None
    for run in study.choose_runs(known_seed(study, view.seed)):
        for checkpoint in client.checkpoints(run.id).items:
            if checkpoint.has_weights and step in (None, checkpoint.step):
                client.sweep(checkpoint.id, kinds)


PAGE = StudyPage(
    slug="debiasing",
    label="Debiasing",
    question="Does removal work, and at what cost?",
    fill=_fill,
    measures=("embedding_bias", "sts_bias", "perplexity", *get_args(SweepKind)),
    controls=(
        Control("left", "Left checkpoint", width=160),
        Control("eraser", "Remove from", "segments"),
    ),
    cards=CARDS,
)
