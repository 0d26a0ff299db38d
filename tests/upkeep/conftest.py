from contextlib import closing

import pytest

from biasline.domain.settings import Settings
from biasline.store.db.migrate import open_store
from biasline.store.maintenance.backup import FORMAT
from biasline.store.maintenance.restore import open_backup, restore
from tests.stored.make import unpack
from tests.support.server import run_cli


@pytest.fixture
def filled(store, tmp_path):
    """The store, with a trained, an imported and a translation study, findings and waiting work."""
    unpack(f"backup-{FORMAT}", tmp_path / "sample")
    restore(store, open_backup(tmp_path / "sample" / "backup"), lambda *_: None)
    return store


@pytest.fixture
def command():
    """Runs the command line on a store."""

    def command(store, *arguments):
        settings = store.settings
        return run_cli(*arguments, home=settings.home, database_url=settings.database_url or "")

    return command


@pytest.fixture
def empty(tmp_path):
    with closing(open_store(Settings(home=tmp_path / "empty"))) as store:
        yield store
