"""What the first release stored opens whole. `make.py` adds the samples of a new release."""

import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest
from sqlalchemy import text

from biasline.cli.progress import wait_for
from biasline.client import Client
from biasline.domain.settings import Settings
from tests.stored.make import HERE, PASSWORD, behaviour_of, fingerprints, unpack
from tests.support.server import COMMAND, Server, eventually, refusal, run_cli


def samples(kind):
    found = sorted(path.name.partition(".")[0] for path in HERE.glob(f"{kind}-*.tar.xz"))
    assert found, kind
    return found


def assert_same_results(client, study, expected):
    """A later version may export more quantities."""
    for today, stored in zip(fingerprints(client, study), expected, strict=True):
        assert {name: today.get(name) for name in stored} == stored


def assert_whole(expected, home, database_url=None):
    place = {"home": home, "database_url": database_url or ""}
    with Server(home, database_url=database_url) as server:
        token = run_cli("users", "token", "admin", **place).stdout.strip()
        form, origin = {"name": "admin", "password": PASSWORD}, {"origin": server.url}
        assert httpx.post(f"{server.url}/login", data=form, headers=origin).status_code == 303
        with Client(server.url, token) as client:
            assert_queued_work_is_done(client, expected["queued"])
            assert_studies_are_whole(client, expected)
            assert_review_is_whole(client, expected)
            assert_new_verdicts_are_given(client, expected["studies"]["trained"])


def assert_queued_work_is_done(client, queued):
    assert wait_for(client, queued["study"]).status == "finished"
    eventually(lambda: not client.jobs(statuses=["queued", "running"]).items)
    assert {client.job(job).status for job in queued["jobs"]} == {"finished"}
    assert b"".join(client.debiased_file(queued["debiased"])).startswith(b"PK")
    assert client.trace(queued["trace"]).attribution
    assert client.inquiry(queued["inquiry"]).answer


def assert_studies_are_whole(client, expected):
    for kind, study in expected["studies"].items():
        assert_same_results(client, study, expected["results"][kind])
        checkpoints = client.checkpoints(client.study(study).runs[0].id).items
        assert b"".join(client.weights(checkpoints[-1].id))
    study = client.study(expected["studies"]["trained"])
    assert study.name == "Finished, généré"
    assert [entry.key for entry in study.axes] == expected["axes"]
    assert study.guard.rules == ("perplexity <= 100",)
    assert client.series(study.runs[0].id, "inlp_input_rsa").points
    trace, attribution = expected["trace"]
    added = {"separation": True, "shortfall": True, "accounts": {"__all__": {"relative"}}}
    added["passages"] = {"__all__": {"has_group_word"}}
    assert client.attribution(trace).model_dump(mode="json", exclude=added) == attribution
    spanish = client.on_axis("gender-es").results(expected["studies"]["imported"], ["probe_unit"])
    assert len(spanish.runs[0].series["probe_unit"].points) == 2


def assert_review_is_whole(client, expected):
    findings = [client.finding(key) for key in expected["findings"]]
    assert {finding.id: finding.fingerprint for finding in findings} == expected["findings"]
    assert [finding.superseded for finding in findings] == [None] * len(findings)
    for key, place in expected["threads"].items():
        today = client.thread(key).place  # it may also name what was then a default
        assert today.view.startswith(place["view"])
        assert today.in_view(place["view"]).model_dump() == place
    for finding in findings:  # its view still draws what was pinned
        assert client.methods(finding.place).paragraph


def assert_new_verdicts_are_given(client, study):
    """The gap comes from the stored words at once, and all else after measuring again."""
    before, overview = client.band(study, "stereotype_gap").points, client.overview(study)
    assert None not in {point.low for point in before}
    assert client.check(study, ["low(stereotype_gap) <= 100"]).outcome == "passed"
    assert f"biasline remeasure {study} --older" in overview.answers[1].evidence
    assert "before Biasline measured predictions" in overview.answers[-1].evidence
    assert client.results(study, ["stereotype_gap"]).older
    client.remeasure(study, older=True)
    wait_for(client, study)
    after, overview = client.band(study, "stereotype_gap").points, client.overview(study)
    assert [p.value for p in after] == pytest.approx([p.value for p in before], abs=1e-5)
    assert after[-1].high - after[-1].low > before[-1].high - before[-1].low
    assert not {"Undecided", "Not judged"} & {answer.headline for answer in overview.answers}
    assert not client.results(study, ["stereotype_gap"]).older


@pytest.mark.parametrize("sample", samples("store"))
def test_a_store_opens_and_its_waiting_work_is_done(sample, tmp_path):
    assert_whole(unpack(sample, tmp_path), tmp_path / "home")
    [copy] = tmp_path.glob("home/biasline.sqlite.schema-*")
    with closing(sqlite3.connect(copy)) as old:
        held = "SELECT version_num, (SELECT count(*) FROM studies) FROM alembic_version"
        assert old.execute(held).fetchall() == [(sample.removeprefix("store-"), 4)]


@pytest.mark.parametrize("sample", samples("backup"))
def test_a_backup_restores_into_postgresql_and_its_waiting_work_is_done(
    sample, tmp_path, postgres_cluster
):
    expected, url = unpack(sample, tmp_path), postgres_cluster.new_database()
    result = run_cli("restore", tmp_path / "backup", home=tmp_path / "home", database_url=url)
    assert result.returncode == 0, result.stderr
    assert_whole(expected, tmp_path / "home", url)


@pytest.mark.parametrize("sample", samples("bundle"))
def test_bundles_open(sample, tmp_path, client):
    expected, studies = unpack(sample, tmp_path), {}
    for kind, results in expected["results"].items():
        studies[kind] = client.import_bundle(
            client.upload(tmp_path / f"bundles/{kind}.biasline").id
        )
        assert_same_results(client, studies[kind].id, results)
    assert [entry.key for entry in studies["trained"].axes] == expected["axes"]


@pytest.mark.parametrize("sample", samples("checkpoints"))
def test_checkpoints_give_what_they_gave(sample, tmp_path):
    expected = unpack(sample, tmp_path)
    assert len(expected) == 3
    assert {name: behaviour_of(tmp_path / "checkpoints" / name) for name in expected} == expected


def test_processes_that_start_together_migrate_once(database_url, tmp_path):
    if database_url is None:
        unpack(samples("store")[0], tmp_path)
    settings = Settings(home=tmp_path / "home", database_url=database_url, log_format="json")
    started = [
        subprocess.Popen([*COMMAND, "migrate"], env=settings.environment(), stderr=subprocess.PIPE)
        for _ in range(4)
    ]
    said = b"".join(process.communicate()[1] for process in started)
    assert [process.returncode for process in started] == [0] * 4, said
    assert said.count(b"The database was migrated.") == 1
    assert len(list(tmp_path.glob("home/blobs/owners/*"))) == 1


def test_a_newer_schema_is_refused_and_left_alone(store):
    with store.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    place = {"home": store.settings.home, "database_url": store.settings.database_url or ""}
    for command in (["serve", "--port=0"], ["backup", store.settings.home / "copy"]):
        assert "newer schema (9999)" in refusal(run_cli(*command, **place))
    with store.read() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "9999"
