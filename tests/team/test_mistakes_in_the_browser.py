"""Slips of the hand, stale pages, and links that are followed while signed out."""

from playwright.sync_api import expect

from biasline.domain.team.review import FindingChange, Place, ThreadRequest
from tests.support.browser import hurry, sign_in, signed_in, slow_down, watched_page, write
from tests.support.screens import look
from tests.support.team import PASSWORD, approved, decide, draft

_BROKEN_CELLS = """cells => cells.filter((cell) => {
  const text = document.createRange();
  text.selectNodeContents(cell);
  return text.getClientRects().length > 1;
}).map((cell) => cell.textContent)"""


def test_removing_a_threads_last_comment_takes_its_mark_off_the_timeline(browser, team, new_study):
    student = team.client("student")
    place = Place(study=new_study(student).id, view="step=10")
    thread = student.start_thread(ThreadRequest(place=place, about="checkpoint", body="Oops"))
    reply = team.client("supervisor").reply(thread.id, "Pardon?").comments[-1]
    with signed_in(browser, team.url, "student", thread.link) as page:
        expect(page.locator(".pin")).to_have_count(1)
        write(page, "Remove", "Remove")  # only her own has the button
        expect(page.locator(".thread.open")).to_contain_text("1 comment was removed")
        expect(page.locator(".thread.open .prose")).to_have_text("Pardon?")
        team.client("root").remove_comment(reply.id)
        hurry(page)
        expect(page.locator("#threads")).to_contain_text("That thread is no longer here")
        expect(page.locator(".pin, .thread")).to_have_count(0)


def test_a_double_click_acts_once(browser, team, new_study):
    student = team.client("student")
    finding = draft(student, new_study(student))
    student.reply(finding.thread, "A remark")
    with signed_in(browser, team.url, "student", f"/findings/{finding.id}") as page:

        def click_twice(name, then):
            button = page.get_by_role("button", name=name, exact=True)
            box = button.bounding_box()
            button.dblclick()
            expect(page.get_by_role("button", name=then, exact=True)).to_be_visible()
            # A slower second click meets whatever has taken the button's place.
            page.mouse.move(box["x"] + box["width"] - 20, box["y"] + 10)
            page.mouse.down(click_count=2)
            page.mouse.up(click_count=2)

        page.get_by_role("button", name="Resolve").wait_for()
        slow_down(page, 200)
        click_twice("Resolve", "Reopen")
        click_twice("Submit for review", "Take back")
        click_twice("Take back", "Submit for review")
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.goto("/account")
        write(page, "New token", None, name="twice").get_by_role(
            "button", name="Make it"
        ).dblclick()
        page.get_by_role("button", name="Done").click()
        row = page.get_by_role("listitem").filter(has_text="twice")
        row.get_by_role("button", name="Revoke").dblclick()
        expect(row).to_have_count(0)
    done = [entry.action for entry in student.activity(subject=finding.id).items]
    assert done[:4] == ["finding.draft", "finding.in_review", "thread.resolved", "comment.added"]


def test_approving_a_finding_that_has_changed_shows_the_change_and_then_works(
    browser, team, new_study
):
    student = team.client("student")
    finding = decide(student, draft(student, new_study(student)), "submit")
    link = f"/findings/{finding.id}"
    with signed_in(browser, team.url, "supervisor", link, allowed=["409 (Conflict)"]) as page:
        form = write(page, "Approve", None, note="Convincing.")
        change = FindingChange(version=decide(student, finding, "recall").version, claim="Bolder")
        decide(student, student.edit_finding(finding.id, change), "submit")
        form.get_by_role("button", name="Approve").click()
        expect(form).to_contain_text("has changed since you opened it")
        expect(form.get_by_role("button", name="Approve")).to_have_count(0)
        expect(page.get_by_role("heading", name="Bolder")).to_be_visible()
        assert student.finding(finding.id).status == "in_review"
        write(page, "Approve", "Approve")
        expect(page.get_by_text("Approved by supervisor")).to_be_visible()
    assert student.thread(finding.thread).comments[-1].body.endswith("Convincing.")


def test_an_author_sees_each_decision_on_the_review_page(browser, team, new_study):
    student = team.client("student")
    study = new_study(student)
    approved(team, study, claim="Quietly approved")
    back = decide(student, draft(student, study, "Sent back"), "submit")
    decide(team.client("supervisor"), back, "request_changes", "Too *strong*.")
    with signed_in(browser, team.url, "student", "/review") as page:
        told = page.locator(".thread", has_text="Quietly approved")
        expect(told).to_contain_text("supervisor: Approved.")
        page.get_by_role("listitem").filter(has_text="make the changes").get_by_role("link").click()
        expect(page.locator(".standing")).to_contain_text("asked for changes: “Too strong.”")


def test_a_revision_and_its_original_link_to_each_other_and_only_it_is_reported(
    browser, team, new_study
):
    student = team.client("student")
    study = new_study(student)
    decide(student, draft(student, study, "Dropped"), "withdraw")
    unfinished = draft(student, study, "Unfinished")

    def report(page):
        with page.expect_popup() as opened:
            page.get_by_role("button", name="Report on findings").click()
        return opened.value

    with signed_in(browser, team.url, "student", f"/studies/{study.id}/review") as page:
        expect(report(page).locator("main")).to_contain_text("No finding has been approved yet")
        old = approved(team, study, claim="Earlier")
        approved(team, study, claim="Later", replaces=old.id)
        page.goto(f"/findings/{old.id}")
        page.get_by_role("link", name="Later").click()
        expect(page.get_by_role("link", name="Earlier")).to_have_attribute(
            "href", f"/findings/{old.id}"
        )
        page.get_by_role("link", name=study.name).click()
        expect(page.get_by_text("The team has approved 1 finding.")).to_be_visible()
        expect(report(page).locator("h1, article h2")).to_have_text(["Later"])
        page.get_by_label(f"Put “{unfinished.claim}” in the report").check()
        expect(report(page).locator("h1, article h2")).to_have_text(["Unfinished"])


def test_a_link_to_a_report_or_a_download_leads_through_signing_in(browser, team, new_study):
    finding = approved(team, new_study(team.client("student")))

    def follow(page, link):
        page.context.clear_cookies()
        page.goto(link)
        page.get_by_label("Name").fill("guest")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()

    with watched_page(browser, team.url) as page:
        follow(page, f"/api/v1/report?finding={finding.id}")
        expect(page.get_by_role("heading", name=finding.claim)).to_be_visible()
        with page.expect_download() as started:
            follow(page, f"/api/v1/findings/{finding.id}/table?format=latex")
        assert r"\toprule" in started.value.path().read_text()
        expect(page.get_by_role("heading", name="You are signed in")).to_be_visible()


def test_the_teams_pages_hold_on_a_phone_and_no_number_breaks(browser, team, new_study):
    student = team.client("student")
    study, other = new_study(student), new_study(student)
    table = approved(team, study, page="compare", chart="differences", view=f"other={other.id}")
    with watched_page(browser, team.url) as page:
        page.goto("/review")
        sign_in(page, "root")
        for path in ("/review", "/activity", "/team", "/account", f"/studies/{study.id}/review"):
            page.goto(path)
            page.locator(".entries").first.wait_for()
            look(page, f"team-{path.strip('/').partition('/')[0]}")
        for name, path in (("finding", "/findings/"), ("report", "/api/v1/report?finding=")):
            page.goto(path + table.id)
            cells = page.locator("td.number")
            expect(cells.first).to_be_visible()
            look(page, f"team-{name}")
            page.set_viewport_size({"width": 390, "height": 800})
            assert cells.evaluate_all(_BROKEN_CELLS) == []
