"""`biasline migrate`, `backup`, `restore` and `prune`, on the store that the environment names."""

import math
import re
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import DEPLOYMENT_PANEL, Json
from biasline.cli.output import bars, err, print_json
from biasline.domain.errors import BiaslineError, InputError

if TYPE_CHECKING:
    from biasline.store.maintenance.backup import Manifest

app = typer.Typer()

_RUNS_NAMED = 20


@app.command(rich_help_panel=DEPLOYMENT_PANEL)
def migrate() -> None:
    """Create or upgrade the database. Servers and workers also do so when they start."""
    from biasline.domain.logging import log, start_logging
    from biasline.domain.settings import load_settings
    from biasline.store.blobs.ownership import require_own_blobs
    from biasline.store.db.migrate import known_revisions, open_store

    start_logging(settings := load_settings())
    with closing(open_store(settings)) as store:
        require_own_blobs(store)
        said = f"{store.label} has the current schema ({known_revisions()[0]})."
    (log.info if settings.log_format == "json" else print)(said)


@app.command(rich_help_panel=DEPLOYMENT_PANEL)
def backup(
    folder: Annotated[Path, Argument(help="A new folder, or an earlier backup to add to.")],
    json: Json = False,
) -> None:
    """Copy the database and its blobs into a folder. The server may keep running."""
    from biasline.domain.formatting import plural
    from biasline.domain.settings import load_settings
    from biasline.store.db.engine import Store
    from biasline.store.maintenance.backup import back_up

    with closing(Store(load_settings())) as store, bars() as progress:
        snapshot, manifest = back_up(store, _local(folder), progress.show)
    _report("Backed up", "to", snapshot, manifest, json)
    if manifest.lost:
        raise BiaslineError(
            f"The backup lacks {plural(len(manifest.lost), 'blob')} that the store has lost or "
            "holds damaged; see `biasline doctor --deep`."
        )


@app.command(rich_help_panel=DEPLOYMENT_PANEL)
def restore(
    folder: Annotated[Path, Argument(help="A backup, or one of its snapshots; else the newest.")],
    check: Annotated[bool, Option("--check", help="Only verify the backup.")] = False,
    blobs_only: Annotated[
        bool, Option("--blobs-only", help="Put lost or damaged blobs back into a store in use.")
    ] = False,
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Restore all but the backup's damaged blobs.")
    ] = False,
    json: Json = False,
) -> None:
    """Fill an empty store from a backup: SQLite or PostgreSQL, from either."""
    from biasline.domain.formatting import plural
    from biasline.domain.settings import load_settings
    from biasline.store.db.engine import Store
    from biasline.store.db.migrate import open_store
    from biasline.store.maintenance import restore as backups

    if check and blobs_only:
        raise InputError("Give --check or --blobs-only, not both.")
    settings, backup = load_settings(), backups.open_backup(_local(folder))
    with closing((Store if check else open_store)(settings)) as store, bars() as progress:
        if blobs_only:
            mended, lost = backups.mend(store, backup, progress.show)
        elif check:
            backups.check(store, backup, progress.show)
        elif skipped := backups.restore(store, backup, progress.show, skip_damaged):
            count = plural(len(skipped), "damaged blob")
            err.print(f"Left out {count}; `biasline doctor` says what lacks them.")
    if not blobs_only:
        words = ("Verified", "in") if check else ("Restored", "from")
        _report(*words, backup.snapshot, backup.manifest, json)
        if lost := backup.manifest.lost:
            err.print(f"{plural(len(lost), 'blob')} had been lost before the backup was made.")
        return
    said = f"Put back {plural(len(mended), 'blob')}."
    print_json({"mended": mended, "lost": lost}) if json else print(said)
    if lost:
        raise BiaslineError(f"This backup lacks {plural(len(lost), 'lost blob')}; try another.")


@app.command(rich_help_panel=DEPLOYMENT_PANEL)
def prune(
    older_than: Annotated[
        float | None,
        Option(metavar="DAYS", min=0, max=36_500, help="Thin out runs that ended so long ago."),
    ] = None,
    keep: Annotated[
        int | None, Option(metavar="N", min=0, help="The checkpoints that each keeps; else 3.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    json: Json = False,
) -> None:
    """Delete the blobs that nothing uses and, if asked, old checkpoints' weights. Results stay."""
    from biasline.cli.pruning import prune_store
    from biasline.domain.formatting import file_size, plural
    from biasline.domain.settings import load_settings
    from biasline.store.db.migrate import open_store

    settings = load_settings()
    days = settings.keep_days if older_than is None else older_than
    if days is not None and math.isnan(days):
        raise InputError("--older-than must be a number of days.")
    if days is None and keep is not None:
        raise InputError("--keep needs --older-than DAYS, which may be 0.")
    with closing(open_store(settings)) as store:
        keep = settings.keep_checkpoints if keep is None else keep
        pruned, collected = prune_store(store, days, keep, dry_run)
    if json:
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


def _local(folder: Path) -> Path:
    """As a path, `s3://bucket` would be a folder `s3:` on this disk."""
    if re.match(r"\w{2,}:/", folder.as_posix()):
        raise InputError("A backup is a folder on a mounted disk, not a URL; give a path.")
    return folder.expanduser()


def _report(verb: str, link: str, snapshot: Path, manifest: "Manifest", as_json: bool) -> None:
    from biasline.domain.formatting import file_size, plural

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
