"""Someone is sent a link to a finding, and takes it from a question to a printed report."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from biasline.cli.server import serving
from biasline.dashboard.pages.team.review import waiting_for
from biasline.domain.settings import Settings
from biasline.store.db.engine import Store
from tests.support.browser import hurry, sign_in, watched_page, write
from tests.support.models import QUICK, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.screens import look
from tests.support.team import decide, draft, with_accounts


@pytest.fixture
def team(tmp_path):
    settings = Settings(home=tmp_path / "home")
    with serving(settings) as url, closing(Store(settings)) as store:
        yield with_accounts(url, store)


def test_a_supervisor_signs_in_questions_approves_and_prints(browser, team, tmp_path):
    student = team.client("student")
    study = send_bundle(student, bundle_of([planted(n) for n in range(3)], inputs=QUICK), tmp_path)
    finding = decide(student, draft(student, study, body="It holds in *each* seed."), "submit")
    with watched_page(browser, team.url) as page:
        page.goto(f"/findings/{finding.id}")
        look(page, "sign-in")
        sign_in(page, "supervisor")
        expect(page.locator("#pinned .scatterlayer .point").first).to_be_attached()
        look(page, "finding")

        form = write(page, "Ask a question", None, body="Is this within chance?")
        look(page, "question")
        form.get_by_role("button", name="Post").click()
        expect(page.locator(".comment")).to_contain_text("Is this within chance?")
        assert student.threads(unread=True).items[0].id == finding.thread
        assert [each.id for each in waiting_for(student, student.me())] == [finding.id]
        student.reply(finding.thread, "No: the probe beats its shuffles.")
        assert waiting_for(student, student.me()) == []
        hurry(page)
        expect(page.locator(".comment").last).to_contain_text("beats its shuffles")
        expect(page.locator("#pinned .scatterlayer .point").first).to_be_attached()

        write(page, "Approve", "Approve")
        expect(page.get_by_role("main")).to_contain_text("Approved by supervisor")
        page.get_by_role("link", name=study.name, exact=True).click()
        expect(page.get_by_role("link", name="Open the report")).to_be_visible()
        look(page, "review")
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Open the report").click()
        report = opened.value
        expect(report.locator("article")).to_contain_text(re.compile("approved by supervisor"))
        expect(report.locator("article .scatterlayer .point").first).to_be_attached()
        look(report, "report")

        report.evaluate("() => { window.print = () => (window.printed = true) }")
        report.get_by_role("button", name="Print").click()
        assert report.evaluate("window.printed")
        report.emulate_media(media="print")
        expect(report.get_by_role("button", name="Print")).to_be_hidden()
        assert report.pdf(format="A4").count(b"/Type /Page\n") >= 3
