"""Reading results along checkpoints, under one signature per measure."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, select

from biasline.analysis.jackknife import Jackknife
from biasline.domain.formatting import as_pseudo
from biasline.domain.measures.catalogue import BUILTIN, CHECKPOINT_MEASURES, EMBEDDING_MEASURES
from biasline.domain.measures.gaps import GAPS
from biasline.domain.measures.results import Array
from biasline.domain.measures.series import (
    ArraySeries,
    CorpusStatistics,
    Frame,
    Point,
    RunResults,
    Series,
    StudyResults,
)
from biasline.domain.reported.values import signature_of
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.store.db.tables import checkpoints, results
from biasline.store.results.points import add_nulls, read_points
from biasline.store.results.reported import reported_points
from biasline.store.results.results import results_of
from biasline.store.results.rows import Rows
from biasline.store.results.signatures import SignatureCoverage, choose, signature_coverage
from biasline.store.results.versions import (
    LATER_MEASURES,
    MARKERS,
    older_notices,
    older_reason,
    partial_notices,
    partial_reason,
    partly_measured,
    versions_of,
)
from biasline.store.studies.checkpoints import checkpoints_of, count_checkpoints
from biasline.store.studies.measures import catalogue_of
from biasline.store.studies.study_axes import axis_signed, get_study_axis

_POINTS = TypeAdapter(list[Point])
_OLDER = " (older version)"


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
    paired: bool = False,
    steps: Collection[int] | Literal["last"] | None = None,
    most_points: int | None = None,
) -> StudyResults:
    """The named scalars and arrays of `runs`; with `word`, only that word's rows of the arrays.

    `inputs` are those of the axis; by default it is the first of the runs' study. Without older
    results, or those that wait to be measured again, their points are null and say why. Points
    that are to be `paired` get their deviations, as those of a pooled quantity always do. A
    logged curve is thinned to about `most_points`.
    """
    catalogue = catalogue_of(connection, runs[0].study) if runs else BUILTIN
    owners = {name: catalogue.owner(name) for name in quantities}
    array_owners = {name: catalogue.owner(name, "arrays") for name in array_names}
    ids = [run.id for run in runs]
    asked = {m.name for m in (*owners.values(), *array_owners.values())}
    is_new = bool(asked & {*LATER_MEASURES} or owners.keys() & {*GAPS})
    found = signature_coverage(connection, ids, asked | {*MARKERS * is_new})
    if inputs is None and runs:
        inputs = get_study_axis(connection, runs[0].study).inputs
    options = choose(found, inputs or {}, signature)
    partial_ones = partly_measured(connection, ids, options) if is_new else []
    options = {measure: each for measure, each in options.items() if measure in asked}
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

    if steps == "last":
        steps = {tally.last_step for tally in chosen.values()}
    rows = Rows(connection, ids, steps)
    outputs = {name: measure.output(name) for name, measure in owners.items()}
    sampled = {name for name, o in outputs.items() if o.of and (paired or o.pooled)}
    axis = axis_signed(connection, runs[0].study, inputs) if sampled and inputs else None
    jackknife = Jackknife(axis) if axis else None
    points, thinned = {}, []
    reported = {n: signature_of(m, n) for n, m in owners.items() if m.origin == "reported"}
    for name, measure in owners.items():
        if name in reported:
            points[name], stride = reported_points(connection, ids, name, rows.steps, most_points)
            thinned += [name] * (stride > 1)
            continue
        own = jackknife if name in sampled else None
        digest, output = digests.get(measure.name), outputs[name]
        points[name] = read_points(rows, digest, name, output, own, with_doubted)
        if not with_older and measure.name in versions and not output.dims:
            behind = versions[measure.name].behind
            add_nulls(points[name], ((r, older_reason(runs[0].study, r)) for r in behind))
        if measure.name in LATER_MEASURES and partial_ones:
            add_nulls(points[name], ((r, partial_reason(runs[0].study, r)) for r in partial_ones))
    frames: dict[tuple[str, str], list[Frame]] = defaultdict(list)
    for name, measure in array_owners.items():
        for row, array in rows.arrays(digests.get(measure.name), name):
            frames[row.run, name].append(_frame(row, array, word, measure.output(name).columns))

    def series(run: Run, name: str) -> Series:
        measure = owners[name]
        label = measure.scalars[name] + _OLDER * (measure.name in older)
        own = chosen.get(measure.name)
        if name in reported:
            key, own_points = reported[name].digest(), _POINTS.validate_python(points[name][run.id])
            about = {"signature": key, "method": key, "thinned": name in thinned}
            return Series.model_validate(
                {"measure": name, "label": label, "points": own_points} | about
            )
        return Series(
            measure=name,
            label=as_pseudo(label) if run.family == "masked" and not measure.benchmark else label,
            signature=digests.get(measure.name),
            other_signatures=sorted(t.digest for t in options.get(measure.name, ()) if t != own),
            older=measure.name in older,
            method=catalogue.method_of(own.signature, run.family) if own else None,
            bounds=outputs[name].bounds,
            log=outputs[name].log,
            pooled=outputs[name].pooled,
            points=_POINTS.validate_python(points[name][run.id]),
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
        counts = {len(points[name][run.id]) for name in everywhere}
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
        signatures={tally.digest: tally.signature for tally in chosen.values()}
        | {signature.digest(): signature for signature in reported.values()},
        missing={role: words for row in newest.values() for role, words in row.missing.items()},
        older=[name for name, each in versions.items() if each.can_be_measured]
        + [*LATER_MEASURES] * any(row.weights for row in partial_ones),
        notes=partial_notices(runs[0].study, partial_ones) if partial_ones else [],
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


def _frame(row: Row[Any], array: Array, word: str | None, declared: Sequence[str]) -> Frame:
    labels, values = array.labels, array.values
    if word is not None:
        kept = [index for index, label in enumerate(labels) if label == word]
        labels, values = (word,) * len(kept), values[kept]
    named = {"labels": [*labels], "columns": [*(array.columns or declared)]}
    return Frame(step=row.step, tokens=row.tokens, epoch=row.epoch, **named, values=values.tolist())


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
