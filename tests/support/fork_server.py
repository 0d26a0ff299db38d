"""Forks the processes that tests start from one that has PyTorch loaded, to save seconds on each.

They are real processes that run the real modules. `launcher.py` stands in for each towards its
parent, and passes on its streams, signals and exit status.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shlex import quote

import psutil

ADDRESS, PYTHON = "TEST_FORK_SERVER", "TEST_PYTHON"
_LAUNCHER = Path(__file__).with_name("launcher.py")
_LOADED = (
    *("biasline.jobs.tasks.train", "biasline.jobs.tasks.measure", "biasline.importer.inspection"),
    *("biasline.jobs.tasks.score_translations", "biasline.jobs.tasks.train_translator"),
    *("biasline.jobs.tasks.attribute", "biasline.jobs.tasks.debias", "biasline.jobs.tasks.corpus"),
    *("biasline.models.adapters.transformer", "biasline.measures.report", "biasline.client"),
    *("biasline.store.db.migrate", "biasline.store.maintenance.restore", "typer", "rich.progress"),
    *("transformers.models.gpt2.modeling_gpt2", "transformers.models.bert.modeling_bert"),
    *("transformers.models.auto.modeling_auto", "transformers.models.auto.tokenization_auto"),
    *("biasline.cli.server", "biasline.jobs.runtime.delivery", "biasline.jobs.runtime.heartbeat"),
    *("torch._dynamo", "peft", "concept_erasure", "sacrebleu", "psycopg", "biasline.cli.main"),
)
_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


@contextmanager
def fork_server():
    """Yields variables. `PYTHON` names a program that forks while `ADDRESS` is set."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen(64)
        program, launcher = Path(folder, "python"), quote(str(_LAUNCHER))
        program.write_text(f'#!/bin/sh\nexec {quote(sys.executable)} -IS {launcher} "$0" "$@"\n')
        program.chmod(0o755)
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(listener.fileno()), program],
            env=os.environ | dict.fromkeys(_ONE_THREAD, "1"),
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        listener.close()
        with server:
            yield {ADDRESS: address, PYTHON: str(program)}
            server.kill()  # a short run may end before it has loaded


def descendants_of(pid):
    """As they would be without forking: a launcher has the children of its process."""
    for parent in processes_of(pid):
        with suppress(psutil.NoSuchProcess):
            for child in parent.children():
                yield child
                yield from descendants_of(child.pid)


def processes_of(pid):
    """A process and, if it is a launcher, the one that it stands in for."""
    found = []
    with suppress(psutil.NoSuchProcess, OSError, ValueError, KeyError):
        found.append(psutil.Process(pid))
        found.append(psutil.Process(int(_note_of(pid, os.environ).read_text())))
    return found


def _note_of(launcher, environment):
    return Path(environment[ADDRESS]).with_name(f"forked-for-{launcher}")


def _serve(listener):
    gc.disable()
    for module in _LOADED:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while select.select([listener, 0], [], [])[0] == [listener]:  # until the tests end
        with listener.accept()[0] as link:
            if not os.fork():
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    _keep(link)
                finally:
                    os._exit(0)
    os._exit(0)


def _keep(link):
    """Start the process, and have it share its launcher's fate: paused, resumed or killed."""
    streams = socket.recv_fds(link, 1, 3)[1]
    order = json.loads(link.makefile().readline())
    ended, alive = os.pipe()
    if not (child := os.fork()):
        link.close()
        os.setsid()
        _run(order, streams)
    for descriptor in (*streams, alive):
        os.close(descriptor)
    is_paused, note = False, _note_of(order["pid"], order["environment"])
    with suppress(OSError, psutil.Error), ExitStack() as stack:
        stack.callback(note.unlink)  # before its launcher's id can be another process's
        note.write_text(str(child))
        link.sendall(b"%d\n" % child)
        launcher = psutil.Process(order["pid"])
        while not (ready := select.select([link, ended], [], [], 0.1)[0]):
            if is_paused != (launcher.status() == psutil.STATUS_STOPPED):
                os.kill(child, signal.SIGCONT if is_paused else signal.SIGSTOP)
                is_paused = not is_paused
        if link not in ready:
            link.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            return
    os.kill(child, signal.SIGKILL)


def _run(order, streams):
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        mode, errors = "w" if number else "r", "backslashreplace" if number == 2 else "strict"
        setattr(sys, name, open(number, mode, 1, "utf-8", errors, closefd=False))  # noqa: SIM115
    os.chdir(order["folder"])
    os.environ.clear()
    os.environ.update(order["environment"])
    # What Python and the hub's library would have read from the environment as they started.
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.dont_write_bytecode = "PYTHONDONTWRITEBYTECODE" in os.environ
    importlib.reload(sys.modules["huggingface_hub.constants"])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv, status = order["arguments"], 0
    try:
        runpy.run_module(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        status = traceback.format_exc()
    if not isinstance(status, int):
        status = print(status, file=sys.stderr) or 1
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    sys.executable = sys.argv[2]
    _serve(socket.socket(fileno=int(sys.argv[1])))
