"""Coverage-guided fuzzing of the readers: `make fuzz ARGS="TARGET SECONDS"`.

An input that crashes, hangs or takes over 2 GB is written to build/fuzz; make it a test.
"""

import importlib
import sys
from pathlib import Path

import atheris
import torch

_INSTRUMENTED = ["biasline", "pickle", "tarfile", "zipfile"]


def main(target="legacy", seconds="120"):
    torch.set_num_threads(1)
    with atheris.instrument_imports(include=_INSTRUMENTED[:1], enable_loader_override=False):
        targets = importlib.import_module("tests.fuzzing.targets")
    for name in _INSTRUMENTED[1:]:
        for kind in vars(sys.modules[name]).values():
            for member in (
                vars(kind).values() if isinstance(kind, type) and kind.__module__ == name else ()
            ):
                if hasattr(member, "__code__"):
                    atheris.instrument_func(member)
    corpus = Path("build/fuzz", target)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(targets.TARGETS[target][1]()):
        (corpus / f"seed-{index}").write_bytes(content)
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2048", "-len_control=0"]
    atheris.Setup(
        [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", *flags],
        lambda content: targets.feed(target, content),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
