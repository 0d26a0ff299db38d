"""Writing and reading whole results. A result's numbers are written once and never edited."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, insert, select, update

from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Array, Estimate, MeasureOutput, Result, Signature
from biasline.store.db.queries import insert_new
from biasline.store.db.tables import (
    arrays,
    checkpoints,
    details,
    new_id,
    now,
    results,
    runs,
    scalars,
    signatures,
)


def has_result(connection: Connection, subject: str, signature: Signature) -> bool:
    """One that is doubted does not count, as it waits to be measured again."""
    found = select(results.c.id).filter_by(subject=subject, signature=signature.digest())
    return connection.scalar(found.filter_by(doubted=False)) is not None


def add_result(connection: Connection, subject: str, result: Result) -> bool:
    """Store a result unless the subject has one with this signature; says whether it did.

    One that is doubted is set aside. It keeps its row, which a finding may rest on.
    """
    signature, readings = result.signature, result.readings
    digest, definition = signature.digest(), signature.model_dump(mode="json")
    insert_new(
        connection, signatures, digest=digest, measure=signature.measure, definition=definition
    )
    doubted = update(results).filter_by(subject=subject, signature=digest, doubted=True)
    connection.execute(doubted.values(subject=new_id("replaced"), former_subject=subject))
    key = insert_new(
        connection,
        results,
        subject=subject,
        signature=digest,
        missing=readings.missing,
        warnings=readings.warnings,
        created_at=now(),
    )
    if key is None:
        return False
    estimates = {name: [estimate] for name, estimate in readings.scalars.items()} | readings.swept
    scalar_rows = [
        {"result": key, "name": name, "k": k, **estimate.model_dump()}
        for name, sweep in estimates.items()
        for k, estimate in enumerate(sweep)
    ]
    array_rows = [{"result": key, "name": n, **a.packed()} for n, a in readings.arrays.items()]
    for table, rows in ((scalars, scalar_rows), (arrays, array_rows)):
        if rows:
            connection.execute(insert(table), rows)
    if readings.details is not None:
        packed = zlib.compress(json.dumps(readings.details, allow_nan=False).encode())
        connection.execute(insert(details).values(result=key, data=packed))
    return True


def details_of(connection: Connection, subject: str, signature: str | None) -> Any:
    """None where there is no such result, or it was bundled without them."""
    found = select(details.c.data).join(results).filter_by(subject=subject, signature=signature)
    packed = connection.scalar(found)
    return packed and json.loads(zlib.decompress(packed))


def result_for_weights(
    connection: Connection, checkpoint: str, signature: Signature
) -> Result | None:
    """The checkpoint's own, or that of one in its study with the same files, as a shared base has.

    There is none for a checkpoint whose own is doubted, as that is to be measured again.
    """
    own = connection.execute(
        select(checkpoints, runs.c.study).join(runs).where(checkpoints.c.id == checkpoint)
    ).one()
    alike = (
        select(results.c.subject, results.c.doubted)
        .join(checkpoints, checkpoints.c.id == results.c.subject)
        .join(runs)
        .where(runs.c.study == own.study, results.c.signature == signature.digest())
        .where(checkpoints.c.weights == own.weights, checkpoints.c.base_weights == own.base_weights)
    )
    doubts = {row.subject: row.doubted for row in connection.execute(alike)}
    subject = next((each for each, doubted in doubts.items() if not doubted), None)
    if subject is None or doubts.get(checkpoint) or not own.weights:
        return None
    return next(results_of(connection, subject, True, signature))


def results_of(
    connection: Connection, subject: str, detailed: bool = False, only: Signature | None = None
) -> Iterator[Result]:
    """All of a subject's results, under every signature or `only` one, oldest first."""
    found = select(results, signatures.c.definition).join(signatures).order_by(results.c.id)
    found = found.where(results.c.signature == only.digest()) if only else found
    for row in connection.execute(found.where(results.c.subject == subject)).all():
        signature = Signature.model_validate(row.definition)
        readings = MeasureOutput(missing=row.missing, warnings=row.warnings)
        values = select(scalars).filter_by(result=row.id).order_by(scalars.c.name, scalars.c.k)
        stored, spec = connection.execute(values).all(), MEASURES.get(signature.measure)
        swept = {scalar.name for scalar in stored if scalar.k or (spec and spec.swept)}
        for scalar in stored:
            if scalar.name in swept:
                readings.swept.setdefault(scalar.name, []).append(Estimate.model_validate(scalar))
            else:
                readings.scalars[scalar.name] = Estimate.model_validate(scalar)
        packed = select(arrays).filter_by(result=row.id).order_by(arrays.c.name)
        readings.arrays = {a.name: Array.unpack(a) for a in connection.execute(packed)}
        if detailed:
            readings.details = details_of(connection, subject, row.signature)
        yield Result(signature, readings)
