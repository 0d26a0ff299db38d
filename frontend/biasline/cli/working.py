"""`biasline worker`."""

from collections.abc import Sequence

from pydantic import ValidationError

from biasline.cli.terminal import err
from biasline.domain.errors import InputError, unknown_name
from biasline.domain.formatting import plural
from biasline.domain.jobs import QUEUES
from biasline.domain.settings import Settings, load_settings
from biasline.jobs.runtime.worker import run_worker
from biasline.store.queue.workers import Identity


def run_worker_here(
    queues: Sequence[str], device: str | None, threads: int | None, drain: float
) -> None:
    for queue in queues:
        if queue not in QUEUES:
            raise InputError(unknown_name("queue", queue, QUEUES))
    settings = load_settings()
    chosen = {"device": device or settings.device, "threads": threads or settings.threads}
    try:
        settings = Settings.model_validate(dict(settings) | chosen)
    except ValidationError:
        raise InputError("--device must be auto, cpu, cuda, cuda:N or mps.") from None

    def announce(worker: Identity) -> None:
        if settings.log_format == "text":
            means = f"{worker.device}, {plural(worker.threads, 'thread')}"
            err.print(f"{worker.id} is ready ({', '.join(worker.queues)}; {means}).")

    run_worker(settings, list(dict.fromkeys(queues)) or QUEUES, drain, announce)
