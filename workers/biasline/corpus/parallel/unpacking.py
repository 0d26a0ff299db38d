"""The text files in a corpus's tar or zip archive. No name from it is used as a path."""

import errno
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import IO, cast

from biasline.corpus.parallel.lines import check_expansion
from biasline.corpus.parallel.naming import is_paperwork, may_hold_text
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError, DamagedError, LimitError
from biasline.domain.importing.file_kinds import ARCHIVES, kind_of
from biasline.domain.textfiles import open_bytes
from biasline.domain.wording import listing

ENTRY_LIMIT = 10_000

_FAULTS = (
    tarfile.TarError,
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
_Entries = Iterator[tuple[str, IO[bytes] | None]]
"""Each name with its content; a link or a device has none."""


def is_archive(file: TextFile) -> bool:
    return kind_of(file.path) in ARCHIVES


def unpack(archive: TextFile, scratch: Path, notes: list[str]) -> list[TextFile]:
    """Copies in `scratch`, named like `es-en.tgz/europarl-v7.es-en.en`."""
    members, ignored = [], []
    entries = _zip_entries if kind_of(archive.path) == "zip" else _tar_entries
    try:
        for entry, content in entries(archive):
            printable = "".join(filter(str.isprintable, entry[-300:])).replace("\\", "/")
            name = str(PurePosixPath(printable)).lstrip("/")
            if is_paperwork(name):
                continue
            if content is None or not may_hold_text(name):
                ignored.append(name)
                continue
            with NamedTemporaryFile(dir=scratch, delete=False) as copy:
                copyfileobj(content, copy, 1 << 20)
            members.append(TextFile(Path(copy.name), f"{archive.name}/{name}"))
    except _FAULTS as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise DamagedError(
            f"{archive.name} is cut short, damaged or encrypted; download or pack it again."
        ) from None
    if not members:
        raise CorpusError(
            f"{archive.name} holds no sentence pairs; give tab-separated text like "
            "corpus.en-es.tsv, or line-aligned files like train.en and train.es."
        )
    if ignored:
        notes.append(f"Ignored in {archive.name}, as no parallel text: {listing(ignored, 5)}.")
    return members


def _check_entries(count: int, archive: TextFile) -> None:
    if count > ENTRY_LIMIT:
        raise LimitError(
            f"{archive.name} is over the limit of {ENTRY_LIMIT:,} entries; "
            "pack only the parallel text."
        )


def _zip_entries(archive: TextFile) -> _Entries:
    with zipfile.ZipFile(archive.path) as opened:
        listed = opened.infolist()
        _check_entries(len(listed), archive)
        # `zipfile` never reads more of an entry than the size that is listed for it.
        check_expansion(sum(info.file_size for info in listed), archive)
        for info in listed:
            if stat.S_ISLNK(info.external_attr >> 16):
                yield info.filename, None
            elif not info.filename.endswith(("/", "\\")):
                with opened.open(info) as content:
                    yield info.filename, content


class _Metered:
    """A decompressing stream that stops at the limit, in a tar's headers too."""

    def __init__(self, stream: IO[bytes], archive: TextFile) -> None:
        self.stream, self.archive, self.size = stream, archive, 0

    def read(self, size: int = 1 << 20) -> bytes:
        piece = self.stream.read(size)
        self.size += len(piece)
        check_expansion(self.size, self.archive)
        return piece


def _tar_entries(archive: TextFile) -> _Entries:
    listed = 0
    with open_bytes(archive.path, archive.name) as raw:
        stream = _Metered(raw, archive)
        with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|") as opened:
            for count, member in enumerate(opened, start=1):
                _check_entries(count, archive)
                check_expansion(listed := listed + max(member.size, 0), archive)
                if not member.isdir():
                    yield member.name, opened.extractfile(member) if member.isfile() else None
        while stream.read():  # the checksum of a compressed file comes at its very end
            pass
