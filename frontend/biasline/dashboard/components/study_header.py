"""The head of a study's pages: what the study is, how it is going, and what to be careful of."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html

from biasline.dashboard.components.elements import (
    action,
    badge,
    corpus_badges,
    menu,
    notice,
    status_badge,
)
from biasline.dashboard.components.links import link
from biasline.dashboard.components.remeasure import older_notice
from biasline.dashboard.components.translation_header import (
    progress_text,
    translation_facts,
)
from biasline.domain.formatting import (
    clock_name,
    duration,
    listing,
    moment_name,
    plural,
    target_noun,
)
from biasline.domain.jobs import Job
from biasline.domain.studies.run import ACTIVE, BASELINE, Run
from biasline.domain.studies.study import AxisEntry, Study
from biasline.figures.pages.base import PACE, PageData
from biasline.figures.pages.cautions import generated_marks

_MOST_NOTES = 200


def heading(study: Study) -> list[Any]:
    arm, corpus, axis = study.arm, study.corpus, AxisEntry.of(study.axis)
    targets = plural(axis.targets, target_noun(study.axis))
    facts = [
        corpus and corpus.name + (f" ({corpus.licence})" if corpus.licence else ""),
        arm.settings and f"{arm.settings.layers} × {arm.settings.width} LSTM",
        arm.model and f"Imported {arm.model.label}",
        arm.schedule and moment_name("step", arm.schedule.end),
        plural(len(arm.runs), "seed"),
        f"{axis.label}: {' against '.join(axis.groups)}, on {targets}",
        arm.family != "vectors"
        and f"{plural(study.templates.count, 'template')} ({study.templates.name})",
    ]
    if arm.is_reported and arm.model:
        facts = [arm.model.architecture, plural(len(arm.runs), "seed"), study.summary]
    if study.translation:
        facts[1:] = translation_facts(study, study.translation)
    badges = [status_badge(study.status)] * (study.status != "finished") + corpus_badges(corpus)
    badges += [badge("model-labelled", "yellow")] * ("model-labelled" in axis.origin)
    badges += [badge(mark, "yellow") for mark in generated_marks(study)]
    badges += [badge("results only")] * study.imported + [badge("archived")] * study.archived
    badges += [badge("not measured here", "yellow")] * arm.is_reported
    badges += [badge(tag, "violet") for tag in study.tags]
    return [
        html.Div([html.H1(study.name), *badges], className="title"),
        html.P(" · ".join(str(fact) for fact in facts if fact), className="hint"),
    ]


def notices(source: PageData, warnings: Sequence[str]) -> list[Any]:
    shown = [notice([html.P(text) for text in warnings])] if warnings else []
    return [*_progress(source), *shown, *older_notice(source)]


def remarks_mark(remarks: Sequence[str]) -> Any:
    items = map(html.P, remarks[:_MOST_NOTES])
    return menu(plural(len(remarks), "note"), items, "remarks") if remarks else None


def activity(jobs: Sequence[Job]) -> Any:
    """The slow work that is under way, which can take minutes in a large model."""
    slow = ("measure", "added_measure", "sweep", "train", "trace", "revert", "rank")
    job = next((job for job in jobs if job.kind in slow and job.rate), None)
    if job is None or not job.total:
        return None
    left = "" if job.seconds_left is None else f", {duration(job.seconds_left)} left"
    where = job.run_label + ("" if job.step is None else f", {clock_name(job.clock, job.step)}")
    bar = dmc.Progress(value=100 * job.done // job.total, size="sm", **{"aria-label": "Progress"})
    text = f"{job.stage} ({where}): {job.done:,} of {job.total:,} {job.unit}{left}"
    return html.Div([html.Span(text, className="hint"), bar], className="activity")


def _progress(source: PageData) -> list[Any]:
    study = source.study
    has_jobs = bool(study.translation) or not study.imported
    jobs = [" ", link("Open its jobs", href=f"/jobs?study={study.id}")] * has_jobs
    by_message: dict[str, list[Run]] = {}
    for run in study.runs:
        if run.error or run.status == "cancelled":
            message = run.error.message if run.error else "Cancelled; a retry goes on from there."
            by_message.setdefault(message, []).append(run)
    shown = [
        notice([f"{_named(failed)}: {message}", *jobs], "error")
        for message, failed in by_message.items()
    ]
    if any(run.open for run in study.runs) and not study.imported:
        text = "More checkpoints may follow, so phases and sweeps wait until the run has ended."
        end = action("It has ended", "close-runs", className="tool writes")
        shown.append(notice([text, " ", end], "info"))
    if study.status not in ACTIVE:
        return shown
    if study.translation:
        return [*shown, notice([progress_text(study), *jobs], "info")]
    return [*shown, notice([_measuring_text(source), *jobs], "info")]


def _measuring_text(source: PageData) -> str:
    """The counts are of the arm that is shown."""
    study = source.study
    busy = [*dict.fromkeys(run.arm for run in study.runs if run.status in ACTIVE)]
    others = [f"“{arm}”" for arm in busy if arm != study.arm.name]
    waiting = f"Still under way: {listing(others, 5)}." if others else ""
    if others and study.arm.name not in busy:
        return f"This arm has no work left. {waiting}"
    scope = f"In “{study.arm.name}”: " * (len(study.arms) > 1)
    return f"{scope}{_arm_progress(source)} {waiting}".strip()


def _arm_progress(source: PageData) -> str:
    study = source.study
    planned = study.arm.schedule and study.arm.schedule.checkpoints
    slowest = "mean_abs_sts_bias" if study.added_axis else "perplexity"
    done = sum(len(run.series[slowest].points) for run in source.results.runs)
    if study.arm.model:
        runs = source.results.runs
        quick = sum(len(run.series[PACE].points) for run in runs)
        total = sum(len(run.checkpoints) for run in runs)
        text = (
            f"The embeddings of {quick} of {plural(total, 'checkpoint')} are measured, and the "
            f"slower sentence measures of {done}. The charts update by themselves."
        )
        if quick == done == total:
            text = "Benchmarks, sweeps or plug-ins are under way. The charts update by themselves."
    elif planned:
        total = planned * len(source.results.runs)
        text = f"{done} of {total} checkpoints are measured. The charts update by themselves."
    else:
        text = "Waiting for its turn." if study.status == "queued" else "Reading the corpus."
    return text


def _named(runs: Sequence[Run]) -> str:
    if any(run.system or run.arm != BASELINE for run in runs):
        return "; ".join(run.label for run in runs)
    return f"Seed {listing([run.seed for run in runs])}"
