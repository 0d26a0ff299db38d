"""Writing a file whole or not at all, and checking a blob against its name."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

CHUNK = 8 * 2**20

Stamp = tuple[int, int, int, int]


def stamp_of(path: Path) -> Stamp:
    """Changes whenever the file is written to or replaced."""
    about = path.stat()
    return about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns


def hash_of(content: bytes | Path) -> str:
    if not isinstance(content, Path):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def size_of(content: bytes | Path) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(CHUNK // 8), b"")


def write_whole(path: Path, chunks: Iterable[bytes], scratch: Path | None = None) -> None:
    """Not even a power cut leaves part of it at `path`. `scratch` is a folder on the same disk."""
    partial = (scratch or path.parent) / f"{path.name}.{secrets.token_hex(4)}.partial"
    for folder in (path.parent, partial.parent):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    on_windows = os.name == "nt"  # which opens no folder, and flushes only what it may write
    if on_windows and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if on_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
