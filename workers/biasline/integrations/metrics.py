"""A logger's own metrics, which wait in a file until their run exists on the server."""

import json
import threading
from pathlib import Path

from biasline.client import Client
from biasline.domain.reported.requests import LoggedStep


class MetricsLog:
    """The file is a table that `biasline import` reads, should the server never answer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._waiting: list[LoggedStep] = []
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, logged: LoggedStep) -> None:
        rows = (
            {"step": logged.step, "metric": name, "value": "nan" if value is None else value}
            for name, value in logged.metrics.items()
        )
        with self._lock, self.path.open("a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
            self._waiting += [logged] * bool(logged.metrics)

    def send(self, client: Client, run: str) -> None:
        client.log_steps(run, steps := self._waiting[:])
        self.forget(len(steps))

    def forget(self, count: int | None = None) -> None:
        """The first so many have been stored; by default all."""
        with self._lock:
            del self._waiting[:count]
            if not self._waiting:
                self.path.unlink(missing_ok=True)
