"""The flags of `demo`, `serve` and `worker`."""

from typing import Annotated

import typer
from typer import Option

from biasline.cli.commands.flags import Port

app = typer.Typer()


@app.command()
def demo(
    corpus: Annotated[str | None, Option(metavar="FILE", help="Text for the live run.")] = None,
    port: Port = 8050,
    browser: Annotated[bool, Option(help="Open a browser, when run from a terminal.")] = True,
) -> None:
    """Serve the recorded studies, and train live runs beside them."""
    from biasline.cli.demo import run_demo

    run_demo(corpus, port, browser)


@app.command()
def serve(
    host: Annotated[str, Option(help="Any but a loopback one needs accounts.")] = "127.0.0.1",
    port: Port = 8050,
    no_worker: Annotated[bool, Option("--no-worker", help="Start no worker.")] = False,
) -> None:
    """Serve the API and the dashboard on one port, with one worker."""
    from biasline.cli.serving import run_server

    run_server(host, port, not no_worker)


@app.command()
def worker(
    queue: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="train, analysis or interactive; repeatable. By default all."),
    ] = None,
    device: Annotated[
        str | None, Option(metavar="auto|cpu|cuda[:N]|mps", help="What it trains on.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, max=4096, help="For all its jobs together; else every core.")
    ] = None,
    drain: Annotated[
        int, Option(min=0, metavar="SECONDS", help="How long jobs may go on once it is stopped.")
    ] = 20,
) -> None:
    """Train and measure for the store that the environment names."""
    from biasline.cli.working import run_worker_here

    run_worker_here(queue or [], device, threads, drain)
