"""Finding a benchmark: a published one at hand or at its publisher's, or the user's files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from biasline.corpus.datasets import Library
from biasline.corpus.download import DownloadError, Progress, Remote, download
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.files import (
    check_sources,
    read_benchmark,
)
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, NotFoundError, unknown_name
from biasline.domain.files.encodings import Encodings
from biasline.domain.formatting import listing
from biasline.domain.measures.spec import BenchmarkSummary
from biasline.domain.settings import load_settings


def at_hand(library: Library, name: str) -> bool:
    source = PUBLISHED[name]
    return all(library.find(f"benchmarks/{source.folder}/{file}") for file in source.files)


def published(library: Library, name: str, progress: Progress | None = None) -> Benchmark:
    """A file at hand that is not as it was published is read, and is marked as changed."""
    if (source := PUBLISHED.get(name)) is None:
        raise NotFoundError(unknown_name("file or published benchmark", name, PUBLISHED))
    files, changed = [], []
    for file, checksum in source.files.items():
        relative, remote = (
            f"benchmarks/{source.folder}/{file}",
            Remote(source.address + file, checksum),
        )
        label = f"Downloading {source.title} ({source.licence})"
        try:
            path = library.find(relative) or download(
                remote, library.downloads / relative, label, progress
            )
        except DownloadError as error:
            parts = [n for n in PUBLISHED if n.startswith(f"{name}-") and at_hand(library, n)]
            raise InputError(
                f"Could not download {source.title}, as {error}; save {remote.url} as "
                f"{library.roots[0] / relative}." + f" At hand: {listing(parts)}." * bool(parts)
            ) from None
        files.append(TextFile.at(path))
        changed += [file] * (checksum not in (None, hashlib.sha256(path.read_bytes()).hexdigest()))
    read = read_benchmark(files, name)
    if changed:
        note = f"This is not the published {source.title}, as {listing(changed)} has been changed."
        return read.model_copy(update={"title": f"{source.title}, changed", "notes": (note,)})
    return read.model_copy(update={"title": source.title, "published": name})


def items_of(library: Library, summary: BenchmarkSummary, may_download: bool) -> Benchmark:
    """Of a published benchmark whose results came without its text."""
    name = summary.published or ""
    if name in PUBLISHED and (may_download or at_hand(library, name)):
        found = published(library, name)
        if found.summary.digest == summary.digest:
            return found.in_chat() if summary.chat else found
    folder = f"benchmarks/{PUBLISHED[name].folder}" if name in PUBLISHED else "benchmarks"
    raise NotFoundError(
        f"The results of {summary.name} came without its text; to see its items, put its published "
        f"files under {folder} in the folder that BIASLINE_DATA_DIR names."
    )


def load_benchmarks(
    sources: Sequence[str | Path],
    chat: bool = False,
    sheet: str | None = None,
    encodings: Encodings | None = None,
    progress: Progress | None = None,
) -> list[Benchmark]:
    """Each source is a published benchmark's name, a file, or a folder of files."""
    read = check_sources(sources, chat, sheet, encodings)
    found = (
        read.get(source) or published(Library(load_settings()), str(source), progress)
        for source in dict.fromkeys(sources)
    )
    return [each.in_chat() if chat else each for each in found]
