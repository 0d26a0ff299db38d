"""Stands in for `python -m MODULE ...`, and has `fork_server.py` run it where that is the same."""

import json
import os
import signal
import socket
import sys

_AS_USUAL = (
    "import runpy, sys; sys.executable = sys.argv[1]; del sys.argv[:2]; "
    "runpy.run_module(sys.argv[0], run_name='__main__')"
)


def main(program, *given):
    if "-m" not in given:
        os.execv(sys.executable, [sys.executable, *given])
    arguments, environment = list(given[given.index("-m") + 1 :]), dict(os.environ)
    if not environment.get("TEST_FORK_SERVER") or environment.get("OMP_NUM_THREADS", "1") != "1":
        os.execv(sys.executable, [sys.executable, "-P", "-c", _AS_USUAL, program, *arguments])

    link = socket.socket(socket.AF_UNIX)
    link.connect(environment["TEST_FORK_SERVER"])
    socket.send_fds(link, [b"-"], [0, 1, 2])
    order = {"arguments": arguments, "environment": environment, "folder": os.getcwd()}  # noqa: PTH109
    link.sendall(json.dumps(order | {"pid": os.getpid()}).encode() + b"\n")
    answers = link.makefile()
    child = int(answers.readline())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(child, number))
    if (status := int(answers.readline())) < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


main(*sys.argv[1:])
