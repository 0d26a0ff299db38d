"""The charts of τ and attention."""

from contextlib import suppress

from biasline.analysis.translation import latest
from biasline.domain.errors import NotFoundError
from biasline.domain.formatting import listing, number
from biasline.domain.measures.translation import TEMPERATURE_SWEEP
from biasline.domain.translation.languages import LANGUAGES, arrow
from biasline.domain.translation.sentences import Inspection
from biasline.figures.chart import Chart, not_applicable
from biasline.figures.pages.base import Choice, Content
from biasline.figures.pages.translation.data import TranslationData, last_step
from biasline.figures.palette import BLUE
from biasline.figures.translation.arms import Side
from biasline.figures.translation.attention import attention_chart, temperature_chart
from biasline.figures.translation.scores import score_chart
from biasline.figures.translation.sweep import sweep_chart
from biasline.reports.methods import procedures
from biasline.reports.methods.shown import Shown

_TYPED = "typed"

Seen = dict[int, list[tuple[str, Inspection]]]


def answer(source: TranslationData) -> tuple[str, str]:
    effect = "A τ above 1 spreads attention over more of the sentence, and one below 1 sharpens it."
    for side in source.sides_with_tau[-1:]:
        if tau := latest(side.arm.curves.get("mean_temperature", [])):
            size = number(tau.value, 1 + (abs((tau.value or 0) - 1) < 0.1))
            return f"By step {tau.step:,}, “{side.name}” has learned a mean τ of {size}.", effect
    return effect, ""


def fill(source: TranslationData, content: Content, language: str) -> None:
    content.charts |= _temperatures(source) | {"sweep": _sweep(source, language)}
    options, view = _examples(source), source.view
    typed = _typed(source)
    options = ({_TYPED: typed} if typed else {}) | options
    key = view.example if view.example in options else next(iter(options), None)
    seen = options.get(key or "", {})
    layers = [own.layers for systems in seen.values() for _, own in systems]
    depth = max(map(len, layers), default=0)
    heads = max((len(own[0].scores) for own in layers if own), default=0)
    layer = view.layer if 1 <= view.layer <= depth else 1
    head = view.head if 1 <= view.head <= heads else 0
    chart = attention_chart(seen, layer - 1, head - 1 if head else None, view.tau)
    if all(side.arm.system.kind == "file" for side in source.sides):
        chart.empty, chart.omitted = "A file has no attention; choose a model as the system.", True
    elif key == _TYPED:
        chart.empty = "Your sentence was translated at another checkpoint; translate it here too."
    content.charts["attention"] = chart
    terms = {"layer": layer, "heads": f"head {head}" if head else "averaged over heads"}
    content.shown["attention"] = Shown(
        procedure=[procedures.ATTENTION], terms=terms | {"tau": f"{view.tau:g}"}
    )
    texts = {name: next(iter(own.values()))[0][1].source for name, own in options.items()}
    each_head = {str(n): f"Head {n}" for n in range(1, heads + 1)}
    content.choices |= {
        "example": Choice(texts, key),
        "layer": Choice({str(n): f"Layer {n}" for n in range(1, depth + 1)}, str(layer)),
        "head": Choice({"0": "Mean of all"} | each_head, str(head)),
    }
    content.extra |= {"tau": view.tau, "typed": _translations(source, typed)}


def _translations(source: TranslationData, typed: Seen) -> list[tuple[str, str]]:
    """The typed sentence, and then each system's translation of it."""
    names = {p.step: source.timeline.axis.name(p) for p in source.timeline.positions}
    moving = {side.name for side in source.sides if side.moves}
    rows: dict[str, str] = {}
    for step, systems in typed.items():
        for name, own in systems:
            rows[arrow(own.direction)] = own.source
            rows[name + f", {names[step]}" * (name in moving)] = own.translation or "(nothing)"
    return list(rows.items())


def _sweep(source: TranslationData, language: str) -> Chart:
    """A pretrained model's sweep is shown whichever two arms are chosen."""
    key = f"{TEMPERATURE_SWEEP}_{language}_tau"
    others = [
        a for a in source.arms if a.name not in source.shown and a.system.kind == "pretrained"
    ]
    beside = [Side(arm, BLUE, last_step(arm)) for arm in others if key in arm.curves][:1]
    elsewhere = [
        f"{arm.name} in {LANGUAGES[other]}"
        for arm in source.arms
        for other in arm.system.gendered
        if f"{TEMPERATURE_SWEEP}_{other}_tau" in arm.curves
    ]
    empty = "No fixed τ has been swept at this checkpoint."
    empty += f" There are sweeps of {listing(elsewhere, 6)}." * bool(elsewhere)
    chart = sweep_chart([*source.sides, *beside], language, source.steps, empty)
    chart.title = f"Scores when τ is fixed by hand, in {LANGUAGES[language]}"
    chart.omitted = not chart.layout and all(s.arm.system.kind == "file" for s in source.sides)
    return chart


def _temperatures(source: TranslationData) -> dict[str, Chart]:
    """Of the last shown arm that has a τ."""
    for side in source.sides[::-1]:
        if (settings := side.arm.system.settings) and settings.temperature:
            run, challenge = (
                source.side_results[side.name][0],
                source.reader.challenge(source.study.id),
            )
            points = temperature_chart(side, run, settings.temperature, challenge, source.steps)
            having = source.sides_with_tau
            curve = score_chart(having, "mean_temperature", "Mean τ", source.timeline, over=None)
            return {"temperature": points, "mean-temperature": curve}
    blank = not_applicable(["nothing that is shown has a learned τ"])
    return {
        "temperature": Chart(empty=blank, omitted=True),
        "mean-temperature": Chart(empty=blank, omitted=True),
    }


def _examples(source: TranslationData) -> dict[str, Seen]:
    """By the example's number, from each side's first seed."""
    found: dict[str, Seen] = {}
    for side in source.sides:
        stored = source.reader.attention(source.runs_of(side.name)[0].id)
        for step in source.steps:
            for examples in side.among(stored, step):
                for place, own in enumerate(examples.sentences, 1):
                    found.setdefault(str(place), {}).setdefault(step, []).append((side.name, own))
    return found


def _typed(source: TranslationData) -> Seen:
    """The answers that the address names, at the steps where they are of the shown checkpoints."""
    answers = {}
    for key in source.view.typed.split(",")[:2]:
        with suppress(NotFoundError):
            if key and (inquiry := source.reader.inquiry(key)).answer:
                answers[inquiry.checkpoint] = inquiry.answer
    seen: Seen = {}
    for step in source.steps:
        for side in source.sides:
            if (found := source.checkpoint(side, step)) and found[0] in answers:
                seen.setdefault(step, []).append((side.name, answers[found[0]]))
    return seen
