"""What a machine keeps of the blob store, and of what it derived from it, up to a limit.

An entry is a file or a folder `cache/KIND/NAME`. A process that uses one holds a shared lock on
it, which the system drops however the process ends; only entries that nobody holds are evicted.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from portalocker import AlreadyLocked, LockFlags, lock

from biasline.domain.settings import Settings
from biasline.store.blobs.files import hash_of, write_whole
from biasline.store.db.errors import explained, free_space, require_room

_LOCKS, _SCRATCH, _SEAL = "locks", "scratch", ".sha256"
_IF_UNUSED = LockFlags.EXCLUSIVE | LockFlags.NON_BLOCKING


class Cache:
    def __init__(self, settings: Settings) -> None:
        self.root, self._settings = settings.home / "cache", settings
        self._held: dict[Path, int | None] = {}

    def hold(self, kind: str, name: str) -> Path:
        """The entry's path, whether or not it exists yet. It is safe until `release`."""
        path = self.root / kind / name
        if path not in self._held:
            self._held[path] = self._lock(path, LockFlags.SHARED)
        self._lock_file(path).touch()  # the entry's own times say whether it was written to
        return path

    def hold_folder(self, kind: str, name: str) -> Path:
        """As `hold`. A folder that has changed since it was sealed is dropped, to be made again."""
        path = self.hold(kind, name)
        with suppress(FileNotFoundError):
            if (path / _SEAL).read_bytes() != _digest(path):
                self._drop_folder(path)
        return path

    def seal_held(self) -> None:
        """Keep a hash in each held folder that has just been made."""
        for path in self._held:
            if path.is_dir() and not (path / _SEAL).exists():
                write_whole(path / _SEAL, [_digest(path)], self.root / _LOCKS)

    def release(self) -> None:
        for descriptor in filter(None, self._held.values()):
            os.close(descriptor)
        self._held.clear()
        self.trim()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder for the block. If the process is killed, the next `trim` removes it."""
        path = self.root / _SCRATCH / secrets.token_hex(8)
        with explained():
            descriptor = self._lock(path, LockFlags.SHARED)
            try:
                path.mkdir()
                yield path
            finally:
                self._remove(path, descriptor)

    def make_room(self, size: int) -> None:
        self.trim(size)
        require_room(self.root, size, self._settings.disk_reserve)

    def size(self) -> int:
        return sum(size for _, size, _ in self._entries())

    def trim(self, coming: int = 0) -> None:
        """Evict, least recently used first, until `coming` more bytes fit limit and disk."""
        entries = sorted(self._entries())
        excess = coming + max(
            sum(size for _, size, _ in entries) - self._settings.cache_limit,
            self._settings.disk_reserve - free_space(self.root),
        )
        for _, size, path in entries:
            is_wanted = excess <= 0 and path.parent.name != _SCRATCH
            if not is_wanted and (descriptor := self._lock(path, _IF_UNUSED)):
                self._remove(path, descriptor)
                excess -= size

    def _entries(self) -> Iterator[tuple[float, int, Path]]:
        for path in self.root.glob("*/*"):
            with suppress(FileNotFoundError):
                if path.parent.name != _LOCKS:
                    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
                    used = self._lock_file(path) if self._lock_file(path).exists() else path
                    yield used.stat().st_mtime, sum(f.stat().st_size for f in files), path

    def _lock(self, path: Path, mode: LockFlags) -> int | None:
        file = self._lock_file(path)
        for folder in (file.parent, path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        while True:
            descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o644)
            try:
                lock(descriptor, mode)
                if os.path.samestat(os.fstat(descriptor), file.stat()):
                    return descriptor
            except AlreadyLocked:
                os.close(descriptor)
                return None
            except FileNotFoundError:
                pass  # evicted while we waited, and its lock with it
            os.close(descriptor)

    def _remove(self, path: Path, descriptor: int | None) -> None:
        with suppress(FileNotFoundError):
            if path.is_dir():
                self._drop_folder(path)
            else:
                path.unlink()
        with suppress(PermissionError):  # Windows keeps a file that is open
            self._lock_file(path).unlink(missing_ok=True)
        if descriptor:
            os.close(descriptor)

    def _drop_folder(self, path: Path) -> None:
        """It is renamed first, so that a kill leaves no half of it under its name."""
        (self.root / _SCRATCH).mkdir(exist_ok=True)
        doomed = path.rename(self.root / _SCRATCH / secrets.token_hex(8))
        shutil.rmtree(doomed, ignore_errors=True)

    def _lock_file(self, path: Path) -> Path:
        return self.root / _LOCKS / f"{path.parent.name}-{path.name}"


def _digest(folder: Path) -> bytes:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != _SEAL)
    return " ".join(map(hash_of, files)).encode()
