import pytest

from biasline.cli.commands.demo import RECORDED, RECORDED_TRANSLATION
from tests.support.browser import watched_page


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as page:
        yield page


@pytest.fixture(scope="session")
def wikipedia(client):
    """The recorded study of three seeds."""
    return client.import_bundle(client.upload(RECORDED).id)


@pytest.fixture(scope="session")
def tatoeba(client):
    """The recorded translation study, in which some systems have three seeds and others one."""
    return client.import_bundle(client.upload(RECORDED_TRANSLATION).id)
