"""Multi-head attention, softmax(QKᵀ / (τ·√d))·V, with what decoding keeps between steps."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.domain.translation.settings import Placement, TranslationSettings
from biasline.translation.temperature import LearnedTemperature


@dataclass
class Cache:
    """One attention layer's keys, values and τ inputs of earlier steps; each is (batch, ...)."""

    tensors: dict[str, Tensor] = field(default_factory=dict)

    def extend(self, name: str, new: Tensor) -> Tensor:
        """Append along the positions, which are the last dimension but one."""
        if (old := self.tensors.get(name)) is not None:
            if old.shape[-1] < new.shape[-1]:  # rows of self-attention weights grow
                old = functional.pad(old, (0, new.shape[-1] - old.shape[-1]))
            new = torch.cat([old, new], dim=-2)
        self.tensors[name] = new
        return new

    def select(self, rows: Tensor) -> None:
        self.tensors = {name: tensor[rows] for name, tensor in self.tensors.items()}


@dataclass(frozen=True)
class AttentionRecord:
    """What one attention layer did: its scores at τ = 1, and τ, (batch, 1 or positions)."""

    placement: Placement
    scores: Tensor
    temperature: Tensor | None


@dataclass
class Pass:
    """What the layers of one pass share. `lengths` (batch) counts the source's real pieces."""

    lengths: Tensor
    memory: Tensor | None = None
    caches: dict["Attention", Cache] | None = None
    records: list[AttentionRecord] | None = None
    fixed_temperature: float = 1.0
    """Multiplies the encoder's τ."""


class Attention(nn.Module):
    def __init__(self, settings: TranslationSettings, placement: Placement) -> None:
        super().__init__()
        self.placement, self.heads = placement, settings.heads
        self.query = nn.Linear(settings.width, settings.width)
        self.key_value = nn.Linear(settings.width, 2 * settings.width)
        self.output = nn.Linear(settings.width, settings.width)
        wanted = settings.temperature
        placed = wanted is not None and placement in wanted.placement
        self.temperature = LearnedTemperature(wanted) if wanted and placed else None

    def forward(self, states: Tensor, shared: Pass) -> Tensor:
        """`states` is (batch, positions, width): all positions, or those after the cached ones."""
        cache = Cache() if shared.caches is None else shared.caches.setdefault(self, Cache())
        queries = self._split(self.query(states))
        keys, values = self._keys_and_values(states, shared, cache)
        scores = (queries @ keys.mT).float() / math.sqrt(queries.shape[-1])
        hidden = self._hidden(queries.shape[2], keys.shape[2], shared.lengths)

        tau = self._tau(states, scores, hidden, shared.lengths, cache)
        if shared.records is not None:
            masked = scores.masked_fill(hidden, -math.inf)
            shared.records.append(AttentionRecord(self.placement, masked, tau))
        if tau is not None:
            scores = scores / tau[:, None, :, None]
        if self.placement == "encoder" and shared.fixed_temperature != 1:
            scores = scores / shared.fixed_temperature
        weights = scores.masked_fill(hidden, -math.inf).softmax(-1).to(values.dtype)
        mixed: Tensor = self.output((weights @ values).transpose(1, 2).flatten(2))
        return mixed

    def _split(self, states: Tensor) -> Tensor:
        return torch.unflatten(states, -1, (self.heads, -1)).transpose(1, 2)

    def _keys_and_values(self, states: Tensor, shared: Pass, cache: Cache) -> tuple[Tensor, Tensor]:
        if self.placement != "cross" or "keys" not in cache.tensors:
            source = shared.memory if self.placement == "cross" else states
            keys, values = self.key_value(source).chunk(2, dim=-1)
            cache.extend("keys", self._split(keys).contiguous())
            cache.extend("values", self._split(values).contiguous())
        return cache.tensors["keys"], cache.tensors["values"]

    def _hidden(self, queries: int, keys: int, lengths: Tensor) -> Tensor:
        """True where a query may not look: at later positions, or at the source's padding."""
        places = torch.arange(keys, device=lengths.device)
        if self.placement == "decoder":
            return places > places[keys - queries :, None]
        return (places >= lengths[:, None])[:, None, None]

    def _tau(
        self, states: Tensor, scores: Tensor, hidden: Tensor, lengths: Tensor, cache: Cache
    ) -> Tensor | None:
        """One τ a sentence in the encoder; elsewhere one a position, from its prefix alone."""
        if self.temperature is None:
            return None
        from_weights = self.temperature.settings.input == "weights"
        x = scores.masked_fill(hidden, -math.inf).softmax(-1).mean(1) if from_weights else states
        columns = lengths if from_weights else lengths.new_tensor([x.shape[-1]])
        if self.placement == "encoder":
            return self.temperature.forward(x, lengths[:, None], columns)
        x = cache.extend("x", x)
        prefixes = torch.arange(x.shape[1] - states.shape[1], x.shape[1], device=x.device) + 1
        if from_weights and self.placement == "decoder":  # a prefix's weights are a square
            each = [self.temperature.forward(x, n.view(1, 1), n.view(1)) for n in prefixes]
            return torch.cat(each, dim=1)
        return self.temperature.forward(x, prefixes[None], columns)
