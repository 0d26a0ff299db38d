"""The axes that one study is measured on, each with its templates."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import Templates
from biasline.domain.studies.study import AxisEntry, TemplateSet
from biasline.store.db.queries import row_of
from biasline.store.db.tables import studies, study_axes
from biasline.store.studies.axes import choose_entry


@dataclass(frozen=True)
class StudyAxis:
    """`sentences` is None where a bundle could not carry them."""

    axis: Axis
    templates: TemplateSet
    sentences: list[str] | None

    @classmethod
    def of(cls, axis: Axis, templates: Templates) -> "StudyAxis":
        count, digest = len(templates.sentences), templates.digest()
        summary = TemplateSet(name=templates.name, count=count, digest=digest)
        return cls(axis, summary, list(templates.sentences))

    @classmethod
    def stored(cls, row: Row[Any]) -> "StudyAxis":
        """From a row of `studies` or of `study_axes`."""
        axis = _parsed(json.dumps(row.axis))
        return cls(axis, TemplateSet.model_validate(row.templates), row.sentences)

    @property
    def inputs(self) -> dict[str, str]:
        return self.axis.inputs(self.templates.digest)

    def text(self) -> Templates:
        return Templates(name=self.templates.name, sentences=tuple(self.sentences or ()))

    def columns(self) -> dict[str, Any]:
        """As `studies` and `study_axes` both have them."""
        axis, templates = self.axis.model_dump(mode="json"), self.templates.model_dump()
        return {"axis": axis, "templates": templates, "sentences": self.sentences}


def get_study_axis(connection: Connection, study: str, axis: str | None = None) -> StudyAxis:
    """By key or name; by default the study's first."""
    row = row_of(connection, studies, study)
    if axis:
        first, *_ = entries = entries_of(connection, study, StudyAxis.stored(row).axis)
        if (key := choose_entry(entries, axis, "axis of this study").key) != first.key:
            row = connection.execute(select(study_axes).filter_by(study=study, key=key)).one()
    return StudyAxis.stored(row)


@lru_cache(maxsize=32)
def _parsed(axis: str) -> Axis:
    """Most studies share theirs, and checking one takes longer than reading a curve."""
    return Axis.model_validate(json.loads(axis))


def entries_of(connection: Connection, study: str, first: Axis) -> list[AxisEntry]:
    added = select(study_axes.c.entry).filter_by(study=study).order_by(study_axes.c.position)
    return [AxisEntry.of(first), *map(AxisEntry.model_validate, connection.scalars(added))]


def add_to_study(connection: Connection, study: str, new: StudyAxis) -> None:
    """The caller holds the study's lock. An axis that it has stays as it is."""
    keys = [
        entry.key for entry in entries_of(connection, study, get_study_axis(connection, study).axis)
    ]
    if (entry := AxisEntry.of(new.axis)).key not in keys:
        row = {"study": study, "key": entry.key, "position": len(keys), "entry": entry.model_dump()}
        connection.execute(insert(study_axes).values(row | new.columns()))
