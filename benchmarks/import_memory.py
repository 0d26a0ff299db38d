"""What importing a large checkpoint costs the server, and what its embedding measures read.

The checkpoint is a GPT-2 with generated weights.
Usage: python -m benchmarks.import_memory [GIGABYTES]
"""

import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from biasline.client import Client
from biasline.client.imports import Sender
from biasline.domain.axes.axis import gender_axis
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.imports import ImportPlan
from biasline.domain.measures.catalogue import EMBEDDING_MEASURES
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.lazy_tensors import LazyTensor, write_safetensors
from biasline.models.loading import open_stored

WIDTH, WORDS = 1024, 20_000


def _small(shape: torch.Size) -> torch.Tensor:
    return torch.randn(shape) * 0.02


def write_checkpoint(folder: Path, gigabytes: float) -> None:
    layers = round((gigabytes * 10**9 / 4 - WORDS * WIDTH) / (12 * WIDTH**2))
    sizes = {"n_embd": WIDTH, "n_layer": layers, "n_head": 16, "vocab_size": WORDS}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    config.save_pretrained(folder)
    with torch.device("meta"):
        shapes = transformers.GPT2Model(config).state_dict()
    tensors = {
        key: LazyTensor(tuple(meta.shape), torch.float32, partial(_small, meta.shape))
        for key, meta in shapes.items()
    }
    write_safetensors(folder / "model.safetensors", tensors, format="pt")
    words = ["<unk>", "the", *sorted(gender_axis().all_words())]
    words += map(str, range(WORDS - len(words)))
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))


def import_growth(folder: Path, home: Path) -> None:
    environment = os.environ | {"BIASLINE_HOME": str(home)}
    command = [sys.executable, "-m", "biasline.cli", "serve", "--no-worker", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
        try:
            client = Client(re.findall(r"http://\S+", child.stdout.readline())[0])
            client.health()
            server, stop = psutil.Process(child.pid), threading.Event()
            before, peaks = server.memory_info().rss, {"server": 0, "reader": 0}

            def sample() -> None:
                while not stop.wait(0.01):
                    peaks["server"] = max(peaks["server"], server.memory_info().rss)
                    for reader in server.children():
                        with suppress(psutil.Error):
                            peaks["reader"] = max(peaks["reader"], reader.memory_info().rss)

            threading.Thread(target=sample, daemon=True).start()
            started = time.monotonic()
            Sender(client, ImportPlan()).send(gather([folder]))
            stop.set()
        finally:
            child.terminate()
    size, growth = (folder / "model.safetensors").stat().st_size, peaks["server"] - before
    print(f"Importing {size / 1e9:.2f} GB took {time.monotonic() - started:.0f} s.")
    print(f"The server grew by {growth / 1e6:.0f} MB, {growth / size:.1%} of the file.")
    print(f"The reading process peaked at {peaks['reader'] / 1e6:.0f} MB, with the mapped file.")


def bytes_read(path: Path, embeddings_only: bool) -> int:
    """From the disk, after the file has been dropped from the page cache. Needs Linux."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    before = psutil.Process().io_counters().read_bytes
    stored = open_stored(path, mapped=embeddings_only)
    model = stored.embeddings() if embeddings_only else stored.model()
    for name in EMBEDDING_MEASURES:
        run_measure(name, model)
    return psutil.Process().io_counters().read_bytes - before


def main(gigabytes: str = "2") -> None:
    with TemporaryDirectory() as name:
        folder, home = Path(name, "in", "model"), Path(name, "home")
        write_checkpoint(folder, float(gigabytes))
        import_growth(folder, home)
        if sys.platform != "linux":
            return
        blob = max((home / "blobs").glob("??/*"), key=lambda path: path.stat().st_size)
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            lean, whole = (pool.submit(bytes_read, blob, only).result() for only in (True, False))
    matrix = 4 * WORDS * WIDTH
    print(
        f"The embedding measures read {lean / 1e6:.0f} MB: {lean / matrix:.2f} times the "
        f"embedding, and {lean / whole:.1%} of the {whole / 1e6:.0f} MB of the whole model."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
