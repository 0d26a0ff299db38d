"""Downloading one file whole or not at all, with resume and a checksum."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from biasline.domain.errors import BiaslineError

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, the bytes so far, and the total if that is known."""

_ATTEMPTS = 4


class DownloadError(BiaslineError):
    """The message is a clause; the caller adds what the user can do about it."""


@dataclass(frozen=True)
class Remote:
    url: str
    sha256: str | None = None


def download(remote: Remote, target: Path, label: str, progress: Progress | None = None) -> Path:
    """Fetch `remote` unless `target` exists. What an earlier try got is kept and continued."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.partial")
    with FileLock(target.with_name(f".{target.name}.lock")):
        if target.exists():
            return target
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                _continue(remote.url, partial, label, progress)
                break
            except (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError):
                if attempt == _ATTEMPTS:
                    raise DownloadError("the connection kept dropping") from None
            except httpx.HTTPError as error:
                raise DownloadError(describe_failure(error)) from None
        with partial.open("rb") as file:
            actual = hashlib.file_digest(file, "sha256").hexdigest()
        if remote.sha256 and actual != remote.sha256:
            partial.unlink()
            raise DownloadError(f"{target.name} did not match its checksum")
        return partial.replace(target)


def describe_failure(error: httpx.HTTPError) -> str:
    host = error.request.url.host
    if isinstance(error, httpx.HTTPStatusError):
        return f"{host} answered {error.response.status_code}"
    return f"{host} cannot be reached"


def _continue(url: str, partial: Path, label: str, progress: Progress | None) -> None:
    done = partial.stat().st_size if partial.exists() else 0
    # Ranges count the bytes as sent, so those must be the file's own.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as response:
        if done and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink()
            return _continue(url, partial, label, progress)
        response.raise_for_status()
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            done = 0
        length = response.headers.get("Content-Length")
        total = done + int(length) if length else None
        with partial.open("ab" if done else "wb") as file:
            for chunk in response.iter_bytes():
                done += file.write(chunk)
                if progress:
                    progress(label, done, total)
    return None
