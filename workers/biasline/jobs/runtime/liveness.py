"""A worker's name, and a lock by which workers of one machine and home see each other die.

The system frees a lock however its process ends. So after a crash on a laptop, the next worker
takes up the jobs at once, and need not wait for a heartbeat to be missed.
"""

import re
import secrets
import socket
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


class LivenessLock:
    def __init__(self, home: Path) -> None:
        self.host = socket.gethostname()
        self._prefix = re.sub(r"[^\w-]", "-", self.host.partition(".")[0])[:40] or "worker"
        self.id = f"{self._prefix}-{secrets.token_hex(3)}"
        self._folder = home / "workers"
        self._folder.mkdir(exist_ok=True)
        self._lock = FileLock(self._folder / f"{self.id}.lock", thread_local=False)
        self._lock.acquire()
        (self._folder / f"{self.id}.worker").touch()  # only now, or we could be taken for dead

    def dead_neighbours(self) -> list[str]:
        dead = []
        for mark in self._folder.glob(f"{self._prefix}-??????.worker"):
            if mark.stem != self.id:
                with suppress(Timeout), FileLock(mark.with_suffix(".lock"), timeout=0):
                    dead.append(mark.stem)
        return dead

    def forget(self, workers: Collection[str]) -> None:
        for worker in workers:
            for suffix in ("worker", "lock"):
                (self._folder / f"{worker}.{suffix}").unlink(missing_ok=True)
