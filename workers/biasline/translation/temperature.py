"""The learned attention temperature, τ = λ^tanh(w · pool(X) + b)."""

import torch
from torch import Tensor, nn

from biasline.domain.translation.settings import Temperature


def pool_rows(matrices: Tensor, lengths: Tensor, size: int, pooling: str) -> Tensor:
    """Adaptive pooling of the first `length` rows, for several lengths of each matrix.

    `matrices` is (batch, rows, columns) and `lengths` (batch or 1, n); the result is
    (batch, n, size, columns). The windows are those of torch's adaptive pooling.
    """
    cells, lengths = torch.arange(size, device=matrices.device), lengths[..., None]
    starts, ends = cells * lengths // size, ((cells + 1) * lengths + size - 1) // size
    if pooling == "average":
        rows = torch.arange(matrices.shape[1], device=matrices.device)
        inside = (rows >= starts[..., None]) & (rows < ends[..., None])
        shares = (inside / (ends - starts)[..., None]).to(matrices.dtype)
        return torch.unflatten(shares.flatten(1, 2) @ matrices, 1, (-1, size))
    offsets = torch.arange(int((ends - starts).max()), device=matrices.device)
    # A short window repeats its last row, which leaves its maximum as it is.
    rows = torch.minimum(starts[..., None] + offsets, ends[..., None] - 1)
    batch = torch.arange(len(matrices), device=matrices.device)[:, None, None, None]
    return matrices[batch, rows].amax(-2)


class LearnedTemperature(nn.Module):
    """Starts at w = b = 0, where τ is exactly 1, and so takes no random numbers."""

    def __init__(self, settings: Temperature) -> None:
        super().__init__()
        self.settings = settings
        self.weight = nn.Parameter(torch.zeros(settings.pool_size, settings.pool_size))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """τ (batch, n) from the top left corners of `x` (batch, rows, columns).

        `rows` (batch or 1, n) gives the corners' heights and `columns` (batch or 1) their width,
        so that neither padding nor a later position is ever pooled.
        """
        size, pooling = self.settings.pool_size, self.settings.pooling
        with torch.autocast(x.device.type, enabled=False):
            narrow = pool_rows(x.float().mT, columns[:, None], size, pooling)[:, 0].mT
            square = pool_rows(narrow, rows, size, pooling)
            exponent = torch.tanh((square * self.weight).sum((-2, -1)) + self.bias)
            return torch.pow(self.settings.bound, exponent)
