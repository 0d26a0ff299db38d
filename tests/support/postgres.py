"""A throwaway PostgreSQL cluster on a free loopback port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.support.ports import free_port


def find_programs():
    on_path = shutil.which("initdb")
    found = (
        [Path(on_path).resolve()]
        if on_path
        else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    )
    return found[-1].parent if found else None


class Cluster:
    def __init__(self, programs, folder, user, settings):
        self.programs, self.folder, self.user, self.port = programs, folder, user, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}"
        self._options = f"-p {self.port} -k {folder} -c listen_addresses=127.0.0.1 {settings}"
        self._numbers = itertools.count()

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"

    def execute(self, statement):
        local = {"host": self.folder, "port": self.port, "user": "postgres"}
        with psycopg.connect(**local, autocommit=True) as connection:
            connection.execute(statement)

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(
            command, check=True, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL
        )

    def start(self):
        self.run("pg_ctl", "-w", "-l", f"{self.folder}/log", "-o", self._options, "start")

    def crash(self):
        self.run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def cluster(programs, settings="-c fsync=off", over_tcp="trust"):
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        made = Cluster(programs, folder, user, settings)
        plain = ("-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
        made.run("initdb", *plain, "--auth-local=trust", f"--auth-host={over_tcp}")
        made.start()
        try:
            yield made
        finally:
            with suppress(subprocess.CalledProcessError):  # a test may have left it down
                made.crash()
