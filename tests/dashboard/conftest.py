import pytest

from biasline.cli.commands.demo import RECORDED
from tests.support.browser import watched_page


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as page:
        yield page


@pytest.fixture(scope="session")
def wikipedia(client):
    """The recorded study of five seeds."""
    return client.import_bundle(client.upload(RECORDED["wikipedia"]).id)


@pytest.fixture(scope="session")
def tatoeba(client):
    """The recorded translation study, in which some systems have five seeds and others one."""
    return client.import_bundle(client.upload(RECORDED["translation"]).id)
