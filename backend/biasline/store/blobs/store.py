"""Weights and corpora, named by the SHA-256 of their content and written whole or not at all."""

import hashlib
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from biasline.domain.errors import BiaslineError
from biasline.domain.settings import Settings
from biasline.store.blobs.backends import Entry, FolderBackend, open_backend
from biasline.store.blobs.cache import Cache
from biasline.store.blobs.files import Stamp, hash_of, stamp_of, write_whole


class BlobError(BiaslineError):
    """A blob that is missing, or is not what its name says."""

    code = "lost_blob"


class Blobs:
    """A folder under `BIASLINE_HOME`, or the object store that `BIASLINE_BLOB_URL` names.

    Whatever is read is checked against its name, so a damaged blob never becomes a number.
    """

    def __init__(self, settings: Settings) -> None:
        self.backend, self.cache = open_backend(settings), Cache(settings)
        self._in_use: dict[str, tuple[Path, Stamp]] = {}  # as each was when it was last hashed

    def put(self, content: bytes | Path, key: str | None = None) -> str:
        """`key` saves hashing it again. What a row is to refer to goes through `Store.keep`."""
        key = key or hash_of(content)
        self.backend.write(place_of(key), content)
        return key

    def size(self, key: str) -> int | None:
        return self.backend.size(place_of(key))

    def stream(self, key: str) -> Iterator[bytes]:
        """Raises at once for a missing blob, and before the last chunk of a damaged one."""
        return _verified(key, self.backend.chunks(place_of(key), self._size(key)))

    def read(self, key: str) -> bytes:
        return b"".join(self.stream(key))

    def is_whole(self, key: str) -> bool:
        """Reads all of it."""
        try:
            deque(self.stream(key), maxlen=0)
        except BlobError:
            return False
        return True

    def path(self, key: str) -> Path:
        """A local file with the blob's content, not to be changed. It stays until `release`."""
        if isinstance(self.backend, FolderBackend):
            self._size(key)
            if not self._holds(path := self.backend.root / place_of(key), key):
                raise _damaged(key)
            return path
        path = self.cache.hold("blobs", key)
        if not (path.is_file() and self._holds(path, key)):  # a damaged copy is fetched again
            self.cache.make_room(self._size(key))
            with self.cache.scratch() as scratch:
                write_whole(path, self.stream(key), scratch)
            self._in_use[key] = path, stamp_of(path)
        return path

    def require_undamaged(self) -> None:
        """Raises if a file that `path` gave has been damaged since, as it may still be read."""
        for key, (path, _) in list(self._in_use.items()):
            with suppress(FileNotFoundError):  # pruned, which leaves an open file as it was
                if not self._holds(path, key):
                    raise _damaged(key)

    def release(self) -> None:
        """At the end of a job. The next one hashes each blob again."""
        self._in_use.clear()
        self.cache.release()

    def entries(self) -> Iterator[Entry]:
        """Every blob, by its key. Other files in the same place are not ours."""
        for entry in self.backend.entries():
            if match := re.fullmatch(r"([0-9a-f]{2})/(\1[0-9a-f]{62})", entry.name):
                yield replace(entry, name=match[2])

    def delete(self, key: str) -> None:
        self.backend.delete(place_of(key))

    def _holds(self, path: Path, key: str) -> bool:
        seen = path, stamp_of(path)
        if self._in_use.get(key) != seen:
            if hash_of(path) != key:
                return False
            self._in_use[key] = seen
        return True

    def _size(self, key: str) -> int:
        if (size := self.size(key)) is None:
            raise BlobError(
                f"The blob store has lost {key}; put it back with `biasline restore --blobs-only`."
            )
        return size


def place_of(key: str) -> str:
    return f"{key[:2]}/{key}"


def _verified(key: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    running, last = hashlib.sha256(), b""
    for chunk in chunks:
        yield last
        running.update(last := chunk)
    if running.hexdigest() != key:
        raise _damaged(key)
    yield last


def _damaged(key: str) -> BlobError:
    return BlobError(
        f"The blob {key} is damaged; put it back with `biasline restore --blobs-only`."
    )
