"""The head of a study's pages: what the study is, how it is going, and what to be careful of."""

from typing import Any

from dash import html

from biasline.analysis.phases import above_chance_from
from biasline.dashboard.components.elements import badge, corpus_badges, notice, status_badge
from biasline.dashboard.study_page import Source
from biasline.domain.resources import ACTIVE, Study
from biasline.domain.wording import compact, listing, plural

_ROLES = {"target": "not scored", "seed": "dropped with their pairs", "probe": "not probed"}
_MANY_EPOCHS = 40


def heading(study: Study) -> list[Any]:
    run = study.runs[0]
    facts = [
        study.corpus.name + (f" ({study.corpus.licence})" if study.corpus.licence else ""),
        f"{run.settings.layers} × {run.settings.width} LSTM",
        plural(len(study.runs), "seed"),
        f"{study.templates.count} {study.templates.name} templates",
    ]
    if run.timetable:
        facts.insert(2, f"{compact(run.timetable.end.tokens)} tokens")
    badges = [status_badge(study.status), *corpus_badges(study.corpus)]
    badges += [badge("results only")] * study.imported
    return [
        html.Div([html.H1(study.name), *badges], className="title"),
        html.P(" · ".join(facts), className="hint"),
    ]


def stamp(study: Study, seed: int | None) -> str:
    """What a downloaded chart says about where it came from."""
    corpus = study.corpus
    kinds = ["generated text"] * corpus.generated + ["selected sentences"] * corpus.selected
    return "; ".join([study.name, *kinds, *([] if seed is None else [f"seed {seed}"])])


def notices(source: Source, extra: list[str]) -> list[Any]:
    cautions = [*_chance(source), *extra, *source.results.warnings]
    timetable = source.study.runs[0].timetable
    if timetable and timetable.end.epoch > _MANY_EPOCHS:
        cautions.append(
            f"The run reads its corpus {timetable.end.epoch:,.0f} times, and may learn it by heart."
        )
    lacking = [
        f"{listing(words)} ({_ROLES[role]})"
        for role, words in source.results.missing.items()
        if words and role in _ROLES
    ]
    if lacking:
        cautions.append(f"Not in the model's vocabulary: {'; '.join(lacking)}.")
    shown = [notice([html.P(text) for text in cautions])] if cautions else []
    return [*_progress(source), *shown]


def _chance(source: Source) -> list[str]:
    within = [
        run.seed
        for run in source.results.runs
        if run.series["probe_above_chance"].by_step() and not above_chance_from(run)
    ]
    if not within:
        return []
    so_far = " so far" if source.study.status in ACTIVE else ""
    return [
        f"Within chance{so_far}: in seed {listing(within)} the probe has not beaten shuffled "
        "labels at the last three checkpoints, so the biases shown may be noise."
    ]


def _progress(source: Source) -> list[Any]:
    study = source.study
    jobs = [] if study.imported else [" ", html.A("Open its jobs", href=f"/jobs?study={study.id}")]
    by_message: dict[str, list[int]] = {}
    for run in study.runs:
        if run.error or run.status == "cancelled":
            message = run.error.message if run.error else "Cancelled; a retry goes on from there."
            by_message.setdefault(message, []).append(run.seed)
    shown = [
        notice([f"Seed {listing(seeds)}: {message}", *jobs], "error")
        for message, seeds in by_message.items()
    ]
    if study.status not in ACTIVE:
        return shown
    if not any(worker.alive for worker in source.client.workers().items):
        return [*shown, notice("No worker is running yet. If none starts, run `biasline worker`.")]
    planned = next((run.timetable.checkpoints for run in study.runs if run.timetable), None)
    done = sum(len(run.series["perplexity"].points) for run in source.results.runs)
    if planned:
        total = planned * len(source.results.runs)
        text = f"{done} of {total} checkpoints are measured. The charts update by themselves."
    else:
        text = "Waiting for its turn." if study.status == "queued" else "Reading the corpus."
    return [*shown, notice([text, *jobs], "info")]
