"""What a worker has, and how its jobs share it: a device, and threads."""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from biasline.domain.errors import InputError
from biasline.domain.operations import EMBEDDINGS_LANE, queue_of
from biasline.domain.settings import Settings


@dataclass(frozen=True)
class Share:
    """A pool's part of the worker: `slots` jobs at once, each with `threads`."""

    slots: int
    threads: int


def pool_of(lane: str) -> str:
    return lane if lane == EMBEDDINGS_LANE else queue_of(lane)


def share_out(threads: int, queues: Collection[str], train_jobs: int) -> dict[str, Share]:
    """Training has half of the threads, and analysis two thirds of the rest. Every pool has
    one at least, so that none waits for another."""
    shares, left = {}, threads
    if "train" in queues:
        each = max(1, (threads if len(queues) == 1 else threads // 2) // train_jobs)
        shares["train"], left = Share(train_jobs, each), left - each * train_jobs
    if "analysis" in queues:
        shares[EMBEDDINGS_LANE], left = Share(1, 1), left - 1
    if "interactive" in queues:
        own = max(1, left // 3 if "analysis" in queues else left)
        shares["interactive"], left = Share(1, own), left - own
    if "analysis" in queues:
        shares["analysis"] = Share(1, max(1, left))
    return shares


def usable_threads(quota: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """A scheduler or a container may grant fewer cores than the machine has."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        granted, period = map(int, quota.read_text().split())
    except (OSError, ValueError):
        return cores
    return max(1, min(cores, granted // period))


def find_device(wanted: str) -> str:
    """Replace `auto`, and refuse a device that is not there."""
    has_driver = shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()
    if wanted == "cpu" or (wanted == "auto" and not has_driver):
        return "cpu"
    # In a process of its own, so that the worker does without torch's memory.
    command = [sys.executable, "-P", "-m", "biasline.models.devices", wanted]
    probe = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    answer, error = (said.strip().rpartition("\n")[2] for said in (probe.stdout, probe.stderr))
    if probe.returncode == 2:
        raise InputError(answer)
    if probe.returncode:
        raise InputError(f"PyTorch does not load here ({error}); install it again.")
    return answer


def job_environment(settings: Settings, threads: int) -> dict[str, str]:
    """Each library would otherwise take every core, and every GPU would be in reach."""
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
    # NumPy's matrices are small here, and its threads only spin against torch's.
    environment = dict.fromkeys(names, str(threads)) | {"OPENBLAS_NUM_THREADS": "1"}
    kind, _, index = settings.device.partition(":")
    if kind == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    elif index:
        granted = os.environ.get("CUDA_VISIBLE_DEVICES")
        environment["CUDA_VISIBLE_DEVICES"] = granted.split(",")[int(index)] if granted else index
    return environment
