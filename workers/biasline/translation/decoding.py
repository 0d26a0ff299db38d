"""Greedy and beam decoding, a position at a time with cached keys and values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from biasline.domain.translation.languages import sides
from biasline.translation.attention import Pass
from biasline.translation.batches import pad
from biasline.translation.network import MultilingualTransformer
from biasline.translation.tokenizer import END, START


def longest_translation(source_pieces: int) -> int:
    """A limit of each sentence's own, so that what shares its batch makes no difference."""
    return 2 * source_pieces + 10


@dataclass
class _Decoder:
    """The sentences that are still being written."""

    network: MultilingualTransformer
    language: str
    shared: Pass
    limits: Tensor
    position: int = 0

    def logits(self, previous: Tensor) -> Tensor:
        """(rows, pieces) for what follows `previous` (rows). At its limit a row can only end."""
        states = self.network.decode(self.language, previous[:, None], self.shared, self.position)
        logits = self.network.logits(self.language, states[:, 0])
        self.shared.memory = None  # the caches hold its keys and values
        self.position += 1
        logits[:, :END] = -math.inf  # padding, the unknown piece and the start
        logits[self.limits < self.position, END + 1 :] = -math.inf
        return logits

    def select(self, rows: Tensor) -> None:
        self.limits, self.shared.lengths = self.limits[rows], self.shared.lengths[rows]
        for cache in (self.shared.caches or {}).values():
            cache.select(rows)


@torch.inference_mode()
def decode(
    network: MultilingualTransformer,
    direction: str,
    sources: Sequence[Sequence[int]],
    beam: int = 1,
    fixed_temperature: float = 1.0,
) -> list[list[int]]:
    """Each source's translation in pieces, without the end mark."""
    source, target = sides(direction)
    pieces, lengths = pad(sources, next(network.parameters()).device)
    shared = Pass(lengths, fixed_temperature=fixed_temperature)
    network.encode(source, pieces, shared)
    shared.caches = {}
    limits = lengths.new_tensor([longest_translation(len(row)) for row in sources])
    decoder = _Decoder(network, target, shared, limits)
    return _greedy(decoder) if beam == 1 else _beam(decoder, beam)


def _greedy(decoder: _Decoder) -> list[list[int]]:
    written: list[list[int]] = [[] for _ in decoder.limits]
    owners = torch.arange(len(written), device=decoder.limits.device)
    previous = torch.full_like(owners, START)
    while len(owners):
        previous = decoder.logits(previous).max(-1).indices
        if not (going := previous != END).all():
            decoder.select(going)
            owners, previous = owners[going], previous[going]
        for owner, piece in zip(owners.tolist(), previous.tolist(), strict=True):
            written[owner].append(piece)
    return written


def _beam(decoder: _Decoder, beam: int) -> list[list[int]]:
    """Of the first `beam` translations to end, the one with the best mean log-probability."""
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in decoder.limits]
    owners, device = list(range(len(ended))), decoder.limits.device
    prefixes: list[list[int]] = [[] for _ in owners]
    totals = torch.zeros(len(owners), device=device)
    while owners:
        previous = torch.tensor([row[-1] if row else START for row in prefixes], device=device)
        scores = decoder.logits(previous).log_softmax(-1) + totals[:, None]
        size, width = scores.shape[1], len(prefixes) // len(owners)
        best = scores.view(len(owners), -1).topk(2 * beam)
        kept: list[tuple[int, int, float]] = []
        going = []
        for at, owner in enumerate(owners):
            live = []
            ranked = zip(best.values[at].tolist(), best.indices[at].tolist(), strict=True)
            for rank, (total, index) in enumerate(ranked):
                row, piece = at * width + index // size, index % size
                if piece != END and total > -math.inf:
                    live.append((row, piece, total))
                elif piece == END and rank < beam:
                    ended[owner].append((total / decoder.position, prefixes[row]))
            if len(live) >= beam and len(ended[owner]) < beam:
                kept += live[:beam]
                going.append(owner)
        owners, prefixes = going, [[*prefixes[row], piece] for row, piece, _ in kept]
        totals = torch.tensor([total for _, _, total in kept], device=device)
        decoder.select(torch.tensor([row for row, _, _ in kept], device=device, dtype=torch.long))
    return [max(options, key=lambda option: option[0])[1] for options in ended]
