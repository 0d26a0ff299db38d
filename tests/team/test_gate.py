"""Who gets past the gate, and how people get and lose their credentials."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from biasline.cli.server import serving
from biasline.client import Client
from biasline.domain.errors import ConflictError, ForbiddenError, InputError, UnauthorisedError
from biasline.domain.team.accounts import InvitationRequest, UserChange
from biasline.domain.team.review import Place, ThreadRequest
from biasline.store.db.tables import metadata, now
from biasline.store.db.team_tables import credentials, invitations, login_attempts, users
from tests.support.server import Server, refusal, run_cli
from tests.support.team import PASSWORD, ROLES, Team, decide, draft

# Written out here, not read from the gate: a route that fits none of these needs a member.
OPEN = {"GET /health", "GET /ready"}
FOR_ADMINS = re.compile(r"POST /studies/.*/prune|\w+ /(users|invitations)(/\{\w+\})?")
OWN_ACCOUNT = {
    "PUT /me/password",
    "POST /me/credentials",
    "DELETE /me/credentials/{credential}",
    "PUT /me/reads/{thread}",
}
RANKS = {"viewer": 0, "member": 1, "admin": 2}


def sign_in(http, name, password=PASSWORD, **more):
    return http.post("/login", data={"name": name, "password": password, **more})


@pytest.mark.parametrize("name", [None, "guest", "student", "root"])
def test_every_route_of_the_api_admits_exactly_the_roles_that_it_should(team, name):
    paths = team.http("root").get("/api/v1/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    assert len(routes) > 70
    http, wrong = team.http(name), {}
    for method, path in routes:
        route = f"{method} {path.removeprefix('/api/v1')}"
        reads = method == "GET" or route in OWN_ACCOUNT
        needed = "admin" if FOR_ADMINS.fullmatch(route) else "viewer" if reads else "member"
        # A body that is no object gets each route as far as validation, and no farther.
        status = http.request(method, re.sub(r"\{\w+\}", "0", path), json=[]).status_code
        if route in OPEN or (name and RANKS[ROLES[name]] >= RANKS[needed]):
            fine = status not in (401, 403) and status < 500
        else:
            fine = status == (403 if name else 401)
        wrong |= {} if fine else {route: status}
    assert wrong == {}


def call_back(http, callback, **values):
    """Fire a Dash callback as the browser does. `values` are by the id of an input or state."""

    def given(each):
        return [] if each["id"].startswith("{") else {**each, "value": values.get(each["id"])}

    targets = [
        t.partition("@")[0].rsplit(".", 1) for t in callback["output"].strip(".").split("...")
    ]
    outputs = [[] if key[0] == "{" else {"id": key, "property": name} for key, name in targets]
    body = {
        "output": callback["output"],
        "outputs": outputs if callback["output"].startswith("..") else outputs[0],
        "inputs": list(map(given, callback["inputs"])),
        "state": list(map(given, callback["state"])),
        "changedPropIds": [f"{each['id']}.{each['property']}" for each in callback["inputs"][:1]],
    }
    return http.post("/_dash-update-component", json=body)


def test_a_stranger_gets_no_page_callback_asset_or_document(team):
    member, stranger = team.http("student"), team.http()
    assets = re.findall(r'(?:src|href)="(/[^"]+)"', member.get("/").text)
    hidden = ["/_dash-layout", "/_dash-dependencies", "/_reload-hash", "/_favicon.ico", *assets]
    hidden += ["/api/v1/openapi.json", "/api/v1/docs", "/api/v1/health/", "/api/v2/x", "/api"]
    assert len(assets) > 15
    assert {stranger.get(path).status_code for path in hidden} == {401}
    for path in (
        "/",
        "/jobs",
        "/studies/s/unit?step=3&words=a",
        "/findings/f",
        "/team",
        "/login/x",
    ):
        response = stranger.get(path)
        assert (response.status_code, response.next_request.url.params["next"]) == (303, path)
    callbacks = [
        c for c in member.get("/_dash-dependencies").json() if not c["clientside_function"]
    ]
    assert len(callbacks) > 15
    assert {call_back(stranger, callback).status_code for callback in callbacks} == {401}


@pytest.mark.parametrize("name", ["guest", "student", "root"])
def test_callbacks_act_with_the_callers_role_and_no_more(team, name, caplog):
    http, client = team.http(name), team.client("root")
    values = {
        "start": 1,
        "corpus": "generated",
        "preset": "tiny",
        "seeds": 1,
        "templates": "default",
    }
    values |= {"live-page": {"name": "team", "query": {}}, "route": {"path": "/new", "search": ""}}
    before = client.studies().total
    callbacks = [c for c in http.get("/_dash-dependencies").json() if not c["clientside_function"]]
    answers = [call_back(http, callback, **values) for callback in callbacks]
    assert {answer.status_code for answer in answers} <= {200, 204}
    text = "".join(answer.text for answer in answers)
    assert client.studies().total == before + (name != "guest")
    assert ("Invite someone" in text, "Start training" in text) == (name == "root", name != "guest")


def test_a_session_is_a_guarded_cookie_that_can_be_revoked_and_expires(team):
    user = team.add("Zoë Ng")
    http, other = team.http(), team.http()
    response = sign_in(http, " zoe\u0308  NG ", next="/studies/s?step=1")
    assert (response.status_code, response.headers["location"]) == (303, "/studies/s?step=1")
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    for outside in (
        "//other.example",
        "/\\other.example",
        "https://other.example",
        "/\t/other.example",
    ):
        assert sign_in(other, "Zoë Ng", next=outside).headers["location"] == "/"
    assert http.get("/api/v1/me").json()["name"] == "Zoë Ng"

    change = {"json": {"name": "mine"}, "url": "/api/v1/me/credentials"}
    assert http.post(**change).status_code == 403  # no Origin
    assert http.post(**change, headers={"Origin": "http://other.example"}).status_code == 403
    assert http.post("/logout", headers={"Origin": "http://other.example"}).status_code == 403
    http.headers["Origin"] = team.url
    assert http.post(**change).status_code == 201

    http.put("/api/v1/me/password", json={"current": PASSWORD, "new": "another password"})
    assert (http.get("/api/v1/me").status_code, other.get("/api/v1/me").status_code) == (200, 401)
    stolen = dict(http.cookies)
    http.post("/logout")
    http.cookies.update(stolen)
    assert http.get("/api/v1/me").status_code == 401
    assert sign_in(other, "Zoë Ng").status_code == 401
    assert sign_in(other, "Zoë Ng", "another password").status_code == 303
    with team.store.write() as connection:
        connection.execute(update(credentials).filter_by(user=user.id).values(expires_at=now()))
    assert other.get("/api/v1/me").status_code == 401


def test_guessing_is_throttled_however_many_try_at_once(lab):
    lab.add("target")
    with ThreadPoolExecutor(8) as pool:
        statuses = list(
            pool.map(lambda n: sign_in(lab.http(), "Target", f"guess {n}").status_code, range(12))
        )
    assert sorted(statuses) == [401] * 5 + [429] * 7
    assert "try again in 15 minutes" in sign_in(lab.http(), "target").text
    assert sign_in(lab.http(), "student").status_code == 303
    assert "The name or the password is wrong" in sign_in(lab.http(), "nobody\0").text
    with lab.store.write() as connection:
        connection.execute(update(login_attempts).values(time=now() - timedelta(minutes=16)))
    assert sign_in(lab.http(), "target").status_code == 303


def test_an_invitation_works_once_and_no_secret_is_stored(lab):
    def join(link, name="Newcomer", again=PASSWORD):
        http = lab.http()
        return http, http.post(link.path, data={"name": name, "password": PASSWORD, "again": again})

    admin = lab.client("root")
    link, late = (admin.invite(InvitationRequest(role="viewer")) for _ in range(2))
    assert "passwords differ" in join(link, again="")[1].text
    assert "is taken" in join(link, "STUDENT")[1].text
    http, _ = join(link)
    me = http.get("/api/v1/me").json()
    assert (me["name"], me["role"], join(link, "Second")[1].status_code) == (
        "Newcomer",
        "viewer",
        404,
    )
    reset = admin.invite(InvitationRequest(user=me["id"]))
    with lab.store.write() as connection:
        connection.execute(update(invitations).filter_by(id=late.id).values(expires_at=now()))
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    secrets = [PASSWORD, reset.path[6:], *lab.tokens.values(), *http.cookies.values()]
    assert ("$argon2id$" in stored, [secret for secret in secrets if secret in stored]) == (
        True,
        [],
    )
    assert join(late, "Late")[1].status_code == 404
    assert join(reset, "ignored")[0].get("/api/v1/me").json()["id"] == me["id"]
    assert http.get("/api/v1/me").status_code == 401


def test_a_token_follows_its_account_and_the_last_admin_stays(lab):
    user, admin = lab.add("leaver"), lab.client("root")
    token = lab.client("leaver").create_token("cluster")
    script = Client(lab.url, token.secret)
    admin.change_user(user.id, UserChange(role="viewer"))
    with pytest.raises(ForbiddenError, match="needs the role member, and yours is viewer"):
        script.delete_study("any")
    with pytest.raises(InputError, match="no session or token"):
        admin.revoke(token.id)
    lab.client("leaver").revoke(token.id)
    admin.change_user(user.id, UserChange(disabled=True))
    for client in (script, lab.client("leaver")):
        with pytest.raises(UnauthorisedError, match="set BIASLINE_TOKEN"):
            client.me()
    assert sign_in(lab.http(), "leaver").status_code == 401
    with pytest.raises(ConflictError, match="only admin"):
        admin.change_user(admin.me().id, UserChange(role="member"))
    assert "user.disabled" in [entry.action for entry in admin.activity().items]
    assert [e for e in lab.client("student").activity().items if e.study is None] == []


@pytest.mark.parametrize("path", ["/api/v1/health", "/api/v1/runs", "/login", "/"])
def test_a_forged_host_or_origin_is_refused_also_with_a_token(team, path):
    def status(**headers):
        return team.http("root").get(path, headers=headers).status_code

    assert status() == status(host="bias.lab.example", origin="https://bias.lab.example") == 200
    for host in (
        "other.example",
        "192.0.2.1",
        "bias.lab.example.other.example",
        "a@localhost",
        "localhost:x",
    ):
        assert status(host=host) == 403
    assert status(origin="https://other.example") == status(origin="null") == 403


def test_serving_others_needs_accounts_and_work_from_before_them_stays(new_study, tmp_path):
    home = tmp_path / "home"
    sentence = refusal(run_cli("serve", "--host", "0.0.0.0", "--port", 0, home=home))
    assert "make one first with `biasline users add NAME`" in sentence
    with Server(home, "serve", "--no-worker") as server:
        alone = Client(server.url)
        study = new_study(alone)
        alone.start_thread(ThreadRequest(place=Place(study=study.id), body="Early"))
        finding = decide(alone, draft(alone, study), "submit")
        with pytest.raises(ForbiddenError, match="There are no accounts yet"):
            decide(alone, finding, "approve")
        add = ("users", "add", "Ada", "--password-stdin", "--json")
        assert "needs 8" in refusal(run_cli(*add, home=home, stdin="short\n"))
        assert (
            json.loads(run_cli(*add, home=home, stdin=f"{PASSWORD}\r\n").stdout)["role"] == "admin"
        )
        assert "BIASLINE_TOKEN" in refusal(run_cli("export", study.id, url=server.url))
    token = run_cli("users", "token", "ada", home=home).stdout
    with Server(home, "serve", "--no-worker", "--host", "0.0.0.0") as server:
        ada = Client(server.url, token)
        assert ada.study(study.id).name == study.name
        [comment] = ada.threads().items[0].comments
        assert (comment.author.name, comment.body) == ("Local user", "Early")
        assert ada.finding(finding.id).fingerprint == finding.fingerprint
        with pytest.raises(ForbiddenError, match="before there were accounts"):
            decide(ada, finding, "approve")
        run_cli("report", finding.id, "-o", tmp_path / "r.html", url=server.url, token=token)
        assert "Not approved" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("first", ["by a link", "by the operator"])
def test_links_for_the_first_account_end_with_it(store, first):
    def join(number):
        form = {"name": f"Person {number}", "password": PASSWORD, "again": PASSWORD}
        return team.http().post(links[number].path, data=form).status_code

    with serving(store.settings) as url:
        team, links = Team(url, store, {}), [Client(url).invite(InvitationRequest()) for _ in "abc"]
        if first == "by the operator":
            team.add("root", "admin")
            assert team.client("root").invitations() == []
        with ThreadPoolExecutor(3) as pool:
            statuses = sorted(pool.map(join, range(3)))
        assert statuses == [303 if first == "by a link" else 404, 404, 404]


def test_a_finding_from_before_accounts_is_not_approved_by_whoever_may_have_written_it(
    store, new_study
):
    with serving(store.settings) as url:
        alone, team = Client(url), Team(url, store, {})
        finding = decide(alone, draft(alone, new_study(alone)), "submit")
        for name, role in (("first", "member"), ("root", "admin"), ("colleague", "member")):
            team.add(name, role)
        for name in ("first", "root"):
            with pytest.raises(ForbiddenError, match="may be your own"):
                decide(team.client(name), finding, "approve")
        assert decide(team.client("colleague"), finding, "approve").status == "approved"


def test_a_browser_that_follows_a_link_into_the_api_is_asked_to_sign_in(team):
    browser, link = {"Accept": "text/html,*/*;q=0.8"}, "/api/v1/report?approved=all"
    response = team.http().get(link, headers=browser)
    assert (response.status_code, response.next_request.url.params["next"]) == (303, link)
    for response in (
        team.http().get(link),
        team.http().get(link, headers=browser | {"Authorization": "Bearer revoked"}),
        team.http().post("/api/v1/threads", headers=browser),
    ):
        assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthorised")


def test_a_disabled_account_has_no_working_password_link(lab):
    user, admin, http = lab.add("absent"), lab.client("root"), lab.http()
    form = {"password": "another password", "again": "another password"}
    link = admin.invite(InvitationRequest(user=user.id))
    with lab.store.write() as connection:  # as the first release disabled it, leaving the link
        connection.execute(update(users).filter_by(id=user.id).values(disabled=True))
    assert (http.get(link.path).status_code, http.post(link.path, data=form).status_code) == (
        404,
        404,
    )
    with pytest.raises(ConflictError, match="disabled; enable it first"):
        admin.invite(InvitationRequest(user=user.id))
    assert "account is disabled" in sign_in(http, "absent").text
    assert "is wrong" in sign_in(http, "absent", "a guess").text
    admin.change_user(user.id, UserChange(disabled=False))
    assert (http.get(link.path).status_code, sign_in(http, "absent").status_code) == (404, 303)
