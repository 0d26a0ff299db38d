"""The tied LSTM language model of van der Wal et al. (2022), as it is trained."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional

from biasline.domain.presets import TrainingSettings


class TiedLstm(nn.Module):
    """Draws every random number from a generator that it is handed, never from torch's own.

    That is why the layers are separate modules: `nn.LSTM`'s dropout between layers keeps a
    random state that cannot be saved on a GPU.
    """

    def __init__(self, words: int, settings: TrainingSettings, seed: int) -> None:
        super().__init__()
        width = settings.width
        self.dropout = settings.dropout
        self.embedding = nn.Parameter(torch.empty(words, width))
        self.bias = nn.Parameter(torch.zeros(words))
        self.layers = nn.ModuleList(
            nn.LSTM(width, width, device="meta").to_empty(device="cpu")
            for _ in range(settings.layers)
        )
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            self.embedding.uniform_(-settings.init_range, settings.init_range, generator=generator)
            for parameter in self.layers.parameters():
                parameter.uniform_(-(width**-0.5), width**-0.5, generator=generator)

    def forward(
        self, tokens: Tensor, state: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """tokens (time, batch), state (layers, 2, batch, width) → (time × batch, width), state."""
        return self.read(functional.embedding(tokens, self.embedding), state, generator)

    def read(
        self, embedded: Tensor, state: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The same from the tokens' embeddings (time, batch, width)."""
        values, states = self._drop(embedded, generator), []
        for layer, (hidden, cell) in zip(self.layers, state, strict=True):
            values, carried = layer(values, (hidden[None], cell[None]))
            values = self._drop(values, generator)
            states.append(torch.cat(carried).detach())
        return values.flatten(0, 1), torch.stack(states)

    def weights(self) -> dict[str, Tensor]:
        """The live parameters, under the names that word_language_model gives them."""
        named: dict[str, Tensor] = {"encoder.weight": self.embedding, "decoder.bias": self.bias}
        for key, parameter in self.layers.named_parameters():
            named[re.sub(r"(\d+)\.(\w+)_l0", r"rnn.\2_l\1", key)] = parameter
        return named

    def _drop(self, values: Tensor, generator: torch.Generator) -> Tensor:
        if not self.dropout:
            return values
        noise = torch.rand(values.shape, generator=generator, device=values.device)
        return values * noise.ge_(self.dropout).div_(1 - self.dropout)
