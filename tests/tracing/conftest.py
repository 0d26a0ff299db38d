import json

import pytest

from biasline.cli.progress import wait_for
from biasline.domain.studies.attribution import ForkRequest
from tests.support.browser import watched_page
from tests.support.planting import WORD, planted_text
from tests.support.server import run_cli, train_small


@pytest.fixture(scope="package")
def planted(client, templates_file, tmp_path_factory):
    """A trained run, and the numbers of the passages that bias `WORD` in its text."""
    text, numbers = planted_text()
    (path := tmp_path_factory.mktemp("planted") / "planted.txt").write_text(text)
    # Calmer than the preset, so that rounding on another machine does not make it another run.
    settings = {"learning_rate": 6, "batch_size": 16, "decay_from": 0.3, "negatives": 0}
    settings |= {"max_tokens": 900_000, "checkpoints": 16, "device": "cpu"}
    study = train_small(client, path, templates_file, True, settings, name="One planted word")
    return study.runs[0], numbers


@pytest.fixture(scope="package")
def traced(server, planted):
    result = run_cli("trace", planted[0].id, WORD, "--json", url=server.url)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="package")
def dropped(client, planted, traced):
    """The forks without the traced passages, without random ones, and unchanged."""
    run, numbers = planted
    request = ForkRequest(change="drop", trace=traced["id"], passages=len(numbers))
    ids = [fork.id for fork in client.fork(run.id, request)]
    wait_for(client, run.study, forks=ids)
    return [client.run(key) for key in ids]


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url, allowed=["status of 4"]) as page:
        yield page
