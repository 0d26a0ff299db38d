"""Peak memory of encoding and counting a corpus, for a text and for one four times as long.

The text is generated, with a Zipf vocabulary that keeps growing as a real one does. Each job runs
in a process of its own. Usage: python -m benchmarks.corpus_memory [TOKENS]
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from biasline.corpus.encoding import encode_corpus
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import gender_axis
from biasline.domain.corpora import TextFile
from biasline.domain.presets import settings_for

_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


def write_text(path: Path, tokens: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(tokens // 100_000):
            lines = rng.zipf(1.15, size=(4_000, 25)).tolist()
            file.writelines(" ".join(f"w{rank}" for rank in line) + "\n" for line in lines)


def peak_megabytes(job: str, path: Path) -> float:
    if job == "encode":
        encode_corpus({"train": TextFile.at(path)}, settings_for("small"), (), path.parent / "ids")
    else:
        corpus_statistics(TextFile.at(path), gender_axis())
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_PER_UNIT / 1e6


def main(tokens: int = 12_000_000) -> None:
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, pool:
        paths = [Path(folder, "short"), Path(folder, "long")]
        for path, size in zip(paths, (tokens, 4 * tokens), strict=True):
            write_text(path, size)
        for job in ("encode", "count"):
            short, long = (pool.submit(peak_megabytes, job, path).result() for path in paths)
            print(f"{job}: {short:.0f} MB, and {long:.0f} MB for 4× the text ({long / short:.2f}×)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
