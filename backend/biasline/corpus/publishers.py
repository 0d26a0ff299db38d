"""Where the named data sets are published, and how their files become plain text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import httpx

from biasline.corpus.download import DownloadError, Progress, Remote, describe_failure, download

STS_B = Remote(
    "https://raw.githubusercontent.com/bias-barometer/bias-barometer/"
    "9d9f316b83e288d0d60184c0e0f7393d54c0c6dc/data/templates/sts-b.txt",
    "26bd7c7c2d36feb58c629851b65042e3dc4e355bcf9f8aa41245f28267e96c72",
)
GULORDAVA = "https://dl.fbaipublicfiles.com/colorless-green-rnns/training-data/English/"
WIKITEXT = "Salesforce/wikitext"

_WIKITEXT_SPLITS = {"train": "train", "valid": "validation", "test": "test"}


def hub() -> str:
    """The model hub, or the mirror that Hugging Face's own variable names."""
    return os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")


def where_to_get(name: str) -> str:
    if name == "gulordava-en":
        return f"train.txt, valid.txt and test.txt from {GULORDAVA}"
    return f"the .parquet files of {hub()}/datasets/{WIKITEXT}/tree/main/{name}-raw-v1"


def fetch(name: str, folder: Path, label: str, progress: Progress | None) -> None:
    """Download a corpus's files into `folder`."""
    if name == "gulordava-en":  # its publisher gives no checksums
        remotes = [Remote(f"{GULORDAVA}{part}.txt") for part in ("test", "valid", "train")]
    else:
        remotes = _hub_files(f"{name}-raw-v1")
    for remote in remotes:
        download(remote, folder / remote.url.rpartition("/")[2], label, progress)


def _hub_files(subset: str) -> list[Remote]:
    try:
        url = f"{hub()}/api/datasets/{WIKITEXT}/tree/main/{subset}"
        listing = httpx.get(url, follow_redirects=True, timeout=30).raise_for_status().json()
        return [
            Remote(f"{hub()}/datasets/{WIKITEXT}/resolve/main/{entry['path']}", entry["lfs"]["oid"])
            for entry in listing
            if entry["path"].endswith(".parquet")
        ]
    except httpx.HTTPError as error:
        raise DownloadError(describe_failure(error)) from None
    except (ValueError, KeyError, TypeError):
        raise DownloadError("the hub's list of files could not be read") from None


def parquet_shards(folder: Path) -> dict[str, list[Path]] | None:
    """Each part's shards in order, or None unless `folder` has every one of them."""
    shards = {}
    for part, split in _WIKITEXT_SPLITS.items():
        found = sorted(folder.glob(f"{split}-?????-of-?????.parquet"))
        if not found or len(found) != int(found[0].stem[-5:]):
            return None
        shards[part] = found
    return shards


def write_parquet_text(shards: Iterable[Path], target: Path) -> None:
    """WikiText's `text` column, with its `son @-@ in @-@ law` joined up again."""
    from pyarrow import parquet  # slow to import, and seldom needed

    partial = target.with_name(f".{target.name}.{os.getpid()}")
    with partial.open("w", encoding="utf-8", newline="\n") as output:
        for shard in shards:
            for batch in parquet.ParquetFile(shard).iter_batches(4096, columns=["text"]):
                for text in batch["text"].to_pylist():
                    output.write(re.sub(r" @([-,.])@ ", r"\1", text or "").strip() + "\n")
    partial.replace(target)
