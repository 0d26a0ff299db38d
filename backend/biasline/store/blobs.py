"""Weights and corpora, named by the SHA-256 of their content and written whole or not at all."""

import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, from_url

from biasline.domain.errors import BiaslineError, InputError
from biasline.domain.settings import Settings


class Blobs:
    """A folder under `BIASLINE_HOME`, or the object store that `BIASLINE_BLOB_URL` names."""

    def __init__(self, settings: Settings) -> None:
        url = settings.blob_url or str(settings.home / "blobs")
        self._cache = settings.home / "cache" / "blobs"
        try:
            if "://" not in url:
                url = Path(url).expanduser().resolve().as_uri()
            self._store = from_url(url, mkdir=True) if url.startswith("file:") else from_url(url)
        except (BaseError, ValueError, OSError):
            raise InputError(
                "BIASLINE_BLOB_URL cannot be opened; give a writable folder or s3://bucket/prefix."
            ) from None

    def put(self, content: bytes | Path) -> str:
        if isinstance(content, Path):
            with content.open("rb") as file:
                key = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            key = hashlib.sha256(content).hexdigest()
        obstore.put(self._store, _place(key), content, max_concurrency=2)  # 5 MB of memory each
        return key

    def stream(self, key: str) -> Iterator[bytes]:
        try:
            response = obstore.get(self._store, _place(key))
        except FileNotFoundError:
            raise BiaslineError(
                f"The blob store has lost {key}; restore it from a backup."
            ) from None
        return map(bytes, response.stream())

    def path(self, key: str) -> Path:
        """A local file with the blob's content, not to be changed."""
        local = self._store.prefix if isinstance(self._store, LocalStore) else None
        path = local / _place(key) if local else self._cache / key
        if not path.is_file():
            chunks = self.stream(key)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{key}.{secrets.token_hex(4)}")
            with partial.open("wb") as file:
                file.writelines(chunks)
            partial.replace(path)
        return path


def _place(key: str) -> str:
    return f"{key[:2]}/{key}"
