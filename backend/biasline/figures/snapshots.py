"""Drawing a page's charts on the server, as the browser shows them, for findings and reports."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from biasline.domain.errors import NotFoundError, unknown_name
from biasline.domain.studies.run import TrainingPosition
from biasline.domain.team.review import ChartSnapshot, Place
from biasline.figures.chart import Chart, Json, Scene
from biasline.figures.methods import methods_of_chart
from biasline.figures.pages.base import Card, Content, PageData, StudyPage
from biasline.figures.pages.captions import caption_of
from biasline.figures.pages.cautions import cautions, import_notes
from biasline.figures.pages.reader import Reader
from biasline.figures.pages.registry import pages_of, terms
from biasline.figures.pages.url_state import parse_view
from biasline.reports.methods.references import plugin_references

_MOVING_DEFAULTS = (
    *("x", "y", "map", "left", "other_seed", "other_step", "word", "words", "trace"),
    *("baseline", "variant", "lang", "measure", "quantity", "values", "arms", "quality"),
    *("benchmark", "score", "since", "until", "listed", "revert", "at", "ranking"),
)
_TALLEST = 860


def draw_charts(
    reader: Reader, place: Place, keys: Sequence[str], with_omitted: bool = True
) -> dict[str, ChartSnapshot | str]:
    """Each chart, or else why it shows nothing."""
    view = parse_view(place.view)
    study = reader.on_axis(view.axis).study(place.study).on_arm(view.arm)
    if (page := pages_of(study).get(place.page)) is None:
        raise NotFoundError(unknown_name("page", place.page, pages_of(study)))
    cards = {card.key: card for card in page.cards}
    for key in set(keys) - cards.keys():
        raise NotFoundError(unknown_name("chart", key, cards))
    source = page.source(reader, study, view)
    drawn = _Page(place, page, source, page.content(source))
    shown = (key for key in keys if with_omitted or not drawn.content.charts[key].omitted)
    return {key: drawn.drawing(cards[key]) for key in shown}


class _Page:
    def __init__(self, place: Place, page: StudyPage, source: PageData, content: Content) -> None:
        self.source, self.content = source, content
        self.position = _stop(
            source.timeline.positions, content.default_step if place.step is None else place.step
        )
        # Whatever follows a growing study is named, so that the view stays what it is now.
        named: Json = {
            key: content.choices[key].value for key in _MOVING_DEFAULTS if key in content.choices
        }
        named |= {"step": self.position and self.position.step}
        named |= {"axis": source.axis.key} if source.view.axis else {}
        named = {
            key: value or ("" if key in ("words", "arms") else value)
            for key, value in named.items()
            if value is not None
        }
        self.params = [
            (k, v) for k, v in parse_qsl(place.view, keep_blank_values=True) if k not in named
        ]
        self.view = urlencode([*self.params, *named.items()], doseq=True)

    def drawing(self, card: Card) -> ChartSnapshot | str:
        source, content, words = self.source, self.content, terms(self.source.study)
        chart, step = content.charts[card.key], self.position.step if self.position else -1
        own = Scene() if chart.scenes is None else chart.scenes.get(step)
        if own is None or not (rows := chart.base.rows + own.rows):
            return chart.empty
        caption = caption_of(source, content, card.key)
        at = source.timeline.axis.name(self.position) if caption.dated and self.position else None
        is_chart, width = card.kind == "chart", len(chart.columns)
        other = content.other.study.id if content.other else None
        noise = [f"At {at} the probe is within chance, so embedding biases may be noise."]
        noise *= bool(at) and source.is_within_chance(step)
        title, note = chart.title or words(card.title), f"{own.note} {chart.base.note}".strip()
        sides, sections, methods = methods_of_chart(source, content, card, rows, at)
        return ChartSnapshot(
            title=title,
            explanation=words(card.how_to_read),
            note=note,
            source=caption.at(at),
            cautions=noise
            + cautions(source, content.notes + content.remarks)
            + import_notes(source)[:10],
            figure=self._figure(card.key, chart, step) if is_chart else None,
            height=min(chart.height or card.height or 0, _TALLEST),
            columns=list(chart.columns),
            digits=None if is_chart else chart.layout["digits"],
            rows=_plain(self._sorted(card.key, [[*r, *[None] * (width - len(r))] for r in rows])),
            view=self.view,
            runs=list(dict.fromkeys(run.id for side in sides for run in side.runs)),
            other_study=None if other == source.study.id else other,
            signatures={key: s for side in sides for key, s in side.signatures.items()},
            references=[
                w for s in sides for w in plugin_references(s.study, s.signatures.values())
            ],
            methods=methods,
            sections=sections,
        )

    def _sorted(self, key: str, rows: list[list[Any]]) -> list[list[Any]]:
        """As the grid sorts them, where an empty cell is the smallest."""
        orders = ((column, way) for column in range(len(rows[0])) for way in ("asc", "desc"))
        for column, way in orders:
            if ("sort", f"{key}:{column}:{way}") in self.params:
                return sorted(rows, key=partial(_rank, column), reverse=way == "desc")
        return rows

    def _figure(self, key: str, chart: Chart, step: int) -> Json:
        """With the zoom and the hidden curves that `assets/cards.js` keeps in the address."""
        figure: Json = _plain(chart.figure(step) | {"narrow": chart.narrow})
        for name, value in self.params:
            card, _, rest = value.partition(":")
            if name == "hide" and card == key:
                for trace in figure["data"]:
                    if trace.get("legendgroup", trace.get("name")) == rest:
                        trace["visible"] = "legendonly"
            axis, *ends = rest.split(":")
            if name == "zoom" and card == key and axis[1:5] == "axis" and axis in figure["layout"]:
                figure["layout"][axis] |= _range(ends)
        return figure


def _rank(column: int, row: list[Any]) -> tuple[bool, bool, Any]:
    value = row[column]
    return value is not None, isinstance(value, str), 0 if value is None else value


def _stop(positions: Sequence[TrainingPosition], step: int | None) -> TrainingPosition | None:
    if step is None:
        return positions[-1] if positions else None
    return min(positions, key=lambda position: abs(position.step - step), default=None)


def _range(ends: Sequence[str]) -> Json:
    try:
        low, high = map(float, ends)
    except ValueError:
        return {}
    return {"range": [low, high], "autorange": False} if math.isfinite(low + high) else {}


def _plain(value: Any) -> Any:
    """As JSON has it: lists for tuples, and Python's numbers for NumPy's."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if hasattr(value, "item") else value
