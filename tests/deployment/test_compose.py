"""docker-compose.yml, read by Compose itself and then run as plain processes.

Only what an engine would supply is changed: a volume's path, a host's name and a port.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest
import torch
import yaml

from biasline.client import Client
from tests.support import postgres
from tests.support.deployment import Service, answers
from tests.support.ports import free_port
from tests.support.server import COMMAND, eventually, train_small

pytestmark = pytest.mark.drill

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PASSWORD = "p@ss/w:rd #1%"


@pytest.fixture
def render(compose, tmp_path):
    def render(*lines):
        shutil.copy(ROOT / "docker-compose.yml", tmp_path)
        (tmp_path / ".env").write_text("\n".join(lines))
        command = [*compose, "--profile", "*", "config", "--format", "json"]
        bare = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    return render


def test_there_is_no_default_password(render):
    assert "put POSTGRES_PASSWORD in .env" in render().stderr
    assert render("POSTGRES_PASSWORD=").returncode


def test_settings_reach_every_service_and_each_is_watched(render):
    given = ("POSTGRES_PASSWORD=x", "BIASLINE_BLOB_URL=s3://b", "AWS_REGION=r", "WORKERS=5")
    services = json.loads(render(*given).stdout)["services"]
    assert all("healthcheck" in s for s in services.values() if s.get("restart"))
    assert [p["host_ip"] for s in services.values() for p in s.get("ports", ())] == ["127.0.0.1"]
    del services["db"], services["image"]
    for environment in (service["environment"] for service in services.values()):
        assert (environment["BIASLINE_BLOB_URL"], environment["AWS_REGION"]) == ("s3://b", "r")
    assert (services["worker"]["scale"], services["gpu-worker"]["profiles"]) == (5, ["gpu"])


@pytest.mark.parametrize(("setting", "torch_build"), [("", "default"), ("TORCH=cpu", "cpu")])
def test_one_service_builds_the_image_before_any_other_needs_it(setting, torch_build, render):
    services = json.loads(render("POSTGRES_PASSWORD=x", setting).stdout)["services"]
    [builder] = [name for name, service in services.items() if "build" in service]
    assert services[builder]["build"]["args"] == {"TORCH": torch_build}

    def awaited(name):
        direct = services[name].get("depends_on", {})
        return {*direct}.union(*map(awaited, direct))

    for name in services.keys() - {builder, "db"}:
        assert services[name]["image"] == services[builder]["image"]
        assert services[name]["pull_policy"] == "never"  # or a stranger's image could be pulled
        assert builder in awaited(name)


def test_no_step_downloads_anything_after_the_source_is_copied():
    for stage in DOCKERFILE.split("\nFROM ")[1:]:
        before, after = re.split(r"(?m)^COPY (?:backend|--from)", stage, maxsplit=1)
        assert re.search(r"pip install|install\.py", before)
        downloads = re.findall(r"(?m)^RUN .*(?:pip |install\.py).*", after)
        assert all("--no-index" in step for step in downloads)


def test_the_image_has_what_the_build_needs_and_its_user_owns_the_volumes():
    copied = {n for line in re.findall(r"(?m)^COPY (\w.*) \S+$", DOCKERFILE) for n in line.split()}
    assert copied == set(re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert copied >= {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["sources"],
        "README.md",
    }
    assert all((ROOT / name).exists() for name in copied)
    assert re.findall(r"(?m)^USER (\d+)", DOCKERFILE) == re.findall(r"--uid ([1-9]\d+)", DOCKERFILE)
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    ours = (service for name, service in services.items() if name != "db")
    mounted = {v.rpartition(":")[2] for service in ours for v in service.get("volumes", ())}
    assert mounted == set(
        re.search(r"install -d -o biasline -g biasline (.*)", DOCKERFILE)[1].split()
    )


class Engine:
    def __init__(self, services, root, database_port):
        self.services, self.root, self.port = services, root, free_port()
        self._database_port = database_port

    def _translate(self, name, container, words):
        volumes = {v["target"]: v.get("source") for v in self.services[name]["volumes"]}
        for word in words:
            top, slash, rest = word.removeprefix("/").partition("/")
            if word.startswith("/"):
                word = (
                    f"{self.root / (volumes.get(f'/{top}') or f'{container}-{top}')}{slash}{rest}"
                )
            word = word.replace("@db/", f"@127.0.0.1:{self._database_port}/")
            yield re.sub(r"(^|:)8050$", rf"\g<1>{self.port}", word)

    def prepare(self, name, container, arguments):
        given = self.services[name]["environment"]
        environment = dict(
            zip(given, self._translate(name, container, given.values()), strict=True)
        )
        words = self._translate(name, container, arguments or self.services[name]["command"])
        return [*COMMAND, *words], os.environ | environment

    def run(self, name, *arguments, stdin=""):
        command, environment = self.prepare(name, name, arguments)
        return subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True)

    def start(self, name, container):
        return Service(*self.prepare(name, container, ()), self.root / f"{container}.log")

    def is_healthy(self, name):
        kind, program, *arguments = self.services[name]["healthcheck"]["test"]
        assert (kind, program) == ("CMD", "biasline")
        return self.run(name, *arguments).returncode == 0


def test_its_commands_and_environment_make_a_working_deployment(
    render, postgres_programs, tmp_path, corpus_file, templates_file, request
):
    assert 'ENTRYPOINT ["biasline"]' in DOCKERFILE
    rendered = render(f"POSTGRES_PASSWORD='{PASSWORD}'", "BIASLINE_THREADS=1", "WORKERS=2")
    services = json.loads(rendered.stdout)["services"]
    db, settings = services["db"]["environment"], " ".join(services["db"]["command"][1:])
    with postgres.cluster(postgres_programs, settings, over_tcp="scram-sha-256") as cluster:
        cluster.execute("CREATE USER {POSTGRES_USER} PASSWORD '{POSTGRES_PASSWORD}'".format(**db))
        cluster.execute("CREATE DATABASE {POSTGRES_DB} OWNER {POSTGRES_USER}".format(**db))
        _, program, *arguments = services["db"]["healthcheck"]["test"]
        on_port = {"PGPORT": str(cluster.port)}
        subprocess.run([postgres_programs / program, *arguments], env=on_port, check=True)

        engine = Engine(services, tmp_path, cluster.port)
        assert engine.run("migrate").returncode == 0
        assert "There are no accounts" in engine.run("api").stderr
        first = ("users", "add", "admin", "--password-stdin")
        assert "role admin" in engine.run("admin", *first, stdin="a long pass phrase").stdout
        token = engine.run("admin", "users", "token", "admin").stdout.strip()
        assert not engine.is_healthy("api")
        workers = [engine.start("worker", f"worker{n}") for n in range(services["worker"]["scale"])]
        started = [engine.start("api", "api"), *workers]
        request.addfinalizer(lambda: [service.kill() for service in started])
        with Client(f"http://127.0.0.1:{engine.port}", token) as client:
            eventually(lambda: answers(lambda: client.workers().total == 2))
            assert (engine.is_healthy("api"), engine.is_healthy("worker")) == (True, True)
            brief = {"max_tokens": 20_000, "checkpoints": 2}
            train_small(client, corpus_file, templates_file, wait=True, settings=brief)
        assert engine.run("admin").returncode == 0
        assert "1 study" in engine.run("admin", "backup", "/backups").stdout
        if not torch.cuda.is_available():
            assert "finds no cuda device" in engine.run("gpu-worker").stderr
        for service in started:
            service.process.send_signal(signal.SIGTERM)
        assert [service.process.wait(35) for service in started] == [0, 0, 0]
        for service in started:
            assert len(service.events()) == len(service.output.read_text().splitlines())
