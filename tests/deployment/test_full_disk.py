"""A disk that really is full, where the tests may mount one, and one that is held to be."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from biasline.cli.progress import wait_for
from biasline.domain.errors import DiskFullError
from tests.support.deployment import Deployment, outcome
from tests.support.server import eventually, train_small

pytestmark = pytest.mark.drill


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root, on Linux")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving=0):
    with (disk / "filler").open("ab", buffering=0) as file, suppress(OSError):
        while (room := shutil.disk_usage(disk).free - leaving) > 0:
            file.write(bytes(min(room, 2**22)))


@pytest.mark.parametrize("reserve", [20_000_000, 0], ids=["short of the reserve", "to the brim"])
def test_a_full_disk_fails_a_checkpoint_and_an_upload_and_spoils_nothing(
    disk, reserve, tmp_path, client, study, corpus_file, templates_file
):
    with Deployment(tmp_path, home=disk / "home", disk_reserve=reserve) as laptop:
        laptop.serve()
        worker, talk = laptop.worker("worker"), laptop.client
        made = train_small(talk, corpus_file, templates_file)
        run, [training] = made.runs[0].id, talk.jobs(made.id, kinds=["train"]).items
        eventually(lambda: (talk.run(run).step or 0) > 0)
        earlier = talk.checkpoints(run).items
        fill(disk, reserve)
        with pytest.raises(DiskFullError, match="The disk is full"):
            talk.upload(corpus_file)
        assert talk.workload().notices[0].startswith("The server's disk is full")
        # With no room even for the database, the failure is recorded once there is some.
        failure = {"code": "disk_full", "job": training.id}.items()
        eventually(lambda: any(failure <= event.items() for event in worker.events()))
        if not reserve:
            (disk / "filler").unlink()
        error = eventually(lambda: talk.jobs(made.id, kinds=["train"]).items[0].error)
        assert (error.code, "disk is full" in error.message) == ("disk_full", True)
        assert talk.checkpoints(run).items[: len(earlier)] == earlier
        assert list((disk / "home").glob("uploads/*")) == []
        assert list((disk / "home").glob("blobs/incoming/*")) == []

        (disk / "filler").unlink(missing_ok=True)
        checks = json.loads(laptop.run("doctor", "--deep", "--json").stdout)
        assert [check for check in checks if check["status"] == "failed"] == []
        eventually(lambda: talk.run(run).status == "failed")
        talk.retry_run(run)
        wait_for(talk, made.id)
        assert outcome(talk, run) == outcome(client, study.runs[0].id)


def test_an_upload_that_fills_the_disk_midway_goes_on_once_there_is_room(disk, tmp_path):
    content = os.urandom(8 * 2**20)
    with Deployment(tmp_path, home=disk / "home", disk_reserve=0) as laptop:
        laptop.serve()
        asked = {"name": "model.pt", "total": len(content)}
        key = httpx.post(f"{laptop.url}/api/v1/uploads", params=asked).json()["id"]
        url = f"{laptop.url}/api/v1/uploads/{key}"
        fill(disk, 3_000_000)
        refusal = httpx.patch(url, params={"offset": 0}, content=content)
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (507, "disk_full")
        (disk / "filler").unlink()
        size = httpx.get(url).json()["size"]
        assert 0 < size < len(content)
        httpx.patch(url, params={"offset": size}, content=content[size:]).raise_for_status()
        assert (disk / "home" / "uploads" / key / "content").read_bytes() == content


def test_nothing_large_is_written_into_the_reserve(laptop, corpus_file):
    laptop.serve()
    laptop.services[0].kill()
    laptop.settings["disk_reserve"] = "1000PB"
    laptop.serve()
    with pytest.raises(DiskFullError, match="held back .BIASLINE_DISK_RESERVE"):
        laptop.client.upload(corpus_file)
    assert laptop.run("doctor").returncode == 1
