"""Batches of sentences of one length, which need no padding."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence


def batches(encoded: Sequence[Sequence[int]], size: Callable[[int], int]) -> Iterator[list[int]]:
    """Indices into `encoded`. `size` gives the most sentences in a batch, from their length."""
    by_length = defaultdict(list)
    for index, ids in enumerate(encoded):
        by_length[len(ids)].append(index)
    for length, indices in by_length.items():
        most = max(1, size(length))
        yield from (indices[start : start + most] for start in range(0, len(indices), most))
