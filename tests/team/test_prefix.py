"""A server under a prefix, asked directly as a proxy would ask it."""

import re
from contextlib import closing, contextmanager

import httpx
import pytest
from sqlalchemy import select

from biasline.cli.server import serving
from biasline.client import Client
from biasline.domain.errors import InputError
from biasline.domain.settings import Settings
from biasline.store.db.engine import Store
from biasline.store.db.team_tables import login_attempts
from tests.support.team import PASSWORD, with_accounts

PREFIX = "/tools/biasline"


@contextmanager
def prefixed(home, **more):
    """The team's URL is the bare origin, so that a test can give the prefix or leave it out."""
    settings = Settings(home=home, root_path=PREFIX, **more)
    with serving(settings) as url, closing(Store(settings)) as store:
        yield with_accounts(url.removesuffix(PREFIX), store)


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with prefixed(tmp_path_factory.mktemp("prefixed")) as team:
        yield team


@pytest.mark.parametrize("start", ["", PREFIX])
def test_roles_hold_however_the_path_is_spelt(team, start):
    assert team.http().get(f"{start}/api/v1/health").status_code == 200
    assert team.http().get(f"{start}/api/v1/runs").status_code == 401
    assert team.http("guest").post(f"{start}/api/v1/studies", json={}).status_code == 403
    assert team.http("student").get(f"{start}/api/v1/users").status_code == 403
    assert team.http("root").get(f"{start}/api/v1/users").status_code == 200
    assert team.http("root").get(f"{start}/api/v1/nothing").json()["error"]["code"] == "not_found"
    assert Client(team.url + start, team.tokens["guest"]).me().name == "guest"


def test_a_doubled_prefix_names_no_route(team):
    response = team.http("student").get(f"{PREFIX}{PREFIX}/api/v1/users")
    assert response.headers["content-type"].startswith("text/html")


@pytest.mark.parametrize("start", ["", PREFIX])
def test_pages_and_the_api_docs_name_everything_with_the_prefix(team, start):
    http = team.http("student")
    for page in ("/", "/api/v1/docs"):
        named = re.findall(r"""(?:src=|href=|url: )["'](/[^"']+)""", http.get(start + page).text)
        assert len(named) > 3
        assert [path for path in named if not path.startswith(f"{PREFIX}/")] == []
        assert {http.get(path).status_code for path in named} == {200}
    assert http.get(f"{start}/api/v1/openapi.json").json()["servers"] == [{"url": PREFIX}]
    assert (
        http.get(f"{start}/api/v1/runs/").headers["location"] == f"{team.url}{PREFIX}/api/v1/runs"
    )


@pytest.mark.parametrize("start", ["", PREFIX])
def test_signing_in_and_out_stays_under_the_prefix(team, start):
    def sign_in(wanted):
        form = {"name": "student", "password": PASSWORD, "next": wanted}
        return http.post(f"{start}/login", data=form)

    http = team.http()
    login = http.get(f"{start}/jobs?study=s").next_request.url
    assert (login.path, login.params["next"]) == (f"{PREFIX}/login", f"{PREFIX}/jobs?study=s")
    for outside in ("", "/other", f"{PREFIX}-other/", "//other.example"):
        assert sign_in(outside).headers["location"] == f"{PREFIX}/"
    response = sign_in(login.params["next"])
    assert response.headers["location"] == login.params["next"]
    assert f"Path={PREFIX}" in response.headers["set-cookie"].split("; ")
    assert http.post(f"{PREFIX}/logout").headers["location"] == f"{PREFIX}/login"
    assert not http.cookies


@pytest.mark.parametrize(
    ("proxies", "sender", "scheme"),
    [("10.0.0.5, 127.0.0.0/8", "192.0.2.7", "https"), ("10.0.0.5", "127.0.0.1", "http")],
)
def test_only_a_listed_proxy_is_believed(tmp_path, monkeypatch, proxies, sender, scheme):
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", "*")  # Uvicorn's own setting has no say
    with prefixed(tmp_path, proxies=proxies) as team:
        http = team.http("root")
        http.headers.update({"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"})
        assert http.get("/api/v1/runs/").next_request.url.scheme == scheme
        http.post("/login", data={"name": "root", "password": "wrong"})
        with team.store.read() as connection:
            assert connection.scalars(select(login_attempts.c.address)).all() == [sender]


def test_without_accounts_only_a_direct_request_is_answered(tmp_path):
    with (
        serving(Settings(home=tmp_path, root_path=PREFIX)) as url,
        httpx.Client(base_url=url, trust_env=False, follow_redirects=True) as http,
    ):
        assert http.get("/api/v1/runs").status_code == 200
        for name in ("X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Forwarded", "Via"):
            headers = {name: "127.0.0.1"}
            assert http.get("/api/v1/health", headers=headers).status_code == 200
            assert http.get("/api/v1/runs", headers=headers).status_code == 403
            for path in ("/", "/api/v1/runs"):
                assert "biasline users add NAME" in http.get(path, headers=headers).text


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"root_path": "/api"}, "BIASLINE_ROOT_PATH starts with /api"),
        ({"root_path": "/studies/bias"}, "BIASLINE_ROOT_PATH starts with /studies"),
        ({"root_path": "/_dash"}, "BIASLINE_ROOT_PATH starts with /_dash"),
        ({"proxies": "nginx"}, "BIASLINE_PROXIES holds 'nginx'"),
        ({"proxies": "*,10.0.0.5"}, "give \\* alone"),
    ],
)
def test_a_setting_that_cannot_work_stops_the_start(tmp_path, setting, message):
    with pytest.raises(InputError, match=message), serving(Settings(home=tmp_path, **setting)):
        pass
