"""Creating and reading studies."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, Row, insert, or_, select

from biasline.domain.axis import Axis
from biasline.domain.presets import TrainingSettings
from biasline.domain.resources import (
    Corpus,
    Page,
    Study,
    StudySummary,
    TemplateSet,
    overall_status,
)
from biasline.domain.templates import Templates
from biasline.store.database import Store
from biasline.store.rows import page_of, row_of
from biasline.store.runs import runs_of
from biasline.store.submission import submit
from biasline.store.tables import corpora, new_id, now, runs, studies
from biasline.store.timelines import read_results

BASELINE = "baseline"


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


def study_fields(name: str, axis: Axis, templates: Templates) -> dict[str, Any]:
    """The row of a new study."""
    summary = TemplateSet(
        name=templates.name, count=len(templates.sentences), digest=templates.digest()
    )
    return {
        "id": new_id("study"),
        "name": name,
        "created_at": now(),
        "axis": axis.model_dump(mode="json"),
        "templates": summary.model_dump(),
        "sentences": list(templates.sentences),
        "provenance": {},
        "revision": 0,
    }


def create_study(store: Store, new: NewStudy) -> Study:
    """Create a study with one queued run per seed, all in one transaction."""
    fields = study_fields(new.name, new.axis, new.templates)
    study, corpus = fields["id"], new_id("corpus")
    with store.write() as connection:
        connection.execute(insert(corpora).values(id=corpus, **asdict(new.corpus)))
        connection.execute(insert(studies).values(preset=new.preset, corpus=corpus, **fields))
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
            submit(store, connection, run, "train")
        return get_study(connection, study)


def get_study(connection: Connection, study: str) -> Study:
    return Study.model_validate(_fields(connection, row_of(connection, studies, study)))


def page_studies(
    connection: Connection, search: str | None, limit: int, offset: int
) -> Page[StudySummary]:
    """Newest first. `search` is looked for in the name, the corpus's name and the preset."""
    query = select(studies).outerjoin(corpora).order_by(studies.c.created_at.desc(), studies.c.id)
    for word in (search or "").split():
        columns = (studies.c.name, studies.c.preset, studies.c.id, corpora.c.name)
        query = query.where(or_(*(column.icontains(word, autoescape=True) for column in columns)))

    def summarise(row: Row[Any]) -> StudySummary:
        return StudySummary.model_validate(_fields(connection, row))

    return page_of(connection, query, limit, offset, summarise)


def _fields(connection: Connection, row: Row[Any]) -> dict[str, Any]:
    members = runs_of(connection, row.id)
    first = read_results(connection, members[:1], ["probe_accuracy"]).runs
    points = [p for run in first for p in run.series["probe_accuracy"].by_step().values()]
    return {
        **row._mapping,
        "status": overall_status([run.status for run in members]),
        "corpus": row.corpus and Corpus.model_validate(row_of(connection, corpora, row.corpus)),
        "runs": members,
        "imported": row.bundle is not None,
        "accuracy": [point.value for point in points],
    }
