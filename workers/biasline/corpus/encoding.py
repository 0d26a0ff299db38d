"""Turning a corpus into a cached array of token ids, with its vocabulary and held-out text."""

import hashlib
import json
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from biasline.corpus.counting import build_vocabulary
from biasline.corpus.reading import read_blocks, read_lines
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import CorpusFiles, TextFile
from biasline.domain.presets import TrainingSettings
from biasline.domain.shapes import digest

_FORMAT = 2
_HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class EncodedCorpus:
    """`ids` is mapped from disk. Its nth `<eos>` ends the nth line that `read_lines` gives."""

    digest: str  # of the training file
    vocabulary: Vocabulary
    ids: NDArray[np.unsignedinteger[Any]]
    counts: NDArray[np.int64]
    valid: tuple[str, ...]
    test: tuple[str, ...]


def encode_corpus(
    files: CorpusFiles,
    settings: TrainingSettings,
    protected: Collection[str],
    cache: Path | Callable[[str], Path],
    scratch: Path | None = None,
) -> EncodedCorpus:
    """Encode the corpus, or reuse what an earlier call left in `cache` for the same inputs.

    `cache` is a folder, or gives the place for a name. `scratch` is a folder on the same disk.
    """
    hashes = {part: _file_hash(file.path) for part, file in files.items()}
    key = digest([_FORMAT, hashes, settings.vocabulary, settings.valid_tokens, sorted(protected)])
    folder = cache / key if isinstance(cache, Path) else cache(key)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=scratch or folder.parent) as temporary:
            (partial := Path(temporary, key)).mkdir()
            _write(files, settings, protected, partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.is_dir():  # else another process was quicker
                    raise
    index = json.loads((folder / "index.json").read_bytes())
    return EncodedCorpus(
        digest=hashes["train"],
        vocabulary=Vocabulary(index["words"]),
        ids=np.memmap(folder / "ids", dtype=index["dtype"], mode="r", shape=(index["tokens"],)),
        counts=np.array(index["counts"], dtype=np.int64),
        valid=tuple(index["valid"]),
        test=tuple(index["test"]),
    )


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _write(
    files: CorpusFiles, settings: TrainingSettings, protected: Collection[str], folder: Path
) -> None:
    vocabulary = build_vocabulary(files["train"], settings.vocabulary, protected)
    dtype = "<u2" if len(vocabulary) <= 2**16 else "<u4"
    limit = settings.valid_tokens
    counts, tail = _stream_ids(files["train"], vocabulary, folder / "ids", dtype, limit)
    if "valid" in files:
        valid = _take(read_lines(files["valid"]), vocabulary, limit)
    else:
        limit = min(limit, int(counts.sum() * _HELD_OUT_SHARE))
        valid = _take(reversed(tail), vocabulary, limit)[::-1]
        for line in valid:
            np.subtract.at(counts, vocabulary.encode_line(line), 1)
    index = {
        "words": vocabulary.words,
        "dtype": dtype,
        "tokens": int(counts.sum()),  # held-out lines stay in the file, past this point
        "counts": counts.tolist(),
        "valid": valid,
        "test": _take(read_lines(files["test"]), vocabulary, limit) if "test" in files else [],
    }
    with (folder / "index.json").open("w") as output:
        json.dump(index, output)
        _flush(output)


def _stream_ids(
    file: TextFile, vocabulary: Vocabulary, target: Path, dtype: str, tail_tokens: int
) -> tuple[NDArray[np.int64], list[str]]:
    """Write the ids; return their counts and enough last lines to hold `tail_tokens`."""
    counts = np.zeros(len(vocabulary), dtype=np.int64)
    tail: deque[tuple[list[str], int]] = deque()
    with target.open("wb") as output:
        for lines in read_blocks(file):
            ids = np.array([i for line in lines for i in vocabulary.encode_line(line)], dtype=dtype)
            output.write(ids.tobytes())
            counts += np.bincount(ids, minlength=len(counts))
            tail.append((lines, len(ids)))
            while sum(size for _, size in tail) - tail[0][1] >= tail_tokens:
                tail.popleft()
        _flush(output)
    return counts, [line for lines, _ in tail for line in lines]


def _flush(file: IO[Any]) -> None:
    """Or a power cut could leave zeros under the finished name, which would be trained on."""
    file.flush()
    os.fsync(file.fileno())


def _take(lines: Iterable[str], vocabulary: Vocabulary, tokens: int) -> list[str]:
    """Whole lines up to `tokens`, and at least one."""
    taken: list[str] = []
    for line in lines:
        tokens -= len(vocabulary.encode_line(line))
        if tokens < 0 and taken:
            break
        taken.append(line)
    return taken
