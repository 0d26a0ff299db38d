"""`biasline serve` and `biasline worker`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from biasline.cli.options import Port
from biasline.cli.output import err
from biasline.domain.errors import InputError, unknown_name

if TYPE_CHECKING:
    from biasline.store.queue.workers import Identity

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, Option(help="Any but a loopback one needs accounts.")] = "127.0.0.1",
    port: Port = 8050,
    no_worker: Annotated[bool, Option("--no-worker", help="Start no worker.")] = False,
) -> None:
    """Serve the API and the dashboard on one port, with one worker."""
    from biasline.api.middleware.security import is_loopback
    from biasline.cli import server
    from biasline.domain.settings import load_settings

    settings = load_settings()
    with server.until_interrupted() as stack:
        url = stack.enter_context(server.serving(settings, host, port))
        server.collect_rarely()
        if not no_worker:
            stack.enter_context(server.supervised_worker(settings)).wait(
                server.WORKER_START_SECONDS
            )
        if settings.log_format == "json":
            server.say(f"Biasline is running at {url}")
        else:
            print(f"Biasline is running at {url}", flush=True)
        if not is_loopback(host):
            server.say("Other machines can reach it too, in plain HTTP; put a TLS proxy in front.")


@app.command()
def worker(
    queue: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="train, analysis or interactive; repeatable. By default all."),
    ] = None,
    device: Annotated[
        str | None, Option(metavar="auto|cpu|cuda[:N]|mps", help="What it trains and measures on.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, max=4096, help="For all its jobs together; else every core.")
    ] = None,
    drain: Annotated[
        int, Option(min=0, metavar="SECONDS", help="How long jobs may go on once it is stopped.")
    ] = 20,
) -> None:
    """Train and measure for the store that the environment names."""
    from pydantic import ValidationError

    from biasline.domain.formatting import plural
    from biasline.domain.jobs import QUEUES
    from biasline.domain.settings import Settings, load_settings
    from biasline.jobs.runtime.worker import run_worker

    queues = list(dict.fromkeys(queue or ()))
    for name in queues:
        if name not in QUEUES:
            raise InputError(unknown_name("queue", name, QUEUES))
    settings = load_settings()
    chosen = {"device": device or settings.device, "threads": threads or settings.threads}
    try:
        settings = Settings.model_validate(dict(settings) | chosen)
    except ValidationError:
        raise InputError("--device must be auto, cpu, cuda, cuda:N or mps.") from None

    def announce(ready: "Identity") -> None:
        if settings.log_format == "text":
            means = f"{ready.device}, {plural(ready.threads, 'thread')}"
            err.print(f"{ready.id} is ready ({', '.join(ready.queues)}; {means}).")

    run_worker(settings, queues or QUEUES, drain, announce)
