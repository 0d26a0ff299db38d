"""Telling what a file is from its first bytes, since extensions say little."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from biasline.domain.errors import InputError
from biasline.domain.files.text import decoded, open_bytes

Kind = Literal[
    "safetensors",
    "torch-zip",
    "pickle",
    "npy",
    "text-vectors",
    "binary-vectors",
    "zip",
    "tar",
    "bundle",
    "lfs-pointer",
    "fasttext",
    "gensim",
    "gguf",
    "other",
]
ARCHIVES: tuple[Kind, ...] = ("zip", "tar")
MODELS: tuple[Kind, ...] = (
    "safetensors",
    "torch-zip",
    "npy",
    "text-vectors",
    "binary-vectors",
    "fasttext",
    "gensim",
)

# Possessive, or a long run of digits that is no number would take quadratic time.
NUMBER = re.compile(
    r"[-+]?(\d++\.?\d*+|\.\d++)(e[-+]?\d++)?|[-+]?(nan|inf)", re.IGNORECASE | re.ASCII
)
VECTORS_HEADER = re.compile(r"\s*(\d{1,18})[ \t]+(\d{1,18})\s*", re.ASCII)
TORCH_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")
"""The number that opens a file from before PyTorch 1.6, as pickle writes it."""

_ENOUGH = 1 << 18
_MAGIC: dict[bytes, Kind] = {
    b"\x93NUMPY": "npy",
    b'{"bundle_format"': "bundle",
    b"version https://git-lfs": "lfs-pointer",
    b"\xba\x16\x4f\x2f": "fasttext",
    b"GGUF": "gguf",
}
_GENSIM = re.compile(
    rb"\x80.{1,16}gensim\.models\.(word2vec|keyedvectors|fasttext|doc2vec)", re.DOTALL
)
_TORCH_ENTRY = re.compile(rb"[^/]*/(data\.pkl|version|byteorder|\.format_version|data/\d+)")


def first_bytes(path: Path) -> bytes:
    """Decompressed, and as many as can be read: a file that is cut short still has a kind."""
    start = b""
    with suppress(InputError), open_bytes(path) as file:
        while len(start) < _ENOUGH and (piece := file.read1(8192)):
            start += piece
    return start


def kind_of(path: Path) -> Kind:
    """A compressed file has the kind of what is inside, and an unreadable one is `other`."""
    return kind_of_bytes(first_bytes(path))


def kind_of_bytes(start: bytes) -> Kind:
    for magic, kind in _MAGIC.items():
        if start.startswith(magic):
            return kind
    if start[6:9] == b"\0\0{":  # a length, then a JSON header
        return "safetensors"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        first_entry = start[30 : 30 + int.from_bytes(start[26:28], "little")]
        return "torch-zip" if _TORCH_ENTRY.fullmatch(first_entry) else "zip"
    if start[257:262] == b"ustar":
        return "tar"
    if _GENSIM.match(start):
        return "gensim"
    return "pickle" if start.startswith(b"\x80") else _vectors_kind(start)


def _vectors_kind(start: bytes) -> Kind:
    text = "".join(decoded([start], "", errors="replace")).lstrip()
    lines = [line for line in re.split(r"[\r\n]+", text, maxsplit=50)[:50] if line.strip()]
    if lines and VECTORS_HEADER.fullmatch(lines[0]):
        if re.search(r"[\0-\x08]", text):
            return "binary-vectors"
        lines = lines[1:]
    rows = [line.split() for line in lines[:-1] or lines]  # the last may be cut off
    rows = [row for row in rows if len(row) > 2 and all(map(NUMBER.fullmatch, row[-2:]))]
    words = {row[0] for row in rows if not NUMBER.fullmatch(row[0])}
    # A log of losses also ends its lines in numbers, but starts them all alike.
    return "text-vectors" if 2 * len(rows) >= len(lines) and 2 * len(words) > len(rows) else "other"
