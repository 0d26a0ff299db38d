"""A server and workers as separate processes, each at home in a folder of its own."""

import json
import os
import subprocess
from collections import Counter
from contextlib import suppress

import psutil

from biasline.client import Client
from biasline.domain.errors import BiaslineError
from tests.support.fork_server import descendants_of
from tests.support.ports import free_port
from tests.support.server import COMMAND, eventually, kill, running


def outcome(client, run, more=("template", "sample")):
    """Every checkpoint's weights, and every result with how often it occurs."""
    weights = [(c.step, c.tensor_hash) for c in client.checkpoints(run).items]
    rows = json.loads(b"".join(client.export(run, "json")))["results"]
    places = ("step", "measure", "word", "unit", "k", *more)
    fields = (*places, "value", "low", "high", "signature")
    return weights, Counter(tuple(row[field] for field in fields) for row in rows)


def log_of(client, job):
    return "\n".join(line.text for line in client.job_log(job.id).items)


def answers(ask):
    """What `ask` returns, or None while the server or its database is away."""
    with suppress(BiaslineError):
        return ask()
    return None


class Service:
    """A command whose output is kept in a file, across restarts."""

    def __init__(self, command, environment, output):
        self.command, self.environment, self.output = [*map(str, command)], environment, output
        self.start()

    def start(self):
        with self.output.open("a") as file:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=file, stderr=file
            )

    def events(self):
        whole = self.output.read_text().rpartition("\n")[0]
        return [json.loads(line) for line in whole.splitlines() if line.startswith("{")]

    def ids(self):
        """A worker's, one for each start."""
        return [e["worker"] for e in self.events() if e["event"] == "The worker is ready."]

    def family(self, named=""):
        if self.process.poll() is not None:
            return []
        return running([psutil.Process(self.process.pid), *descendants_of(self.process.pid)], named)

    def signal_all(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        kill(self.family())
        self.process.wait()


class Deployment:
    def __init__(self, root, environment=None, **settings):
        self.root, self.services, self.port = root, [], free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = Client(self.url, timeout=120)
        self.environment = os.environ | (environment or {})
        self.settings = {"log_format": "json", "threads": 1, "url": self.url} | settings
        root.mkdir(parents=True, exist_ok=True)

    def environment_of(self, name, **settings):
        settings = {"home": self.root / name} | self.settings | settings
        ours = {f"BIASLINE_{key.upper()}": str(v) for key, v in settings.items() if v is not None}
        return self.environment | ours

    def start(self, name, *arguments, **settings):
        environment = self.environment_of(name, **settings)
        service = Service([*COMMAND, *arguments], environment, self.root / f"{name}.log")
        self.services.append(service)
        return service

    def serve(self, **settings):
        server = self.start("api", "serve", "--no-worker", "--port", self.port, **settings)
        self.await_ready(server)
        return server

    def await_ready(self, server):
        eventually(lambda: server.process.poll() is not None or answers(self.client.ready))
        assert server.process.poll() is None, server.output.read_text()

    def worker(self, name, *arguments, **settings):
        worker = self.start(name, "worker", *arguments, **settings)
        eventually(lambda: worker.process.poll() is not None or worker.ids())
        assert worker.process.poll() is None, worker.output.read_text()
        return worker

    def run(self, *arguments, timeout=400, **settings):
        command, environment = (
            [*COMMAND, *map(str, arguments)],
            self.environment_of("api", **settings),
        )
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=timeout
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        for service in self.services:
            service.kill()
