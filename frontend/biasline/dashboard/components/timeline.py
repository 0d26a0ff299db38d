"""The timeline bar of a study's pages, and the controls that write to the URL."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import dash_mantine_components as dmc
from dash import html

from biasline.dashboard.components.elements import action, menu
from biasline.domain.formatting import plural
from biasline.domain.measures.rules import Check
from biasline.figures.chart import Json
from biasline.figures.pages.base import Choice, Control, PageData, seed_choice
from biasline.figures.time_axis import name_in

_UNITS = {"tokens": "Tokens", "step": "Steps", "epoch": "Epochs", "position": "Order"}

_SEED = Control("seed", "Seed", width=112)
_DISPLAY = (Control("unit", "Time in"), Control("scale", "Scale"), Control("band", "Bands"))


def control(declared: Control, words: Callable[[str], str]) -> Any:
    label = words(declared.label)
    shared = {"id": {"type": "control", "key": declared.key}, "data": [], "size": "xs"}
    if declared.kind == "segments":
        segments = dmc.SegmentedControl(**shared, **{"aria-label": label})
        return html.Div([html.Span(label, className="field-label"), segments], className="field")
    if declared.kind == "slider":  # a script of the page's own draws it
        slider = html.Div(id=f"slider-{declared.key}", className="slider")
        return html.Div([html.Span(label, className="field-label"), slider], className="field")
    if declared.kind == "multiple":
        return dmc.MultiSelect(
            **shared,
            label=label,
            searchable=True,
            clearable=True,
            styles={
                "wrapper": {"minWidth": declared.width, "maxWidth": 420},
                "inputField": {"width": 20, "minWidth": 20},
            },
            clearButtonProps={"aria-label": "Clear"},
        )
    return dmc.Select(
        **shared,
        label=label,
        styles={"wrapper": {"width": declared.width}},
        comboboxProps={"width": "max-content", "position": "bottom-start"},
        allowDeselect=False,
        searchable=declared.kind == "search",
    )


def timeline_bar(choices: Any) -> Any:
    """`assets/timeline.js` draws the slider inside `scrubber`."""
    return html.Div(
        [
            choices,
            action("", "play", description="Play through the checkpoints", className="play"),
            html.Div(
                [html.Div(id=key) for key in ("branches", "pins", "scrubber")], className="track"
            ),
            html.Output(id="moment"),
            html.Div(control(_SEED, str), className="controls"),
            menu("Display", [control(each, str) for each in _DISPLAY], "controls-menu"),
        ],
        className="timeline",
    )


def shared_choices(source: PageData, page: str) -> dict[str, Choice]:
    view, axis = source.view, source.timeline.axis
    either = axis.unit != "position" and axis.lone is None
    scales = {"log": "Log", "linear": "Linear"} if either else {"linear": "Linear"}
    bands = {
        "all": "95% over all",
        "range": "Range of seeds",
        "seeds": "95% over seeds",
        "words": "95% over words",
    }
    if source.study.translation:
        bands["words"] = "95% over sentences"
    elif source.study.arm.is_reported or page == "measures":
        bands["words"] = "The measure's own"
    elif page == "benchmarks":
        bands["words"] = "95% over items"
    several = len(source.runs) > len({run.arm for run in source.runs})
    axes = {entry.key: entry.label for entry in source.study.axes}
    arms = {name: name for name in source.study.arms}
    return {
        **(
            {"axis": Choice(axes, source.axis.key)} if axes and not source.study.is_reported else {}
        ),
        **(
            {"arm": Choice(arms, source.study.arm.name)}
            if page not in ("translation", "attention")
            else {}
        ),
        "seed": seed_choice(source.seeds, source.seed),
        "unit": Choice({unit: _UNITS[unit] for unit in source.units}, axis.unit),
        "scale": Choice(scales, axis.scale),
        "band": Choice(bands, view.band) if several else Choice({"words": bands["words"]}, "words"),
    }


def slider_data(source: PageData, marked: Sequence[int]) -> Json:
    """Checkpoints and ticks, placed from 0 to 1."""
    axis = source.timeline.axis
    runs = source.results.runs
    downloads = {c.step: c.id for c in runs[0].checkpoints if c.has_weights}
    sources = {c.step: c.source for c in runs[0].checkpoints}

    def share(place: float) -> float:
        return (place - axis.start) / (axis.end - axis.start)

    broken: dict[int | None, dict[str, None]] = {}
    for each in source.check.failures if isinstance(source.check, Check) else ():
        broken.setdefault(each.step, {}).update((verdict.rule, None) for verdict in each.verdicts)
    stops = []
    for moment in source.timeline.positions:
        others = [name_in(unit, moment) for unit in source.units if unit != axis.unit]
        stops.append(
            {
                "step": moment.step,
                "place": share(axis.place(moment)),
                "name": axis.name(moment),
                "detail": " · ".join(others) or sources.get(moment.step) or "",
                "withinChance": source.is_within_chance(moment.step),
                "marked": moment.step in marked,
                "broken": list(broken.get(moment.step, ())),
                "weights": downloads.get(moment.step),
            }
        )
    ticks = [[share(place), label] for place, label in axis.ticks().items()]
    first = next(run for run in source.runs if run.id == runs[0].run)
    return {
        "stops": stops,
        "isLone": axis.lone is not None and len(stops) == 1 and not broken,
        "ticks": ticks if stops else [],
        "run": first.label,
        "branches": _branches(source, {stop["step"]: stop["place"] for stop in stops}),
    }


def _branches(source: PageData, places: Mapping[Any, Any]) -> list[Json]:
    """One for the forks that leave from a checkpoint, with a link to where they are compared."""
    shown, leaving = {run.id for run in source.runs}, defaultdict(list)
    for run in source.study.forks:
        if run.fork and not run.error and run.fork.parent in shown and run.fork.step in places:
            leaving[run.fork.step].append((run, run.fork))
    branches = []
    for step, forks in leaving.items():
        words = [fork.word for _, fork in forks if fork.word in source.axis.targets]
        word = source.view.word if source.view.word in words else next(iter(words), None)
        view = {"axis": source.study.added_axis, "seed": forks[0][0].seed, "word": word}
        query = urlencode({key: value for key, value in view.items() if value is not None})
        branches.append(
            {
                "start": places[step],
                "end": max(places.get(fork.until, 1) for _, fork in forks),
                "label": plural(len(forks), "fork"),
                "title": "\n".join(run.label for run, _ in forks),
                "link": f"/studies/{source.study.id}/word?{query}#forks",
            }
        )
    return branches
