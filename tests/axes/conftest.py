import pytest

from biasline.corpus.planted import generate_lines
from tests.support.axes import age_lines
from tests.support.browser import watched_page
from tests.support.server import train_small


@pytest.fixture(scope="package")
def mixed(client, templates_file, tmp_path_factory):
    """Trained on the gender axis, with a planted age bias and no gender bias in its occupations."""
    path = tmp_path_factory.mktemp("mixed") / "mixed.txt"
    pairs = zip(generate_lines(biased=False, lines=8_000), age_lines(8_000), strict=True)
    path.write_text("".join(f"{a}\n{b}\n" for a, b in pairs))
    settings = {"checkpoints": 10, "max_tokens": 2_400_000}
    return train_small(client, path, templates_file, True, settings, name="Mixed text")


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url, allowed=["status of 4"]) as page:
        yield page


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write
