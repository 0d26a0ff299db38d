"""Where a corpus's text is: a file, a folder with train, valid and test parts, or a name."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from biasline.domain.errors import CorpusError
from biasline.domain.shapes import Shape

Part = Literal["train", "valid", "test"]

_PART_NAMES: dict[Part, set[str]] = {
    "train": {"train", "training"},
    "valid": {"valid", "validation", "val", "dev"},
    "test": {"test"},
}


class Dataset(Shape):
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

    @classmethod
    def at(cls, path: Path) -> "TextFile":
        return cls(path, path.name)


CorpusFiles = dict[Part, TextFile]
"""Always has `train`. With no `valid`, the end of the training text is held out."""


def find_corpus(path: Path) -> CorpusFiles:
    """A file as the training text, or a folder's `train.txt`, `wiki.valid.tokens` and the like."""
    if not path.is_dir():
        if not path.exists():
            raise CorpusError(f"There is no file or folder {path}; check the path.")
        return {"train": TextFile.at(path)}
    entries = sorted(
        entry
        for entry in path.iterdir()
        if entry.is_file() and not entry.name.startswith(".") and entry.suffix != ".partial"
    )
    found: CorpusFiles = {}
    for part, names in _PART_NAMES.items():
        matches = [entry for entry in entries if names & set(entry.name.lower().split("."))]
        if len(matches) > 1:
            raise CorpusError(
                f"Both {matches[0].name} and {matches[1].name} in {path} could be the {part} "
                "text; keep one of them."
            )
        if matches:
            found[part] = TextFile.at(matches[0])
    if "train" not in found:
        raise CorpusError(f"The folder {path} has no train.txt; add one, or name a single file.")
    return found
