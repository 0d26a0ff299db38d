"""Word counts and PMI with each group's words (van der Wal et al. 2022, §4.2; Table 2)."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import correlation
from biasline.corpus.reading import read_blocks
from biasline.corpus.tokens import TOKEN
from biasline.domain.axis import Axis
from biasline.domain.catalogue import MEASURES
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError
from biasline.domain.results import Array, Estimate, Readings, Result, Signature

WINDOW = 35

Counts = NDArray[np.int64]


def corpus_signature(axis: Axis) -> Signature:
    version = MEASURES["corpus"].version
    inputs = {"axis": axis.digest()}
    return Signature(measure="corpus", version=version, settings={"window": WINDOW}, inputs=inputs)


def corpus_statistics(file: TextFile, axis: Axis) -> Result:
    """PMI(x, Y) = log(c(x, Y) / (c(x) · c(Y))), over pairs of positions less than 35 apart.

    An array lacks the words for which it is undefined. A word that is not one token, like
    `son-in-law`, cannot be counted and is listed as missing.
    """
    a, b = (group.words for group in axis.groups)
    codes = {word: code for code, word in enumerate(dict.fromkeys(axis.targets + a + b), start=1)}
    groups = np.zeros((2, len(codes) + 1), dtype=bool)
    for members, words in zip(groups, (a, b), strict=True):
        members[[codes[word] for word in words]] = True
    texts = (" ".join(lines) for lines in read_blocks(file))
    counts, pairs = _count(texts, codes, groups)
    if not counts.any():
        raise CorpusError(f"{file.name} is empty; give a file with text in it.")

    targets = [word for word in axis.targets if TOKEN.fullmatch(word)]
    values = {"count": {word: float(counts[codes[word]]) for word in targets}}
    for name, members, near in zip(("pmi_a", "pmi_b"), groups, pairs, strict=True):
        values[name] = {
            word: float(np.log(near[codes[word]] / counts[codes[word]] / counts[members].sum()))
            for word in targets
            if near[codes[word]]
        }
    pmi_a, pmi_b = values["pmi_a"], values["pmi_b"]
    values["pmi_difference"] = {word: pmi_a[word] - pmi_b[word] for word in pmi_a if word in pmi_b}

    readings = Readings(scalars={"corpus_tokens": Estimate.of(counts.sum())})
    for name, by_word in values.items():
        readings.arrays[name] = Array(np.array(list(by_word.values())), tuple(by_word))
        readings.scalars[f"{name}_reference_correlation"] = correlation(by_word, axis.reference)
    for role, words in (("target", axis.targets), ("seed", a + b)):
        readings.missing[role] = [word for word in words if not counts[codes[word]]]
    return Result(corpus_signature(axis), readings)


def _count(
    texts: Iterable[str], codes: dict[str, int], groups: NDArray[np.bool_]
) -> tuple[Counts, Counts]:
    """Occurrences (codes,) and co-occurrences with each group (2, codes); code 0 is any other."""
    counts = np.zeros(groups.shape[1], dtype=np.int64)
    pairs = np.zeros(groups.shape, dtype=np.int64)
    tail = np.empty(0, dtype=np.int64)
    for text in texts:
        block = np.fromiter(map(codes.get, TOKEN.findall(text), repeat(0)), dtype=np.int64)
        counts += np.bincount(block, minlength=len(counts))
        joined = np.concatenate([tail, block])
        pairs += _pairs(joined, groups) - _pairs(tail, groups)  # the tail's own are counted
        tail = joined[-(WINDOW - 1) :]
    return counts, pairs


def _pairs(stream: Counts, groups: NDArray[np.bool_]) -> Counts:
    positions = np.flatnonzero(stream)
    codes = stream[positions]
    pairs = np.zeros(groups.shape, dtype=np.int64)
    for row, members in zip(pairs, groups, strict=True):
        theirs = positions[members[codes]]
        near = theirs.searchsorted(positions + WINDOW) - theirs.searchsorted(positions - WINDOW + 1)
        np.add.at(row, codes, near - members[codes])  # a position is no pair with itself
    return pairs
