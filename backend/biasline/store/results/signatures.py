"""Which signature a curve is read under."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select

from biasline.domain.errors import NotFoundError
from biasline.domain.measures.results import Signature
from biasline.store.db.tables import checkpoints, results, signatures

_COUNTED = (
    select(
        results.c.signature,
        func.count().label("count"),
        func.min(results.c.id).label("first_result"),
        func.max(results.c.id).label("last_result"),
        func.max(checkpoints.c.step).label("last_step"),
    )
    .join_from(checkpoints, results, results.c.subject == checkpoints.c.id)
    .where(checkpoints.c.run.in_(bindparam("runs")))
    .group_by(results.c.signature)
    .subquery()
)
_COVERAGE = (
    select(*signatures.c["digest", "definition"], *_COUNTED.c["count", "last_result", "last_step"])
    .join_from(_COUNTED, signatures, signatures.c.digest == _COUNTED.c.signature)
    .where(signatures.c.measure.in_(bindparam("measures")))
    .order_by(_COUNTED.c.first_result)
)


@dataclass(frozen=True)
class SignatureCoverage:
    """The results that some runs have under one signature."""

    digest: str
    signature: Signature
    count: int
    last_result: int
    last_step: int


def signature_coverage(
    connection: Connection, runs: Sequence[str], measures: Collection[str]
) -> list[SignatureCoverage]:
    """In the order of their first results."""
    rows = connection.execute(_COVERAGE, {"runs": runs, "measures": [*measures]})
    return [
        SignatureCoverage(digest, Signature.model_validate(definition), *rest)
        for digest, definition, *rest in rows
    ]


def definitions(
    connection: Connection, digests: Collection[str], measures: Collection[str]
) -> dict[str, Signature]:
    wanted = signatures.c.digest.in_(digests), signatures.c.measure.in_(measures)
    rows = connection.execute(select(signatures).where(*wanted))
    return {row.digest: Signature.model_validate(row.definition) for row in rows}


def choose(
    found: Iterable[SignatureCoverage], inputs: Mapping[str, str], named: str | None = None
) -> dict[str, list[SignatureCoverage]]:
    """Each measure's signatures on the axis with these `inputs`, the one to read first.

    Unless one is `named`, that is the one that covers the most checkpoints, and of equals the
    newest. So a curve changes over when a re-measuring is complete.
    """
    options: dict[str, list[SignatureCoverage]] = {}
    for tally in found:
        if tally.digest == named or tally.signature.agrees_with(inputs):
            options.setdefault(tally.signature.measure, []).append(tally)
    for each in options.values():
        each.sort(key=lambda t: (t.digest == named, t.count, t.last_result), reverse=True)
    if named and all(first.digest != named for first, *_ in options.values()):
        raise NotFoundError(f"These runs have no such result with the signature {named[:64]}.")
    return options
