"""Reading results along checkpoints, under one signature per measure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from biasline.domain.catalogue import CHECKPOINT_MEASURES, EMBEDDING_MEASURES, measure_of
from biasline.domain.errors import NotFoundError
from biasline.domain.resources import Run, Study
from biasline.domain.results import Array, Signature
from biasline.domain.timelines import (
    ArraySeries,
    CorpusStatistics,
    Frame,
    Point,
    RunResults,
    Series,
    StudyResults,
)
from biasline.domain.wording import as_pseudo
from biasline.store.checkpoints import list_checkpoints
from biasline.store.results import results_of
from biasline.store.study_axes import applied
from biasline.store.tables import arrays, checkpoints, results, scalars, signatures


def read_results(
    connection: Connection,
    runs: Sequence[Run],
    quantities: Sequence[str] = (),
    array_names: Sequence[str] = (),
    signature: str | None = None,
    word: str | None = None,
    inputs: Mapping[str, str] | None = None,
) -> StudyResults:
    """The named scalars and arrays of `runs`; with `word`, only that word's rows of the arrays.

    `inputs` are those of the axis; by default it is the first of the runs' study.
    Unless `signature` names one, each measure's signature is the one that covers the most
    checkpoints, and of equals the newest. So a curve changes over when a re-measuring is complete.
    """
    owners = {name: measure_of(name, "scalars") for name in quantities}
    array_owners = {name: measure_of(name, "arrays") for name in array_names}
    ids = [run.id for run in runs]
    found = _results_by_signature(
        connection, ids, {m.name for m in (*owners.values(), *array_owners.values())}
    )
    definitions = _definitions(connection, [d for options in found.values() for d in options])
    if inputs is None and runs:
        inputs = applied(connection, runs[0].study).inputs
    ours = {d for d, definition in definitions.items() if definition.agrees_with(inputs or {})}
    found = {
        measure: kept
        for measure, options in found.items()
        if (kept := {d: rows for d, rows in options.items() if d in ours or d == signature})
    }
    if signature and not any(signature in options for options in found.values()):
        raise NotFoundError(f"These runs have no such result with the signature {signature[:64]}.")
    chosen = {
        measure: signature
        if signature and signature in options
        else max(options, key=lambda digest: (len(options[digest]), options[digest][-1].id))
        for measure, options in found.items()
    }
    digests = list(chosen.values())
    scalar_rows = _rows(connection, scalars, ids, digests, quantities)
    array_rows = _rows(connection, arrays, ids, digests, array_names)

    def series(run: Run, name: str) -> Series:
        measure = owners[name]
        points = [
            Point.model_validate({**row._mapping, "k": row.k if measure.swept else None})
            for row in scalar_rows[run.id, name]
        ]
        digest = chosen.get(measure.name)
        others = sorted(set(found.get(measure.name, ())) - {digest})
        label = measure.scalars[name]
        if run.family == "masked":
            label = as_pseudo(label)
        return Series(
            measure=name, label=label, signature=digest, other_signatures=others, points=points
        )

    def array_series(run: Run, name: str) -> ArraySeries:
        measure = array_owners[name]
        frames = [_frame(row, word) for row in array_rows[run.id, name]]
        digest = chosen.get(measure.name)
        return ArraySeries(name=name, label=measure.arrays[name], signature=digest, frames=frames)

    stored = {run.id: list_checkpoints(connection, run.id) for run in runs}

    def complete(run: Run) -> bool:
        """A sweep that was cancelled or failed does not make a run's curves incomplete."""
        # An imported run's probes are all there long before its slow measures.
        measures = EMBEDDING_MEASURES if run.model else CHECKPOINT_MEASURES
        everywhere = [name for name, m in owners.items() if m.name in measures]
        counts = {len(scalar_rows[run.id, name]) for name in everywhere}
        planned = run.timetable and run.timetable.checkpoints
        if run.model:
            return not run.open and (run.status == "finished" or counts <= {len(stored[run.id])})
        return run.status == "finished" or counts == {planned}

    # Results need not arrive in the order of their steps.
    newest = [
        max(found[measure][digest], key=lambda row: (row.step, row.id))
        for measure, digest in chosen.items()
    ]
    return StudyResults(
        runs=[
            RunResults(
                run=run.id,
                seed=run.seed,
                arm=run.arm,
                clock=run.clock,
                complete=complete(run),
                checkpoints=stored[run.id],
                series={name: series(run, name) for name in owners},
                arrays={name: array_series(run, name) for name in array_owners},
            )
            for run in runs
        ],
        signatures={digest: definitions[digest] for digest in digests},
        missing={role: words for row in newest for role, words in row.missing.items()},
        warnings=list(
            dict.fromkeys(
                warning
                for row in newest
                for warning in row.warnings
                if row.measure in CHECKPOINT_MEASURES or row.measure.startswith("winomt_")
            )
        ),
    )


def _frame(row: Row[Any], word: str | None) -> Frame:
    labels, values = row.labels, Array.unpack(row).values
    if word is not None:
        kept = [index for index, label in enumerate(labels) if label == word]
        labels, values = [word] * len(kept), values[kept]
    return Frame.model_validate({**row._mapping, "labels": labels, "values": values.tolist()})


def _results_by_signature(
    connection: Connection, runs: Sequence[str], measures: set[str]
) -> dict[str, dict[str, list[Row[Any]]]]:
    """Measure → signature → its results, oldest first."""
    query = (
        select(results, signatures.c.measure, checkpoints.c.step)
        .select_from(results)
        .join(signatures)
        .join(checkpoints, checkpoints.c.id == results.c.subject)
        .where(checkpoints.c.run.in_(runs), signatures.c.measure.in_(measures))
        .order_by(results.c.id)
    )
    found: dict[str, dict[str, list[Row[Any]]]] = {}
    for row in connection.execute(query):
        found.setdefault(row.measure, {}).setdefault(row.signature, []).append(row)
    return found


def _rows(
    connection: Connection,
    table: Table,
    runs: Sequence[str],
    digests: Sequence[str],
    names: Sequence[str],
) -> dict[tuple[str, str], list[Row[Any]]]:
    """(run, quantity) → rows in the order of their steps."""
    grouped = defaultdict(list)
    if names:
        moment = (checkpoints.c.run, checkpoints.c.step, checkpoints.c.tokens, checkpoints.c.epoch)
        query = (
            select(table, *moment)
            .select_from(checkpoints)
            .join(results, results.c.subject == checkpoints.c.id)
            .join(table, table.c.result == results.c.id)
            .where(checkpoints.c.run.in_(runs), results.c.signature.in_(digests))
            .where(table.c.name.in_(names))
            .order_by(checkpoints.c.step, *table.primary_key)
        )
        for row in connection.execute(query):
            grouped[row.run, row.name].append(row)
    return grouped


def _definitions(connection: Connection, digests: Sequence[str]) -> dict[str, Signature]:
    rows = connection.execute(select(signatures).where(signatures.c.digest.in_(digests)))
    return {row.digest: Signature.model_validate(row.definition) for row in rows}


def read_corpus_statistics(connection: Connection, study: Study) -> CorpusStatistics | None:
    stored = results_of(connection, study.corpus.id) if study.corpus else ()
    inputs = study.inputs
    ours = [result for result in stored if result.signature.agrees_with(inputs)]
    return CorpusStatistics.of(ours[-1]) if ours else None
