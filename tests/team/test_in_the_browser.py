"""Two people, each in a real browser."""

import base64
import csv
import io
import json
import re
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

from biasline.domain.team.review import Place, StudyChange, ThreadRequest
from tests.support.browser import (
    SIGNING_OUT,
    card,
    choose,
    download,
    hurry,
    navigate,
    plot,
    rows_of,
    settle,
    signed_in,
    until,
    watched_page,
    write,
)
from tests.support.models import QUICK, WORDS, planted
from tests.support.results import bundle_of, send_bundle
from tests.support.team import PASSWORD, approved, draft


@contextmanager
def offline(browser, content, folder):
    """The report as a file, with no server and no network."""
    (folder / "report.html").write_bytes(content)
    with watched_page(browser, folder.as_uri()) as page:
        page.context.set_offline(True)
        page.goto((folder / "report.html").as_uri())
        yield page


SCATTER = "“Occupation bias at the chosen checkpoint”"
SHOWN = "[plot.layout.xaxis.range, plot.layout.yaxis.title.text, plot.data.find(t => t.meta).x]"


def test_from_comment_to_reply_to_finding_to_approval_to_report(browser, team, new_study, tmp_path):
    study = new_study(team.client("student"))
    with signed_in(
        browser, team.url, "student", f"/studies/{study.id}/occupations?step=10"
    ) as student:
        settle(student)
        choose(student, "Up", "Centred embedding bias")
        until(student, "scatter", "plot.layout.yaxis.title.text.startsWith('Centred')")
        box = card(student, "scatter").locator(".nsewdrag").bounding_box()
        student.mouse.move(box["x"] + 100, box["y"] + 100)
        student.mouse.down()
        student.mouse.move(box["x"] + 600, box["y"] + 300, steps=4)
        student.mouse.up()
        student.wait_for_url(re.compile("zoom="))
        card(student, "correlation").locator(".legend").get_by_text("STS bias").click(force=True)
        student.wait_for_url(re.compile("hide="))
        write(student, f"Comment on {SCATTER}", "Post", body="Nurse turns **first**.")
        expect(student.locator(".thread.open strong").last).to_have_text("first")
        view, link = plot(student, "scatter", SHOWN), student.url

        with signed_in(browser, team.url, "supervisor", link) as supervisor:
            until(supervisor, "scatter", "plot.data.length")
            assert plot(supervisor, "scatter", SHOWN) == view
            until(supervisor, "correlation", "plot.data.some(t => t.visible === 'legendonly')")
            write(supervisor, "Reply", "Post", body="Is that outside the interval?")
            hurry(student)
            expect(student.locator(".thread.open")).to_contain_text("outside the interval")

            # From anywhere else in the study, the mark on the timeline leads back to the view.
            navigate(supervisor, f"/studies/{study.id}/unit")
            write(student, "Reply", "Post", body="It is.")
            hurry(supervisor)
            supervisor.locator(".pin.unread").click()
            until(supervisor, "scatter", "plot.data.length")
            assert plot(supervisor, "scatter", SHOWN) == view
            supervisor.get_by_role("button", name="Resolve").click()
            expect(supervisor.locator(".pin")).to_have_count(0)

            write(
                student, f"Make a finding of {SCATTER}", "Save as a draft", claim="Nurse is first"
            )
            student.get_by_role("button", name="Submit for review").click()
            expect(student.get_by_role("button", name="Take back")).to_be_visible()
            expect(student.get_by_role("button", name="Approve")).to_have_count(0)
            supervisor.get_by_role("banner").get_by_role("link", name="Review").click()
            waiting = supervisor.locator("section", has_text="Waiting for you")
            waiting.get_by_role("link", name="Nurse is first").click()
            expect(supervisor.locator("#pinned .scatterlayer .point").first).to_be_attached()
            write(supervisor, "Approve", "Approve", note="Convincing.")
            hurry(student)
            expect(student.get_by_text("Approved by supervisor")).to_be_visible()

        student.get_by_role("main").get_by_role("link", name=study.name, exact=True).click()
        with student.expect_download() as started:
            student.get_by_role("link", name="Download the report").click()
        content = started.value.path().read_bytes()
    with offline(browser, content, tmp_path) as report:
        expect(report.locator("article")).to_contain_text(
            re.compile("Nurse is first.*approved by supervisor", re.S)
        )
        assert report.locator("article .plot").evaluate(f"plot => {SHOWN}") == view
        assert report.locator(".plot").count() == report.locator(".plot:has(.main-svg)").count() > 6
        assert report.pdf().startswith(b"%PDF")


def test_a_sorted_table_replaces_a_findings_chart_in_that_order(browser, team, new_study):
    client = team.client("student")
    study = new_study(client)
    finding = draft(client, study)
    with signed_in(
        browser, team.url, "student", f"/studies/{study.id}/occupations?step=10"
    ) as page:
        settle(page)
        card(page, "table").get_by_text("STS bias", exact=True).click()
        page.wait_for_url(re.compile("sort=table"))
        page.reload()
        expect(card(page, "table").locator("[aria-sort=ascending]")).to_contain_text("STS bias")
        top = card(page, "table").locator('[row-index="0"] [col-id="c0"]').text_content()
        form = write(page, "Make a finding of “All values at the chosen checkpoint”", None)
        form.get_by_label("Use it for").select_option(finding.id)
        form.get_by_role("button", name="Save as a draft").click()
        expect(page.locator(".numbers td").first).to_have_text(top)
    changed = client.finding(finding.id)
    column = changed.drawing.columns.index("STS bias")
    scores = [row[column] for row in changed.drawing.rows]
    assert (changed.claim, changed.place.step, scores) == (finding.claim, 10, sorted(scores))


def test_a_conflict_loses_nothing_and_no_update_erases_what_is_being_typed(
    browser, team, new_study
):
    other = team.client("supervisor")
    study = new_study(other)
    thread = other.start_thread(ThreadRequest(place=Place(study=study.id), body="First"))
    with signed_in(browser, team.url, "student", thread.link, allowed=["409 (Conflict)"]) as page:
        typing = write(page, "Reply", None, body="Half a thou").locator("textarea")
        other.reply(thread.id, "Meanwhile")
        other.change_study(study.id, StudyChange(version=1, name="Renamed meanwhile"))
        hurry(page)
        expect(page.locator(".thread.open")).to_contain_text("Meanwhile")
        expect(page.locator("#heading")).to_contain_text("Renamed meanwhile")
        page.keyboard.type("ght")
        expect(typing).to_have_value("Half a thought")
        page.reload()
        expect(write(page, "Reply", None).locator("textarea")).to_have_value("Half a thought")

        page.goto(f"/studies/{study.id}/review")
        form = write(page, "Edit name, tags and notes", None, notes="Mine")
        other.change_study(study.id, StudyChange(version=2, notes="Theirs", tags=["kept"]))
        form.get_by_role("button", name="Save").click()
        expect(form.get_by_role("alert")).to_contain_text("changed while you were editing")
        expect(form.locator("pre")).to_have_text("Theirs")
        expect(form.locator("[name=notes]")).to_have_value("Mine")
        assert other.study(study.id).notes == "Theirs"
        form.locator("[name=notes]").fill("Theirs and mine")
        form.get_by_role("button", name="Save").click()
        expect(page.locator(".prose").first).to_have_text("Theirs and mine")
    assert other.study(study.id).tags == ["kept"]


def test_hostile_text_stays_text_everywhere_and_negative_numbers_stay_numbers(
    browser, team, tmp_path
):
    word = "=cmd()<a href='/x'>\\def{a}_&%$#</a></script>"
    name = "<script>document.title='run'</script><img src=https://other.example/a>"
    text = f"{name} [link](javascript:document.title='run') ![image](https://other.example/b.png)"
    axis = json.loads(QUICK.axis.model_dump_json().replace('"nurse"', json.dumps(word)))
    inputs = type(QUICK)(**vars(QUICK) | {"axis": type(QUICK.axis).parse(axis)})
    model = planted(words=[*WORDS, word])
    model.embedding[-1, 5] = -2
    student = team.client("student")
    study = send_bundle(student, bundle_of([model], name, inputs, sweeps=()), tmp_path)
    study = student.change_study(study.id, StudyChange(version=1, notes=text, tags=[name[:40]]))
    author = name[:50]
    team.add(author)
    place = Place(study=study.id, page="occupations", view=urlencode({"step": 0, "words": word}))
    thread = team.client(author).start_thread(
        ThreadRequest(place=place, about="word", label=word, body=text)
    )
    finding = approved(team, study, claim=name, body=text)

    def check(page):
        expect(page.locator("main")).to_contain_text(name)
        assert page.title() != "run"
        assert (
            page.locator(
                "main :is(img:not([src^='data:']), script, svg a, a[href^=javascript])"
            ).count()
            == 0
        )

    with signed_in(browser, team.url, "guest", thread.link) as page:
        expect(card(page, "scatter").locator(".textpoint", has_text=word)).to_have_count(1)
        expect(page.locator(".thread.open")).to_contain_text("[link](javascript:")
        expect(page.get_by_role("button", name="Reply")).to_be_hidden()  # for a viewer
        check(page)
        assert f"'{word}" in [row["Word"] for row in rows_of(page, "table")]
        latex = download(page, "table", "LaTeX").decode()
        for address in (
            f"/findings/{finding.id}",
            f"/studies/{study.id}/review",
            "/review",
            "/activity",
            "/",
        ):
            page.goto(address)
            check(page)
    escaped = r"=cmd()\textless{}a href='/x'\textgreater{}\textbackslash{}def\{a\}\_\&\%\$\#"
    assert re.search(re.escape(escaped) + r"\S* & .*\$-\d\.\d{3}\$ &", latex)
    with offline(browser, b"".join(student.report(study.id)), tmp_path) as report:
        expect(report.locator("article .textpoint", has_text=word)).to_have_count(1)
        check(report)
        link = report.locator("article").get_by_role("link", name="CSV").get_attribute("href")
    rows = csv.reader(io.StringIO(base64.b64decode(link.partition(",")[2]).decode()))
    assert re.fullmatch(r"-\d\.\d+", next(row for row in rows if row[0] == f"'{word}")[2])


def test_an_admin_invites_someone_who_joins_makes_a_token_and_signs_out(browser, team):
    with signed_in(browser, team.url, "root", "/team") as admin:
        link = (
            write(admin, "Invite someone", "Make a link").locator("input[readonly]").input_value()
        )
    with watched_page(browser, team.url, SIGNING_OUT) as page:
        page.goto(link)
        page.get_by_label("Name").fill("Invited")
        for label in ("Password", "The same again"):
            page.get_by_label(label).fill(PASSWORD)
        page.get_by_role("button", name="Create the account").click()
        page.get_by_role("link", name="Invited").click()
        team.tokens["Invited"] = (
            write(page, "New token", "Make it", name="cluster")
            .locator("input[readonly]")
            .input_value()
        )
        assert team.client("Invited").me().role == "member"
        page.get_by_role("button", name="Done").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
