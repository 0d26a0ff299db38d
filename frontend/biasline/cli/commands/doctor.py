"""`biasline doctor` and `biasline ready`."""

import socket
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from biasline.cli.options import DEPLOYMENT_PANEL, Json
from biasline.cli.output import bars, out, print_json
from biasline.domain.errors import BiaslineError

if TYPE_CHECKING:
    from biasline.domain.operations import Check
    from biasline.domain.settings import Settings

app = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "bold red"}
_READY_SECONDS = 25


@app.command(rich_help_panel=DEPLOYMENT_PANEL)
def doctor(
    deep: Annotated[bool, Option("--deep", help="Read the whole database and every blob.")] = False,
    adopt_blobs: Annotated[
        bool, Option("--adopt-blobs", help="Mark the blob store as this database's alone.")
    ] = False,
    json: Json = False,
) -> None:
    """Check the settings, the database, the blobs and the workers; exit 1 if a check fails."""
    from rich.table import Table
    from rich.text import Text

    checks = list(_checks(deep, adopt_blobs))
    if json:
        print_json([check.model_dump() for check in checks])
    else:
        table = Table(box=None, show_header=False, pad_edge=False)
        for may_wrap in (False, False, True):
            table.add_column(overflow="fold", no_wrap=not may_wrap)
        for check in checks:
            table.add_row(Text(check.status, _COLOURS[check.status]), check.name, check.message)
        out.print(table)
    if any(check.status == "failed" for check in checks):
        raise typer.Exit(1)


@app.command(rich_help_panel=DEPLOYMENT_PANEL)
def ready(
    worker: Annotated[
        bool, Option("--worker", help="Ask instead whether a worker of this machine is alive.")
    ] = False,
) -> None:
    """Exit 0 if the server at BIASLINE_URL can do its work, and else 1. For health checks."""
    from biasline.domain.settings import load_settings

    try:
        (_ask_store if worker else _ask_server)(load_settings())
    except BiaslineError as error:  # exit 1 whatever the cause, as Docker reserves 2
        raise BiaslineError(str(error)) from None
    print("Ready.")


def _checks(deep: bool, adopt: bool) -> "Iterator[Check]":
    from importlib.metadata import version

    from biasline.domain.operations import Check
    from biasline.domain.settings import load_settings
    from biasline.store.blobs.ownership import adopt_blobs
    from biasline.store.db.engine import Store
    from biasline.store.db.migrate import open_store
    from biasline.store.maintenance.doctor import examine, run_check

    try:
        settings = load_settings()
        store = open_store(settings) if adopt else Store(settings)
    except BiaslineError as error:
        yield Check(name="settings", status="failed", message=str(error))
        return
    said = f"Biasline {version('biasline')}, at home in {settings.home}."
    yield Check(name="settings", status="ok", message=said)
    with closing(store), bars() as progress:
        if adopt:
            adopt_blobs(store)
        yield from examine(store, deep, progress.show)
    yield run_check("device", lambda: ("ok", _device(settings)))


def _device(settings: "Settings") -> str:
    from biasline.domain.formatting import plural
    from biasline.jobs.runtime.resources import find_device, usable_threads

    threads = plural(settings.threads or usable_threads(), "thread")
    return f"A worker here trains on {find_device(settings.device)}, and has {threads}."


def _ask_server(settings: "Settings") -> None:
    from biasline.client import Client

    with Client(settings.url, timeout=_READY_SECONDS) as client:
        client.ready()


def _ask_store(settings: "Settings") -> None:
    from biasline.store.db.engine import Store
    from biasline.store.db.migrate import opening
    from biasline.store.queue.workers import living

    with closing(Store(settings)) as store, opening(store), store.read() as connection:
        if socket.gethostname() not in [worker.host for worker in living(connection)]:
            raise BiaslineError("No worker of this machine has been heard lately; see its log.")
