"""Which devices PyTorch can really use here. Run as a module, it prints the one chosen."""

import sys

import torch

from biasline.domain.errors import InputError, LimitError


class DeviceMemoryError(LimitError):
    """A model's weights do not fit on the device."""


def usable_device(wanted: str = "auto") -> str:
    """`auto` is a CUDA GPU that runs a kernel, and else the CPU. It is never Apple's, as that
    has not been run."""
    if wanted == "auto":
        return "cpu" if _fault("cuda") else "cuda"
    if fault := _fault(wanted):
        raise InputError(
            f"PyTorch {fault}; check the driver and PyTorch's build, or choose the device cpu."
        )
    return wanted


def _fault(device: str) -> str | None:
    """PyTorch also counts a GPU that the driver or its own build cannot run."""
    kind, _, index = device.partition(":")
    if kind == "cpu":
        return None
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if kind not in counts or (index and not index.isdigit()) or int(index or 0) >= counts[kind]:
        return f"finds no {device} device on this machine"
    try:
        square = torch.ones(2, 2, device=device)
        (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"cannot run on {device} ({str(error).strip().splitlines()[0][:120].rstrip('.')})"
    return None


if __name__ == "__main__":
    try:
        print(usable_device(sys.argv[1]))
    except InputError as refusal:
        print(refusal)
        sys.exit(2)
