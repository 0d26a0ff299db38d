"""Starting the API, the dashboard and a worker together, and stopping them together."""

import errno
import gc
import re
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from subprocess import Popen

import uvicorn

from biasline.api.app import create_app
from biasline.api.dependencies import Parts
from biasline.api.middleware.forwarding import trusted_proxies
from biasline.api.middleware.prefix import check_prefix
from biasline.api.middleware.security import is_loopback
from biasline.cli.output import err
from biasline.cli.pruning import pruning_regularly
from biasline.dashboard.app import SECTIONS, create_dashboard
from biasline.domain.errors import BiaslineError, DiskFullError, InputError, UnavailableError
from biasline.domain.logging import log, start_logging
from biasline.domain.settings import Settings
from biasline.importer.sandbox import Reader
from biasline.jobs.runtime.processes import start_child, stop_child
from biasline.measures.coverage import stored_coverage
from biasline.store.blobs.ownership import require_own_blobs
from biasline.store.db.migrate import open_store
from biasline.store.team.accounts import has_accounts
from biasline.translation.datasets import TranslationLibrary

_WORKER = "biasline.jobs.runtime.worker"
WORKER_START_SECONDS = 15
"""How long the address is held back, so that the first page does not miss a worker."""


def say(text: str) -> None:
    """Where a collector reads the output, every line of it is JSON."""
    (log.info if Settings().log_format == "json" else err.print)(text)


def _require_accounts(settings: Settings, host: str) -> None:
    with closing(open_store(settings)) as store, store.read() as connection:
        if not has_accounts(connection):
            raise InputError(
                f"There are no accounts, so anyone who can reach {host or 'this machine'} could "
                "use this server; make one first with `biasline users add NAME`, or serve on "
                "127.0.0.1."
            )


def _names(settings: Settings, host: str) -> list[str]:
    """The names, besides its addresses, under which the server may be asked for."""
    listed = re.findall(r"(?:\w+://)?([\w.-]+)(?::\d+)?/?", settings.hosts)
    return listed + ([] if is_loopback(host) else [host, socket.gethostname(), socket.getfqdn()])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        raise InputError(f"Port {port} {problem} on {host}; choose another with --port.") from None


@contextmanager
def serving(settings: Settings, host: str = "127.0.0.1", port: int = 0) -> Iterator[str]:
    """Serve the API and the dashboard from a thread, and yield their address, with any prefix.

    The port is taken first, so that nothing is created when it is in use.
    """
    start_logging(settings)
    check_prefix(settings.root_path, SECTIONS)
    proxies = trusted_proxies(settings.proxies)
    if not is_loopback(host):
        _require_accounts(settings, host)
    with _listen(host, port) as listener:
        # asyncio leaves Nagle's algorithm on for this socket, which delays each answer by 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A server on every address is reached from its own machine as loopback.
        local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{local}]' if ':' in local else local}:{listener.getsockname()[1]}"
        store = open_store(settings)
        try:
            require_own_blobs(store)
        except (UnavailableError, DiskFullError) as error:  # results can be read without it
            log.warning(str(error))
        parts = Parts(Reader(settings), TranslationLibrary(settings), stored_coverage)
        dashboard = create_dashboard(url, settings.root_path)
        app = create_app(store, parts, dashboard, _names(settings, host))
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=2,
            timeout_keep_alive=65,
            ws="none",
            forwarded_allow_ips=proxies,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise BiaslineError("The server failed to start; the lines above say why.")
                time.sleep(0.02)
            with pruning_regularly(store):
                yield url + settings.root_path
        finally:
            server.should_exit = True
            thread.join(5)
            store.close()


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[threading.Event]:
    """Keep a worker process running: one that dies is replaced. The event is set once the first
    is at work, or has failed."""
    stop, started = threading.Event(), threading.Event()

    def await_start(child: Popen[bytes]) -> None:
        assert child.stdout
        with child.stdout as lines:
            lines.readline()
        started.set()

    def supervise() -> None:
        pause = 0
        while not stop.wait(pause):
            child, born = start_child(_WORKER, settings, talks=True), time.monotonic()
            threading.Thread(target=await_start, args=(child,), daemon=True).start()
            while child.poll() is None and not stop.wait(0.2):
                pass
            stop_child(child, patience=12)
            pause = 1 if time.monotonic() - born > 60 else min(2 * pause + 1, 30)
            if not stop.is_set():
                log.error("The worker ended; starting another.", status=child.returncode)

    thread = threading.Thread(target=supervise)
    thread.start()
    try:
        yield started
    finally:
        stop.set()
        thread.join()


@contextmanager
def until_interrupted() -> Iterator[ExitStack]:
    """Run the block, then wait for Ctrl-C or SIGTERM, and close what the block opened."""
    signals = (signal.SIGINT, signal.SIGTERM)

    def interrupt(*_: object) -> None:
        for number in signals:  # a second Ctrl-C must not cut the stopping short
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, interrupt)
    with ExitStack() as stack:
        try:
            yield stack
            while True:
                time.sleep(3600)
        except KeyboardInterrupt:
            say("Stopping. Unfinished runs go on at the next start.")


def collect_rarely() -> None:
    """A large answer is many objects with no cycles, and searching them doubled its time."""
    gc.freeze()
    gc.set_threshold(200_000, 5, 5)
