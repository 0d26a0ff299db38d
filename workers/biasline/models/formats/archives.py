"""Unpacking archives and compressed files within limits. No name from them is used as a path."""

import errno
import lzma
import re
import shutil
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, cast

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError, LimitError
from biasline.domain.importing.file_kinds import ARCHIVES, kind_of
from biasline.domain.importing.layouts import IGNORED, Files, natural_order
from biasline.domain.settings import Settings
from biasline.domain.textfiles import is_compressed, open_bytes

ZIP_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    ValueError,
    OverflowError,
    RuntimeError,  # an encrypted entry, or an unknown compression
    OSError,
)
"""All that `zipfile` raises on a damaged file."""

_ALWAYS_ROOM = 10_000_000
_ARCHIVE_SUFFIX = re.compile(r"(\.(zip|npz|tar|tgz|gz|xz|bz2))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Limits:
    entries: int
    expansion: int

    @classmethod
    def of(cls, settings: Settings) -> "Limits":
        return cls(settings.archive_entries, settings.archive_expansion)

    def check_size(self, size: int, file: TextFile) -> None:
        if size > max(_ALWAYS_ROOM, self.expansion * file.path.stat().st_size):
            raise LimitError(
                f"{file.name} expands past the limit of {self.expansion} times its size "
                "(BIASLINE_ARCHIVE_EXPANSION); give it uncompressed."
            )

    def check_entries(self, count: int, file: TextFile) -> None:
        if count > self.entries:
            raise LimitError(
                f"{file.name} is over the limit of {self.entries:,} entries "
                "(BIASLINE_ARCHIVE_ENTRIES); pack only the checkpoints."
            )


class _Metered:
    """A decompressing stream that stops at the limit."""

    def __init__(self, stream: IO[bytes], file: TextFile, limits: Limits) -> None:
        self.stream, self.file, self.limits, self.count = stream, file, limits, 0

    def read(self, size: int = 1 << 20) -> bytes:
        piece = self.stream.read(size)
        self.count += len(piece)
        self.limits.check_size(self.count, self.file)
        return piece


def decompressed(file: TextFile, scratch: Path, limits: Limits) -> TextFile:
    """The file itself, or its content in `scratch` if it is compressed."""
    with open_bytes(file.path, file.name) as stream:
        if not is_compressed(file.path):
            return file
        return TextFile(_copy(_Metered(stream, file, limits), scratch), file.name)


def unpack_all(
    files: Files, scratch: Path, limits: Limits
) -> tuple[dict[str, Path], dict[str, InputError]]:
    """`files` with each archive replaced by its content, and the archives that were refused."""
    unpacked, refused = {}, {}
    for name, path in files.items():
        if IGNORED.search(name) or kind_of(path) not in ARCHIVES:
            unpacked[name] = path
            continue
        try:
            entries = unpack(TextFile(path, name), scratch, limits)
        except InputError as error:
            refused[name] = error
            continue
        folder = _ARCHIVE_SUFFIX.sub("", name)
        stem = folder.rpartition("/")[2] + "/"  # `run.zip` usually holds `run/`
        shared = stem if all(entry.startswith(stem) for entry in entries) else ""
        for entry in sorted(entries, key=natural_order):
            unpacked[f"{folder}/{entry.removeprefix(shared)}"] = entries[entry]
    return unpacked, refused


def unpack(file: TextFile, scratch: Path, limits: Limits) -> dict[str, Path]:
    """Each entry's name, and the file in `scratch` that has its content."""
    entries: dict[str, Path] = {}
    read = _zip_entries if kind_of(file.path) == "zip" else _tar_entries
    try:
        for name, stream in read(file, limits):
            if name in entries:
                raise InputError(f"{file.name} holds {name[:100]!r} twice; pack it again.")
            entries[name] = _copy(stream, scratch)
    except BaseException as error:
        for path in entries.values():
            path.unlink()
        full_disk = isinstance(error, OSError) and error.errno == errno.ENOSPC
        if isinstance(error, (*ZIP_FAULTS, tarfile.TarError)) and not full_disk:
            raise DamagedError(
                f"{file.name} is cut short, damaged or encrypted; pack it again as zip or tar."
            ) from None
        raise
    return entries


def _zip_entries(file: TextFile, limits: Limits) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(file.path) as archive:
        listed = archive.infolist()
        limits.check_entries(len(listed), file)
        limits.check_size(sum(info.file_size for info in listed), file)
        names = [_name(i.filename, stat.S_ISLNK(i.external_attr >> 16), file) for i in listed]
        for name, info in zip(names, listed, strict=True):
            if not info.filename.endswith(("/", "\\")) and not IGNORED.search(name):
                with archive.open(info) as stream:
                    yield name, stream


def _tar_entries(file: TextFile, limits: Limits) -> Iterator[tuple[str, IO[bytes]]]:
    claimed = 0
    with open_bytes(file.path, file.name) as raw:
        stream = _Metered(raw, file, limits)
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as archive:
            for count, member in enumerate(archive, start=1):
                name = _name(member.name, not (member.isfile() or member.isdir()), file)
                limits.check_entries(count, file)
                limits.check_size(claimed := claimed + max(member.size, 0), file)
                if not IGNORED.search(name) and (content := archive.extractfile(member)):
                    yield name, content
        while stream.read():  # the checksum of a compressed file comes at its very end
            pass


def _name(entry: str, is_link: bool, file: TextFile) -> str:
    entry = entry.replace("\\", "/").encode(errors="replace").decode().replace("\0", "")
    parts = [part for part in entry.split("/") if part not in ("", ".")]
    if is_link:
        raise InputError(
            f"{file.name} holds {entry[:100]!r}, which is a link or a device; pack real files, "
            "as with `tar --dereference --hard-dereference`."
        )
    if ".." in parts or re.match(r"/|[A-Za-z]:", entry):
        raise InputError(
            f"{file.name} holds {entry[:100]!r}, which points outside the archive; pack it from "
            "inside its folder."
        )
    if len(entry) > 1_000:
        raise LimitError(f"{file.name} has a path of over 1,000 characters; pack it again.")
    return "/".join(parts)


def _copy(stream: IO[bytes] | _Metered, scratch: Path) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as file:
        try:
            shutil.copyfileobj(stream, file, 1 << 20)
        except BaseException:
            file.close()
            Path(file.name).unlink()
            raise
    return Path(file.name)
