"""The axes that one study is measured on, each with its templates."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import Templates
from biasline.domain.measures.rules import RuleSet
from biasline.domain.studies.study import AxisEntry, TemplateSet
from biasline.store.db.tables import study_axes
from biasline.store.studies.axes import choose_entry

_OF_STUDY = select(study_axes).filter_by(study=bindparam("study"))
_FIRST = _OF_STUDY.filter_by(position=0)


@dataclass(frozen=True)
class StudyAxis:
    """`sentences` is None where a bundle could not carry them."""

    axis: Axis
    templates: TemplateSet
    sentences: list[str] | None
    rules: RuleSet | None = None

    @classmethod
    def of(cls, axis: Axis, templates: Templates) -> "StudyAxis":
        count, digest = len(templates.sentences), templates.digest()
        summary = TemplateSet(name=templates.name, count=count, digest=digest)
        return cls(axis, summary, list(templates.sentences))

    @classmethod
    def stored(cls, row: Row[Any]) -> "StudyAxis":
        axis, templates = _parsed(json.dumps(row.axis)), TemplateSet.model_validate(row.templates)
        return cls(axis, templates, row.sentences, row.rules and RuleSet.model_validate(row.rules))

    @property
    def inputs(self) -> dict[str, str]:
        return self.axis.inputs(self.templates.digest)

    def text(self) -> Templates:
        return Templates(name=self.templates.name, sentences=tuple(self.sentences or ()))


def get_study_axis(connection: Connection, study: str, axis: str | None = None) -> StudyAxis:
    """By key or name; by default the study's first."""
    query = _FIRST
    if axis:
        key = choose_entry(entries_of(connection, study), axis, "axis of this study").key
        query = _OF_STUDY.filter_by(key=key)
    return StudyAxis.stored(connection.execute(query, {"study": study}).one())


def axis_signed(connection: Connection, study: str, inputs: Mapping[str, str]) -> Axis | None:
    """The one of its axes whose words and numbers have the hash that is in `inputs`."""
    rows = connection.execute(_OF_STUDY, {"study": study}).all()
    known = map(StudyAxis.stored, rows)
    return next((each.axis for each in known if each.inputs["axis"] == inputs["axis"]), None)


def first_axes(connection: Connection, studies: Sequence[str]) -> dict[str, StudyAxis]:
    query = select(study_axes).filter_by(position=0).where(study_axes.c.study.in_(studies))
    return {row.study: StudyAxis.stored(row) for row in connection.execute(query)}


@lru_cache(maxsize=32)
def _parsed(axis: str) -> Axis:
    """Most studies share theirs, and checking one takes longer than reading a curve."""
    return Axis.model_validate(json.loads(axis))


def entries_of(connection: Connection, study: str) -> list[AxisEntry]:
    entries = select(study_axes.c.entry).filter_by(study=study).order_by(study_axes.c.position)
    return [*map(AxisEntry.model_validate, connection.scalars(entries))]


def add_to_study(connection: Connection, study: str, new: StudyAxis) -> None:
    """The caller holds the study's lock. An axis that it has stays as it is."""
    keys = [entry.key for entry in entries_of(connection, study)]
    if (entry := AxisEntry.of(new.axis)).key not in keys:
        connection.execute(
            insert(study_axes).values(
                study=study,
                key=entry.key,
                position=len(keys),
                entry=entry.model_dump(),
                axis=new.axis.model_dump(mode="json"),
                templates=new.templates.model_dump(),
                sentences=new.sentences,
            )
        )


def store_rules(connection: Connection, study: str, axis: str, rules: RuleSet | None) -> None:
    """The caller holds the study's lock."""
    chosen = update(study_axes).filter_by(study=study, key=axis)
    connection.execute(chosen.values(rules=rules and rules.model_dump(mode="json")))
