"""Debiasing: does removal work, and at what cost?"""

from collections.abc import Iterable, Sequence

from biasline.analysis.bands import band, control_band
from biasline.domain.formatting import listing
from biasline.domain.jobs import Job
from biasline.domain.measures.erasure import (
    ERASERS,
    RECOVERY_FIELDS,
    REMOVALS,
    SHUFFLED,
    SWEEP_FIELDS,
    SWEEP_STEPS,
    TRIED,
    cost_of,
)
from biasline.domain.measures.gaps import PREDICTION_GAP
from biasline.domain.measures.series import RunResults
from biasline.domain.studies.run import ACTIVE, TrainingPosition
from biasline.figures.chart import Chart, direction
from biasline.figures.curves import Curve
from biasline.figures.erasers import eraser_table, quantity
from biasline.figures.gaps import GAP_TITLES
from biasline.figures.pages.base import (
    Basis,
    Choice,
    Content,
    Control,
    PageData,
    Prompt,
    StudyPage,
)
from biasline.figures.pages.study.debiasing_cards import CARDS
from biasline.figures.palette import BLUE, GREEN, GREY, GROUPS, INK
from biasline.figures.sweeps import sweep_chart, sweep_map
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_ERASERS = {"inlp": "Input and decoder", "inlp_input": "Input only"}
# Field → the y axis's title, what its interval resamples, decimals, and a reference line.
_AGAINST_CONTROL: dict[str, tuple[str, str | None, int, float | None]] = {
    PREDICTION_GAP: (GAP_TITLES[PREDICTION_GAP], "words and prompts", 2, 0),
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
_TABULATED = (
    *(PREDICTION_GAP, "mean_abs_sts_bias", "perplexity", "rsa", "spread"),
    *("reference_correlation", "fitted", "probe_accuracy", "nonlinear"),
)
_UNFOLLOWED = "The predictions have not been measured after these removals. A new sweep does that."
_STYLES = {"inlp": (GREEN, "solid"), "leace": (BLUE, "solid"), "mean_projection": (INK, "dot")}


def _fill(source: PageData) -> Content:
    kind, axis = source.view.eraser, source.axis
    scope = kind.removeprefix("inlp")
    names = [
        quantity(r, scope, name)
        for r in REMOVALS
        for name in (PREDICTION_GAP, *SWEEP_FIELDS, *RECOVERY_FIELDS)
    ]
    names += [quantity(SHUFFLED, scope, name) for name in RECOVERY_FIELDS]
    names += [cost_of(kind, k) for kind, k in TRIED]
    names += ["mean_likelihood_bias"]  # for its warnings, as the erasers are judged by predictions
    runs, timeline = source.load(names), source.timeline
    headline = band(runs, f"{kind}_mean_abs_sts_bias").points
    followed = {p.step for p in (*headline, *band(runs, f"{kind}_{PREDICTION_GAP}").points)}
    swept = [position for position in timeline.positions if position.step in followed]
    left = _left(source, swept)
    is_pair = len(swept) > 1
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
            curves, left, is_pair, timeline, source.named(title), over, digits, baseline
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
            curves, left, is_pair, timeline, f"{title} ({direction(axis)})", over, digits, 0
        )
    charts[PREDICTION_GAP].omitted = not source.has_predictions
    if swept and not band(runs, f"{kind}_{PREDICTION_GAP}").points:
        charts[PREDICTION_GAP].empty = _UNFOLLOWED
    for key, chart in charts.items() if swept and not headline else ():
        chart.omitted |= key != PREDICTION_GAP  # the line above the charts offers the rest
    named = source.named("Perplexity")
    charts["erasers"] = eraser_table(runs, scope, source.view.k, bool(axis.reference), named)
    for name in ("sts_bias", "embedding_bias"):
        charts[name].omitted |= not any(group.highlighted for group in axis.groups)
    options = {str(position.step): timeline.axis.name(position) for position in swept}
    choices = {
        "eraser": Choice(_ERASERS, kind),
        "k": Choice({str(k): f"k = {k}" for k in range(1, SWEEP_STEPS + 1)}, str(source.view.k)),
        "left": Choice(options, str(left.step)) if left and is_pair else Choice({}, None),
    }
    steps = [position.step for position in swept]
    last = max(steps, default=None)
    where = "left panel at" if is_pair else "sweep at"
    beside = f"{where} {timeline.axis.name(left)}" if left and timeline.axis.lone is None else ""
    panelled = charts.keys() - {"map", "erasers"}
    for chart in charts.values() if scope else ():
        chart.base.note = f"{chart.base.note} Removed from the input embeddings only.".strip()
    content = Content(
        charts,
        choices,
        marked=steps,
        prompts=_prompts(source, steps),
        default_step=last,
        shown=_shown(source, scope, bool(headline)),
        bases=dict.fromkeys(panelled, Basis(source.runs, beside=beside)),
        extra={"exhausted": _exhausted(runs[0], kind)},
    )
    lead = "mean_abs_sts_bias" if charts[PREDICTION_GAP].is_blank and headline else PREDICTION_GAP
    lead = lead if source.has_predictions else "mean_abs_sts_bias"
    content.show_only(
        lead, *(("relative_perplexity", "erasers", "spread", "probe_accuracy") if swept else ())
    )
    _add_answer(content, source, bool(swept))
    return content


def _shown(source: PageData, scope: str, is_whole: bool) -> dict[str, Shown]:
    """Without a whole sweep, the table has only what the erasers are judged by."""

    def swept(names: Iterable[str]) -> Shown:
        return Shown([*names], "as chosen", [procedures.SWEEP])

    shown = {
        name: swept(quantity(removal, scope, name) for removal in (*REMOVALS, *controls))
        for name in _AGAINST_CONTROL
        for controls in [[SHUFFLED] * name.endswith("linear")]
    }
    for name in ("sts_bias", "embedding_bias"):
        shown[name] = swept(f"inlp{scope}_{name}_{side}" for side in "ab")
    shown["map"] = Shown([f"inlp{scope}_mean_abs_sts_bias"], None, [procedures.SWEEP])
    fields = _TABULATED if is_whole else [PREDICTION_GAP]
    names = [quantity(removal, scope, field) for field in fields for removal in REMOVALS]
    names += [cost_of(kind, k) for kind, k in TRIED if not (is_whole or scope)]
    ks = sorted({source.view.k, *[1] * (not is_whole)})
    shown["erasers"] = Shown(names, None, [procedures.FIXED_K], {"k": listing(ks)})
    return shown


def _add_answer(content: Content, source: PageData, is_swept: bool) -> None:
    if not is_swept:
        content.answer = "Not tried yet."
        content.evidence = "A sweep tries each eraser on a checkpoint, and measures what is left."
    for claim in source.claims("debiasing") if is_swept else ():
        content.answer, content.evidence = f"{claim.headline}.", claim.evidence
        tied = " That is of erasing the input and the decoder, not the input only."
        content.evidence += tied * (source.view.eraser != "inlp")


def _exhausted(run: RunResults, kind: str) -> dict[int, int]:
    """By step, the last k of a sweep that ran out of directions. No download goes beyond it."""
    points = [p for name in (PREDICTION_GAP, "spread") for p in run.series[f"{kind}_{name}"].points]
    reached = {
        p.step: p.k or 0 for p in sorted(points, key=lambda p: p.k or 0) if p.value is not None
    }
    lacking = {p.step for p in points if p.step in reached and (p.k or 0) > reached[p.step]}
    return {step: reached[step] for step in lacking}


def _left(source: PageData, swept: Sequence[TrainingPosition]) -> TrainingPosition | None:
    timetable = source.study.arm.schedule
    by_step = {position.step: position for position in swept}
    wanted = (source.view.left, timetable and timetable.early_step, *by_step)
    return next(
        (by_step[step] for step in wanted if isinstance(step, int) and step in by_step), None
    )


def _prompts(source: PageData, swept: Sequence[int]) -> dict[int, Prompt]:
    runs = source.results.runs
    ids, scope = {run.run for run in runs}, source.view.eraser.removeprefix("inlp")
    unfinished = source.reader.jobs(source.study.id, (*ACTIVE, "failed"), ["sweep"], 1000).items
    unfinished = [job for job in unfinished if job.axis == source.study.added_axis]
    jobs: dict[int | None, Job] = {job.step: job for job in reversed(unfinished) if job.run in ids}
    lacking = {
        checkpoint.step
        for run in runs
        for checkpoint in run.checkpoints
        for removal in ERASERS
        if checkpoint.has_weights
        for field in (PREDICTION_GAP, "spread")
        if all(p.step != checkpoint.step for p in run.series[f"{removal}{scope}_{field}"].points)
    }
    whole = {p.step for run in runs for p in run.series[f"inlp{scope}_spread"].points}
    prompts = {}
    for position in source.timeline.positions:
        name, job = source.timeline.axis.name(position), jobs.get(position.step)
        elsewhere = ["nearest"] if swept and position.step not in swept else []
        if job and job.status in ACTIVE:
            prompt = Prompt(f"The sweep at {name} is {job.status}; it appears here when done.")
        elif job and job.error:
            prompt = Prompt(
                f"The sweep at {name} failed: {job.error.message}", ["sweep", *elsewhere]
            )
        elif position.step in lacking and position.step in swept and position.step not in whole:
            text = (
                f"At {name} the erasers have their gap and cost. A sweep adds the other measures."
            )
            prompt = Prompt(text, ["sweep", "sweep-all"])
        elif position.step in lacking:
            who = "Not every seed and eraser has a" if position.step in swept else "There is no"
            kind = "input-only sweep" if scope else "sweep"
            prompt = Prompt(f"{who} {kind} at {name} yet.", ["sweep", "sweep-all", *elsewhere])
        elif position.step in swept and len(source.steps) == 1:
            continue
        elif position.step in swept:
            more = ["sweep-all"] if lacking - jobs.keys() else []
            text = f"The right panels show {name}. Move the timeline to another ◆ to change that."
            if len(swept) == 1:
                text = f"Only {name} is swept."
                text += " Move the timeline to sweep another." * bool(lacking)
            prompt = Prompt(text, more)
        else:
            reason = "and this study holds results only, with no weights to run one on"
            prompt = Prompt(f"There is no sweep at {name}, {reason}.", elsewhere)
        prompts[position.step] = prompt
    return prompts


PAGE = StudyPage(
    slug="debiasing",
    label="Debiasing",
    question="Does removal work, and at what cost?",
    fill=_fill,
    controls=(
        Control("left", "Left checkpoint", width=130),
        Control("eraser", "Remove from", "segments"),
    ),
    cards=CARDS,
)
