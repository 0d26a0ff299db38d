"""Finding, on the user's own disk, the files that importing some paths needs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from biasline.domain.errors import InputError, LimitError
from biasline.domain.formatting import listing
from biasline.domain.importing.file_types import ARCHIVES, kind_of
from biasline.domain.importing.layouts import (
    ADAPTER_CONFIG,
    ADAPTER_WEIGHTS,
    CONFIG,
    IGNORED,
    STANDARD,
    TOKENIZER_PARTS,
    TOKENIZERS,
    WHAT_IS_READ,
    find_candidates,
    is_companion,
    natural_order,
    whole_name,
)
from biasline.domain.importing.names import seed_in
from biasline.domain.importing.options import DEFAULTS, ReadingOptions

FILE_LIMIT = 100_000


def list_files(sources: Sequence[Path]) -> dict[str, Path]:
    """Everything under `sources`, and the vocabularies and tokenizers beside or just above them."""
    # Not `resolve`: in the hub's cache every file is a link to a name that says nothing.
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100
    found: dict[Path, None] = {}
    tops = []
    for source, path in zip(sources, paths, strict=True):
        if not path.exists():
            raise InputError(f"There is no file or folder {source}; check the path.")
        folder = path if path.is_dir() else path.parent
        # Names reach up far enough to include a folder like `seed-3`.
        seeded = [above for above in folder.parents[:2] if seed_in(above.name) is not None]
        tops.append([folder, *seeded][-1].parent)
        if path.is_dir():
            found |= dict.fromkeys(sorted(walk(path), key=lambda p: natural_order(str(p))))
        else:
            found |= dict.fromkeys([path, *(p for p in _files(folder) if _goes_with(p.name, path))])
        nearby = (*_files(folder), *_files(folder.parent))
        found |= dict.fromkeys(p for p in nearby if is_companion(p.name))
    root = Path(os.path.commonpath(tops))
    return {_label(path.relative_to(root)): path for path in found}


def gather(sources: Sequence[Path], options: ReadingOptions = DEFAULTS) -> dict[str, Path]:
    """The checkpoints under `sources` with their companions, and archives; no optimiser state."""
    files = list_files(sources)
    candidates = find_candidates(files, options=options)
    needed = {file.name for candidate in candidates for file in candidate.files}
    named = {source.resolve() for source in sources}
    # An archive that merely lies among checkpoints is likelier to be training data.
    archives = {
        name
        for name, path in files.items()
        if (not needed or path.resolve() in named) and kind_of(path) in ARCHIVES
    }
    if archives:
        needed |= archives | {name for name, path in files.items() if is_companion(path.name)}
    if not needed:
        raise InputError(f"There is no checkpoint in {listing(sources, 3)}; {WHAT_IS_READ}.")
    return {name: path for name, path in files.items() if name in needed}


def gather_given(vocab: Path | None, tokenizer: Path | None) -> dict[str, Path]:
    """A vocabulary file, and a tokenizer's folder or one of its files, if they are not None."""
    found: dict[str, Path] = {}
    for source in filter(None, (vocab, tokenizer)):
        if not source.exists():
            raise InputError(f"There is no file {source}; check the path.")
        if source.is_dir() or (source is tokenizer and source.name in TOKENIZERS):
            folder = source if source.is_dir() else source.parent
            parts = {p.name: p for p in _files(folder) if p.name in (*TOKENIZERS, *TOKENIZER_PARTS)}
            if not parts.keys() & {*TOKENIZERS}:
                raise InputError(f"{source} holds no tokenizer.json or vocabulary; check the path.")
            found |= parts
        elif source is tokenizer:
            found[TOKENIZERS[0]] = source
        else:
            found[_label(Path(source.name))] = source
    return found


def gather_config(source: Path | None) -> dict[str, Path]:
    """A Transformer's configuration, whatever its file is called."""
    path = source / CONFIG if source and source.is_dir() else source
    if path and not path.is_file():
        raise InputError(f"There is no file {path}; check the path.")
    return {CONFIG: path} if path else {}


def _goes_with(name: str, named: Path) -> bool:
    """Naming a whole file chooses it over shards of the same name, and naming a shard, those."""
    whole = whole_name(named.name)
    if whole in ADAPTER_WEIGHTS:
        return name == ADAPTER_CONFIG or whole_name(name) in STANDARD
    if name in (ADAPTER_CONFIG, *ADAPTER_WEIGHTS):
        return whole in STANDARD
    if whole != named.name:
        return whole_name(name) == whole != name
    return named.suffix == ".npy" and name == f"{named.stem}.txt"


def _label(relative: Path) -> str:
    """What the user named is never ignored, as a hidden folder above it would make it."""
    parts = [part.lstrip(".") or "_" for part in relative.parts]
    *folders, name = parts
    kept = [f"{part}_" if IGNORED.search(f"{part}/") else part for part in folders]
    return "/".join([*kept, name]).encode(errors="replace").decode()


def _files(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if entry.is_file())
    except OSError:  # the folder above may be someone else's
        return []


def walk(top: Path) -> Iterator[Path]:
    seen, count = set(), 0
    for name, folders, files in os.walk(top, followlinks=True):
        folder = Path(name)
        if (real := folder.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        # Real folders first, so that `latest -> checkpoint-500` keeps the name with the step.
        kept = (f for f in folders if not IGNORED.search(f"{f}/"))
        folders[:] = sorted(kept, key=lambda f: (folder / f).is_symlink())
        count += len(files)
        if count > FILE_LIMIT:
            raise LimitError(f"{top} holds over {FILE_LIMIT:,} files; name a folder inside it.")
        yield from (folder / f for f in files if not IGNORED.search(f) and (folder / f).is_file())
