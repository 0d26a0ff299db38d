"""Child processes that end when their parent does, even after `kill -9`."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from biasline.domain.settings import Settings


def start_child(
    module: str,
    settings: Settings,
    *arguments: str,
    talks: bool = False,
    environment: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    """Run a module that ends when its input closes. If it `talks`, its standard output is a pipe.

    It has a session of its own, so that Ctrl-C reaches only the parent, which stops it in order.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**settings.environment(), **(environment or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if talks else None,
        start_new_session=True,
    )


def watch_parent(on_loss: Callable[[], object] = lambda: os._exit(1)) -> None:
    """Call `on_loss` once the parent's end of our standard input closes."""

    def wait() -> None:
        while os.read(0, 1):
            pass
        on_loss()

    threading.Thread(target=wait, daemon=True).start()


def stop_child(child: subprocess.Popen[bytes], patience: float) -> None:
    """Ask a child to end, and kill it after `patience` seconds."""
    if child.stdin:
        with suppress(BrokenPipeError):
            child.stdin.close()
    try:
        child.wait(patience)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
