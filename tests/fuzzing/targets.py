"""What the fuzzer feeds to the readers, and what it holds them to."""

import io
import json
import pickle
import warnings
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from biasline.corpus.vocabulary import load_vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError
from biasline.domain.files.archives import Limits
from biasline.domain.importing.layouts import Candidate, find_candidates
from biasline.models.checkpoints.read import check, moment_of, read_saved
from biasline.models.formats.archives import unpack_all
from tests.support import containers
from tests.support.models import tensors

WORDS = ["he", "she", ". .", "nurse"]
LIMITS = Limits(entries=100, expansion=100)


def _read_checkpoint(content, folder):
    (folder / "file").write_bytes(content)
    vocabulary = {"vocabulary": TextFile.at(containers.write_vocabulary(folder, WORDS))}
    candidate = Candidate("file", (TextFile.at(folder / "file"),), vocabulary)
    saved = read_saved(candidate, folder, LIMITS)
    moment_of(saved)
    check(saved, candidate).checkpoint.write(folder / "stored")


def _read_pickle_in_zip(content, folder):
    """The pickle alone is mutated, as a checksum would stop nearly every change to the zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, entry in {"m/data.pkl": content, **_STORAGES}.items():
            archive.writestr(name, entry)
    _read_checkpoint(buffer.getvalue(), folder)


def _read_archive(content, folder):
    (folder / "file").write_bytes(content)
    files, _ = unpack_all({"file": folder / "file"}, folder, LIMITS)
    assert all(path.parent == folder for path in files.values())
    find_candidates(files)


def _read_vocabulary(content, folder):
    (folder / "file").write_bytes(content)
    load_vocabulary(folder / "file").digest()


def _weights():
    return tensors(width=2, words=WORDS)


def _written(*names):
    with TemporaryDirectory() as folder:
        for name in names:
            containers.RECURRENT[name](_weights(), Path(folder, name))
        return [Path(folder, name).read_bytes() for name in names]


def _entries(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {f"m/{name.partition('/')[2]}": archive.read(name) for name in archive.namelist()}


def _archives():
    index = json.dumps({"weight_map": {"a": "model-1-of-1.safetensors"}}).encode()
    entries = {"a/checkpoint-1/model.safetensors.index.json": index, "a/vocab.txt": b"he\nshe"}
    with TemporaryDirectory() as folder:
        return [
            containers.write_zip(Path(folder, "zip"), entries).read_bytes(),
            containers.write_tar(Path(folder, "tar"), entries, "w").read_bytes()[:3072],
            containers.write_tar(Path(folder, "tgz"), entries).read_bytes(),
        ]


_STORAGES = {k: v for k, v in _entries(_written("bare.pt")[0]).items() if "/data/" in k}
TARGETS = {
    "legacy": (_read_checkpoint, lambda: _written("legacy.pt", "whole-legacy.pt", "torch-0.3.pt")),
    "pickle": (
        _read_pickle_in_zip,
        lambda: [
            *(
                _entries(c)["m/data.pkl"]
                for c in _written("bare.pt", "protocol-4.pt", "wrapped.pth.tar")
            ),
            pickle.dumps({"model": [{1, 2}, bytearray(b"a"), frozenset("b")]}, 5),
        ],
    ),
    "containers": (
        _read_checkpoint,
        lambda: _written("bare.pt", "deduplicated.safetensors", "compressed.pt.gz"),
    ),
    "vectors": (
        _read_checkpoint,
        lambda: [
            write(WORDS, torch.arange(12.0).view(4, 3) / 8) for write in containers.VECTORS.values()
        ],
    ),
    "archives": (_read_archive, _archives),
    "vocabularies": (
        _read_vocabulary,
        lambda: [
            b"he 3\nshe 2\n",
            b'["he", "she"]',
            b'{"itos": {"0": "he"}}',
            b'{"he": 0, "she": 1}',
        ],
    ),
}
"""By name: the reader, and a function that gives valid inputs to start from."""


def feed(target, content):
    """Any outcome but success, or an error for the user that can be stored, is a fault."""
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try:
            TARGETS[target][0](content, Path(folder))
        except InputError as error:
            return str(error)
    return None
