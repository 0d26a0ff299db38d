"""Reading results along checkpoints, under one signature per measure."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, Table, Text, cast, select

from biasline.domain.formatting import as_pseudo
from biasline.domain.measures.catalogue import BUILTIN, CHECKPOINT_MEASURES, EMBEDDING_MEASURES
from biasline.domain.measures.series import (
    ArraySeries,
    CorpusStatistics,
    Frame,
    Point,
    RunResults,
    Series,
    StudyResults,
)
from biasline.domain.studies.study import Run, Study
from biasline.store.db.tables import arrays, checkpoints, results, scalars
from biasline.store.results.results import results_of
from biasline.store.results.signatures import SignatureCoverage, choose, signature_coverage
from biasline.store.results.versions import older_notices, older_reason, versions_of
from biasline.store.studies.checkpoints import checkpoints_of, count_checkpoints
from biasline.store.studies.measures import catalogue_of
from biasline.store.studies.study_axes import get_study_axis

_POINTS = TypeAdapter(list[Point])
_POSITION = (checkpoints.c.step, checkpoints.c.tokens, checkpoints.c.epoch)
_OLDER = " (older version)"
_DOUBTED = {"value": None, "low": None, "high": None, "reason": "it is being measured again"}


def read_results(
    connection: Connection,
    runs: Sequence[Run],
    quantities: Sequence[str] = (),
    array_names: Sequence[str] = (),
    signature: str | None = None,
    word: str | None = None,
    inputs: Mapping[str, str] | None = None,
    with_checkpoints: bool = True,
    with_older: bool = True,
    with_doubted: bool = True,
) -> StudyResults:
    """The named scalars and arrays of `runs`; with `word`, only that word's rows of the arrays.

    `inputs` are those of the axis; by default it is the first of the runs' study. Without older
    results, or those that wait to be measured again, their points are null and say why.
    """
    catalogue = catalogue_of(connection, runs[0].study) if runs else BUILTIN
    owners = {name: catalogue.owner(name) for name in quantities}
    array_owners = {name: catalogue.owner(name, "arrays") for name in array_names}
    ids = [run.id for run in runs]
    found = signature_coverage(
        connection, ids, {m.name for m in (*owners.values(), *array_owners.values())}
    )
    if inputs is None and runs:
        inputs = get_study_axis(connection, runs[0].study).inputs
    options = choose(found, inputs or {}, signature)
    chosen = {measure: first for measure, (first, *_) in options.items()}
    versions = versions_of(connection, catalogue, runs, options)
    for name, each in versions.items():
        # What can no longer be measured again does not hold the curve at the older version.
        if each.current and chosen[name].digest != signature:
            if not (with_older and each.can_be_measured):
                chosen[name] = each.current[0]
        elif not with_older:
            del chosen[name]
    digests = {measure: tally.digest for measure, tally in chosen.items()}
    older = {
        name
        for name, tally in chosen.items()
        if catalogue.is_older(tally.signature, runs[0].family)
    }

    points: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for name, measure in owners.items():
        columns = (scalars.c.k, scalars.c.value, scalars.c.low, scalars.c.high, scalars.c.reason)
        is_swept = bool(measure.output(name).dims)
        asked = (*columns, results.c.doubted, checkpoints.c.weights)
        rows = _rows(connection, scalars, asked, ids, digests.get(measure.name), name)
        for key, step, tokens, epoch, k, value, low, high, reason, doubted, weights in rows:
            point = {"step": step, "tokens": tokens, "epoch": epoch, "value": value, "low": low}
            point["high"], point["reason"], point["k"] = high, reason, k if is_swept else None
            if doubted and weights and not with_doubted:
                point |= _DOUBTED
            points[key, name].append(point)
        if not with_older and measure.name in versions and not is_swept:
            _add_reasons(points, name, runs[0].study, versions[measure.name].behind)
    frames: dict[tuple[str, str], list[Frame]] = defaultdict(list)
    for name, measure in array_owners.items():
        texts = (cast(arrays.c[key], Text) for key in ("labels", "columns", "shape"))
        packed = (*texts, arrays.c.dtype, arrays.c.data)
        for row in _rows(connection, arrays, packed, ids, digests.get(measure.name), name):
            frames[row[0], name].append(_frame(row, word, measure.output(name).columns))

    def series(run: Run, name: str) -> Series:
        measure = owners[name]
        label = measure.scalars[name] + _OLDER * (measure.name in older)
        own = chosen.get(measure.name)
        return Series(
            measure=name,
            label=as_pseudo(label) if run.family == "masked" else label,
            signature=digests.get(measure.name),
            other_signatures=sorted(t.digest for t in options.get(measure.name, ()) if t != own),
            older=measure.name in older,
            method=catalogue.method_of(own.signature, run.family) if own else None,
            points=_POINTS.validate_python(points[run.id, name]),
        )

    def array_series(run: Run, name: str) -> ArraySeries:
        measure = array_owners[name]
        return ArraySeries(
            name=name,
            label=measure.arrays[name] + _OLDER * (measure.name in older),
            signature=digests.get(measure.name),
            older=measure.name in older,
            frames=frames[run.id, name],
        )

    def complete(run: Run) -> bool:
        """A sweep that was cancelled or failed does not make a run's curves incomplete."""
        # An imported run's probes are all there long before its slow measures.
        measures = EMBEDDING_MEASURES if run.model else CHECKPOINT_MEASURES
        everywhere = [name for name, m in owners.items() if m.name in measures]
        counts = {len(points[run.id, name]) for name in everywhere}
        planned = run.timetable and run.timetable.checkpoints
        if run.model:
            return not run.open and (
                run.status == "finished" or counts <= {count_checkpoints(connection, run.id)}
            )
        return run.status == "finished" or counts == {planned}

    stored = checkpoints_of(connection, ids if with_checkpoints else [])
    newest = _newest(connection, ids, chosen)
    return StudyResults(
        runs=[
            RunResults(
                run=run.id,
                seed=run.seed,
                arm=run.arm,
                clock=run.clock,
                complete=complete(run),
                checkpoints=stored.get(run.id, []),
                series={name: series(run, name) for name in owners},
                arrays={name: array_series(run, name) for name in array_owners},
            )
            for run in runs
        ],
        signatures={tally.digest: tally.signature for tally in chosen.values()},
        missing={role: words for row in newest.values() for role, words in row.missing.items()},
        older=[name for name, each in versions.items() if each.can_be_measured],
        warnings=(older_notices(runs[0].study, versions, older) if versions else [])
        + list(
            dict.fromkeys(
                warning
                for measure, row in newest.items()
                for warning in row.warnings
                if measure in catalogue.at_every_checkpoint or measure.startswith("winomt_")
            )
        ),
    )


read_values = partial(read_results, with_checkpoints=False)
"""For those who have no use for the lists of checkpoints."""
read_to_check = partial(read_results, with_older=False, with_doubted=False)
"""Only what no one has reason to think wrong."""


def _add_reasons(
    points: Mapping[tuple[str, str], list[dict[str, Any]]],
    name: str,
    study: str,
    behind: Sequence[Row[Any]],
) -> None:
    """A null point for each checkpoint that has only an older result."""
    for row in behind:
        position = {"step": row.step, "tokens": row.tokens, "epoch": row.epoch}
        reason = older_reason(study, has_weights=row.weights is not None)
        points[row.run, name].append({**position, "value": None, "reason": reason})
    for run in {row.run for row in behind}:
        points[run, name].sort(key=lambda point: point["step"])


def _frame(row: Row[*tuple[Any, ...]], word: str | None, declared: Sequence[str]) -> Frame:
    _, step, tokens, epoch, names, columns, shape, dtype, data = row
    labels, values = _decoded(names), np.frombuffer(data, dtype).reshape(_decoded(shape))
    if word is not None:
        kept = [index for index, label in enumerate(labels) if label == word]
        labels, values = (word,) * len(kept), values[kept]
    named = {"labels": [*labels], "columns": [*(_decoded(columns) or declared)]}
    return Frame(step=step, tokens=tokens, epoch=epoch, **named, values=values.tolist())


@lru_cache(maxsize=32)
def _decoded(text: str) -> tuple[Any, ...]:
    """Nearly every checkpoint has the labels of the one before."""
    return tuple(json.loads(text))


def _rows(
    connection: Connection,
    table: Table,
    columns: Sequence[Any],
    runs: Sequence[str],
    digest: str | None,
    name: str,
) -> Iterator[Row[*tuple[Any, ...]]]:
    """The run, the position and `columns`, in the order of each run's steps."""
    if digest:
        query = (
            select(checkpoints.c.run, *_POSITION, *columns)
            .select_from(checkpoints)
            .join(results, results.c.subject == checkpoints.c.id)
            .join(table, table.c.result == results.c.id)
            .where(checkpoints.c.run.in_(runs), results.c.signature == digest, table.c.name == name)
            .order_by(checkpoints.c.run, checkpoints.c.step, *table.primary_key)
        )
        for rows in connection.execute(query).partitions(500):
            yield from rows


def _newest(
    connection: Connection, runs: Sequence[str], chosen: Mapping[str, SignatureCoverage]
) -> dict[str, Row[Any]]:
    """Each measure's result at its last step; results need not arrive in that order."""
    query = (
        select(results.c.signature, checkpoints.c.step, results.c.missing, results.c.warnings)
        .join_from(checkpoints, results, results.c.subject == checkpoints.c.id)
        .where(checkpoints.c.run.in_(runs))
        .where(checkpoints.c.step.in_({tally.last_step for tally in chosen.values()}))
        .where(results.c.signature.in_([tally.digest for tally in chosen.values()]))
    )
    rows = {(r.signature, r.step): r for r in connection.execute(query.order_by(results.c.id))}
    return {measure: rows[tally.digest, tally.last_step] for measure, tally in chosen.items()}


def read_corpus_statistics(connection: Connection, study: Study) -> CorpusStatistics | None:
    stored = results_of(connection, study.corpus.id) if study.corpus else ()
    inputs = study.inputs
    ours = [result for result in stored if result.signature.agrees_with(inputs)]
    return CorpusStatistics.of(ours[-1]) if ours else None
