"""Runs each benchmark beside its baseline. Usage: python -m benchmarks [--repeats N] [NAME ...]"""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

MODULES = {
    "measuring": ("sts_lstm", "sts_distilgpt2", "probes", "sweep"),
    "language_models": (
        "likelihood_bias",
        "gap_sweep",
        "first_verdict",
        "half_precision",
        "on_the_gpu",
    ),
    "bias_benchmarks": ("bias_benchmarks",),
    "where_and_why": ("layers", "ranking"),
    "measuring_memory": ("measuring_memory",),
    "training": ("small", "paper", "measuring_share"),
    "corpus": ("corpus",),
    "peers": ("wefe", "mlflow"),
    "reading": ("large_store", "benchmark_page"),
    "scaling": ("scaling",),
    "footprint": ("footprint",),
}


def main():
    homes = {name: module for module, names in MODULES.items() for name in names}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__.split(".")[0])
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"of {', '.join(homes)}; by default all but on_the_gpu, which takes about 90 minutes",
    )
    parser.add_argument("--repeats", type=int, default=3, help="of each pair; 3 by default")
    given = parser.parse_args()
    if unknown := [name for name in given.names if name not in homes]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(homes)}")
    if given.repeats < 1:
        parser.error("--repeats must be 1 or more")

    import torch

    from benchmarks.material import Material

    versions = f"Python {platform.python_version()}, torch {torch.__version__}"
    kind = f"{platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
    print(f"{os.cpu_count()} cores, {kind}, {versions}")
    with TemporaryDirectory() as folder:
        material = Material(Path(folder), given.repeats)
        for name in given.names or [name for name in homes if name != "on_the_gpu"]:
            benchmark = getattr(import_module(f"benchmarks.{homes[name]}"), name)
            print(f"{name}: {benchmark.__doc__}", flush=True)
            benchmark(material)


if __name__ == "__main__":
    main()
