"""Reading results along checkpoints, under one signature per measure."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from sqlalchemy import Connection, Row, select

from biasline.domain.measures.series import CorpusStatistics, StudyResults
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.store.db.tables import checkpoints, results
from biasline.store.results.curves import Curves
from biasline.store.results.results import results_of
from biasline.store.results.signatures import SignatureCoverage
from biasline.store.results.versions import LATER_MEASURES, older_notices, partial_notices
from biasline.store.studies.checkpoints import checkpoints_of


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
    curves = Curves(
        connection,
        runs,
        quantities,
        array_names,
        signature=signature,
        word=word,
        inputs=inputs,
        with_older=with_older,
        with_doubted=with_doubted,
        paired=paired,
        most_points=most_points,
    )
    ids, chosen, versions = [run.id for run in runs], curves.chosen, curves.versions
    if steps == "last":
        steps = {tally.last_step for tally in chosen.values()}
    stored = checkpoints_of(connection, ids if with_checkpoints else [])
    newest = _newest(connection, ids, chosen)
    return StudyResults(
        runs=[
            run.model_copy(update={"checkpoints": stored.get(run.run, [])})
            for run in curves.read(quantities, array_names, steps)
        ],
        signatures={tally.digest: tally.signature for tally in chosen.values()}
        | {signature.digest(): signature for signature in curves.reported.values()},
        missing={role: words for row in newest.values() for role, words in row.missing.items()},
        older=[name for name, each in versions.items() if each.can_be_measured]
        + [*LATER_MEASURES] * any(row.weights for row in curves.partial),
        notes=partial_notices(runs[0].study, curves.partial) if curves.partial else [],
        warnings=(older_notices(runs[0].study, versions, curves.older) if versions else [])
        + list(
            dict.fromkeys(
                warning
                for measure, row in newest.items()
                for warning in row.warnings
                if measure in curves.catalogue.at_every_checkpoint or measure.startswith("winomt_")
            )
        ),
    )


read_values = partial(read_results, with_checkpoints=False)
"""For those who have no use for the lists of checkpoints."""
read_to_check = partial(read_results, with_older=False, with_doubted=False)
"""Only what no one has reason to think wrong."""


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
