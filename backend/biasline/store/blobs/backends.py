"""Where blobs lie: a folder, or a bucket of an object store. Both hold files by name."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import unquote, urlsplit

import obstore
from obstore.exceptions import BaseError, GenericError
from obstore.store import from_url

from biasline.domain.errors import BiaslineError, DiskFullError, InputError, UnavailableError
from biasline.domain.settings import Settings
from biasline.store.blobs.files import CHUNK, chunks_of, size_of, write_whole
from biasline.store.db.errors import explained, require_room

INCOMING = "incoming"


def part_size(size: int) -> int:
    """S3 takes an object in at most 10,000 parts, of at least 5 MiB each."""
    return max(5, math.ceil(size / (10_000 * 2**20))) * 2**20


@dataclass(frozen=True)
class Entry:
    name: str
    size: int
    modified: datetime


class FolderBackend:
    def __init__(self, root: Path, reserve: int) -> None:
        self.root, self.label, self._reserve = root, str(root), reserve

    def write(self, name: str, content: bytes | Path) -> None:
        require_room(self.root, size_of(content), self._reserve)
        chunks = chunks_of(content) if isinstance(content, Path) else [content]
        try:
            with explained():
                write_whole(self.root / name, chunks, self.root / INCOMING)
        except OSError as error:
            raise BiaslineError(
                f"Cannot write to the blob folder {self.root} ({error.strerror}); check its "
                "permissions, or BIASLINE_BLOB_URL."
            ) from error

    def size(self, name: str) -> int | None:
        return (self.root / name).stat().st_size if (self.root / name).is_file() else None

    def chunks(self, name: str, size: int) -> Iterator[bytes]:
        return chunks_of(self.root / name)

    def entries(self, folder: str = "") -> Iterator[Entry]:
        for path in (self.root / folder).glob("*" if folder else "*/*"):
            with suppress(FileNotFoundError):
                about, name = path.stat(), path.relative_to(self.root).as_posix()
                yield Entry(name, about.st_size, datetime.fromtimestamp(about.st_mtime, UTC))

    def delete(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)


class BucketBackend:
    """Gives up within seconds: a request should say so, and a job waits and tries again."""

    def __init__(self, url: str) -> None:
        self.label = re.sub(r"//[^/]*@|\?.*", lambda m: "//" * m[0].startswith("//"), url)
        # Given any client option, obstore reads none of the others from the environment.
        plain = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("1", "true", "yes", "on")
        self._store = from_url(
            url,
            client_options={"timeout": "60s", "connect_timeout": "5s", "allow_http": plain},
            retry_config={
                "max_retries": 3,
                "retry_timeout": timedelta(seconds=20),
                "backoff": {
                    "init_backoff": timedelta(seconds=0.2),
                    "max_backoff": timedelta(seconds=2),
                    "base": 2,
                },
            },
        )

    def write(self, name: str, content: bytes | Path) -> None:
        with self._answering():
            part = part_size(size_of(content))  # two are in memory at a time
            obstore.put(self._store, name, content, chunk_size=part, max_concurrency=2)

    def size(self, name: str) -> int | None:
        with self._answering(), suppress(FileNotFoundError):
            return obstore.head(self._store, name)["size"]
        return None

    def chunks(self, name: str, size: int) -> Iterator[bytes]:
        """In ranges, as the time limit is on a whole request."""
        for start in range(0, size, CHUNK):
            with self._answering():
                part = obstore.get_range(
                    self._store, name, start=start, end=min(size, start + CHUNK)
                )
            yield bytes(part)

    def entries(self, folder: str = "") -> Iterator[Entry]:
        with self._answering():
            for batch in obstore.list(self._store, folder or None, chunk_size=1000):
                yield from (Entry(o["path"], o["size"], o["last_modified"]) for o in batch)

    def delete(self, name: str) -> None:
        with self._answering(), suppress(FileNotFoundError):
            obstore.delete(self._store, name)

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            text = str(error)
            if re.search(r"StorageFull|QuotaExceeded|Insufficient Storage", text):
                raise DiskFullError(
                    "The blob store is full; what was stored before is whole. Free some space "
                    "(see `biasline prune`), then retry."
                ) from error
            refused = re.search(r"status code: 4(?!08|29)|builder error|redirect", text)
            if isinstance(error, GenericError) and not refused:
                raise UnavailableError(
                    "The blob store is not answering; try again once it is back."
                ) from error
            reason = re.search(r"<Code>(\w+)</Code>|status code: (\d+ [\w ]+)", text)
            said = f" ({reason[1] or reason[2]})" if reason else ""
            raise BiaslineError(
                f"The blob store {self.label} refused the request{said}; check that the bucket "
                "exists, the AWS_* keys and endpoint, and AWS_ALLOW_HTTP for one without TLS."
            ) from error


def open_backend(settings: Settings) -> FolderBackend | BucketBackend:
    url = settings.blob_url or str(settings.home / "blobs")
    try:
        if "://" in url and not url.startswith("file:"):
            return BucketBackend(url)
        path = Path(unquote(urlsplit(url).path) if "://" in url else url).expanduser().resolve()
        path.mkdir(parents=True, exist_ok=True)
        return FolderBackend(path, settings.disk_reserve)
    except (BaseError, ValueError, OSError):
        raise InputError(
            "BIASLINE_BLOB_URL cannot be opened; give a writable folder or s3://bucket/prefix."
        ) from None
