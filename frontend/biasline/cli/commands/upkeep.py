"""The operator's commands and their flags. They work on the store that the environment names."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()

Json = Annotated[bool, Option("--json", help="Write only JSON to standard output.")]
_PANEL = "Running a deployment"


@app.command(rich_help_panel=_PANEL)
def doctor(
    deep: Annotated[bool, Option("--deep", help="Read the whole database and every blob.")] = False,
    adopt_blobs: Annotated[
        bool, Option("--adopt-blobs", help="Mark the blob store as this database's alone.")
    ] = False,
    json: Json = False,
) -> None:
    """Check the settings, the database, the blobs and the workers; exit 1 if a check fails."""
    from biasline.cli.checking import run_doctor

    run_doctor(deep, adopt_blobs, json)


@app.command(rich_help_panel=_PANEL)
def ready(
    worker: Annotated[
        bool, Option("--worker", help="Ask instead whether a worker of this machine is alive.")
    ] = False,
) -> None:
    """Exit 0 if the server at BIASLINE_URL can do its work, and else 1. For health checks."""
    from biasline.cli.checking import run_ready

    run_ready(worker)


@app.command(rich_help_panel=_PANEL)
def migrate() -> None:
    """Create or upgrade the database. Servers and workers also do so when they start."""
    from biasline.cli.upkeep import run_migrate

    run_migrate()


@app.command(rich_help_panel=_PANEL)
def backup(
    folder: Annotated[Path, Argument(help="A new folder, or an earlier backup to add to.")],
    json: Json = False,
) -> None:
    """Copy the database and its blobs into a folder. The server may keep running."""
    from biasline.cli.upkeep import run_backup

    run_backup(folder, json)


@app.command(rich_help_panel=_PANEL)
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
    from biasline.cli.upkeep import run_restore

    run_restore(folder, check, blobs_only, json, skip_damaged)


@app.command(rich_help_panel=_PANEL)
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
    from biasline.cli.upkeep import run_prune

    run_prune(older_than, keep, dry_run, json)
