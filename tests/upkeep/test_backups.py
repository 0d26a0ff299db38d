"""Backing up and restoring, between SQLite with a folder and PostgreSQL with S3."""

import json
from contextlib import closing

import pytest
from sqlalchemy import insert, select, update

from biasline.domain.errors import ConflictError, DamagedError, InputError
from biasline.domain.settings import Settings
from biasline.store.blobs.ownership import adopt_blobs, references, require_own_blobs
from biasline.store.blobs.store import place_of
from biasline.store.db.engine import Store
from biasline.store.db.tables import jobs, metadata
from biasline.store.db.team_tables import findings
from biasline.store.maintenance.backup import back_up
from biasline.store.maintenance.restore import check, mend, open_backup, restore
from biasline.store.queue.leases import take
from biasline.store.team.audit_log import record
from tests.support.server import eventually, refusal, run_cli

NOT_CONTENTS = {"workers", "blob_writes", "installation", "login_attempts"}


def quiet(*_):
    pass


def keys_of(store):
    with store.read() as connection:
        return sorted({key for key, _ in references(connection)})


def contents(store):
    """Every row, and every blob in use. The place in a queue is given anew."""
    with store.read() as connection:
        rows = {
            name: sorted(
                repr({**row, "priority": None})
                for row in connection.execute(select(table)).mappings()
            )
            for name, table in metadata.tables.items()
            if name not in NOT_CONTENTS
        }
    return rows, {key: store.blobs.read(key) for key in keys_of(store)}


@pytest.mark.drill
def test_a_laptop_moves_to_postgresql_with_s3_and_back_unchanged(
    server, client, study, translated, tmp_path, postgres_cluster, storage, monkeypatch
):
    """The laptop is the server on which the other tests have stored all kinds of things."""
    for name, value in storage.environment.items():
        monkeypatch.setenv(name, value)
    eventually(lambda: not client.jobs(statuses=["queued", "running"]).total)
    laptop, again = {"home": server.home}, {"home": tmp_path / "again"}
    lab = {"database_url": postgres_cluster.new_database(), "blob_url": storage.new_bucket()}
    lab["home"] = tmp_path / "lab"
    for folder, source, target in (("a b?%#é", laptop, lab), ("back", lab, again)):
        for verb, place in (("backup", source), ("restore", target)):
            result = run_cli(verb, tmp_path / folder, **place)
            assert result.returncode == 0, result.stderr
    seen = []
    for place in (laptop, lab, again):
        with closing(Store(Settings(**place))) as store:
            seen.append(contents(store))
    assert seen[0] == seen[1] == seen[2]
    assert all(seen[0][0][name] for name in ("scalars", "arrays", "details", "checkpoints"))


def test_people_and_review_move_too_and_new_rows_find_free_ids(filled, empty, tmp_path):
    with filled.write() as connection:
        first, *others = connection.execute(select(findings)).mappings()
        connection.execute(insert(findings).values({**first, "id": "a", "replaces": first["id"]}))
        record(connection, "system", "noted", "noted something")
    snapshot, manifest = back_up(filled, tmp_path / "backup", quiet)
    restore(empty, open_backup(snapshot), quiet)
    assert contents(empty) == contents(filled)
    assert (manifest.rows["users"], manifest.rows["findings"]) == (1, len(others) + 2)
    assert snapshot.stat().st_mode & 0o077 == 0
    with pytest.raises(ConflictError, match="a restore replaces nothing"):
        restore(filled, open_backup(snapshot), quiet)


def test_a_job_that_ran_during_the_backup_is_queued_again(filled, empty, tmp_path):
    with filled.read() as connection:
        job, *others = connection.scalars(select(jobs.c.id).filter_by(status="queued"))
    take(filled, job, 1, "a worker of the old store")
    restore(empty, open_backup(back_up(filled, tmp_path / "backup", quiet)[0]), quiet)
    queued = [d.workflow_id.partition(".")[0] for d in empty.job_engine.list_workflows()]
    assert sorted(queued) == sorted([job, *others])
    assert take(empty, job, 1, "a worker of the new")


def test_a_second_backup_copies_no_blob_again_and_the_first_still_restores(filled, empty, tmp_path):
    folder, before = tmp_path / "backup", contents(filled)
    first, _ = back_up(filled, folder, quiet)
    written = {path: path.stat().st_ino for path in folder.glob("blobs/*/*")}
    with filled.write() as connection:
        connection.execute(update(findings).values(claim="Changed"))
    second, _ = back_up(filled, folder, quiet)
    assert {path: path.stat().st_ino for path in folder.glob("blobs/*/*")} == written
    assert open_backup(folder).snapshot == second
    restore(empty, open_backup(first), quiet)
    assert contents(empty) == before


@pytest.mark.parametrize("part", ["blobs/*/*", "snapshots/*/*.sqlite", "snapshots/*/*.json"])
def test_a_damaged_backup_is_named_and_restores_nothing(filled, empty, tmp_path, part):
    back_up(filled, tmp_path / "backup", quiet)
    file, nothing = max((tmp_path / "backup").glob(part)), contents(empty)
    file.write_bytes(file.read_bytes()[:-1])
    for use in (check, restore):
        with pytest.raises(DamagedError, match=file.name):
            use(empty, open_backup(tmp_path / "backup"), quiet)
    assert contents(empty) == nothing


def test_all_but_a_damaged_blob_can_be_restored_and_a_lost_blob_store_replaced(
    filled, empty, tmp_path
):
    back_up(filled, tmp_path / "backup", quiet)
    backup = open_backup(tmp_path / "backup")
    with closing(
        Store(filled.settings.model_copy(update={"blob_url": str(tmp_path / "new")}))
    ) as moved:
        with pytest.raises(InputError, match="uses no blob that is in"):
            adopt_blobs(moved)
        assert mend(moved, backup, quiet) == (sorted(keys_of(filled)), [])
        require_own_blobs(moved)
    (file := max((tmp_path / "backup").glob("blobs/*/*"))).write_bytes(b"rot")
    assert restore(empty, backup, quiet, skip_damaged=True) == [file.name]
    assert keys_of(empty) == keys_of(filled)


def test_mistaken_addresses_are_refused_in_words(tmp_path):
    assert "not a URL" in refusal(run_cli("backup", "s3://lab/backups", home=tmp_path))
    with pytest.raises(InputError, match="write it as %40"):
        Store(Settings(home=tmp_path, database_url="postgresql://a:p@ss@127.0.0.1/lab"))


def test_what_is_no_backup_or_a_newer_one_is_refused(empty, tmp_path):
    with pytest.raises(InputError, match="holds other files"):
        back_up(empty, tmp_path, quiet)
    with pytest.raises(InputError, match="is no backup"):
        open_backup(tmp_path)
    snapshot, _ = back_up(empty, tmp_path / "backup", quiet)
    (snapshot / "manifest.json").write_text(json.dumps({"backup_format": 2}))
    with pytest.raises(InputError, match="from a newer Biasline"):
        open_backup(snapshot)
    assert "nothing to back up" in refusal(
        run_cli("backup", tmp_path / "b", home=tmp_path / "typo")
    )


def test_the_doctor_finds_lost_and_damaged_blobs_and_a_backup_mends_them(filled, command, tmp_path):
    def failures(*flags):
        result = command(filled, "doctor", "--json", *flags)
        failed = [c["message"] for c in json.loads(result.stdout) if c["status"] == "failed"]
        assert result.returncode == bool(failed)
        return " ".join(failed)

    whole = contents(filled)
    back_up(filled, tmp_path / "backup", quiet)
    lost, damaged, *_ = keys_of(filled)
    filled.blobs.delete(lost)
    filled.blobs.backend.write(place_of(damaged), b"rot")
    assert failures().startswith("1 blob missing or damaged")
    assert failures("--deep").startswith("2 blobs missing or damaged")
    partial = command(filled, "backup", tmp_path / "late", "--json")
    assert (partial.returncode, json.loads(partial.stdout)["lost"]) == (1, [lost, damaged])
    assert "Put back 2" in command(filled, "restore", tmp_path / "backup", "--blobs-only").stdout
    assert contents(filled) == whole
