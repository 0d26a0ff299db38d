"""The text files in a corpus's tar or zip archive. No name from it is used as a path."""

from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from tempfile import NamedTemporaryFile

from biasline.corpus.parallel.language_names import is_paperwork, may_hold_text
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError
from biasline.domain.files.archives import Limits, opened_archive
from biasline.domain.formatting import listing
from biasline.domain.importing.file_types import ARCHIVES, kind_of
from biasline.domain.settings import load_settings


def is_archive(file: TextFile) -> bool:
    return kind_of(file.path) in ARCHIVES


def unpack(archive: TextFile, scratch: Path, notes: list[str]) -> list[TextFile]:
    """Copies in `scratch`, named like `es-en.tgz/europarl-v7.es-en.en`."""
    members, ignored = [], []
    with opened_archive(archive, Limits.of(load_settings())) as entries:
        for entry, content in entries:
            printable = "".join(filter(str.isprintable, entry[-300:])).replace("\\", "/")
            name = str(PurePosixPath(printable)).lstrip("/")
            if is_paperwork(name):
                continue
            if content is None or not may_hold_text(name):
                ignored.append(name)
                continue
            with NamedTemporaryFile(dir=scratch, delete=False) as copy:
                copyfileobj(content, copy, 1 << 20)
            members.append(TextFile(Path(copy.name), f"{archive.name}/{name}", archive.encoding))
    if not members:
        raise CorpusError(
            f"{archive.name} holds no sentence pairs; give tab-separated text like "
            "corpus.en-es.tsv, or line-aligned files like train.en and train.es."
        )
    if ignored:
        notes.append(f"Ignored in {archive.name}, as no parallel text: {listing(ignored, 5)}.")
    return members
