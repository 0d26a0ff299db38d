import pytest

from tests.support.browser import watched_page


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as page:
        yield page
