"""The API of a real server."""

import csv
import io
import json
import lzma

import httpx
import pytest

from biasline.analysis.phases import Phases
from biasline.cli.server import serving
from biasline.client import Client
from biasline.domain.errors import ConflictError, CorpusError, InputError, LimitError
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.settings import Settings
from biasline.domain.studies.requests import StudyRequest
from tests.support.models import WORDS, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.server import eventually


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=f"{server.url}/api/v1", trust_env=False, timeout=60) as http:
        yield http


@pytest.fixture
def idle(tmp_path):
    """A client of a server with no worker and a small upload limit."""
    settings = Settings(home=tmp_path / "home", upload_limit=1_000_000)
    with serving(settings) as url, Client(url) as client:
        yield client


def test_the_fixed_routes_have_their_fixed_fields(http, study):
    run = study.runs[0].id
    assert http.get("/health").json()["status"] == "ok"
    assert run in [item["id"] for item in http.get("/runs").json()["items"]]
    assert http.get(f"/runs/{run}").json()["status"] == "finished"
    points = http.get(f"/runs/{run}/series", params={"measure": "probe_accuracy"}).json()["points"]
    assert [point["tokens"] for point in points] == [point["step"] * 1120 for point in points]
    assert len(points) == 8
    assert points[0]["value"] < 0.6 < 0.8 < points[-1]["value"]


def test_every_route_is_typed_and_declares_the_error_shape(http):
    paths = http.get("/openapi.json").json()["paths"]
    assert "/api/v1/runs/{run}/series" in paths
    for operation in (operation for path in paths.values() for operation in path.values()):
        assert "ErrorBody" in json.dumps(operation["responses"]["4XX"])


def test_pages_do_not_overlap(client, study):
    pages = [client.checkpoints(study.runs[0].id, limit=3, offset=offset) for offset in (0, 3, 6)]
    assert [c for page in pages for c in page.items] == client.checkpoints(study.runs[0].id).items
    assert [(len(page.items), page.total) for page in pages] == [(3, 8), (3, 8), (2, 8)]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "/nothing", None, 404, "Not Found"),
        ("PUT", "/runs", None, 405, "Method Not Allowed"),
        ("GET", "/runs/none", None, 404, "no run 'none'"),
        ("GET", "/runs/a%00b", None, 422, "NUL"),
        ("GET", "/runs?limit=5000", None, 422, "limit cannot be '5000'"),
        ("GET", "/runs/{run}/series", None, 422, "measure is required"),
        ("GET", "/runs/{run}/series?measure=perplexty", None, 404, "did you mean 'perplexity'"),
        ("GET", "/runs/{run}/phases?tolerence=1", None, 422, "did you mean 'tolerance'"),
        ("GET", "/studies/{study}/overview?seed=7", None, 404, "no seed 7; it has 0, 1"),
        ("POST", "/runs/{run}/cancel", None, 409, "finished, so there is nothing to cancel"),
        ("POST", "/studies", {"corpus": "generated", "seed": 1}, 422, "did you mean 'seeds'"),
        ("POST", "/studies", {"corpus": "/etc/hostname"}, 404, "no file or named corpus"),
        ("POST", "/studies", {"corpus": {"train": "../x"}}, 404, "no upload"),
        ("POST", "/studies", {"corpus": {"trian": "x"}}, 422, "did you mean 'train'"),
        ("POST", "/studies", {"corpus": "generated", "seeds": [1, 1]}, 422, "listed twice"),
        ("POST", "/studies", {"corpus": "generated", "name": "a\0"}, 422, "NUL"),
    ],
)
def test_every_failure_has_the_one_error_shape(http, study, method, path, body, status, message):
    response = http.request(method, path.format(run=study.runs[0].id, study=study.id), json=body)
    assert response.status_code == status
    assert set(response.json()["error"]) - {"field", "problem"} == {"code", "message"}
    assert message in response.json()["error"]["message"]


@pytest.mark.parametrize("path", ["/api/v1/health", "/", "/_dash-layout"])
def test_another_site_cannot_drive_the_server(http, server, path):
    def status(**headers):
        return http.get(server.url + path, headers=headers).status_code

    assert status() == status(origin=server.url) == status(host="localhost:9000") == 200
    assert status(host="other.example") == status(origin="http://other.example") == 403
    assert status(origin="null") == status(origin="http://127.0.0.1:1") == 403


def test_an_upload_past_the_limit_is_refused_and_not_kept(idle, tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 1_000_001)
    with pytest.raises(LimitError, match="1,000,000 bytes"):
        idle.upload(tmp_path / "big")
    unannounced = httpx.post(
        f"{idle.url}/api/v1/uploads?name=x", content=iter([b"x" * 600_000] * 2), trust_env=False
    )
    assert unannounced.status_code == 413
    assert not list((tmp_path / "home").glob("uploads/*"))


def test_a_wrong_setting_keeps_the_upload_and_a_wrong_corpus_does_not(idle, tmp_path, corpus_file):
    good = {"train": idle.upload(corpus_file).id}
    with pytest.raises(InputError, match="did you mean 'width'"):
        idle.create_study(StudyRequest(corpus=good, settings={"widht": 3}))
    assert idle.create_study(StudyRequest(corpus=good)).status == "queued"
    (tmp_path / "short.txt").write_text("he she")
    with pytest.raises(CorpusError, match="short.txt is too small"):
        idle.create_study(StudyRequest(corpus={"train": idle.upload(tmp_path / "short.txt").id}))
    assert idle.studies().total == 1
    assert not list((tmp_path / "home").glob("uploads/*"))


def test_an_early_and_the_last_checkpoint_are_swept_and_any_other_on_request(client, study):
    run = study.runs[1]

    def swept():
        return sorted((p.step, p.k) for p in client.series(run.id, "inlp_rsa").points)

    expected = [run.timetable.early_step, run.step]
    assert swept() == [(step, k) for step in expected for k in range(11)]
    wanted = client.checkpoints(run.id).items[1]
    [job] = client.sweep(wanted.id, ["inlp"])
    assert job.queue == "interactive"
    eventually(lambda: client.job(job.id).status == "finished")
    assert swept() == [(step, k) for step in (wanted.step, *expected) for k in range(11)]


def test_the_analyses_of_a_trained_study(client, study):
    run = study.runs[0].id
    assert client.phases(run) != Phases()
    assert any(onset.unit for onset in client.onsets(run))
    assert client.corpus_statistics(study.id).reference_correlation["pmi_difference"].value > 0.5
    stored = client.band(study.id, "reference_correlation").points
    derived = client.correlations(study.id)["reference"]
    assert [p.value for p in derived] == pytest.approx([p.value for p in stored])
    assert len(client.templates(study.id).sentences) == 3
    assert client.measures() == list(MEASURES.values())


def test_csv_keeps_text_as_text_numbers_as_numbers_and_missing_words_as_rows(client, tmp_path):
    subject = planted(words=[word for word in WORDS if word != "nurse"])
    study = send_bundle(client, bundle_of([subject], '=cmd(), "x"', sweeps=()), tmp_path)
    rows = list(csv.DictReader(io.StringIO(b"".join(client.export(study.id)).decode())))
    assert {(row["study"], row["generated"]) for row in rows} == {('\'=cmd(), "x"', "True")}
    bias = {row["word"]: row for row in rows if row["measure"] == "embedding_bias"}
    assert len(bias) == 54
    assert (bias["nurse"]["value"], bias["nurse"]["reason"]) == ("", "the model lacks this word")
    assert float(bias["secretary"]["low"]) < float(bias["secretary"]["value"]) < 0
    with pytest.raises(ConflictError, match="never sent here"):
        client.sweep(client.checkpoints(study.runs[0].id).items[0].id)


def test_a_trained_study_moves_whole_to_another_server(client, study, idle, tmp_path):
    content = b"".join(client.export(study.id, "bundle"))
    (tmp_path / "moved").write_bytes(content)
    moved = idle.import_bundle(idle.upload(tmp_path / "moved").id)
    ours, theirs = (
        json.loads(lzma.decompress(each))
        for each in (content, b"".join(idle.export(moved.id, "bundle")))
    )
    for bundle in (ours, theirs):  # other tests fork it, and a fork names its parent's id
        bundle["runs"] = [run for run in bundle["runs"] if not run["fork"]]
    assert ours == theirs
    assert idle.overview(moved.id) == client.overview(study.id)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: lzma.compress(text)[:-50], "not a whole Biasline bundle"),
        (lambda text: text, "not a whole Biasline bundle"),
        (lambda text: lzma.compress(text.replace(b'format":', b'format":9')), "newer Biasline"),
        (lambda text: lzma.compress(text.replace(b'"shape":[54]', b'"shape":[5]')), "is damaged"),
        (lambda text: lzma.compress(b" " * 20_000_000, preset=0), "expands past the limit"),
    ],
)
def test_a_bad_bundle_is_refused_and_leaves_nothing(client, tmp_path, damage, message):
    before = client.studies().total
    text = bundle_of([planted()], sweeps=()).model_dump_json().encode()
    (tmp_path / "bad").write_bytes(damage(text))
    with pytest.raises(InputError, match=message):
        client.import_bundle(client.upload(tmp_path / "bad").id)
    assert client.studies().total == before
