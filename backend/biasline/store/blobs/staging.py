"""Folders under the home for what has been sent and not yet stored. They are kept for a day."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from biasline.domain.settings import Settings
from biasline.store.db.tables import new_id

_KEEP_SECONDS = 24 * 3600
_CLEAR_EVERY = 600
_JUST_NOW = 2


class Staging:
    """One folder for each id of a `kind`."""

    def __init__(self, settings: Settings, kind: str) -> None:
        self._root, self._kind, self._cleared = settings.home / f"{kind}s", kind, 0.0

    def create(self) -> Path:
        """A new folder, whose name is its id. Those that nobody came back for are cleared."""
        if time.time() - self._cleared > _CLEAR_EVERY:
            self._cleared = time.time()
            for folder in self._root.glob(f"{self._kind}-*"):
                with suppress(FileNotFoundError):
                    changed = max(path.stat().st_mtime for path in (folder, *folder.iterdir()))
                    if changed < time.time() - _KEEP_SECONDS:
                        self.discard(folder.name)
        folder = self._root / new_id(self._kind)
        folder.mkdir(parents=True)
        return folder

    def is_busy(self) -> bool:
        """Whether a folder has been made within the last few seconds."""
        with suppress(OSError):
            return time.time() - self._root.stat().st_mtime < _JUST_NOW and any(
                self._root.iterdir()
            )
        return False

    def find(self, key: str) -> Path | None:
        well_formed = re.fullmatch(rf"{self._kind}-[0-9a-f]{{12}}", key)
        return self._root / key if well_formed and (self._root / key).is_dir() else None

    def discard(self, key: str) -> None:
        if folder := self.find(key):
            shutil.rmtree(folder, ignore_errors=True)
