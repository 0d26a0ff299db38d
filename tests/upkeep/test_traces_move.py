"""A backup carries traces and forks into PostgreSQL."""

from contextlib import closing

from biasline.domain.settings import Settings
from biasline.store.db.engine import Store
from tests.stored.make import unpack
from tests.support.server import run_cli
from tests.upkeep.test_backups import contents


def test_traces_and_forks_are_restored_whole(tmp_path, postgres_cluster):
    unpack("store-0007", tmp_path)
    laptop = {"home": tmp_path / "home"}
    lab = {"home": tmp_path / "lab", "database_url": postgres_cluster.new_database()}
    for verb, place in (("migrate", laptop), ("backup", laptop), ("restore", lab)):
        result = run_cli(verb, *[tmp_path / "backup"] * (verb != "migrate"), **place)
        assert result.returncode == 0, result.stderr
    with closing(Store(Settings(**laptop))) as before, closing(Store(Settings(**lab))) as after:
        assert contents(before)[0]["traces"]
        assert contents(before) == contents(after)
