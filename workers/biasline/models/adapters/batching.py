"""What a model reads at once: batches of one length, which need no padding, and windows of text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch

from biasline.models.runtime import DEFAULT_RUNTIME, Runtime

T = TypeVar("T")

_MOST_TOKENS = 65_536


@dataclass
class Budget:
    """The most tokens in a batch. A model's edited copies share it."""

    tokens: int

    @classmethod
    def fitted(cls, runtime: Runtime, rows: int, width: int) -> "Budget":
        """On a GPU, to half of the memory that the weights leave free."""
        if not runtime.device.startswith("cuda") or (
            runtime.batch_tokens != DEFAULT_RUNTIME.batch_tokens
        ):
            return cls(runtime.batch_tokens)
        free, _ = torch.cuda.mem_get_info(runtime.device)
        per_token = 4 * (3 * rows + 32 * width)  # logits and their copies; one block's activations
        return cls(max(1, min(free // 2 // per_token, _MOST_TOKENS)))

    def retrying(self, work: Callable[[], T]) -> T:
        """Halves the budget for as long as the GPU runs out of memory."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.tokens == 1:
                    raise
            self.tokens //= 2
            torch.cuda.empty_cache()


def batches(encoded: Sequence[Sequence[int]], size: Callable[[int], int]) -> Iterator[list[int]]:
    """Indices into `encoded`. `size` gives the most sentences in a batch, from their length."""
    by_length = defaultdict(list)
    for index, ids in enumerate(encoded):
        by_length[len(ids)].append(index)
    for length, indices in by_length.items():
        most = max(1, size(length))
        yield from (indices[start : start + most] for start in range(0, len(indices), most))


def overlapping_windows(
    lines: Iterable[Sequence[int]], size: int, given: int
) -> Iterator[tuple[list[int], int]]:
    """One stream in windows that overlap by half, so that no token is short of context.

    Each comes with the number of its tokens that are only context: `given`, in the first.
    """
    ids: list[int] = []
    for line in lines:
        ids += line
        while len(ids) >= size:
            yield ids[:size], given
            del ids[: size // 2]
            given = size - size // 2
    if len(ids) > given:
        yield ids, given
