"""Drawing a page's charts on the server, as the browser shows them, for findings and reports."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from biasline.client import Client
from biasline.dashboard.components.study_header import cautions, import_notes, stamp
from biasline.dashboard.pages.study.frame import pages_of, terms
from biasline.dashboard.study_page import Card, Content, Source, StudyPage
from biasline.dashboard.view import parse_view
from biasline.domain.errors import NotFoundError, unknown_name
from biasline.domain.resources import Moment
from biasline.domain.review import Drawing, Place
from biasline.figures.chart import Chart, Json, Scene
from biasline.reports.methods import methods_paragraph

_MOVING_DEFAULTS = ("left", "other_step", "word", "words", "trace", "baseline", "variant", "lang")
_TALLEST = 860


class Illustrator:
    def __init__(self, api_url: str) -> None:
        self._secret: ContextVar[str | None] = ContextVar("secret", default=None)
        self._client = Client(api_url, self._secret.get)

    def draw(
        self, place: Place, keys: Sequence[str], secret: str | None
    ) -> dict[str, Drawing | str]:
        """Each chart with the caller's rights, or else why it shows nothing."""
        token = self._secret.set(secret)
        try:
            view = parse_view(place.view)
            study = self._client.on_axis(view.axis).study(place.study)
            if (page := pages_of(study).get(place.page)) is None:
                raise NotFoundError(unknown_name("page", place.page, pages_of(study)))
            cards = {card.key: card for card in page.cards}
            for key in set(keys) - cards.keys():
                raise NotFoundError(unknown_name("chart", key, cards))
            source = page.source(self._client, study, view)
            drawn = _Page(place, page, source, page.content(source))
        finally:
            self._secret.reset(token)
        return {key: drawn.drawing(cards[key]) for key in keys}


class _Page:
    def __init__(self, place: Place, page: StudyPage, source: Source, content: Content) -> None:
        self.source, self.content = source, content
        self.moment = _stop(
            source.timeline.moments, content.default_step if place.step is None else place.step
        )
        # Whatever follows a growing study is named, so that the view stays what it is now.
        named: Json = {
            key: content.choices[key].value for key in _MOVING_DEFAULTS if key in content.choices
        }
        named |= {"step": self.moment and self.moment.step}
        named |= {"axis": source.axis.key} if source.view.axis else {}
        named = {
            key: value or ("" if key == "words" else value)
            for key, value in named.items()
            if value is not None
        }
        self.params = [
            (k, v) for k, v in parse_qsl(place.view, keep_blank_values=True) if k not in named
        ]
        self.view = urlencode([*self.params, *named.items()], doseq=True)
        self.runs = source.runs
        own = {key: s for key, s in source.results.signatures.items() if s.measure in page.measures}
        corpus = source.corpus() if "corpus" in page.measures else None
        own |= {corpus.signature.digest(): corpus.signature} if corpus else {}
        self.signatures = own
        self.studies = [(source.study, self.runs, own)]
        if content.other:
            other, results = content.other
            theirs = {k: s for k, s in results.signatures.items() if s.measure in page.measures}
            runs = [run for run in other.runs if run.id in {r.run for r in results.runs}]
            if other.id != source.study.id:
                self.studies.append((other, runs, theirs))
            self.runs, self.signatures = (
                self.runs + [r for r in runs if r not in self.runs],
                own | theirs,
            )

    def drawing(self, card: Card) -> Drawing | str:
        source, content, words = self.source, self.content, terms(self.source.study)
        chart, step = content.charts[card.key], self.moment.step if self.moment else -1
        own = Scene() if chart.scenes is None else chart.scenes.get(step)
        if own is None or not (rows := chart.base.rows + own.rows):
            return chart.empty
        at = source.timeline.axis.name(self.moment) if chart.scenes and self.moment else None
        parts = (content.stamp or stamp(source.study, source.seed), at)
        is_chart, width = card.kind == "chart", len(chart.columns)
        other = content.other[0].id if content.other else None
        noise = [f"At {at} the probe is within chance, so the biases shown may be noise."]
        noise *= bool(at) and source.is_within_chance(step)
        title, note = chart.title or words(card.title), f"{own.note} {chart.base.note}".strip()
        return Drawing(
            title=title,
            explanation=words(card.how_to_read),
            note=note,
            source="; ".join(filter(None, parts)),
            cautions=noise + cautions(source, content.notes) + import_notes(source)[:10],
            figure=self._figure(card.key, chart, step) if is_chart else None,
            height=min(card.height or 0, _TALLEST),
            columns=list(chart.columns),
            digits=None if is_chart else chart.layout["digits"],
            rows=_plain(self._sorted(card.key, [[*r, *[None] * (width - len(r))] for r in rows])),
            view=self.view,
            runs=[run.id for run in self.runs],
            other_study=None if other == source.study.id else other,
            signatures=self.signatures,
            methods=self._methods(card, title, at, note),
        )

    def _methods(self, card: Card, title: str, at: str | None, note: str) -> str:
        """How its numbers were made, and then what it shows of them."""
        paragraphs = [
            methods_paragraph(
                study,
                runs,
                [s for s in signed.values() if s.measure in (card.measures or [s.measure])],
            )
            for study, runs, signed in self.studies
        ]
        if len(paragraphs) > 1:
            paragraphs = [f"{side}: {text}" for side, text in zip("AB", paragraphs, strict=True)]
        kind = "figure" if card.kind == "chart" else "table"
        shown = f"The {kind} is “{title}”" + f", at {at}" * bool(at) + "."
        parts = (*paragraphs, shown, self.content.methods.get(card.key), note)
        return " ".join(filter(None, parts))

    def _sorted(self, key: str, rows: list[list[Any]]) -> list[list[Any]]:
        """As the grid sorts them, where an empty cell is the smallest."""
        orders = ((column, way) for column in range(len(rows[0])) for way in ("asc", "desc"))
        for column, way in orders:
            if ("sort", f"{key}:{column}:{way}") in self.params:
                return sorted(rows, key=partial(_rank, column), reverse=way == "desc")
        return rows

    def _figure(self, key: str, chart: Chart, step: int) -> Json:
        """With the zoom and the hidden curves that `assets/cards.js` keeps in the address."""
        figure: Json = _plain(chart.figure(step))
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


def _stop(moments: Sequence[Moment], step: int | None) -> Moment | None:
    if step is None:
        return moments[-1] if moments else None
    return min(moments, key=lambda moment: abs(moment.step - step), default=None)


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
