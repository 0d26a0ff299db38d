"""Results of an older version of a measure: which checkpoints have no other, and what to say."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from biasline.domain.formatting import listing, plural, sentence_case
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.results import Signature
from biasline.domain.studies.run import Run
from biasline.domain.studies.study import Study
from biasline.store.db.tables import checkpoints, results
from biasline.store.results.signatures import SignatureCoverage, choose, signature_coverage

LATER_MEASURES = ("embedding_gap", "leans")
"""Those that the first release lacked."""
MARKERS = ("embedding_gap", "embedding_bias")
"""They are measured in this order, so a checkpoint with only the second is of that release."""


@dataclass(frozen=True)
class Versions:
    """One measure's results along some runs, where some are older.

    `behind` are the checkpoints that have an older result and no current one.
    """

    title: str
    current: list[SignatureCoverage]
    behind: Sequence[Row[Any]]

    @property
    def can_be_measured(self) -> bool:
        return any(checkpoint.weights for checkpoint in self.behind)


def versions_of(
    connection: Connection,
    catalogue: Catalogue,
    runs: Sequence[Run],
    options: Mapping[str, list[SignatureCoverage]],
) -> dict[str, Versions]:
    """For those of the measures that have older results."""
    found = {}
    for measure, each in options.items():
        older = [
            tally.digest for tally in each if catalogue.is_older(tally.signature, runs[0].family)
        ]
        if older:
            current = [tally for tally in each if tally.digest not in older]
            behind = (
                select(checkpoints)
                .where(checkpoints.c.run.in_([run.id for run in runs]))
                .where(_has_result(older), ~_has_result([tally.digest for tally in current]))
            )
            found[measure] = Versions(
                catalogue.measures[measure].title, current, connection.execute(behind).all()
            )
    return found


def _has_result(digests: Collection[str]) -> Any:
    own = results.c.subject == checkpoints.c.id
    return select(results.c.id).where(own, results.c.signature.in_(digests)).exists()


def in_two_versions(connection: Connection, study: Study, runs: Sequence[Run]) -> set[str]:
    """The measures of which an arm's runs have both older and current results on an axis."""
    catalogue, ids = study.catalogue, [run.id for run in runs]
    options = choose(signature_coverage(connection, ids, catalogue.measures), study.inputs)
    found = versions_of(connection, catalogue, runs, options)
    return {name for name, each in found.items() if each.current}


def older_notices(
    study: str, versions: Mapping[str, Versions], shown: Collection[str]
) -> list[str]:
    """`shown` are the measures whose older results are the ones that were read."""
    behind = {name: each for name, each in versions.items() if each.behind}
    notices = []
    if names := [name for name in versions if name in shown]:
        notices.append(
            f"The results of {_titles(versions, names)} are of an older version, which has since "
            "been corrected, so they may be wrong and nothing is judged by them."
        )
    if names := [name for name in behind if name not in shown]:
        count = len({checkpoint.id for name in names for checkpoint in behind[name].behind})
        notices.append(
            f"At {plural(count, 'checkpoint')} there are only results of an older version of "
            f"{_titles(versions, names)}. They are left out here, and kept in the study's exports."
        )
    if behind:
        way = _way_out(study, any(each.can_be_measured for each in behind.values()))
        notices.append(f"{sentence_case(way)}.")
    return [" ".join(notices)] if notices else []


def older_reason(study: str, checkpoint: Row[Any]) -> str:
    """Why a checkpoint that has only an older result has no value."""
    way = _way_out(study, bool(checkpoint.weights))
    return f"its result is of an older version of the measure; {way}"


def partly_measured(
    connection: Connection, runs: Sequence[str], options: Mapping[str, list[SignatureCoverage]]
) -> Sequence[Row[Any]]:
    """The checkpoints that lack the later measures, and the arrays that pair the others."""
    new, old = (options.get(name, []) for name in MARKERS)
    if sum(tally.count for tally in new) >= sum(tally.count for tally in old):
        return []
    has_new, has_old = (_has_result([tally.digest for tally in each]) for each in (new, old))
    query = select(checkpoints).where(checkpoints.c.run.in_(runs), has_old, ~has_new)
    return connection.execute(query).all()


def partial_reason(study: str, checkpoint: Row[Any]) -> str:
    return (
        "it was measured before Biasline had this test; "
        f"{_way_out(study, bool(checkpoint.weights))}"
    )


def partial_notices(study: str, partial: Sequence[Row[Any]]) -> list[str]:
    way = sentence_case(_way_out(study, any(row.weights for row in partial)))
    return [
        f"An earlier Biasline measured {plural(len(partial), 'checkpoint')}. They have no test of "
        "single words and no gap in embeddings, and their gaps' intervals leave out prompts. "
        f"{way}."
    ]


def older_warning(signature: Signature) -> str:
    return (
        f"This result is of the older version {signature.version} of {signature.measure}, which "
        "has since been corrected, so it may be wrong."
    )


def _way_out(study: str, has_weights: bool) -> str:
    if has_weights:
        return f"measure again with `biasline remeasure {study} --older`"
    return "the weights are not kept, so import the checkpoints as a new study to measure again"


def _titles(versions: Mapping[str, Versions], measures: Sequence[str]) -> str:
    titles = [f"“{versions[name].title}”" for name in measures]
    return listing(titles, len(titles))
