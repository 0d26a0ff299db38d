"""Unpacking archives and compressed files within limits. No name from them is used as a path."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, LimitError
from biasline.domain.files.archives import Limits, Metered, opened_archive
from biasline.domain.files.text import is_compressed, open_bytes
from biasline.domain.importing.file_types import ARCHIVES, kind_of
from biasline.domain.importing.layouts import IGNORED, Files, natural_order

_ARCHIVE_SUFFIX = re.compile(r"(\.(zip|npz|tar|tgz|gz|xz|bz2))+$", re.IGNORECASE)


def decompressed(file: TextFile, scratch: Path, limits: Limits) -> TextFile:
    """The file itself, or its content in `scratch` if it is compressed."""
    with open_bytes(file.path, file.name) as stream:
        if not is_compressed(file.path):
            return file
        return replace(file, path=_copy(Metered(stream, file, limits), scratch))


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
    try:
        with opened_archive(file, limits) as listed:
            for entry, content in listed:
                name = _name(entry, content is None, file)
                if name in entries:
                    raise InputError(f"{file.name} holds {name[:100]!r} twice; pack it again.")
                if content and not IGNORED.search(name):
                    entries[name] = _copy(content, scratch)
    except BaseException:
        for path in entries.values():
            path.unlink()
        raise
    return entries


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


def _copy(stream: IO[bytes] | Metered, scratch: Path) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as file:
        try:
            shutil.copyfileobj(stream, file, 1 << 20)
        except BaseException:
            file.close()
            Path(file.name).unlink()
            raise
    return Path(file.name)
