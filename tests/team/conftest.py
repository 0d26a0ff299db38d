import secrets
from contextlib import closing, contextmanager

import pytest

from biasline.cli.server import serving
from biasline.domain.settings import Settings
from biasline.store.db.engine import Store
from tests.support.models import QUICK, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.team import with_accounts


@contextmanager
def _team(home, database_url=None):
    settings = Settings(home=home, database_url=database_url, hosts="https://bias.lab.example:443")
    with serving(settings) as url, closing(Store(settings)) as store:
        yield with_accounts(url, store)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with _team(tmp_path_factory.mktemp("team")) as team:
        yield team


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def lab(request, tmp_path_factory):
    """The same, on each database."""
    is_sqlite = request.param == "sqlite"
    url = None if is_sqlite else request.getfixturevalue("postgres_cluster").new_database()
    with _team(tmp_path_factory.mktemp("lab"), url) as team:
        yield team


@pytest.fixture(scope="session")
def bundle():
    return bundle_of([planted(seed) for seed in range(3)], inputs=QUICK)


@pytest.fixture
def new_study(bundle, tmp_path):
    """Three checkpoints of generated models, under a name that no other test uses."""

    def new_study(client, **changes):
        named = bundle.model_copy(update={"name": f"Study {secrets.token_hex(3)}", **changes})
        return send_bundle(client, named, tmp_path)

    return new_study
