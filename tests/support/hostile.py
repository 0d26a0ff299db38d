"""Files that try to run something, to leave their folder, or to use up memory."""

import gzip
import json
import os
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import torch

from tests.support.containers import npy_bytes, saved_bytes, write_tar, write_zip
from tests.support.models import tensors

TERABYTE = 10**12


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def legacy(body):
    """The start of a file from before PyTorch 1.6, with `body` as its content."""
    start = (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True})
    return b"".join(pickle.dumps(part, 2) for part in start) + body + pickle.dumps([], 2)


def _member(name, kind=tarfile.REGTYPE, target=""):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, target
    return member


def _zip_link(path, target):
    link = zipfile.ZipInfo("model.pt")
    link.external_attr = 0o120777 << 16
    write_zip(path, {link: str(target)})


def _huge_member(path, _):
    member = _member("model.pt")
    member.size = TERABYTE
    path.write_bytes(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))


def _safetensors(header, length=None):
    text = json.dumps(header).encode()
    return struct.pack("<Q", length or len(text)) + text + bytes(64)


def _bytes(make):
    return lambda path, mark: path.write_bytes(make(mark))


_ZEROS = bytes(30_000_000)
_HUGE = {"dtype": "F32", "shape": [TERABYTE // 8, 2], "data_offsets": [0, TERABYTE]}
_NPY = npy_bytes(np.zeros((4, 4), np.float32)).replace(
    b"(4, 4), }" + b" " * 11, b"(250000000000, 4), }"
)
HOSTILE = {
    "calls.pt": (
        _bytes(lambda mark: saved_bytes(tensors() | {"x": Calls(os.mkdir, str(mark))})),
        r"without running code, as it calls \w+\.mkdir",
    ),
    "evaluates.pt": (
        _bytes(lambda mark: legacy(pickle.dumps(Calls(eval, f"open({str(mark)!r}, 'w')"), 2))),
        "calls builtins.eval",
    ),
    "instance.pt": (
        _bytes(lambda mark: legacy(b"(V%s\nios\nmkdir\n." % str(mark).encode())),
        "calls os.mkdir",
    ),
    "nested.pt": (
        _bytes(lambda mark: saved_bytes({"x": Calls(torch.storage._load_from_bytes, b"x")})),
        "calls torch.storage._load_from_bytes",
    ),
    "plain-pickle.pt": (
        _bytes(lambda mark: pickle.dumps(Calls(os.mkdir, str(mark)), 0)),
        "running code",
    ),
    "objects.npy": (
        _bytes(lambda mark: npy_bytes(np.array([Calls(os.mkdir, str(mark))], dtype=object))),
        "holds Python objects",
    ),
    "climbs.zip": (lambda path, mark: write_zip(path, {"../../mark": b"x"}), "points outside"),
    "climbs-on-windows.zip": (
        lambda path, mark: write_zip(path, {"..\\mark": b"x"}),
        "points outside",
    ),
    "absolute.tgz": (
        lambda path, mark: write_tar(path, {"a.pt": b"x", str(mark): b"x"}),
        "points outside",
    ),
    "link.zip": (_zip_link, "is a link"),
    "link.tgz": (
        lambda p, mark: write_tar(p, {_member("a", tarfile.SYMTYPE, str(mark)): b""}),
        "is a link",
    ),
    "hard-link.tgz": (
        lambda p, mark: write_tar(p, {_member("a", tarfile.LNKTYPE, "b"): b""}),
        "is a link",
    ),
    "bomb.zip": (lambda path, _: write_zip(path, {"a.pt": _ZEROS}), "past the limit of 100 times"),
    "bomb.tgz": (lambda path, _: write_tar(path, {"a.pt": _ZEROS}), "past the limit of 100 times"),
    "bomb.pt.gz": (_bytes(lambda _: gzip.compress(_ZEROS)), "past the limit of 100 times"),
    "bomb.pt": (
        lambda path, _: write_zip(path, {"a/data.pkl": _ZEROS}),
        "past the limit of 100 times",
    ),
    "crowd.zip": (
        lambda p, _: write_zip(p, dict.fromkeys(map(str, range(10_001)), b"")),
        "10,000 entries",
    ),
    "terabyte.tar": (_huge_member, "past the limit"),
    "terabyte-header.safetensors": (
        _bytes(lambda _: _safetensors({}, TERABYTE)),
        "header does not fit",
    ),
    "terabyte-tensor.safetensors": (
        _bytes(lambda _: _safetensors({"a": _HUGE})),
        "header does not fit",
    ),
    "terabyte.npy": (_bytes(lambda _: _NPY), "cut short"),
    "terabyte.bin": (
        _bytes(lambda _: b"1000000000 300\nhe " + bytes(1200)),
        "too small for the 1,000,000,000",
    ),
    "terabyte-row.vec": (_bytes(lambda _: b"1 250000000000\nhe 0.1 0.2\n"), "the limit is 20,000"),
    "terabyte-string.pt": (
        _bytes(lambda _: legacy(b"\x96" + struct.pack("<Q", TERABYTE))),
        "cut short",
    ),
    "terabyte-view.pt": (
        _bytes(lambda _: saved_bytes({"a.weight": torch.zeros(1).expand(500_000, 500_000)})),
        "claims more than is stored",
    ),
    "digits.vec.gz": (  # which took quadratic time
        _bytes(lambda _: gzip.compress((b"a 1 " + b"0" * 250_000 + b"x\n") * 2)),
        "unknown format",
    ),
    "memo.pt": (_bytes(lambda _: legacy(b"}r\xff\xff\xff\x7f.")), "holds no named tensors"),
    "laughs.pt": (
        _bytes(lambda _: legacy(b"})" + b"2\x86" * 100 + b"Ns.")),
        "holds no named tensors",
    ),
    "cycle.pt": (
        _bytes(lambda _: legacy(b"cm\nM\n)\x81q\x00}(V_modules\n}Va\nh\x00sub.")),
        "one holds itself",
    ),
}
"""A file's name → a function of its path and of a path that must stay absent, and its refusal."""
