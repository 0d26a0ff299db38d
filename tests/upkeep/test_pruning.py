"""The retention rule, and the collection of blobs that nothing uses."""

import json
import os
import threading
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, update

from biasline.cli.server import serving
from biasline.client import Client
from biasline.domain.errors import ConflictError, InputError
from biasline.domain.settings import Settings
from biasline.store.blobs.ownership import adopt_blobs, references, require_own_blobs
from biasline.store.blobs.store import place_of
from biasline.store.db.migrate import open_store
from biasline.store.db.tables import blob_writes, checkpoints, jobs, now, runs, scalars, studies
from biasline.store.db.team_tables import findings, users
from biasline.store.maintenance.gc import collect
from biasline.store.maintenance.retention import prune_runs, spread
from biasline.store.team import credentials
from tests.support.server import Server, eventually

ANY_AGE = timedelta(0)


def change(store, table, **values):
    with store.write() as connection:
        connection.execute(update(table).values(values))


def with_weights(store):
    """Of the τ model. The sample's other runs are spared, as work on them waits."""
    with store.read() as connection:
        [run] = (row.id for row in connection.execute(select(runs)) if row.arm == "τ encoder")
        rows = connection.execute(
            select(checkpoints).filter_by(run=run).order_by(checkpoints.c.step)
        )
        return [row.weights is not None for row in rows]


def stored(store):
    return {entry.name: entry.size for entry in store.blobs.entries()}


@given(st.integers(0, 200), st.integers(0, 200))
def test_what_is_kept_is_evenly_spread_and_has_the_last(size, count):
    kept = spread(range(size), count)
    assert kept == sorted(set(kept))
    assert len(kept) == min(size, count)
    assert not kept or kept[-1] == size - 1
    gaps = [b - a for a, b in pairwise(kept)]
    assert not gaps or (kept[0] == 0 and max(gaps) - min(gaps) <= 1)


def test_pruning_frees_what_the_dry_run_said_and_keeps_every_result(filled, command):
    def values():
        with filled.read() as connection:
            return set(connection.execute(select(scalars)))

    before, results, count = stored(filled), values(), len(with_weights(filled))
    flags = ("prune", "--older-than=0", "--keep=1", "--json")
    foreseen = json.loads(command(filled, *flags, "--dry-run").stdout)
    assert (stored(filled), with_weights(filled)) == (before, [True] * count)
    assert json.loads(command(filled, *flags).stdout) == foreseen | {"dry_run": False}
    assert with_weights(filled) == [False] * (count - 1) + [True]
    assert foreseen["size"] == sum(before.values()) - sum(stored(filled).values()) > 0
    with filled.read() as connection:
        assert {key for key, _ in references(connection)} == stored(filled).keys()
    assert values() == results


@pytest.mark.parametrize(
    ("table", "values"),
    [
        (studies, {"tags": ["Keep"]}),
        (findings, {"status": "approved"}),
        (runs, {"open": True}),
        (runs, {"status": "failed"}),
        (jobs, {"status": "queued"}),
        (jobs, {"finished_at": now()}),
    ],
    ids=["tagged", "approved", "open", "failed", "in use", "lately used"],
)
def test_some_runs_are_spared(filled, table, values):
    change(filled, studies, created_at=now() - timedelta(days=40))
    change(filled, jobs, finished_at=now() - timedelta(days=31))
    assert prune_runs(filled, timedelta(days=30), 0, dry_run=True)
    change(filled, table, **values)
    assert prune_runs(filled, timedelta(days=30), 0) == []


def test_a_server_applies_the_rule_that_it_is_given(filled):
    rule = {"keep_days": "0", "keep_checkpoints": "1", "database_url": filled.settings.database_url}
    with Server(filled.settings.home, "serve", "--no-worker", **rule):
        eventually(lambda: sum(with_weights(filled)) == 1, 30)


def test_only_blobs_that_are_old_and_unused_are_collected(filled):
    used, backend = stored(filled), filled.blobs.backend
    orphan, revived, unnoted = filled.keep(b"a"), filled.keep(b"b"), filled.blobs.put(b"c")
    backend.write("incoming/cut.partial", b"d")
    backend.write("notes/of-someone-else", b"e")
    change(filled, blob_writes, time=now() - timedelta(days=2))
    for path in backend.root.glob("*/*"):
        os.utime(path, (0, 0))
    filled.keep(b"b")  # and its row is yet to come
    assert vars(collect(filled)) == {"blobs": 2, "size": 3, "spared": 1}
    assert stored(filled).keys() == {*used, revived}
    assert [backend.size(place_of(key)) for key in (orphan, unnoted)] == [None, None]
    assert backend.size("notes/of-someone-else") == 1


def test_a_blob_that_is_stored_again_while_it_is_being_collected_survives(store, monkeypatch):
    key, delete = store.keep(b"weights"), store.blobs.delete
    change(store, blob_writes, time=now() - timedelta(days=2))
    writer = threading.Thread(target=store.keep, args=[b"weights"])

    def delete_slowly(name):
        writer.start()
        writer.join(0.5)
        delete(name)

    monkeypatch.setattr(store.blobs, "delete", delete_slowly)
    assert collect(store).blobs == 1
    writer.join()
    assert store.blobs.read(key) == b"weights"


def test_a_blob_store_that_two_databases_share_is_not_collected(filled, tmp_path):
    place = {"home": tmp_path / "other", "blob_url": str(filled.blobs.backend.root)}
    with closing(open_store(Settings(**place))) as forgetful:
        with pytest.raises(InputError, match="with no BIASLINE_DATABASE_URL"):
            require_own_blobs(forgetful)
        with pytest.raises(InputError, match="uses no blob that is in"):
            adopt_blobs(forgetful)
    shared = Settings(**place, database_url=f"sqlite:///{tmp_path}/named.sqlite")
    with closing(open_store(shared)) as other:
        require_own_blobs(other)
        with pytest.raises(ConflictError, match="Another database also keeps"):
            collect(other, ANY_AGE)
        adopt_blobs(filled)
        with pytest.raises(InputError, match="is not where this database keeps"):
            collect(other, ANY_AGE)
    assert collect(filled, ANY_AGE).blobs == 0


def test_an_admin_frees_one_studys_space_and_keeps_its_results(filled):
    with serving(filled.settings) as url:
        with filled.write() as connection:
            admin = connection.scalar(select(users.c.id).filter_by(name="admin"))
            token = credentials.issue(connection, admin, "token", "tests").secret
        client = Client(url, token)
        [finished] = (study for study in client.studies().items if study.translation)
        waiting = next(study for study in client.studies().items if study.status == "queued")
        curve, before = client.series(finished.runs[1].id, "bleu_en_es"), stored(filled)
        with pytest.raises(ConflictError, match="Nothing was deleted"):
            client.prune(waiting.id, 0)
        assert all(kept := with_weights(filled))
        freed = client.prune(finished.id, 1)
        assert (freed.checkpoints, with_weights(filled)) == (
            len(kept) - 1,
            [False] * (len(kept) - 1) + [True],
        )
        assert freed.size == sum(before.values()) - sum(stored(filled).values()) > 0
        assert client.series(finished.runs[1].id, "bleu_en_es") == curve
        assert client.activity(finished.id).items[0].actor.name == "admin"
