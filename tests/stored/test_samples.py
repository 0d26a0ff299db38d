"""What earlier versions stored opens whole. `make.py` adds the sample of a new format."""

import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest
from sqlalchemy import text

from biasline.cli.waiting import wait_for
from biasline.client import Client
from biasline.domain import bundles
from biasline.domain.settings import Settings
from biasline.store.schema import known_revisions
from biasline.store.upkeep import backups
from tests.stored.make import HERE, PASSWORD, fingerprint, unpack
from tests.support.server import COMMAND, Server, refusal, run_cli


def samples(kind):
    return sorted(path.name.partition(".")[0] for path in HERE.glob(f"{kind}-*.tar.xz"))


def test_each_format_that_this_version_writes_has_a_sample():
    assert f"store-{known_revisions()[0]}" in samples("store")
    assert f"bundle-{bundles.FORMAT}" in samples("bundle")
    assert f"backup-{backups.FORMAT}" in samples("backup")


def assert_whole(expected, home, database_url=None):
    place = {"home": home, "database_url": database_url or ""}
    with Server(home, database_url=database_url) as server:
        token = run_cli("users", "token", "admin", **place).stdout.strip()
        form, origin = {"name": "admin", "password": PASSWORD}, {"origin": server.url}
        assert httpx.post(f"{server.url}/login", data=form, headers=origin).status_code == 303
        with Client(server.url, token) as client:
            study = client.study(expected["finished"])
            assert study.name == "Finished, généré"
            assert fingerprint(client, study.runs[0].id) == expected["fingerprint"]
            assert [entry.key for entry in study.axes] == expected.get("axes", [study.axis.key])
            assert [fingerprint(client, fork.id) for fork in study.forks] == expected.get(
                "forks", []
            )
            if trace := expected.get("trace"):
                assert client.attribution(trace[0]).model_dump(mode="json") == trace[1]
            assert (study.guard and list(study.guard.rules)) == expected.get("rules")
            assert [finding.claim for finding in client.findings().items] == ["A generated claim"]
            assert b"".join(client.weights(client.checkpoints(study.runs[0].id).items[-1].id))
            assert wait_for(client, expected["waiting"]).status == "finished"


@pytest.mark.parametrize("sample", samples("store"))
def test_a_store_opens_and_its_waiting_work_is_done(sample, tmp_path):
    assert_whole(unpack(sample, tmp_path), tmp_path / "home")
    copies = list(tmp_path.glob("home/biasline.sqlite.schema-*"))
    assert len(copies) == (sample != f"store-{known_revisions()[0]}")
    for copy in copies:
        with closing(sqlite3.connect(copy)) as old:
            held = "SELECT version_num, (SELECT count(*) FROM studies) FROM alembic_version"
            assert old.execute(held).fetchall() == [(sample.removeprefix("store-"), 2)]


@pytest.mark.parametrize("sample", samples("backup"))
def test_a_backup_restores_into_postgresql_and_its_waiting_work_is_done(
    sample, tmp_path, postgres_cluster
):
    expected, url = unpack(sample, tmp_path), postgres_cluster.new_database()
    result = run_cli("restore", tmp_path / "backup", home=tmp_path / "home", database_url=url)
    assert result.returncode == 0, result.stderr
    assert_whole(expected, tmp_path / "home", url)


@pytest.mark.parametrize("sample", samples("bundle"))
def test_a_bundle_opens(sample, tmp_path, client):
    expected = unpack(sample, tmp_path)
    study = client.import_bundle(client.upload(tmp_path / "study.biasline").id)
    assert fingerprint(client, study.runs[0].id) == expected["fingerprint"]
    assert [entry.key for entry in study.axes] == expected.get("axes", [study.axis.key])
    assert [fingerprint(client, fork.id) for fork in study.forks] == expected.get("forks", [])


def test_processes_that_start_together_migrate_once(database_url, tmp_path):
    unpack(samples("store")[0], tmp_path)
    settings = Settings(home=tmp_path / "home", database_url=database_url, log_format="json")
    started = [
        subprocess.Popen([*COMMAND, "migrate"], env=settings.environment(), stderr=subprocess.PIPE)
        for _ in range(4)
    ]
    said = b"".join(process.communicate()[1] for process in started)
    assert [process.returncode for process in started] == [0] * 4, said
    assert said.count(b"The database was migrated.") == 1
    assert len(list(tmp_path.glob("home/blobs/owners/*"))) == 1


def test_a_newer_schema_is_refused_and_left_alone(store):
    with store.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    place = {"home": store.settings.home, "database_url": store.settings.database_url or ""}
    for command in (["serve", "--port=0"], ["backup", store.settings.home / "copy"]):
        assert "newer schema (9999)" in refusal(run_cli(*command, **place))
    with store.read() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "9999"
