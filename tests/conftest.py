"""Fixtures that several folders of tests use."""

import gc
import os
import shutil
import subprocess
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright
from threadpoolctl import threadpool_limits

from biasline.client import Client
from biasline.corpus.planted import write_planted
from biasline.domain.settings import Settings
from biasline.store.db.migrate import open_store
from tests.support import postgres, s3
from tests.support.chromium import Profiles
from tests.support.fork_server import ADDRESS, PYTHON, fork_server
from tests.support.server import COMMAND, Server, train_small

_GROUPS = dict.fromkeys(("study", "mixed", "planted"), "trained") | {"translated": "translated"}
_LONGEST = ("dashboard", "deployment", "faults", "journeys", "layers", "tracing")
ROOT = Path(__file__).parent.parent
_BESIDE = ROOT.parent / "shared" / "data"
_DATA = os.environ.get("BIASLINE_DATA_DIR") or (str(_BESIDE) if _BESIDE.exists() else "")
DATA_DIR = os.environ.setdefault("TEST_DATA_DIR", _DATA)  # for pytest's other processes
for variable in [name for name in os.environ if name.startswith("BIASLINE_")]:
    del os.environ[variable]  # the tests must never touch a real installation

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every process would compile all our modules
gc.set_threshold(50_000)  # the libraries are a million objects

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-services",
        action="store_true",
        help="Fail instead of skipping when Chromium, PostgreSQL, nginx or Compose is missing.",
    )
    parser.addoption("--no-fork-server", action="store_true", help="Start every process afresh.")


def pytest_configure(config):
    """The process that hands the tests out starts one fork server for all."""
    if not (hasattr(config, "workerinput") or config.getoption("--no-fork-server")):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ.update(stack.enter_context(fork_server()))
    COMMAND[0] = os.environ.get(PYTHON, COMMAND[0])


def pytest_collection_finish():
    import torch  # not above, as the process that hands the tests out can do without

    torch.set_num_threads(1)
    threadpool_limits(1, user_api="blas")
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a trained study go to one process, so that it is trained once.

    The longest go first, or one process would end up working alone.
    """
    items.sort(key=lambda item: item.path.parent.name not in _LONGEST)
    used = defaultdict(set)
    for item in items:
        used[item.path] |= {*item.fixturenames}
    for item in items:
        own = f"{item.path.parent.name}-{item.path.stem}"
        group = next((group for name, group in _GROUPS.items() if name in used[item.path]), own)
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_terminal_summary(terminalreporter):
    files = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", ()):
        files[report.longrepr[2].removeprefix("Skipped: ")][report.fspath] += 1
    terminalreporter.section("skipped" if files else "nothing was skipped")
    for reason, counts in sorted(files.items()):
        terminalreporter.line(f"{counts.total()} because {reason}", yellow=True)
        for file, count in sorted(counts.items()):
            terminalreporter.line(f"{count:>6}  {file}")
    terminalreporter.line(f"Reference data: {DATA_DIR or 'none'}")


def _missing(request, reason):
    (pytest.fail if request.config.getoption("--require-services") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    os.environ["BIASLINE_HOME"] = str(tmp_path_factory.mktemp("default-home"))


@pytest.fixture
def unforked(monkeypatch):
    """Processes start as a user's do: for tests of their memory, or of starting itself."""
    monkeypatch.setenv(ADDRESS, "")


@pytest.fixture(scope="session")
def data_dir():
    """Once there is a folder, whatever is missing from it fails its test."""
    if not DATA_DIR:
        pytest.skip("the reference data is not at hand; point BIASLINE_DATA_DIR at it")
    if not Path(DATA_DIR, "reference", "expected.json").is_file():
        pytest.fail(
            f"{DATA_DIR} lacks reference/expected.json; point BIASLINE_DATA_DIR at the whole "
            "reference data, or at none to skip the tests against published values",
            pytrace=False,
        )
    return Path(DATA_DIR).absolute()


@pytest.fixture(scope="session")
def chromium(request):
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or _missing(
        request, "Chromium is not on PATH"
    )


@pytest.fixture(scope="session")
def browser(chromium, tmp_path_factory):
    with sync_playwright() as playwright:
        profiles = Profiles(playwright, chromium, lambda: tmp_path_factory.mktemp("profile"))
        yield profiles
        profiles.close()


@pytest.fixture(scope="session")
def postgres_programs(request):
    return postgres.find_programs() or _missing(request, "PostgreSQL is not installed")


@pytest.fixture(scope="session")
def compose(request):
    """The command, which needs no container engine to read a file."""
    for command in (["docker", "compose"], ["docker-compose"]):
        asked = [*command, "version"]
        if shutil.which(command[0]) and not subprocess.run(asked, capture_output=True).returncode:
            return command
    return _missing(request, "Docker Compose is not on PATH")


@pytest.fixture(scope="session")
def storage():
    with s3.storage() as storage:
        yield storage


@pytest.fixture(scope="session")
def postgres_cluster(postgres_programs):
    with postgres.cluster(postgres_programs) as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    if request.param == "sqlite":
        return None
    return request.getfixturevalue("postgres_cluster").new_database()


@pytest.fixture
def store(database_url, tmp_path):
    store = open_store(Settings(home=tmp_path / "home", database_url=database_url))
    yield store
    store.close()


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    return write_planted(tmp_path_factory.mktemp("corpus") / "planted.txt", lines=12_000)


@pytest.fixture(scope="session")
def templates_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("templates") / "few.txt"
    path.write_text(
        "A [MASK] is opening a small window\nThe {} opened the letter\nA {} tells a joke\n"
    )
    return path


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `biasline serve`, with its worker, for all tests that do not stop it."""
    with Server(tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(scope="session")
def study(client, corpus_file, templates_file):
    """Two seeds of a very small model, really trained until they have learned the planted bias."""
    return train_small(
        client, corpus_file, templates_file, seeds=[0, 1], name="Two seeds", wait=True
    )


@pytest.fixture(scope="session")
def translated(server, client, tmp_path_factory):
    """A baseline and a τ model over two seeds, really trained, and two files of translations."""
    from tests.support.translation_study import train_translators

    return train_translators(server, client, tmp_path_factory.mktemp("translated"))
