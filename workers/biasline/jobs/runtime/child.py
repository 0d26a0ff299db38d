"""The process in which jobs run. It reads `JOB RUN TOKEN` lines, and answers each with an outcome.

Its argument names the worker's pool that it serves, for whoever reads a list of processes.
Any further ones name modules to load at once.
"""

import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # a scheduler signals all; the worker decides
        signal.signal(number, signal.SIG_IGN)
    with suppress(OSError):  # when memory runs out, Linux is to kill the job and not the worker
        Path("/proc/self/oom_score_adj").write_text("500")
    orders: queue.SimpleQueue[list[str]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # what a library prints is no answer

    from structlog.contextvars import bound_contextvars

    from biasline.domain.logging import start_logging
    from biasline.domain.settings import Settings
    from biasline.jobs.runtime.dispatch import perform
    from biasline.jobs.runtime.outcomes import outcome_of
    from biasline.store.db.engine import Store
    from biasline.store.queue.leases import Lease

    store = Store(Settings(), for_worker=True)
    start_logging(store.settings)
    for module in sys.argv[2:]:
        import_module(module)
    while True:
        lease = Lease(store, *orders.get())
        with bound_contextvars(job=lease.job):
            outcome = outcome_of(lease, perform)
        with suppress(OSError):
            store.blobs.release()
        print(outcome.model_dump_json(), file=answers, flush=True)


def _listen(orders: "queue.SimpleQueue[list[str]]") -> None:
    """The input closes when the worker ends, even by `kill -9`, and we end with it."""
    for line in open(0, encoding="utf-8", closefd=False):  # noqa: SIM115
        orders.put(line.split())
    os._exit(0)


if __name__ == "__main__":
    main()
