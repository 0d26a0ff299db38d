"""Biasline behind a real nginx, configured with the block in docs/proxy.md."""

import json
import re
import ssl
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.resources import as_file
from urllib.parse import urlsplit

import httpx
import pytest
import torch
from playwright.sync_api import expect

from biasline.cli.commands.demo import RECORDED
from biasline.cli.server import serving
from biasline.client import Client
from biasline.client.uploads import PIECE
from biasline.dashboard.app import SECTIONS
from biasline.domain.errors import ForbiddenError, LimitError, UnreachableError
from biasline.domain.settings import Settings
from biasline.store.db.engine import Store
from tests.conftest import _missing
from tests.support.browser import (
    SIGNING_OUT,
    card,
    download,
    reach,
    rows_of,
    settle,
    sign_in,
    upload,
    watched_page,
)
from tests.support.containers import vectors_binary
from tests.support.models import QUICK, WORDS, planted
from tests.support.nginx import PREFIX, documented_location, find_nginx, running, self_signed
from tests.support.results import bundle_of, send_bundle
from tests.support.server import run_cli
from tests.support.team import PASSWORD, approved, with_accounts

pytestmark = pytest.mark.drill

_ADDRESSES = """() => [...document.querySelectorAll('[href], [src], form[action]')].flatMap(
  (node) => ['href', 'src', 'action'].map((name) => node.getAttribute(name)).filter(Boolean)
).filter((address) => !/^(data:|blob:|#)/.test(address))
 .map((address) => address.replace(location.origin, ''))"""


@pytest.fixture(scope="module")
def nginx(request):
    return find_nginx() or _missing(request, "nginx is not installed")


@pytest.fixture(scope="module")
def direct(nginx, tmp_path_factory):
    """The team, at the server's own port."""
    settings = Settings(home=tmp_path_factory.mktemp("proxied"), root_path=PREFIX)
    with serving(settings) as url, closing(Store(settings)) as store:
        yield with_accounts(url, store)


@pytest.fixture
def behind(nginx, direct):
    """The team, through a proxy whose block has these (pattern, replacement) edits."""

    @contextmanager
    def behind(*edits, strips=True, certificate=None):
        block = documented_location(direct.url, strips=strips)
        for pattern, replacement in edits:
            block, count = re.subn(pattern, replacement, block)
            assert count
        with running(nginx, block, certificate=certificate) as origin:
            yield replace(direct, url=origin + PREFIX)

    return behind


@pytest.fixture
def team(behind):
    with behind() as team:
        yield team


@pytest.fixture(scope="module")
def study(direct, tmp_path_factory):
    bundle = bundle_of([planted(seed) for seed in range(3)], inputs=QUICK)
    return send_bundle(direct.client("student"), bundle, tmp_path_factory.mktemp("bundle"))


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    words = [*WORDS, *map(str, range(10_000))]
    path = tmp_path_factory.mktemp("vectors") / "large.bin"
    path.write_bytes(vectors_binary(words, torch.randn(len(words), 1000)))
    assert path.stat().st_size > PIECE
    return path


@contextmanager
def signed_in(browser, team, name, path, allowed=()):
    """Fails on a request outside the prefix, also by a redirect. `path` is relative to it."""
    with watched_page(browser, f"{team.url}/", allowed) as page:
        page.goto(path)
        sign_in(page, name)
        yield page


def check_addresses(page):
    """Each is under the prefix, and in a section that no prefix may start with."""
    ours = re.compile(rf"{PREFIX}/($|[?_]|(api|{'|'.join(SECTIONS)})\b)")
    assert [address for address in page.evaluate(_ADDRESSES) if not ours.match(address)] == []


def downloaded(page, control):
    with page.expect_download() as started:
        control.click()
    assert started.value.url.startswith(page.url.partition(PREFIX)[0] + PREFIX)
    return started.value.path().read_text()


@pytest.mark.parametrize("strips", [True, False])
def test_a_member_signs_in_reads_a_study_downloads_and_comments(browser, behind, study, strips):
    start = f"studies/{study.id}/occupations?step=10"
    with behind(strips=strips) as team, signed_in(browser, team, "student", start) as page:
        assert page.url == f"{team.url}/{start}"
        settle(page)
        assert rows_of(page, "scatter")
        assert "longtable" in download(page, "table", "LaTeX").decode()
        page.locator("summary", has_text="Export").click()
        assert json.loads(downloaded(page, page.get_by_role("link", name="All results as JSON")))

        reach(card(page, "scatter").get_by_text("Comment", exact=True))
        page.get_by_role("dialog").locator("[name=body]").fill("See [the jobs](/jobs).")
        page.get_by_role("button", name="Post", exact=True).click()
        expect(page.locator(".pin")).to_be_visible()
        jobs = page.locator(".thread.open").get_by_role("link", name="the jobs")
        expect(jobs).to_have_attribute("href", f"{PREFIX}/jobs")
        check_addresses(page)
        jobs.click()
        expect(page.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
        page.go_back()
        settle(page)


def test_every_page_keeps_to_the_prefix(browser, team, study):
    finding = approved(team, study)
    with as_file(RECORDED["translation"]) as path, team.client("student") as client:
        translation = client.import_bundle(client.upload(path).id)
    with signed_in(browser, team, "root", f"studies/{study.id}") as page:
        settle(page)
        for label in page.locator("a.page-tab").all_inner_texts():
            (tab := page.locator("a.page-tab", has_text=label)).click()
            expect(tab).to_have_attribute("aria-current", "page")
            if label != "Review":
                settle(page)
            check_addresses(page)
        report = downloaded(page, page.get_by_role("link", name="Download the report"))
        assert finding.claim in report

        page.goto(f"studies/{translation.id}")
        page.wait_for_url(f"{team.url}/studies/{translation.id}/translation")
        settle(page)
        check_addresses(page)
        sections = [name for name in SECTIONS if name not in ("findings", "assets")]
        for path in (*sections, f"findings/{finding.id}", "new/translation", "upload/translation"):
            page.goto(path)
            expect(page.locator("main h1")).not_to_have_text("No such page")
            expect(page.get_by_text("Loading…")).to_have_count(0)
            check_addresses(page)

        with page.expect_popup() as opened:
            page.get_by_role("link", name="API", exact=True).click()
        health = opened.value.locator(".opblock", has_text="/api/v1/health")
        health.locator(".opblock-summary-control").click()
        health.get_by_role("button", name="Try it out").click()
        health.get_by_role("button", name="Execute").click()
        expect(health.locator(".request-url")).to_contain_text(f"{team.url}/api/v1/health")


def test_a_large_upload_becomes_a_study(browser, team, large_file):
    with signed_in(browser, team, "student", "upload") as page:
        upload(page, "Drop checkpoints", large_file)
        page.get_by_role("button", name="Import 1 checkpoint").click(timeout=120_000)
        expect(page.locator("#heading h1")).to_have_text(large_file.name)
        check_addresses(page)


def test_an_invited_person_joins_and_signs_out(browser, team):
    with signed_in(browser, team, "root", "team", allowed=SIGNING_OUT) as page:
        page.get_by_role("button", name="Invite someone").click()
        page.get_by_role("button", name="Make a link").click()
        link = page.locator("input[readonly]").input_value()
        assert link.startswith(f"{team.url}/join/")
        page.context.clear_cookies()
        page.goto(link)
        page.get_by_label("Name").fill("Invited")
        for label in ("Password", "The same again"):
            page.get_by_label(label).fill(PASSWORD)
        page.get_by_role("button", name="Create the account").click()
        page.get_by_role("link", name="Invited").click()
        assert [cookie["path"] for cookie in page.context.cookies()] == [PREFIX]
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert page.context.cookies() == []


def test_the_command_line_and_the_client_take_the_prefix(team, study, large_file):
    token = team.tokens["student"]
    result = run_cli("export", study.id, "--format", "json", url=f"{team.url}/", token=token)
    assert result.returncode == 0, result.stderr
    assert study.id in result.stdout
    assert team.client("student").upload(large_file).size == large_file.stat().st_size
    with pytest.raises(UnreachableError, match="with any path prefix"):
        Client(team.url.removesuffix(PREFIX), token).me()


def test_over_tls_the_cookie_is_secure_and_redirects_stay_on_https(behind, tmp_path, monkeypatch):
    certificate = self_signed(tmp_path)
    trusting = ssl.create_default_context(cafile=certificate)
    with (
        behind(certificate=certificate) as team,
        httpx.Client(base_url=team.url, verify=trusting, trust_env=False) as http,
    ):
        http.headers["Origin"] = team.url.removesuffix(PREFIX)
        response = http.post("/login", data={"name": "student", "password": PASSWORD})
        assert "Secure" in response.headers["set-cookie"].split("; ")
        assert http.get("/api/v1/runs/").headers["location"] == f"{team.url}/api/v1/runs"
        with pytest.raises(UnreachableError, match="set SSL_CERT_FILE"):
            team.client("student").me()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert team.client("student").me().name == "student"


@pytest.mark.parametrize("host", ["$proxy_host", "$host", "biasline:8050"])
def test_a_proxy_that_does_not_pass_the_host_is_told_to(behind, host):
    with behind((r"\$http_host", host)) as team:
        origin = {"Origin": team.url.removesuffix(PREFIX)}
        response = team.http().post("/login", data={"name": "student"}, headers=origin)
    assert response.status_code == 403
    assert "pass the Host header on" in response.text


def test_a_proxys_body_limit_is_named(browser, behind, large_file):
    with behind(("64m", "1m")) as team:
        with pytest.raises(LimitError, match="client_max_body_size"):
            team.client("student").upload(large_file)
        with signed_in(browser, team, "student", "upload", allowed=["413"]) as page:
            upload(page, "Drop checkpoints", large_file)
            expect(page.get_by_role("status")).to_contain_text("client_max_body_size")


@pytest.mark.parametrize("status", [502, 504])
def test_a_proxy_without_an_answer_is_named(browser, behind, large_file, status):
    failing = rf"location {PREFIX}/api/v1/uploads {{ return {status}; }} "
    with behind((r"^(?=location)", failing)) as team:
        with pytest.raises(UnreachableError, match=rf"no answer from Biasline \({status}\)"):
            team.client("student").upload(large_file)
        with signed_in(browser, team, "student", "upload", allowed=[str(status)]) as page:
            upload(page, "Drop checkpoints", large_file)
            expect(page.get_by_role("status")).to_contain_text("proxy has no answer from Biasline")


def test_a_server_without_accounts_refuses_even_a_bare_proxy_pass(nginx, tmp_path):
    with serving(Settings(home=tmp_path, root_path=PREFIX)) as url:
        bare = f"proxy_pass http://{urlsplit(url).netloc}; proxy_http_version 1.0;"
        for block in (documented_location(url), f"location {PREFIX}/ {{ {bare} }}"):
            with (
                running(nginx, block) as origin,
                pytest.raises(ForbiddenError, match="not through a proxy"),
            ):
                Client(origin + PREFIX).studies()
