"""What a list shows of each study, read for all of them at once."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from textwrap import shorten
from threading import Lock
from typing import Any

from cachetools import LRUCache
from sqlalchemy import Connection, Row, func, select

from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.studies.run import Run, overall_status
from biasline.domain.studies.study import Corpus
from biasline.store.db.tables import checkpoints, corpora, results, scalars
from biasline.store.db.team_tables import findings
from biasline.store.results.signatures import SignatureCoverage, choose, definitions
from biasline.store.studies.runs import runs_by_study

_SUMMARY = 240  # characters
_KEPT: LRUCache[Hashable, list[float]] = LRUCache(1_000)
_LOCK = Lock()


def summary_fields(
    connection: Connection, rows: Sequence[Row[Any]], inputs: Mapping[str, Mapping[str, str]]
) -> list[dict[str, Any]]:
    """Those of `StudySummary`, for rows of `studies`. `inputs` are each study's axis's."""
    ids = [row.id for row in rows]
    everyone = runs_by_study(connection, ids)
    members = {key: [run for run in everyone[key] if not run.fork] for key in ids}
    accuracies = _kept_accuracies(connection, rows, members, inputs)
    review: dict[str, dict[str, int]] = defaultdict(dict)
    groups = findings.c.study, findings.c.status
    counted = select(*groups, func.count()).where(findings.c.study.in_(ids)).group_by(*groups)
    for study, status, count in connection.execute(counted):
        review[study][status] = count
    texts = select(corpora).where(corpora.c.id.in_([row.corpus for row in rows]))
    corpus = {row.id: Corpus.model_validate(row) for row in connection.execute(texts)}
    return [
        {
            **row._mapping,
            "summary": shorten(row.notes.strip().partition("\n")[0], _SUMMARY, placeholder="…"),
            "review": review[row.id],
            "status": overall_status([run.status for run in members[row.id]]),
            "corpus": corpus.get(row.corpus),
            "runs": members[row.id],
            "forks": [run for run in everyone[row.id] if run.fork],
            "imported": row.bundle is not None,
            "accuracy": accuracies[row.id],
        }
        for row in rows
    ]


def _kept_accuracies(
    connection: Connection,
    rows: Sequence[Row[Any]],
    members: Mapping[str, Sequence[Run]],
    inputs: Mapping[str, Mapping[str, str]],
) -> dict[str, list[float]]:
    """Read again only when a study has changed. What a writer sees may yet be rolled back."""
    keys = {r.id: (connection.engine, r.id, r.revision, *inputs[r.id].values()) for r in rows}
    is_writer = connection.get_execution_options().get("writes")
    with _LOCK:
        found = {study: _KEPT[key] for study, key in keys.items() if key in _KEPT and not is_writer}
    lacking = [study for study in keys if study not in found]
    gendered = {s: [r for r in members[s] if r.system and r.system.gendered] for s in lacking}
    read = _accuracies(
        connection, [r for s in lacking for r in (gendered[s] or members[s])[:1]], inputs
    )
    found |= {study: read.get(study, []) for study in lacking}
    if not is_writer:
        with _LOCK:
            _KEPT.update({keys[study]: found[study] for study in lacking})
    return found


def _accuracies(
    connection: Connection, runs: Sequence[Run], inputs: Mapping[str, Mapping[str, str]]
) -> dict[str, list[float]]:
    """By study: the probe's accuracy in one of its runs, or the share of genders right."""
    wanted, found = defaultdict(list), {}
    for run in runs:
        gendered = run.system.gendered if run.system else []
        wanted[
            (f"winomt_{gendered[0]}_accuracy", 100) if gendered else ("probe_accuracy", 1)
        ].append(run)
    for (name, whole), own in wanted.items():
        query = (
            select(checkpoints.c.run, results.c.signature, results.c.id, scalars.c.value)
            .join_from(checkpoints, results, results.c.subject == checkpoints.c.id)
            .join(scalars, scalars.c.result == results.c.id)
            .where(checkpoints.c.run.in_([run.id for run in own]), scalars.c.name == name)
            .order_by(checkpoints.c.run, checkpoints.c.step)
        )
        curves: dict[str, dict[str, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
        for key, digest, result, value in connection.execute(query).all():
            curves[key][digest][result] = value
        digests = {digest for each in curves.values() for digest in each}
        known = definitions(connection, digests, [BUILTIN.owner(name).name])
        for run in own:
            counted = (
                SignatureCoverage(d, known[d], len(c), max(c), 0) for d, c in curves[run.id].items()
            )
            for first, *_ in choose(counted, inputs[run.study]).values():
                values = curves[run.id][first.digest].values()
                found[run.study] = [value / whole for value in values if value is not None]
    return found
