"""Noticing when a training folder has a new checkpoint that is whole."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from biasline.domain.errors import DamagedError, InputError
from biasline.domain.files.archives import Limits
from biasline.domain.importing.discovery import list_files
from biasline.domain.importing.layouts import Candidate, find_candidates
from biasline.domain.settings import load_settings
from biasline.models.checkpoints.read import read_saved

QUIET_SECONDS = 3

Stamp = tuple[tuple[str, int, int], ...]


class Watcher:
    """A checkpoint is whole once its files have stood still, no program on this machine has them
    open for writing, and they are as long as their own headers say."""

    def __init__(self, folders: Sequence[Path], quiet: float = QUIET_SECONDS) -> None:
        self.folders, self.quiet = folders, quiet
        self.waiting: dict[str, str] = {}  # by name: why a still checkpoint is not whole
        self._limits = Limits.of(load_settings())
        self._seen: dict[str, tuple[Stamp, float]] = {}
        self._handled: dict[str, Stamp] = {}

    def ready(self) -> list[Candidate]:
        """The checkpoints that are whole, and new or changed since they were marked `done`."""
        still = [candidate for candidate in self._candidates() if self._has_settled(candidate)]
        written = _open_for_writing() if still else set()
        closed = (c for c in still if not any(path.resolve() in written for path in _paths(c)))
        return [candidate for candidate in closed if self._is_whole(candidate)]

    def unchanged(self, candidates: Sequence[Candidate]) -> bool:
        return all(_stamp(candidate) == self._seen[candidate.name][0] for candidate in candidates)

    def done(self, candidates: Sequence[Candidate]) -> None:
        self._handled |= {c.name: self._seen[c.name][0] for c in candidates}

    def unfinished(self) -> dict[str, str]:
        """By name, the checkpoints in the folders that are not whole or not `done`, and why."""
        return {
            each.name: self.waiting.get(
                each.name, f"{each.name} was not sent before watching ended."
            )
            for each in self._candidates()
            if each.name in self.waiting or _stamp(each) != self._handled.get(each.name)
        }

    def _candidates(self) -> list[Candidate]:
        try:
            return find_candidates(list_files(self.folders))
        except (InputError, OSError):  # a folder is being replaced, or is not there yet
            return []

    def _has_settled(self, candidate: Candidate) -> bool:
        stamp, now = _stamp(candidate), time.monotonic()
        if not stamp or stamp == self._handled.get(candidate.name):
            return False
        if self._seen.get(candidate.name, (None,))[0] != stamp:
            self._seen[candidate.name] = stamp, now
        return now - self._seen[candidate.name][1] >= self.quiet

    def _is_whole(self, candidate: Candidate) -> bool:
        try:
            with TemporaryDirectory() as scratch:
                read_saved(candidate, Path(scratch), self._limits)
        except (DamagedError, OSError) as error:
            self.waiting[candidate.name] = str(error)
            self.done([candidate])  # until it changes
            return False
        except InputError:  # whole, but of no use; the server says why, and notes it on the run
            pass
        self.waiting.pop(candidate.name, None)
        return True


def _paths(candidate: Candidate) -> list[Path]:
    """With all of a Trainer's folder: its state comes last, after the optimiser's long file."""
    paths = [file.path for file in candidate.files]
    own = {path.parent for path in paths if re.fullmatch(r"checkpoint-\d+", path.parent.name)}
    return sorted({*paths, *(path for folder in own for path in folder.glob("*"))})


def _stamp(candidate: Candidate) -> Stamp:
    """Empty if a file has gone, as when the Trainer rotates its checkpoints."""
    try:
        facts = [(str(path), path.stat()) for path in _paths(candidate)]
    except OSError:
        return ()
    return tuple((name, fact.st_size, fact.st_mtime_ns) for name, fact in facts)


def _open_for_writing() -> set[Path]:
    """Where the system does not tell the mode, every open file counts."""
    paths = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            paths |= {Path(f.path) for f in process.open_files() if getattr(f, "mode", "w") != "r"}
    return paths
