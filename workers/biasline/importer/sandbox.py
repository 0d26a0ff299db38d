"""Having an intake's files read in a child process, which is killed if it takes too much."""

import json
import queue
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import psutil

from biasline.domain.errors import LimitError
from biasline.domain.formatting import duration, file_size
from biasline.domain.importing.imports import InspectedCheckpoint, PendingImport
from biasline.domain.responses import ErrorInfo
from biasline.domain.settings import Settings
from biasline.jobs.runtime.processes import start_child, stop_child
from biasline.store.studies.pending_imports import ImportFolder

_AT_ONCE = 2
_COPIES = 4  # of a checkpoint that reading it may hold: mapped, widened to float32, compared
_START_SECONDS = 300


class Reader:
    """Runs beside the API, where the uploads lie, so that no unchecked file reaches a worker."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = threading.Semaphore(_AT_ONCE)
        self._lock = threading.Lock()
        self._active: dict[ImportFolder, tuple[threading.Thread, threading.Event]] = {}

    def start(self, folder: ImportFolder) -> None:
        """Does nothing if the intake has been read, or is being read."""
        with self._lock:
            if folder not in self._active and folder.state.status == "reading":
                stop = threading.Event()
                thread = threading.Thread(target=self._read, args=(folder, stop), daemon=True)
                self._active[folder] = thread, stop
                thread.start()

    def stop(self, folder: ImportFolder) -> None:
        """Returns once nothing writes to the folder any more."""
        if active := self._active.get(folder):
            active[1].set()
            active[0].join()

    def _read(self, folder: ImportFolder, stop: threading.Event) -> None:
        try:
            while not self._turns.acquire(timeout=0.1):
                if stop.is_set():
                    return
            try:
                _Reading(self._settings, folder, stop, folder.state).run()
            finally:
                self._turns.release()
        finally:
            with self._lock:
                del self._active[folder]


@dataclass
class _Reading:
    """Follows the messages of `importer.child`. A new child carries on after one that died."""

    settings: Settings
    folder: ImportFolder
    stop: threading.Event
    state: PendingImport
    task: dict[str, Any] = field(default_factory=dict)  # the child's last message with a `stage`

    def run(self) -> None:
        while self.state.status == "reading" and not self.stop.is_set():
            self.task = {}
            module = "biasline.importer.child"
            child = start_child(module, self.settings, str(self.folder.path), talks=True)
            try:
                fault = self._follow(child)
            finally:
                stop_child(child, patience=0)
                shutil.rmtree(self.folder.scratch, ignore_errors=True)
            if self.stop.is_set():
                return
            if fault:
                name = self.task.get("name")
                self._update(
                    found=[
                        *self.state.found,
                        InspectedCheckpoint(name=name or "The upload", fault=fault),
                    ]
                )
                self.folder.checkpoint(name or "").unlink(missing_ok=True)
            if not fault or not self.task.get("name"):
                if not any(found.model or found.needs for found in self.state.found):
                    shutil.rmtree(self.folder.sent, ignore_errors=True)
                self._update(status="read", stage="Read", done=len(self.state.found))

    def _follow(self, child: subprocess.Popen[bytes]) -> ErrorInfo | None:
        """Until the child has read everything; or else why it had to end."""
        messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(child.stdout, messages), daemon=True).start()
        process, since = psutil.Process(child.pid), time.monotonic()
        while not self.stop.is_set():
            try:
                line = messages.get(timeout=0.05)
            except queue.Empty:
                if fault := self._excess(process, time.monotonic() - since):
                    return fault
                continue
            if not line.endswith(b"\n"):
                name = self.task.get("name", "the upload")
                cause = f"Reading {name} crashed with status {child.wait()}; it may be damaged."
                return ErrorInfo(code="damaged", message=cause)
            message, since = json.loads(line), time.monotonic()
            if "found" in message:
                found = [*self.state.found, InspectedCheckpoint.model_validate(message["found"])]
                self.task = {}
                self._update(found=found, done=len(found))
            elif "stage" in message:
                self.task = message
                self._update(stage=message["stage"], total=message["total"])
            else:
                break
        return None

    def _excess(self, process: psutil.Process, seconds: float) -> ErrorInfo | None:
        name, size = self.task.get("name") or "the upload", self.task.get("bytes", 0)
        memory = self.settings.read_memory + _COPIES * (size or 0)
        allowed = self.settings.read_seconds * max(1, (size or 0) / 10**9)
        used = 0
        with suppress(psutil.Error):
            used = process.memory_info().rss
        if used > memory and self.task:
            excess = f"{file_size(memory)} of memory (BIASLINE_READ_MEMORY)"
        elif size is not None and seconds > (allowed if self.task else _START_SECONDS):
            excess = f"{duration(allowed)} (BIASLINE_READ_SECONDS)"
        else:
            return None
        message = f"Reading {name} was stopped at the limit of {excess}; check that it is a model."
        return ErrorInfo(code=LimitError.code, message=message)

    def _update(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)
        self.folder.save(self.state)


def _forward(stream: IO[bytes], messages: queue.SimpleQueue[bytes]) -> None:
    with stream:
        for line in stream:
            messages.put(line)
    messages.put(b"")
