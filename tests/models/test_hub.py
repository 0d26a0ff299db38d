"""A hub that limits requests is waited for, and no revision is blamed."""

import json
import time
from contextlib import contextmanager
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from biasline.domain.errors import InputError, ThrottledError
from biasline.models.checkpoints import hub_rate_limit
from biasline.models.checkpoints.hub import Hub, Revision
from tests.support.hub import REPOSITORY, stand_in_hub
from tests.support.server import run_cli
from tests.support.transformers import save

STEP = Revision(REPOSITORY, "step1")


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(hub_rate_limit, "time", SimpleNamespace(sleep=waits.append, time=time.time))
    return waits


@pytest.fixture
def hub_that(tmp_path, monkeypatch):
    (folder := tmp_path / "model").mkdir()
    for name in ("config.json", "model.safetensors"):
        (folder / name).write_text(name)

    @contextmanager
    def hub_that(refuse):
        with stand_in_hub({"step1": folder, "step2": folder}, refuse) as (address, _):
            monkeypatch.setattr(constants, "ENDPOINT", address)
            template = address + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
            yield Hub(False, tmp_path / "cache")

    return hub_that


def refusing(answers, method="GET", part=""):
    """Gives these answers to the first requests that fit."""
    left = iter(answers)
    return lambda asked, path: next(left, None) if asked == method and part in path else None


@pytest.mark.parametrize(
    "request_",
    [("GET", "/refs"), ("GET", "/revision/"), ("HEAD", "/resolve/"), ("GET", "/resolve/")],
)
def test_every_kind_of_request_waits_as_it_is_told(request_, hub_that, waits):
    stages = []
    with hub_that(refusing([(429, {"Retry-After": 7})] * 8, *request_)) as hub:
        revisions = hub.revisions(f"hf:{REPOSITORY}@step*", stages.append)
        fetched = [hub.fetch(revision, stages.append) for revision in revisions]
    texts = [path.read_text() for files in fetched for path in files.values()]
    assert texts == ["config.json", "model.safetensors"] * 2
    assert waits == [7] * 8
    assert sum("waits for 7 s" in stage for stage in stages) == 8


def test_each_way_of_naming_the_wait_is_understood(hub_that, waits):
    answers = [
        (429, {}),
        (429, {"Retry-After": "soon"}),
        (429, {"Retry-After": 0}),
        (503, {"Retry-After": 9}),
        (429, {"RateLimit": '"api";r=0;t=55'}),
        (429, {"Retry-After": formatdate(time.time() + 600, usegmt=True)}),
    ]
    with hub_that(refusing(answers)) as hub:
        hub.fetch(STEP)
    assert waits == [1, 2, 1, 9, 55, pytest.approx(600, abs=200)]


@pytest.mark.parametrize(("seconds", "expected"), [(400, [400, 400]), (86_400, [])])
@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_past_the_limit_it_stops_asking_and_blames_no_revision(
    method, seconds, expected, hub_that, waits
):
    with hub_that(refusing([(429, {"Retry-After": seconds})] * 9, method)) as hub:
        for revision in (STEP, Revision(REPOSITORY, "step2")):
            with pytest.raises(ThrottledError, match="15 minutes.*nothing is wrong") as caught:
                hub.fetch(revision)
            assert caught.value.passing
    assert waits == expected


def test_an_outage_may_pass_and_a_missing_revision_does_not(hub_that):
    with hub_that(refusing([(502, {})])) as hub:
        for revision, passing in ((STEP, True), (Revision(REPOSITORY, "gone"), False)):
            with pytest.raises(InputError) as caught:
                hub.fetch(revision)
            assert caught.value.passing is passing


@pytest.mark.parametrize("seconds", [1, 86_400])
def test_an_import_skips_no_revision_for_a_429(
    seconds, server, client, templates_file, tmp_path, monkeypatch
):
    branches = {f"step{n}": save(tmp_path / str(n), seed=n) for n in (1, 2, 3)}
    refuse = refusing([(429, {"Retry-After": seconds})], part="/revision/step2")
    with stand_in_hub(branches, refuse) as (address, _):
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        options = ("--templates", templates_file, "--no-sweep")
        result = run_cli("import", f"hf:{REPOSITORY}@step*", *options, url=server.url)
    if seconds > hub_rate_limit.WAIT_LIMIT:
        assert result.returncode == 2
        assert "step2 was not fetched, though nothing is wrong" in result.stderr.splitlines()[-1]
        assert "step3" not in result.stderr
        return
    printed = json.loads(result.stdout)
    [run] = client.study(printed["study"]).runs
    assert [checkpoint.step for checkpoint in client.checkpoints(run.id).items] == [1, 2, 3]
