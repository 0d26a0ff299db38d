"""Choosing the device and the thread count that a run trains on."""

import platform
from typing import TypeVar

import torch

from biasline.domain.presets import TrainingSettings
from biasline.domain.translation.settings import TranslationSettings
from biasline.models.devices import usable_device

AnySettings = TypeVar("AnySettings", TrainingSettings, TranslationSettings)


def settle_hardware(settings: AnySettings) -> AnySettings:
    """Replace `auto` and the default thread count, so that a resumed run keeps them."""
    device = usable_device(settings.device)
    threads = settings.threads or torch.get_num_threads()
    return settings.model_copy(update={"device": device, "threads": threads})


def has_native_bfloat16(device: str) -> bool:
    """Where it has to be emulated, it is slower than float32."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_capability(device)[0] >= 8
    probe = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device == "cpu" and probe is not None and bool(probe())


def describe_hardware(settings: TrainingSettings | TranslationSettings) -> str:
    """What a run is repeatable on, like `x86_64 CPU (AVX2), 1 thread, torch 2.13.0`."""
    if settings.device.startswith("cuda"):
        device = torch.cuda.get_device_name(settings.device)
    elif settings.device == "mps":
        device = "Apple GPU"
    else:
        threads = f"{settings.threads} thread{'' if settings.threads == 1 else 's'}"
        device = f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()}), {threads}"
    return f"{device}, torch {torch.__version__}"
