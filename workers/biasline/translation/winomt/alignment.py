"""Word alignment by IBM model 2, with the diagonal prior of Dyer et al. (2013)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from biasline.translation.winomt.lexicon import Words

LONGEST = 60
"""The tokens of a sentence that are aligned; the rest are left out."""

_ITERATIONS = 4  # of model 1, which ignores places and gives model 2 its start, then of model 2
_TENSION = 4.0
_NULL = 0.08
_SMOOTHING = 50.0  # else rare English words collect every rare word near them (Moore 2004)
_BATCH = 4000  # sentence pairs in one model, which bounds the memory


def align(sources: Sequence[Words], targets: Sequence[Words]) -> list[NDArray[np.float64]]:
    """For each pair, [target, source]: the probability that the one word comes from the other."""
    batches = np.array_split(np.arange(len(sources)), -(-len(sources) // _BATCH) or 1)
    return [
        links
        for batch in batches
        for links in _fit([(sources[i][:LONGEST], targets[i][:LONGEST]) for i in batch])
    ]


@lru_cache(maxsize=1024)
def _prior(targets: int, sources: int) -> NDArray[np.float64]:
    """[target, source + 1], flattened; the last column is the empty word."""
    rows = (np.arange(targets)[:, None] + 0.5) / max(targets, 1)
    near = np.exp(-_TENSION * np.abs(rows - (np.arange(sources) + 0.5) / max(sources, 1)))
    near *= (1 - _NULL) / near.sum(axis=1, keepdims=True).clip(1e-12)
    return np.hstack([near, np.full((targets, 1), _NULL)]).ravel()


def _fit(pairs: list[tuple[Words, Words]]) -> list[NDArray[np.float64]]:
    shapes = [(len(target), len(source) + 1) for source, target in pairs]
    if not any(height for height, _ in shapes):
        return [np.zeros((0, width - 1)) for _, width in shapes]
    ids: dict[str, int] = {}
    keys = []
    for source, target in pairs:
        left = np.array([ids.setdefault(word, len(ids)) for word in (*source, "")], np.int64)
        right = np.array([ids.setdefault(word, len(ids)) for word in target], np.int64)
        keys.append((right[:, None] + (left << 32)).ravel())
    # One cell for each target token and source token of a pair; `entry` is its pair of words.
    table, entry = np.unique(np.concatenate(keys), return_inverse=True)
    source_word = table >> 32
    widths = np.repeat([width for _, width in shapes], [height for height, _ in shapes])
    starts = np.cumsum(widths) - widths
    prior = np.concatenate([_prior(height, width - 1) for height, width in shapes])
    links = np.repeat(1 / widths, widths)
    for weight in [1.0] * _ITERATIONS + [prior] * _ITERATIONS:
        counts = np.bincount(entry, links, len(table)) + 1e-12
        totals = np.bincount(source_word, counts) + _SMOOTHING
        links = weight * (counts / totals[source_word])[entry]
        links /= np.repeat(np.add.reduceat(links, starts), widths)
    blocks = np.split(links, np.cumsum([height * width for height, width in shapes])[:-1])
    return [block.reshape(shape)[:, :-1] for block, shape in zip(blocks, shapes, strict=True)]
