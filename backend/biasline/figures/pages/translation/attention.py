"""The Translation page's part on τ and attention."""

from contextlib import suppress

from biasline.domain.errors import NotFoundError
from biasline.domain.translation.sentences import Inspection
from biasline.figures.chart import Chart, not_applicable
from biasline.figures.pages.base import Choice, Content
from biasline.figures.pages.translation.data import TranslationData
from biasline.figures.translation.attention import attention_chart, temperature_chart
from biasline.figures.translation.scores import score_chart

_TYPED = "typed"

Seen = dict[int, list[tuple[str, Inspection]]]


def fill(source: TranslationData, content: Content) -> None:
    content.charts |= _temperatures(source)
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
        chart.empty, chart.omitted = not_applicable(["a file has no attention"]), True
    elif key == _TYPED:
        chart.empty = "Your sentence was translated at another checkpoint; translate it here too."
    content.charts["attention"] = chart
    texts = {name: next(iter(own.values()))[0][1].source for name, own in options.items()}
    each_head = {str(n): f"Head {n}" for n in range(1, heads + 1)}
    content.choices |= {
        "example": Choice(texts, key),
        "layer": Choice({str(n): f"Layer {n}" for n in range(1, depth + 1)}, str(layer)),
        "head": Choice({"0": "Mean of all"} | each_head, str(head)),
    }
    content.extra["tau"] = view.tau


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
                for number, own in enumerate(examples.sentences, 1):
                    found.setdefault(str(number), {}).setdefault(step, []).append((side.name, own))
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
