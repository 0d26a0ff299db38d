import pytest

from tests.support.deployment import Deployment


@pytest.fixture
def laptop(tmp_path):
    """One SQLite store. Workers have homes of their own all the same."""
    places = {"database_url": f"sqlite:///{tmp_path}/db.sqlite", "blob_url": tmp_path / "blobs"}
    with Deployment(tmp_path, **places) as deployment:
        yield deployment


@pytest.fixture
def lab(tmp_path, postgres_cluster, storage):
    places = {"database_url": postgres_cluster.new_database(), "blob_url": storage.new_bucket()}
    with Deployment(tmp_path / "lab", storage.environment, **places) as deployment:
        yield deployment
    storage.relay.is_up = True
