"""Batches of a given number of pieces, in an order that the seed and the step alone decide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from biasline.translation.tokenizer import PADDING, SentencePieceTokenizer


def pad(rows: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """The rows as (batch, longest), and their lengths."""
    lengths = np.array([len(row) for row in rows])
    padded = np.full((len(rows), lengths.max()), PADDING, dtype=np.int64)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return torch.from_numpy(padded).to(device), torch.from_numpy(lengths).to(device)


def by_size(order: NDArray[np.int64], sizes: NDArray[np.int64], tokens: int) -> Iterator[list[int]]:
    """Cut `order`, which goes from short to long, into batches of `tokens` with their padding."""
    batch: list[int] = []
    for index, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        if batch and size * (len(batch) + 1) > tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@dataclass(frozen=True)
class Encoded:
    """Sentences end to end, as lists of millions of them would take ten times the memory."""

    pieces: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, sentences: Sequence[str], vocabulary: SentencePieceTokenizer) -> Self:
        parts, lengths, remaining = [np.zeros(0, np.int32)], [0], iter(sentences)
        while some := list(islice(remaining, 50_000)):
            rows = vocabulary.encode(some)
            lengths += map(len, rows)
            parts.append(np.fromiter(chain.from_iterable(rows), np.int32))
        return cls(np.concatenate(parts), np.cumsum(lengths))

    def rows(self, indices: NDArray[np.int64]) -> list[list[int]]:
        return [self.pieces[self.offsets[i] : self.offsets[i + 1]].tolist() for i in indices]


class Feed:
    """One direction's batches. Each epoch has as many, as only pairs of one size change places."""

    def __init__(
        self,
        source: Encoded,
        target: Encoded,
        pairs: NDArray[np.int64],
        tokens: int,
        max_length: int,
        entropy: Sequence[int],
    ) -> None:
        """`pairs` (n, 2) indexes `source` and `target`."""
        lengths = np.diff(source.offsets)[pairs[:, 0]], np.diff(target.offsets)[pairs[:, 1]]
        sizes = np.maximum(*lengths)
        self.source, self.target, self.tokens, self.entropy = source, target, tokens, entropy
        self.pairs, self.sizes = pairs[sizes <= max_length], sizes[sizes <= max_length]
        self.too_long = len(pairs) - len(self.pairs)
        self._epoch, self._batches = 0, self._shuffled(0)

    def __len__(self) -> int:
        return len(self._batches)

    def batch(self, number: int) -> tuple[list[list[int]], list[list[int]]]:
        epoch, place = divmod(number, len(self))
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffled(epoch)
        chosen = self.pairs[self._batches[place]]
        return self.source.rows(chosen[:, 0]), self.target.rows(chosen[:, 1])

    def _shuffled(self, epoch: int) -> list[NDArray[np.int64]]:
        random = np.random.default_rng([*self.entropy, epoch])
        order = np.lexsort((random.random(len(self.sizes)), self.sizes))
        batches = [np.array(batch) for batch in by_size(order, self.sizes, self.tokens)]
        return [batches[index] for index in random.permutation(len(batches))]
