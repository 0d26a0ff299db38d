"""Running the real command line, and a real server with its worker."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from biasline.cli.progress import wait_for
from biasline.cli.uploads import submit_study
from tests.support.commands import run_here
from tests.support.fork_server import ADDRESS, descendants_of, processes_of

COMMAND = [sys.executable, "-m", "biasline.cli"]
# These take over their process, or load models, whose libraries write past `sys.stderr`.
_IN_A_PROCESS = {"serve", "worker", "demo", "measure", "compare", "examples"}
SMALL = {
    "negatives": 128,
    "max_tokens": 1_100_000,
    "checkpoints": 8,
    "valid_tokens": 500,
}
BRIEF = {"width": 4, "max_tokens": 20_000, "checkpoints": 2}
"""For a run that need learn nothing. Its sweeps end early too, as it has few directions."""


def _hub_settings():
    return {name: value for name, value in os.environ.items() if name.startswith("HF_")}


_HUB_SETTINGS_ON_IMPORT = _hub_settings()


def run_cli(*arguments, stdin="", **variables):
    """In this process, unless the command needs one of its own."""
    environment = os.environ | {f"BIASLINE_{k.upper()}": str(v) for k, v in variables.items()}
    arguments = [*map(str, arguments)]
    if (
        _IN_A_PROCESS.isdisjoint(arguments[:1])
        and threading.current_thread() is threading.main_thread()
        and _hub_settings() == _HUB_SETTINGS_ON_IMPORT
        and os.environ.get(ADDRESS)
    ):
        return run_here(arguments, stdin, environment)
    command = [*COMMAND, *arguments]
    return subprocess.run(
        command, input=stdin, env=environment, capture_output=True, text=True, timeout=400
    )


def refusal(result):
    """The one sentence with which a command turned its input down."""
    assert result.returncode == 2, result.stderr
    sentence, *more = result.stderr.splitlines()
    assert not more, result.stderr
    return sentence


def eventually(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return result


def train_small(client, corpus, templates, wait=False, settings=None, **fields):
    settings = SMALL | (settings or {})
    study = submit_study(
        client, str(corpus), str(templates), preset="tiny", settings=settings, **fields
    )
    return wait_for(client, study.id) if wait else study


def is_gone(process):
    """A zombie keeps its ports and locks until its last thread has ended."""
    try:
        is_zombie = process.status() == psutil.STATUS_ZOMBIE
        return not process.is_running() or (is_zombie and process.num_threads() == 1)
    except psutil.NoSuchProcess:
        return True


def running(processes, named=""):
    """Those that are still there, with `named` in their command line."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if not is_gone(process) and named in " ".join(process.cmdline()):
                found.append(process)
    return found


def kill(processes):
    """Send SIGKILL, and wait until they have let go of everything that they held."""
    doomed = [each for process in processes for each in processes_of(process.pid)]
    for process in doomed:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: all(map(is_gone, doomed)))


class Server:
    def __init__(self, home, *arguments, **variables):
        self.home = home
        variables = {f"BIASLINE_{k.upper()}": str(v) for k, v in variables.items() if v}
        self.process = subprocess.Popen(
            [*COMMAND, *(map(str, arguments) if arguments else ["serve"]), "--port", "0"],
            env=os.environ | {"BIASLINE_HOME": str(home)} | variables,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = re.search(r"http://\S+", self.process.stdout.readline())[0]

    def descendants(self, module=""):
        return running(descendants_of(self.process.pid), module)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(60)
        self.process.stdout.close()
