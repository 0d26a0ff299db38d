"""Each kind of odd request gets a 4xx that names the cause, on either database."""

import json
import lzma
import math
from functools import reduce
from operator import getitem
from random import Random
from string import ascii_letters

import pytest

from tests.support.models import planted
from tests.support.results import bundle_of
from tests.support.stocked_server import offline_server

PLACE = {"page": "occupations", "chart": "scatter"}
RESULT = ("runs", 0, "checkpoints", 0, "results", 0)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def http(request, tmp_path_factory):
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres_cluster").new_database()
    with (
        offline_server(tmp_path_factory.mktemp("odd"), url) as (_, team),
        team.http("root") as http,
    ):
        http.base_url = f"{team.url}/api/v1"
        yield http


@pytest.fixture(scope="module")
def bundle():
    return bundle_of([planted(0)], sweeps=()).model_dump_json()


@pytest.fixture(scope="module")
def place(http, bundle):
    return PLACE | {"study": import_bundle(http, bundle).json()["id"]}


def send(http, method, path, body):
    """With NaN and lone surrogates, which httpx would not write."""
    content = body if isinstance(body, str) else json.dumps(body)
    return http.request(method, path, content=content, headers={"Content-Type": "application/json"})


def import_bundle(http, text):
    sent = http.post("/uploads?name=odd.biasline", content=lzma.compress(text.encode(), preset=0))
    return http.post("/imports", json={"upload": sent.json()["id"]})


def cause(response, status=422):
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]


@pytest.mark.parametrize(("text", "named"), [("a\0b", "NUL"), ("a\udfffb", "surrogate")])
def test_no_field_takes_text_that_a_database_cannot_hold(http, text, named):
    for path, body in [
        ("/invitations", {"user": text}),
        ("/intakes", {"hub": "lab/tiny", "study": text}),
        ("/intakes/any/runs", {"run": text}),
        ("/translation/trainings", {"study": text}),
        ("/translation/trainings", {"corpus": "generated", "settings": {"directions": [text]}}),
        ("/studies", {"corpus": "generated", "settings": {"device": text}}),
        ("/threads/any/comments", {"body": text}),
    ]:
        assert named in cause(send(http, "POST", path, body)), body


def test_an_address_takes_no_nul(http):
    assert "NUL" in cause(http.get("/studies?search=%00"))


@pytest.mark.parametrize("number", [2**31 - 1, 2**31, 2**63])
def test_a_version_must_leave_room_for_the_next(http, place, number):
    thread = http.post("/threads", json={"place": place, "body": "Noise?"}).json()
    finding = http.post("/findings", json={"place": place, "claim": "A claim"}).json()
    for path in (f"/comments/{thread['comments'][0]['id']}", f"/findings/{finding['id']}"):
        assert "version cannot be" in cause(http.patch(path, json={"body": "b", "version": number}))


def test_a_whole_number_past_64_bits_is_refused(http, place):
    for path, name in [
        ("/runs?offset=", "offset"),
        ("/comments/", "comment"),
        (f"/studies/{place['study']}/overview?seed=", "seed"),
    ]:
        assert f"{name} cannot be" in cause(http.get(f"{path}{2**63}"))


@pytest.mark.parametrize("number", [math.nan, math.inf])
def test_a_number_must_be_finite(http, place, number):
    body = {"corpus": "generated", "settings": {"clip": number}}
    assert "finite" in cause(send(http, "POST", "/studies", body))
    [run] = http.get("/runs", params={"study": place["study"]}).json()["items"]
    assert "finite" in cause(http.get(f"/runs/{run['id']}/phases?tolerance={number}"))


def test_a_blank_key_names_no_study(http):
    assert "key cannot be" in cause(http.post("/intakes/any/runs", json={"key": " "}))


def test_an_id_too_long_for_an_address_is_refused(http):
    body = {"place": PLACE | {"study": "x" * 70_000}, "claim": "A claim"}
    assert "study in place has 70,000 characters" in cause(http.post("/findings", json=body))


def test_a_view_is_measured_as_it_is_stored(http, place):
    quoted = place | {"view": "word=" + "é" * 2_000}
    assert "8,000" in cause(http.post("/threads", json={"place": quoted, "body": "Noise?"}))
    full = place | {"view": "a=".ljust(8_000, "x")}  # pinning adds the step to it
    assert "8,000" in cause(http.post("/findings", json={"place": full, "claim": "A claim"}))


def test_a_file_name_cannot_carry_a_header(http, place):
    chart = 'scatter"\r\nX-Odd: 1'
    assert "chart cannot be" in cause(http.get("/table", params=place | {"chart": chart}))
    assert "no study" in cause(http.get(f"/exports/{place['study']}%0D%0AX-Odd:%201"), 404)


@pytest.mark.parametrize("depth", [300, 100_000])
def test_deeply_nested_json_is_refused(http, depth):
    body = '{"corpus": "generated", "settings": {"clip": ' + "[" * depth + "]" * depth + "}}"
    assert send(http, "POST", "/studies", body).status_code in (400, 422)


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        (("runs", 0, "seed"), 2**63, "seed in item 1 of runs cannot be"),
        (("runs", 0, "checkpoints", 0, "step"), 2**63, "step in item 1 of checkpoints"),
        (("runs", 0, "checkpoints", 0, "tokens"), -(2**64), "tokens in item 1 of checkpoints"),
        (("created_at",), "0001-01-01T00:00:00+12:00", "created_at cannot be"),
        (("provenance",), {"loss": math.nan}, "NaN"),
        ((*RESULT, "signature", "measure"), "a\0b", "NUL"),
        ((*RESULT, "scalars"), {"a": {"value": None, "reason": "a\0b"}}, "NUL"),
        (
            (*RESULT, "scalars"),
            {"".join(Random(0).choices(ascii_letters, k=5_000)): {"value": 1}},
            "at most 200",
        ),
    ],
    ids=lambda value: value[-1] if isinstance(value, tuple) else "",
)
def test_a_bundle_holds_only_what_can_be_stored(http, bundle, path, value, named):
    content = json.loads(bundle)
    reduce(getitem, path[:-1], content)[path[-1]] = value
    message = cause(import_bundle(http, json.dumps(content)))
    assert named in message
    assert len(message) < 400


def test_a_bundle_has_each_quantity_once(http, bundle):
    content = json.loads(bundle)
    twice = {"scalars": {"a": {"value": 1}}, "swept": {"a": [{"value": 1}]}}
    reduce(getitem, RESULT, content).update(twice)
    assert "same quantity twice" in cause(import_bundle(http, json.dumps(content)))
