"""Turning a corpus into a cached array of token ids, with its vocabulary and held-out text."""

import hashlib
import json
import os
import pickle
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from biasline.corpus.counting import build_vocabulary
from biasline.corpus.fast_tokenizer import Compounds, Tokens, scan
from biasline.corpus.lines import is_plain, read_blocks, read_lines
from biasline.corpus.tokenizer import UNK
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import CorpusFiles, TextFile
from biasline.domain.presets import TrainingSettings
from biasline.domain.schema import digest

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
    inputs = [_FORMAT, hashes, settings.vocabulary, settings.valid_tokens, sorted(protected)]
    # The same bytes are another text when they are read as records, or in a named encoding.
    readings = [[part, file.encoding] for part, file in files.items() if not is_plain(file)]
    key = digest(inputs + readings)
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
    limit = settings.valid_tokens
    with TemporaryFile(dir=folder) as spool:
        blocks = _Scanned(files["train"], spool, limit)
        vocabulary = build_vocabulary(blocks, settings.vocabulary, protected)
        dtype = "<u2" if len(vocabulary) <= 2**16 else "<u4"
        counts = _write_ids(blocks, vocabulary, folder / "ids", dtype)
    if "valid" in files:
        valid = _take(read_lines(files["valid"]), vocabulary, limit)
    else:
        limit = min(limit, int(counts.sum() * _HELD_OUT_SHARE))
        valid = _take(reversed(blocks.last_lines), vocabulary, limit)[::-1]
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
    with (folder / "index.json").open("w", encoding="utf-8") as output:
        json.dump(index, output)
        _flush(output)


class _Scanned:
    """A file's tokens, found once and kept in `spool`, and its last `tail` or more as text."""

    def __init__(self, file: TextFile, spool: IO[bytes], tail: int) -> None:
        self._spool, self._count = spool, 0
        last: deque[tuple[list[str], int]] = deque()
        for lines in read_blocks(file):
            tokens = scan(lines)
            pickle.dump(tokens, spool, pickle.HIGHEST_PROTOCOL)
            self._count += 1
            last.append((lines, len(tokens.codes) - int(np.count_nonzero(tokens.glued))))
            while sum(pieces for _, pieces in last) - last[0][1] >= tail:
                last.popleft()
        self.last_lines = [line for lines, _ in last for line in lines]

    def __iter__(self) -> Iterator[Tokens]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))


def _write_ids(
    blocks: Iterable[Tokens], vocabulary: Vocabulary, target: Path, dtype: str
) -> NDArray[np.int64]:
    """The ids that `Vocabulary.encode_line` gives. Returns their counts."""
    counts, listed = np.zeros(len(vocabulary), dtype=np.int64), pa.array(vocabulary.words)
    compounds = Compounds(vocabulary.words, lambda word: vocabulary.row(word) is not None)
    with target.open("wb") as output:
        for tokens in map(compounds.join, blocks):
            rows = tokens.places_in(listed)
            if vocabulary.uncased:
                others = map(vocabulary.row, np.asarray(tokens.words.filter(rows < 0)))
                rows[rows < 0] = [-1 if row is None else row for row in others]
            rows[rows < 0] = vocabulary.words.index(UNK)
            output.write(rows.astype(dtype).take(tokens.codes).data)
            np.add.at(counts, rows, tokens.counts())
        _flush(output)
    return counts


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
