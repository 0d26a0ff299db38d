"""How soon the command answers, and what an idle server holds."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import duration, in_turn, report
from tests.support.server import Server


def footprint(material):
    """`biasline --help`, and `biasline serve` ten seconds after it has started."""
    command = [Path(sys.executable).with_name("biasline"), "--help"]
    times, _ = in_turn(
        5 * material.repeats,
        lambda: subprocess.run(command, capture_output=True, check=True),
        lambda: subprocess.run([sys.executable, "-c", ""], check=True),
    )
    ours, bare = np.median(times, axis=1)
    report(
        "--help", f"{duration(ours)}, of which Python's start {duration(bare)}", "0.3 s", ours < 0.3
    )
    with Server(material.folder / "idle") as server:
        time.sleep(10)
        processes = [psutil.Process(server.process.pid), *server.descendants()]
        sizes = [process.memory_info().rss / 1e6 for process in processes]
    figure = f"{sum(sizes):.0f} MB resident ({' + '.join(f'{size:.0f}' for size in sizes)})"
    report("the idle server with its worker", figure, "under 400 MB", sum(sizes) < 400)
