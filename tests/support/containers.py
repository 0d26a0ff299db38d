"""The same generated weights, written as the programs that people use write them."""

import argparse
import bz2
import enum
import gzip
import io
import json
import lzma
import pathlib
import pickle
import struct
import sys
import tarfile
import types
import warnings
import zipfile
from collections import OrderedDict
from contextlib import contextmanager

import numpy as np
import torch
from safetensors.torch import save_file, save_model

from tests.support.models import WORDS


@contextmanager
def scripts_module():
    """A module `model` that exists only while saving, as the reader never has the source."""
    module = types.ModuleType("model")

    class RNNModel(torch.nn.Module):
        def __init__(self, weights):
            super().__init__()
            rows, width = weights["encoder.weight"].shape
            layers = sum("weight_hh" in key for key in weights)
            is_lstm = len(weights["rnn.weight_hh_l0"]) == 4 * width
            self.drop = torch.nn.Dropout(0.2)
            self.encoder = torch.nn.Embedding(rows, width)
            self.rnn = (torch.nn.LSTM if is_lstm else torch.nn.GRU)(width, width, layers)
            self.decoder = torch.nn.Linear(width, rows)
            if weights["decoder.weight"] is weights["encoder.weight"]:
                self.decoder.weight = self.encoder.weight
            self.load_state_dict(weights)
            # As cuDNN leaves them: views into one buffer.
            flat = torch.cat([torch.zeros(3), *(p.data.flatten() for p in self.rnn.parameters())])
            start = 3
            for parameter in self.rnn.parameters():
                parameter.data = flat[start : (start := start + parameter.numel())].view_as(
                    parameter
                )

    module.RNNModel, module.Mode = RNNModel, enum.Enum("Mode", ["FAST"], module="model")
    RNNModel.__module__, RNNModel.__qualname__ = "model", "RNNModel"
    sys.modules["model"] = module
    try:
        yield module
    finally:
        del sys.modules["model"]


@contextmanager
def from_a_gpu():
    """Tags every storage `cuda:0`, which is all that a file saved from a GPU differs in."""
    original = torch.serialization.location_tag
    torch.serialization.location_tag = lambda storage: "cuda:0"
    try:
        yield
    finally:
        torch.serialization.location_tag = original


def whole_module(weights, path, zipped=False, wrap=lambda module: module):
    with scripts_module() as module, from_a_gpu(), warnings.catch_warnings(action="ignore"):
        torch.save(wrap(module.RNNModel(weights)), path, _use_new_zipfile_serialization=zipped)


class _Global:
    def __init__(self, name):
        self.name = name


class _Call:
    def __init__(self, name, arguments=(), state=None):
        self.name, self.arguments, self.state = name, arguments, state


class _Outside(tuple):
    """Written as a persistent id."""


class _OldPickler(pickle._Pickler):
    def persistent_id(self, value):
        return tuple(value) if isinstance(value, _Outside) else None

    def save(self, value, save_persistent_id=True):
        if isinstance(value, _Global):
            self.write(b"c" + "\n".join(value.name.rsplit(".", 1)).encode() + b"\n")
        elif isinstance(value, _Call):
            is_object = isinstance(value.name, _Outside)
            self.save(value.name if is_object else _Global(value.name))
            self.save(value.arguments)
            self.write(pickle.NEWOBJ if is_object else pickle.REDUCE)
            if value.state is not None:
                self.save(value.state)
                self.write(pickle.BUILD)
        else:
            super().save(value, save_persistent_id)


def torch_0_3(weights, path):
    """In the layout of PyTorch 0.3, where a parameter is made empty and then given its state."""
    unique = list({id(tensor): tensor for tensor in weights.values()}.values())
    flat = torch.cat([tensor.flatten() for tensor in unique])

    def parameter(tensor):
        index = next(i for i, other in enumerate(unique) if other is tensor)
        view = (f"view{index}", sum(t.numel() for t in unique[:index]), tensor.numel())
        kind = _Global("torch.cuda.FloatStorage")
        storage = _Outside(("storage", kind, "94", "cuda:0", len(flat), view))
        layout = (storage, 0, tuple(tensor.shape), tensor.stride())
        data = _Call("torch._utils._rebuild_tensor", layout)
        return _Call("torch.nn.parameter.Parameter", (), (data, None, None, True, False))

    def module(name, prefix=None, **children):
        own = [
            [k.partition(".")[2], parameter(v)]
            for k, v in weights.items()
            if k.startswith(f"{prefix}.")
        ]
        state = {
            "_backend": _Call("torch.nn.backends.thnn._get_thnn_function_backend"),
            "_parameters": _Call("collections.OrderedDict", (own,)),
            "_buffers": _Call("collections.OrderedDict", ([],)),
            "_modules": _Call(
                "collections.OrderedDict", ([list(pair) for pair in children.items()],)
            ),
            "_param_buf_size": _Call("__builtin__.set", ([],)),
        }
        source = f"class {name}:\n    raise SystemExit('the source was run')"
        return _Call(_Outside(("module", _Global(name), "model.py", source)), (), state)

    parts = {"encoder": "sparse.Embedding", "rnn": "rnn.LSTM", "decoder": "linear.Linear"}
    children = {key: module(f"torch.nn.modules.{name}", key) for key, name in parts.items()}
    root = module("model.RNNModel", **children)
    with path.open("wb") as file:
        for part in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}, root, ["94"]):
            _OldPickler(file, 2).dump(part)
        file.write(struct.pack("<q", len(flat)) + flat.numpy().tobytes())


def prefixed(weights, prefix):
    return OrderedDict((prefix + key, value) for key, value in weights.items())


def apart(weights):
    return {key: value.clone() for key, value in weights.items()}


def lightning(weights, path):
    with scripts_module() as module:
        extras = {"lr": np.float64(0.1), "data": pathlib.Path("data"), "mode": module.Mode.FAST}
        content = {"epoch": 2, "global_step": 700, "hyper_parameters": extras}
        content["optimizer_states"] = [{"state": {0: {"exp_avg": torch.zeros(3)}}}]
        torch.save(content | {"state_dict": prefixed(weights, "lm._orig_mod.")}, path)


def sharded(weights, path, suffix="safetensors", save=save_file):
    stem = "model" if suffix == "safetensors" else "pytorch_model"
    path.mkdir()
    names = {key: f"{stem}-0000{i % 3 + 1}-of-00003.{suffix}" for i, key in enumerate(weights)}
    for shard in set(names.values()):
        save({key: v for key, v in apart(weights).items() if names[key] == shard}, path / shard)
    (path / f"{stem}.{suffix}.index.json").write_text(json.dumps({"weight_map": names}))


def deduplicated(weights, path):
    with scripts_module() as module:
        network = module.RNNModel(weights)
    for parameter in network.rnn.parameters():
        parameter.data = parameter.data.clone()
    save_model(network, path)


def saved_bytes(content, **options):
    torch.save(content, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def write_zip(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def write_tar(path, entries, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, content in entries.items():
            member = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def _in_folder(weights):
    return {"run/model.pt": saved_bytes(weights), "__MACOSX/run/._model.pt": b"\0\5"}


def _as(dtype):
    return lambda weights, path: torch.save({k: v.to(dtype) for k, v in weights.items()}, path)


RECURRENT = {
    "bare.pt": torch.save,
    "legacy.pt": lambda w, p: torch.save(w, p, _use_new_zipfile_serialization=False),
    "protocol-4.pt": lambda w, p: torch.save(w, p, pickle_protocol=4),
    "whole.pt": lambda w, p: whole_module(w, p, zipped=True),
    "whole-legacy.pt": whole_module,
    "whole-parallel.pt": lambda w, p: whole_module(w, p, wrap=torch.nn.DataParallel),
    "whole-in-a-list.pt": lambda w, p: whole_module(w, p, wrap=lambda m: [m, torch.nn.NLLLoss()]),
    "torch-0.3.pt": torch_0_3,
    "wrapped.pth.tar": lambda w, p: torch.save(
        {"model": prefixed(w, "module._orig_mod.model."), "args": argparse.Namespace(lr=20)}, p
    ),
    "lightning.ckpt": lightning,
    "no-extension": torch.save,
    "double.pt": _as(torch.float64),
    "half.pt": _as(torch.float16),
    "bfloat.pt": _as(torch.bfloat16),
    "transposed.pt": lambda w, p: torch.save({k: v.t().contiguous().t() for k, v in w.items()}, p),
    "single.safetensors": lambda w, p: save_file(apart(w), p),
    "bfloat.safetensors": lambda w, p: save_file({k: v.bfloat16() for k, v in w.items()}, p),
    "deduplicated.safetensors": deduplicated,
    "sharded": sharded,
    "sharded-bin": lambda w, p: sharded(w, p, "bin", torch.save),
    "compressed.pt.gz": lambda w, p: p.write_bytes(gzip.compress(saved_bytes(w))),
    "archive.zip": lambda w, p: write_zip(p, _in_folder(w)),
    "archive.tar.gz": lambda w, p: write_tar(p, _in_folder(w)),
}
"""A file's name → a function of the weights and the path that writes it."""


def exact_in_every_precision(weights):
    """Multiples of 1/64 below 4 are the same in bfloat16, float16 and float32."""
    rounded = {id(value): (value * 64).round() / 64 for value in weights.values()}
    return {key: rounded[id(value)] for key, value in weights.items()}


def vectors_text(words, matrix, header=True, end="\n", between=" "):
    rows = [
        between.join([word, *map(repr, row)])
        for word, row in zip(words, matrix.tolist(), strict=True)
    ]
    return end.join([f"{len(words)} {matrix.shape[1]}"] * header + rows) + end


def vectors_binary(words, matrix, end=b"\n"):
    rows = (
        f"{w} ".encode() + row.numpy().tobytes() + end for w, row in zip(words, matrix, strict=True)
    )
    return f"{len(words)} {matrix.shape[1]}\n".encode() + b"".join(rows)


def npy_bytes(matrix):
    np.save(buffer := io.BytesIO(), matrix)
    return buffer.getvalue()


VECTORS = {
    "word2vec.txt": lambda w, m: vectors_text(w, m).encode(),
    "word2vec.bin": vectors_binary,
    "gensim.bin": lambda w, m: vectors_binary(w, m, b""),
    "word2vec.bin.gz": lambda w, m: gzip.compress(vectors_binary(w, m)),
    "glove.6B.24d.txt": lambda w, m: vectors_text(w, m, header=False).encode(),
    "glove.txt.bz2": lambda w, m: bz2.compress(vectors_text(w, m, header=False).encode()),
    "fasttext.vec": lambda w, m: vectors_text(w, m, end=" \n").encode(),
    "fasttext.vec.xz": lambda w, m: lzma.compress(vectors_text(w, m, end=" \n").encode()),
    "windows.txt": lambda w, m: (vectors_text(w, m, end="\r\n") + "\r\n").encode("utf-8-sig"),
    "utf-16.txt": lambda w, m: vectors_text(w, m, header=False, between="\t").encode("utf-16"),
    "matrix.npy": lambda w, m: npy_bytes(m.numpy()),
    "fortran.npy.gz": lambda w, m: gzip.compress(npy_bytes(np.asfortranarray(m.double().numpy()))),
    "half.npy": lambda w, m: npy_bytes(m.half().numpy()),
    "matrix.pt": lambda w, m: saved_bytes({"embedding.weight": m}),
}
"""A file's name → a function of the words and the matrix that gives its bytes."""


def write_vocabulary(folder, words=WORDS):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(words) + "\n")
    return folder / "vocab.txt"
