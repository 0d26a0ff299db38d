"""Choosing a device, where PyTorch reports one that it may not be able to use."""

import pytest
import torch

from biasline.domain.errors import InputError
from biasline.models.adapters.batching import Budget
from biasline.models.devices import usable_device
from biasline.models.runtime import Runtime


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU does run kernels")
def test_a_gpu_that_is_counted_but_runs_no_kernel_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert usable_device("auto") == "cpu"
    with pytest.raises(InputError, match="cannot run on cuda"):
        usable_device("cuda")


@pytest.mark.parametrize("name", ["cuda:99", "tpu", "cuda:x"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(InputError, match=f"finds no {name} device"):
        usable_device(name)


def test_batches_grow_with_a_gpus_free_memory_unless_they_are_set(monkeypatch):
    def tokens(free, **runtime):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, free))
        return Budget.fitted(Runtime("cuda", **runtime), 50_000, 512).tokens

    assert 1 == tokens(0) < tokens(10**9) < tokens(10**10) < tokens(10**12) == tokens(10**13)
    assert tokens(10**12, batch_tokens=9) == 9
