"""Storing what a job measures, whatever its subject."""

from collections.abc import Callable, Iterable

from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Result, Signature
from biasline.store.queue.leases import Lease
from biasline.store.results.results import add_result, has_result
from biasline.store.studies.measures import record_outputs
from biasline.store.studies.runs import get_run


def store_results(
    lease: Lease, subject: str, work: Iterable[tuple[Signature, Callable[[], Result]]]
) -> None:
    """Store each result as it is done, skipping what an earlier attempt stored."""
    for signature, compute in work:
        with lease.store.read() as connection:
            if has_result(connection, subject, signature):
                continue
        result = compute()
        with lease.write() as connection:
            if result.spec and result.spec.name not in MEASURES and not result.spec.benchmark:
                record_outputs(connection, get_run(connection, lease.run).study, result.spec)
            add_result(connection, subject, result)
