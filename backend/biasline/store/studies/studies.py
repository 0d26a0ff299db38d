"""Creating and reading studies."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, Row, Text, cast, insert, or_, select, update

from biasline.domain.axes.axis import Axis
from biasline.domain.axes.templates import Templates
from biasline.domain.errors import NotFoundError
from biasline.domain.jobs import RunTask
from biasline.domain.presets import TrainingSettings
from biasline.domain.responses import Page
from biasline.domain.studies.run import BASELINE
from biasline.domain.studies.study import Study, StudySummary
from biasline.domain.team.review import StudyState
from biasline.store.db.engine import Store
from biasline.store.db.queries import insert_new, page_of, row_of
from biasline.store.db.tables import corpora, new_id, now, runs, studies
from biasline.store.queue.submit import submit
from biasline.store.studies.axes import add_axis
from biasline.store.studies.leading_gap import leading_gap
from biasline.store.studies.listing import summary_fields
from biasline.store.studies.measures import add_measures, added_measures, find_offered
from biasline.store.studies.study_axes import (
    StudyAxis,
    add_to_study,
    entries_of,
    first_axes,
    get_study_axis,
)


@dataclass(frozen=True)
class NewCorpus:
    """Has the blob of each part, or else the `source` that a worker is to fetch them from."""

    name: str
    generated: bool = False
    selected: bool = False
    licence: str | None = None
    parts: dict[str, str] | None = None
    source: dict[str, Any] | None = None


@dataclass(frozen=True)
class NewStudy:
    name: str
    preset: str
    settings: TrainingSettings
    seeds: Sequence[int]
    corpus: NewCorpus
    axis: Axis
    templates: Templates
    measures: Sequence[str] = ()


def add_study(connection: Connection, name: str, axis: StudyAxis, **fields: Any) -> str | None:
    """A study with its first axis and no runs. None if its `key` is taken."""
    row = {
        "id": new_id("study"),
        "name": name,
        "created_at": now(),
        "provenance": {},
        "revision": 0,
    }
    study: str | None = insert_new(connection, studies, **row | fields)
    if study:
        add_to_study(connection, study, axis)
    return study


def create_study(store: Store, new: NewStudy) -> Study:
    """Create a study with one queued run per seed, all in one transaction."""
    with store.write() as connection:
        axis, corpus = StudyAxis.of(add_axis(connection, new.axis), new.templates), new_id("corpus")
        connection.execute(insert(corpora).values(id=corpus, **asdict(new.corpus)))
        study = add_study(connection, new.name, axis, preset=new.preset, corpus=corpus) or ""
        add_measures(connection, study, find_offered(connection, new.measures))
        for seed in new.seeds:
            run = new_id("run")
            connection.execute(
                insert(runs).values(
                    id=run,
                    study=study,
                    name=f"{new.name}, seed {seed}",
                    seed=seed,
                    arm=BASELINE,
                    status="queued",
                    settings=new.settings.model_dump(),
                )
            )
            submit(store, connection, run, RunTask(kind="train"))
        return get_study(connection, study)


def get_study(connection: Connection, study: str, axis: str | None = None) -> Study:
    """On the one of its axes that `axis` names; by default its first."""
    row = require_study(connection, study)
    chosen = get_study_axis(connection, study, axis)
    return Study.model_validate(
        summary_fields(connection, [row], {study: chosen.inputs})[0]
        | {
            "axis": chosen.axis,
            "templates": chosen.templates,
            "axes": [] if row.translation else entries_of(connection, study),
            "guard": chosen.rules,
            "measures": added_measures(connection, study),
        }
    )


def lock_study(connection: Connection, study: str) -> None:
    """Raise its revision, which makes other changes to it wait for this transaction."""
    raised = update(studies).filter_by(id=require_study(connection, study).id, deleted_at=None)
    if not connection.execute(raised.values(revision=studies.c.revision + 1)).rowcount:
        require_study(connection, study)


def require_study(connection: Connection, study: str) -> Row[Any]:
    row = row_of(connection, studies, study)
    if row.deleted_at:
        raise NotFoundError(f"The study {row.name!r} is deleted; restore it on the Studies page.")
    return row


def page_studies(
    connection: Connection,
    search: str | None,
    limit: int,
    offset: int,
    state: StudyState = "active",
) -> Page[StudySummary]:
    """Newest first. `search` is looked for in the name, tags, notes, corpus and preset."""
    query = select(studies).outerjoin(corpora).order_by(studies.c.created_at.desc(), studies.c.id)
    query = query.where(studies.c.deleted_at.is_not(None) == (state == "deleted"))
    if state != "deleted":
        query = query.where(studies.c.archived == (state == "archived"))
    for word in (search or "").split():
        columns = (studies.c.name, studies.c.notes, studies.c.preset, studies.c.id, corpora.c.name)
        tagged = cast(studies.c.tags, Text).icontains(json.dumps(word)[1:-1], autoescape=True)
        query = query.where(or_(tagged, *(c.icontains(word, autoescape=True) for c in columns)))

    page = page_of(connection, query, limit, offset, lambda row: row)
    axes = first_axes(connection, [row.id for row in page.items])
    fields = summary_fields(
        connection, page.items, {key: each.inputs for key, each in axes.items()}
    )
    items = [StudySummary.model_validate(each) for each in fields]
    items = [s.model_copy(update={"gap": leading_gap(connection, s, axes[s.id])}) for s in items]
    return Page(items=items, total=page.total, limit=limit, offset=offset)
