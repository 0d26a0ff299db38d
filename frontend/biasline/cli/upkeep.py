"""`biasline migrate`, `backup`, `restore` and `prune`, and the server's own pruning."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

from biasline.cli.terminal import bars, err, print_json
from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.formatting import file_size, plural
from biasline.domain.logging import log, start_logging
from biasline.domain.settings import load_settings
from biasline.store.blobs.ownership import require_own_blobs
from biasline.store.db.engine import Store
from biasline.store.db.migrate import known_revisions, open_store
from biasline.store.maintenance.backup import Manifest, back_up
from biasline.store.maintenance.gc import Collected, collect, require_sole_owner
from biasline.store.maintenance.restore import check, mend, open_backup, restore
from biasline.store.maintenance.retention import Pruned, prune_runs

_PRUNE_SECONDS = 6 * 3600
_RUNS_NAMED = 20


def run_migrate() -> None:
    start_logging(settings := load_settings())
    with closing(open_store(settings)) as store:
        require_own_blobs(store)
        said = f"{store.label} has the current schema ({known_revisions()[0]})."
    (log.info if settings.log_format == "json" else print)(said)


def run_backup(folder: Path, as_json: bool) -> None:
    with closing(Store(load_settings())) as store, bars() as progress:
        snapshot, manifest = back_up(store, _local(folder), progress.show)
    _report("Backed up", "to", snapshot, manifest, as_json)
    if manifest.lost:
        raise BiaslineError(
            f"The backup lacks {plural(len(manifest.lost), 'blob')} that the store has lost or "
            "holds damaged; see `biasline doctor --deep`."
        )


def run_restore(
    folder: Path, only_check: bool, blobs_only: bool, as_json: bool, skip_damaged: bool = False
) -> None:
    if only_check and blobs_only:
        raise InputError("Give --check or --blobs-only, not both.")
    settings, backup = load_settings(), open_backup(_local(folder))
    with closing((Store if only_check else open_store)(settings)) as store, bars() as progress:
        if blobs_only:
            mended, lost = mend(store, backup, progress.show)
        elif only_check:
            check(store, backup, progress.show)
        elif skipped := restore(store, backup, progress.show, skip_damaged):
            count = plural(len(skipped), "damaged blob")
            err.print(f"Left out {count}; `biasline doctor` says what lacks them.")
    if not blobs_only:
        words = ("Verified", "in") if only_check else ("Restored", "from")
        _report(*words, backup.snapshot, backup.manifest, as_json)
        if lost := backup.manifest.lost:
            err.print(f"{plural(len(lost), 'blob')} had been lost before the backup was made.")
        return
    said = f"Put back {plural(len(mended), 'blob')}."
    print_json({"mended": mended, "lost": lost}) if as_json else print(said)
    if lost:
        raise BiaslineError(f"This backup lacks {plural(len(lost), 'lost blob')}; try another.")


def _local(folder: Path) -> Path:
    """As a path, `s3://bucket` would be a folder `s3:` on this disk."""
    if re.match(r"\w{2,}:/", folder.as_posix()):
        raise InputError("A backup is a folder on a mounted disk, not a URL; give a path.")
    return folder.expanduser()


def _report(verb: str, link: str, snapshot: Path, manifest: Manifest, as_json: bool) -> None:
    if as_json:
        print_json({"snapshot": str(snapshot), **manifest.model_dump(mode="json")})
        return
    rows = manifest.rows
    studies = f"{rows['studies']:,} {'study' if rows['studies'] == 1 else 'studies'}"
    print(
        f"{verb} {studies}, {plural(rows['results'], 'result')}, "
        f"{plural(rows['users'], 'account')} and {plural(manifest.blobs, 'blob')} "
        f"({file_size(manifest.size)}) {link} {snapshot}."
    )


def run_prune(days: float | None, keep: int | None, dry_run: bool, as_json: bool) -> None:
    settings = load_settings()
    days = settings.keep_days if days is None else days
    if days is not None and math.isnan(days):
        raise InputError("--older-than must be a number of days.")
    if days is None and keep is not None:
        raise InputError("--keep needs --older-than DAYS, which may be 0.")
    with closing(open_store(settings)) as store:
        keep = settings.keep_checkpoints if keep is None else keep
        pruned, collected = _prune(store, days, keep, dry_run)
    if as_json:
        print_json({"dry_run": dry_run, "runs": list(map(asdict, pruned)), **asdict(collected)})
        return
    for run in pruned[:_RUNS_NAMED]:
        print(f"{run.run}  {plural(len(run.steps), 'checkpoint')} of {run.name!r}")
    freed = f"{plural(collected.blobs, 'blob')} ({file_size(collected.size)})"
    if days is None:
        print(f"{'Would delete' if dry_run else 'Deleted'} {freed} that nothing uses.")
        print("Every checkpoint is kept; give --older-than DAYS to thin out old runs.")
    else:
        count = plural(sum(len(run.steps) for run in pruned), "checkpoint")
        first, second = ("Would drop", "delete") if dry_run else ("Dropped", "deleted")
        print(
            f"{first} the weights of {count} in {plural(len(pruned), 'run')}, and {second} {freed}."
        )
    if collected.spared:
        print(f"Spared {plural(collected.spared, 'unused blob')} written within the last day.")


def _prune(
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
                pruned, collected = _prune(store, settings.keep_days, settings.keep_checkpoints)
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
