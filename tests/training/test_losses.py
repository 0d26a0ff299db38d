"""The losses' own gradients are those that autograd finds for the plain definitions."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from biasline.domain.presets import settings_for
from biasline.training import losses
from biasline.training.lstm import TiedLstm


def plain_losses(loss, network, outputs, targets, generator):
    logits = functional.linear(outputs, network.embedding, network.bias)
    if not loss.negatives:
        return functional.cross_entropy(logits, targets, reduction="none")
    drawn = torch.multinomial(loss.probabilities, loss.negatives, True, generator=generator)
    logits = logits - loss.log_expected
    rivals = logits[:, drawn].masked_fill(targets[:, None] == drawn, -torch.inf)
    return -torch.cat([logits.gather(1, targets[:, None]), rivals], 1).log_softmax(1)[:, 0]


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 8, 25]), st.sampled_from([0.1, 3, 100]))
def test_the_loss_and_its_gradients_are_the_plain_ones(seed, negatives, scale):
    torch.manual_seed(seed)
    network = TiedLstm(60, settings_for("tiny", {"width": 8, "init_range": 1}), seed)
    loss = losses.SoftmaxLoss(10_000 // np.arange(1, 61) ** 2, negatives, torch.device("cpu"))
    assert loss.negatives == negatives
    outputs = (scale * torch.randn(23, 8)).requires_grad_()
    targets, weights = torch.multinomial(loss.probabilities, 23, True), torch.rand(23).round()
    first, second = (torch.Generator().manual_seed(seed) for _ in range(2))
    expected = (plain_losses(loss, network, outputs, targets, first) * weights).mean()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(losses, "_LOGITS_AT_ONCE", 600)
        found = loss(network, outputs, targets, second, weights)
    assert found.item() == pytest.approx(expected.item(), rel=1e-4, abs=1e-6)
    inputs = (outputs, network.embedding, network.bias)
    gradients = (torch.autograd.grad(2 * value, inputs) for value in (found, expected))
    for own, plain in zip(*gradients, strict=True):
        torch.testing.assert_close(own, plain, rtol=1e-3, atol=1e-5 * max(1, scale))
