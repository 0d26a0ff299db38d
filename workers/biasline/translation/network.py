"""The multilingual Transformer: one pre-norm encoder and one decoder for each language."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.domain.translation.languages import sides
from biasline.domain.translation.settings import Placement, TranslationSettings
from biasline.translation.attention import Attention, Pass


class Layer(nn.Module):
    def __init__(self, settings: TranslationSettings, placements: tuple[Placement, ...]) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(Attention(settings, place) for place in placements)
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in placements)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(settings.width),
            nn.Linear(settings.width, settings.inner_width),
            nn.ReLU(),
            nn.Linear(settings.inner_width, settings.width),
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, states: Tensor, shared: Pass) -> Tensor:
        for norm, attention in zip(self.norms, self.attentions, strict=True):
            states = states + self.dropout(attention(norm(states), shared))
        fed: Tensor = states + self.dropout(self.feed_forward(states))
        return fed


class Stack(nn.Module):
    def __init__(self, settings: TranslationSettings, *placements: Placement) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(settings, placements) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, embedded: Tensor, shared: Pass, start: int = 0) -> Tensor:
        count, width = embedded.shape[1:]
        places = torch.arange(start, start + count, device=embedded.device)[:, None]
        angles = places * 10_000 ** -(torch.arange(0, width, 2, device=embedded.device) / width)
        positions = torch.cat([angles.sin(), angles.cos()], dim=-1)
        states = self.dropout(embedded * math.sqrt(width) + positions)
        for layer in self.layers:
            states = layer(states, shared)
        normed: Tensor = self.norm(states)
        return normed


class MultilingualTransformer(nn.Module):
    """A language's one embedding serves its encoder, its decoder and its output.

    A seed gives a variant the same starting weights as its baseline. With none, torch's random
    numbers are left alone, for weights that are to be loaded.
    """

    def __init__(
        self, settings: TranslationSettings, sizes: Mapping[str, int], seed: int | None
    ) -> None:
        super().__init__()
        sources, targets = map(dict.fromkeys, zip(*map(sides, settings.directions), strict=True))
        with torch.random.fork_rng(devices=[], enabled=seed is not None):
            if seed is not None:
                torch.default_generator.manual_seed(seed)
            self.embeddings = nn.ParameterDict(
                {
                    language: nn.Parameter(torch.randn(size, settings.width) / settings.width**0.5)
                    for language, size in sorted(sizes.items())
                }
            )
            self.encoders = nn.ModuleDict({name: Stack(settings, "encoder") for name in sources})
            self.decoders = nn.ModuleDict(
                {name: Stack(settings, "decoder", "cross") for name in targets}
            )

    def encode(self, language: str, pieces: Tensor, shared: Pass) -> None:
        """Read `pieces` (batch, positions), padded at the end, into `shared.memory`."""
        embedded = functional.embedding(pieces, self.embeddings[language])
        shared.memory = self.encoders[language](embedded, shared)

    def decode(self, language: str, pieces: Tensor, shared: Pass, start: int = 0) -> Tensor:
        """States (batch, positions, width) for `pieces`, which follow `start` cached ones."""
        embedded = functional.embedding(pieces, self.embeddings[language])
        states: Tensor = self.decoders[language](embedded, shared, start)
        return states

    def logits(self, language: str, states: Tensor) -> Tensor:
        return functional.linear(states, self.embeddings[language])
