"""Where a corpus's text is: a file, a folder with train, valid and test parts, or a name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from biasline.domain.errors import CorpusError
from biasline.domain.files.encodings import Encodings, encoding_for
from biasline.domain.schema import Schema

Part = Literal["train", "valid", "test"]

_PART_NAMES: dict[Part, set[str]] = {
    "train": {"train", "training"},
    "valid": {"valid", "validation", "val", "dev"},
    "test": {"test"},
}
_SHARD = re.compile(r"-\d{5}-of-\d{5}")  # as the hub names a data set's files


class Dataset(Schema):
    """A corpus that is known by name. One that is not `at_hand` downloads on first use."""

    name: str
    description: str
    licence: str
    generated: bool = False
    selected: bool = False
    at_hand: bool = True


@dataclass(frozen=True)
class TextFile:
    """A file on this machine, and the name that its owner knows it by."""

    path: Path
    name: str
    encoding: str | None = None
    """As its owner named it."""
    verbatim: bool = False
    """Whether every line is text, even if it looks like a record: so for a stored corpus."""

    @classmethod
    def at(cls, path: Path, encoding: str | None = None) -> "TextFile":
        return cls(path, path.name, encoding)


CorpusFiles = dict[Part, TextFile]
"""Always has `train`. With no `valid`, the end of the training text is held out."""


@dataclass(frozen=True)
class ParallelCorpus:
    """`parts` and `counts` are by names like `train.es`. Each part is English, a tab, the other."""

    parts: dict[str, Path]
    counts: dict[str, int]
    notes: list[str]


def find_corpus(path: Path, encodings: Encodings | None = None) -> CorpusFiles:
    """A file as the training text, or a folder's `train.txt`, `wiki.valid.tokens` and the like."""
    encodings = encodings or {}
    if not path.is_dir():
        if not path.exists():
            raise CorpusError(f"There is no file or folder {path}; check the path.")
        return {"train": TextFile.at(path, encoding_for(encodings, path.name))}
    names = sorted(
        entry.name
        for entry in path.iterdir()
        if entry.is_file() and not entry.name.startswith(".") and entry.suffix != ".partial"
    )
    parts = assign_parts(names, f"the folder {path}")
    return {
        part: TextFile.at(path / name, encoding_for(encodings, name))
        for part, name in parts.items()
    }


def assign_parts(names: Sequence[str], where: str) -> dict[Part, str]:
    """Which of these file names is which part; `where` is what errors call the set."""
    found: dict[Part, str] = {}
    for part, words in _PART_NAMES.items():
        matches = [name for name in names if words & set(name.lower().split("."))]
        matches = matches or [name for name in names if _SHARD.split(name.lower())[0] in words]
        if len(matches) > 1:
            raise CorpusError(
                f"Both {matches[0]} and {matches[1]} in {where} could be the {part} text; "
                "keep one of them, or join them into one file."
            )
        if matches:
            found[part] = matches[0]
    if "train" not in found:
        raise CorpusError(f"There is no train.txt in {where}; add one, or give a single file.")
    return found
