"""Walking through a tar or a zip within limits, for checkpoints and for parallel text alike."""

import errno
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, cast

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, LimitError
from biasline.domain.files.text import open_bytes
from biasline.domain.importing.file_types import kind_of
from biasline.domain.settings import Settings

Entries = Iterator[tuple[str, IO[bytes] | None]]
"""Each name, as the archive has it, with its content; a link or a device has none."""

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
                "(BIASLINE_ARCHIVE_ENTRIES); pack only what is to be read."
            )


class Metered:
    """A decompressing stream that stops at the limit."""

    def __init__(self, stream: IO[bytes], file: TextFile, limits: Limits) -> None:
        self.stream, self.file, self.limits, self.count = stream, file, limits, 0

    def read(self, size: int = 1 << 20) -> bytes:
        piece = self.stream.read(size)
        self.count += len(piece)
        self.limits.check_size(self.count, self.file)
        return piece


@contextmanager
def opened_archive(file: TextFile, limits: Limits) -> Iterator[Entries]:
    """Damage also shows while an entry is being read, so read them inside the block."""
    try:
        yield (_zip_entries if kind_of(file.path) == "zip" else _tar_entries)(file, limits)
    except (*ZIP_FAULTS, tarfile.TarError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise DamagedError(
            f"{file.name} is cut short, damaged or encrypted; pack it again as zip or tar."
        ) from None


def _zip_entries(file: TextFile, limits: Limits) -> Entries:
    with zipfile.ZipFile(file.path) as archive:
        listed = archive.infolist()
        limits.check_entries(len(listed), file)
        # `zipfile` never reads more of an entry than the size that is listed for it.
        limits.check_size(sum(info.file_size for info in listed), file)
        for info in listed:
            if stat.S_ISLNK(info.external_attr >> 16):
                yield info.filename, None
            elif not info.filename.endswith(("/", "\\")):
                with archive.open(info) as content:
                    yield info.filename, content


def _tar_entries(file: TextFile, limits: Limits) -> Entries:
    claimed = 0
    with open_bytes(file.path, file.name) as raw:
        stream = Metered(raw, file, limits)
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as archive:
            for count, member in enumerate(archive, start=1):
                limits.check_entries(count, file)
                limits.check_size(claimed := claimed + max(member.size, 0), file)
                if not member.isdir():
                    yield member.name, archive.extractfile(member) if member.isfile() else None
        while stream.read():  # the checksum of a compressed file comes at its very end
            pass
