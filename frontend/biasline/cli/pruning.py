"""Pruning the store: once for `biasline prune`, or regularly in a server."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from biasline.domain.errors import BiaslineError
from biasline.domain.logging import log
from biasline.store.db.engine import Store
from biasline.store.maintenance.gc import Collected, collect, require_sole_owner
from biasline.store.maintenance.retention import Pruned, prune_runs

_PRUNE_SECONDS = 6 * 3600


def prune_store(
    store: Store, days: float | None, keep: int, dry_run: bool = False
) -> tuple[list[Pruned], Collected]:
    require_sole_owner(store)  # before any weights are given up
    pruned = [] if days is None else prune_runs(store, timedelta(days=days), keep, dry_run)
    given_up = {checkpoint for run in pruned for checkpoint in run.checkpoints}
    return pruned, collect(store, dry_run=dry_run, given_up=given_up)


@contextmanager
def pruning_regularly(store: Store) -> Iterator[None]:
    """Apply the retention rule, if the settings have one, now and every few hours."""
    settings, stop = store.settings, threading.Event()

    def work() -> None:
        while settings.keep_days is not None:
            try:
                pruned, collected = prune_store(
                    store, settings.keep_days, settings.keep_checkpoints
                )
                log.info("The store was pruned.", runs=len(pruned), **asdict(collected))
            except Exception as error:
                known = isinstance(error, BiaslineError)
                log.error("The store was not pruned.", cause=str(error), exc_info=not known)
            if stop.wait(_PRUNE_SECONDS):
                return

    threading.Thread(target=work, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
