"""Running the command line's own `main` in the tests' process, as if it had one to itself."""

import io
import logging
import os
import signal
import sys
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest

from biasline.cli import output
from biasline.cli.main import main

_HIDDEN = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


def run_here(arguments, stdin, environment):
    """Warnings and the log go to its standard error, as a user would see them."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with ExitStack() as stack:
        for change in (
            patch.dict(os.environ, environment),
            patch.object(sys, "argv", ["biasline", *arguments]),
            patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
            patch.object(logging.root, "handlers", []),
            redirect_stdout(streams[0]),
            redirect_stderr(streams[1]),
            warnings.catch_warnings(action="default"),
        ):
            stack.enter_context(change)
        for kind in _HIDDEN:
            warnings.simplefilter("ignore", kind)
        warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        for lazy in (output.out, output.err):  # a console reads its environment only once
            vars(lazy).pop("console", None)
        with pytest.raises(SystemExit) as end:
            main()
    printed = (io.TextIOWrapper(io.BytesIO(s.buffer.getvalue()), "utf-8").read() for s in streams)
    return CompletedProcess(arguments, end.value.code or 0, *printed)
