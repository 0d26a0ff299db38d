"""Threads, findings and the care of studies, through the API, on each database."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import delete, update
from sqlalchemy.exc import DBAPIError

from biasline.domain.errors import (
    ConflictError,
    EditConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
)
from biasline.domain.studies.requests import StudyRequest
from biasline.domain.team.review import (
    CommentChange,
    FindingChange,
    Place,
    StudyChange,
    ThreadRequest,
)
from biasline.measures.registry import run_measure
from biasline.store.db.team_tables import activity
from biasline.store.results.results import add_result
from biasline.store.studies.runs import touch
from tests.support.models import QUICK, planted
from tests.support.team import approved, decide, draft


def measure_again(lab, client, study, name, **settings):
    """As a new version of Biasline would: other results beside the old, under a new signature."""
    inputs = replace(QUICK, settings=QUICK.settings.model_copy(update=settings))
    with lab.store.write() as connection:
        touch(connection, study.runs[0].id)
        for checkpoint in client.checkpoints(study.runs[0].id).items:
            add_result(connection, checkpoint.id, run_measure(name, planted(9), inputs))


def test_a_thread_keeps_its_view_and_who_has_read_what(lab, new_study):
    student, supervisor, guest = map(lab.client, ("student", "supervisor", "guest"))
    study = new_study(student)
    place = Place(study=study.id, page="word", view="?word=a%26b&step=10&thread=x", chart="sts")
    thread = supervisor.start_thread(ThreadRequest(place=place, about="chart", body="Why?"))
    assert thread.link == f"/studies/{study.id}/word?word=a%26b&step=10&thread={thread.id}#sts"
    shown = student.thread(thread.id)
    supervisor.reply(thread.id, "And when?")
    student.mark_read(shown)  # the reply came after what she saw
    assert [c.thread(thread.id).unread for c in (supervisor, student, guest)] == [0, 1, 2]
    guest.mark_read(guest.thread(thread.id))
    assert [c.threads(study.id, unread=True).total for c in (student, guest)] == [1, 0]
    assert student.resolve(thread.id).resolved_by.name == "student"
    assert student.threads(study.id, resolved=False).total == 0
    assert supervisor.reply(thread.id, "Not yet.").resolved_by is None

    [first, *_] = shown.comments
    with pytest.raises(ForbiddenError, match="Only supervisor"):
        lab.client("root").edit_comment(first.id, CommentChange(body="x", version=1))
    supervisor.edit_comment(first.id, CommentChange(body="Why so?", version=1))
    with pytest.raises(EditConflictError):
        supervisor.edit_comment(first.id, CommentChange(body="From another tab", version=1))
    assert guest.thread(thread.id).comments[0].body == "Why so?"
    assert guest.activity(study.id).items[0].before == {"body": "Why?"}
    with pytest.raises(InputError, match="20,001 characters; the limit is 20,000"):
        student.reply(thread.id, "x" * 20_001)


def test_of_many_who_edit_one_text_at_once_one_wins_and_the_rest_are_told(lab, new_study):
    study = new_study(lab.client("student"))

    def edit(number):
        try:
            change = StudyChange(version=study.version, notes=f"Note {number}")
            return lab.client("student").change_study(study.id, change).notes
        except EditConflictError:
            return None

    with ThreadPoolExecutor(8) as pool:
        [winner] = filter(None, pool.map(edit, range(8)))
    assert lab.client("guest").study(study.id).notes == winner


def test_a_finding_is_approved_by_another_as_they_saw_it_and_then_fixed(lab, new_study):
    student, supervisor = lab.client("student"), lab.client("supervisor")
    study = new_study(student)
    finding = draft(student, study, view="step=11&words=nurse&zoom=scatter:xaxis:-1:0")
    nurse = student.results(study.id, arrays=["embedding_bias"]).runs[0].arrays["embedding_bias"]
    assert ["nurse", 10, nurse.frames[1].by_label()["nurse"]] in [
        r[:3] for r in finding.drawing.rows
    ]
    assert (finding.place.step, finding.drawing.figure["layout"]["xaxis"]["range"]) == (10, [-1, 0])
    assert "generated text" in finding.drawing.source
    with pytest.raises(ConflictError, match="is draft"):
        decide(supervisor, finding, "approve")
    with pytest.raises(ForbiddenError, match="Only student"):
        supervisor.edit_finding(finding.id, FindingChange(version=1, claim="Mine"))
    seen = decide(student, finding, "submit")
    with pytest.raises(ForbiddenError, match="other than its author"):
        decide(student, seen, "approve")
    with pytest.raises(InputError, match="Say which changes"):
        decide(supervisor, seen, "request_changes")
    back = decide(supervisor, seen, "request_changes", "Too strong.")
    assert student.thread(back.thread).unread == 1
    edited = student.edit_finding(back.id, FindingChange(version=back.version, claim="Milder"))
    resubmitted = decide(student, edited, "submit")
    with pytest.raises(ConflictError, match="changed since you opened it"):
        decide(supervisor, seen, "approve")
    final = decide(supervisor, resubmitted, "approve")
    assert (final.status, final.reviewer.name, final.claim) == ("approved", "supervisor", "Milder")
    for change in ({"claim": "Bolder"}, {"redraw": True}):
        with pytest.raises(ConflictError, match="approved, so it is fixed"):
            student.edit_finding(final.id, FindingChange(version=final.version, **change))
    assert student.study(study.id).review == {"approved": 1}


def test_newer_results_flag_a_finding_and_change_nothing_in_it(lab, new_study):
    client = lab.client("student")
    study = new_study(client)
    final, own = approved(lab, study), draft(client, study)
    client.change_study(study.id, StudyChange(version=1, name="Renamed"))
    measure_again(lab, client, study, "probe", seed=1)  # which its chart does not rest on
    assert [f.superseded for f in client.findings(study.id).items] == [None, None]
    measure_again(lab, client, study, "embedding_bias", draws=4)
    today = client.finding(final.id)
    assert "embedding_bias has been measured again" in today.superseded
    assert today.model_copy(update={"superseded": None, "study_name": study.name}) == final
    assert [e.action for e in client.activity(subject=final.id).items].count(
        "finding.superseded"
    ) == 1
    assert "Superseded: embedding_bias" in b"".join(client.report(findings=[final.id])).decode()
    redrawn = client.edit_finding(own.id, FindingChange(version=own.version, redraw=True))
    assert (redrawn.superseded, redrawn.drawing.rows != own.drawing.rows) == (None, True)


def test_a_later_checkpoint_supersedes_a_curve_but_not_the_chart_of_an_earlier_one(
    lab, new_study, bundle
):
    client, [run] = lab.client("student"), bundle.runs
    *early, last = run.checkpoints
    unmeasured = [*early, last.model_copy(update={"results": []})]
    study = new_study(client, runs=[run.model_copy(update={"checkpoints": unmeasured})])
    curve, scatter = draft(client, study, chart="correlation"), draft(client, study)
    newest = client.checkpoints(study.runs[0].id).items[-1]
    with lab.store.write() as connection:
        touch(connection, newest.run)
        for result in last.results:
            add_result(connection, newest.id, result.result())
    assert "today's chart shows more" in client.finding(curve.id).superseded
    assert client.finding(scatter.id).superseded is None


def test_deleting_is_undone_whole_and_refused_for_both_sides_of_an_approved_comparison(
    lab, new_study
):
    client = lab.client("student")
    study, other = new_study(client), new_study(client)
    before = b"".join(client.export(other.id))
    final = approved(lab, study, page="compare", chart="differences", view=f"other={other.id}")
    for each in (study, other):
        with pytest.raises(ConflictError, match="approved finding rests on this study"):
            lab.client("root").delete_study(each.id)
    decide(lab.client("root"), final, "withdraw")
    client.delete_study(other.id)
    for read in (lambda: client.study(other.id), lambda: client.run(other.runs[0].id)):
        with pytest.raises(NotFoundError):
            read()
    assert [client.studies(other.name, shelf=s).total for s in ("active", "deleted")] == [0, 1]
    client.restore_study(other.id)
    assert b"".join(client.export(other.id)) == before

    training = client.create_study(StudyRequest(corpus="generated", preset="tiny"))
    client.delete_study(training.id)
    assert client.restore_study(training.id).status == "cancelled"


def test_studies_are_tagged_renamed_and_archived_and_the_log_of_it_cannot_be_edited(lab, new_study):
    client = lab.client("student")
    study = new_study(client)
    changed = client.change_study(
        study.id, StudyChange(version=1, name="New", tags="thèse, 50%, thèse,")
    )
    assert (changed.tags, changed.runs[0].name) == (["thèse", "50%"], "New, seed 0")
    assert [client.studies(word).total for word in ("thèse", "50%", "5%0")] == [1, 1, 0]
    client.change_study(study.id, StudyChange(archived=True))
    assert [client.studies("thèse", shelf=s).total for s in ("active", "archived")] == [0, 1]
    entries = client.activity(study.id).items
    assert [e.action for e in entries] == ["study.archived", "study.edited", "study.imported"]
    assert entries[1].before == {"name": study.name, "tags": []}
    for change in (update(activity).values(text=""), delete(activity)):
        with pytest.raises(DBAPIError, match="cannot be changed"), lab.store.write() as connection:
            connection.execute(change)


def test_a_comment_is_removed_by_its_author_or_an_admin_and_the_counts_follow(lab, new_study):
    student, supervisor, root = map(lab.client, ("student", "supervisor", "root"))
    study = new_study(student)
    thread = student.start_thread(ThreadRequest(place=Place(study=study.id), body="Why?"))
    student.mark_read(supervisor.reply(thread.id, "Meant for another study"))
    first, mistake = student.thread(thread.id).comments
    with pytest.raises(ForbiddenError, match="Only supervisor or an admin"):
        student.remove_comment(mistake.id)
    supervisor.remove_comment(mistake.id)
    left = root.thread(thread.id)
    assert (left.comments, left.removed, left.unread) == ([first], 1, 1)
    with pytest.raises(NotFoundError, match="has been removed"):
        supervisor.edit_comment(mistake.id, CommentChange(body="Back again", version=2))

    # She had read the removed one, and the next must not be taken for it.
    answer = supervisor.reply(thread.id, "Because.").comments[-1]
    assert (student.thread(thread.id).unread, student.threads(study.id, unread=True).total) == (
        1,
        1,
    )
    root.remove_comment(answer.id)
    assert (student.thread(thread.id).unread, student.threads(study.id, unread=True).total) == (
        0,
        0,
    )
    entry = root.activity(study.id).items[0]
    assert (entry.actor.name, entry.before) == ("root", {"body": "Because."})
    assert student.activity(study.id).items[0].before == {}
    assert entry.text.startswith("removed supervisor's comment")

    student.resolve(thread.id)
    student.remove_comment(first.id)
    assert root.threads(study.id).total == 0
    late = supervisor.reply(thread.id, "Written meanwhile")
    assert (len(late.comments), late.removed, root.threads(study.id).total) == (1, 3, 1)


def test_an_author_is_told_of_each_decision_by_another_and_only_its_note_can_go(lab, new_study):
    student, supervisor = lab.client("student"), lab.client("supervisor")
    study = new_study(student)
    silent, dropped = approved(lab, study), draft(student, study)
    decide(lab.client("root"), dropped, "withdraw")
    decide(student, draft(student, study), "withdraw")  # her own draft concerns nobody
    told = {t.finding: t.comments[-1] for t in student.threads(study.id, unread=True).items}
    assert {key: (c.author.name, c.body) for key, c in told.items()} == {
        silent.id: ("supervisor", "**Approved.**"),
        dropped.id: ("root", "**Withdrawn.**"),
    }
    assert supervisor.threads(study.id).total == 2
    with pytest.raises(ConflictError, match="records a decision"):
        supervisor.remove_comment(told[silent.id].id)
    decide(student, silent, "withdraw")
    assert supervisor.thread(silent.thread).unread == 1

    back = decide(student, draft(student, study), "submit")
    back = decide(supervisor, back, "request_changes", "Meant for another")
    supervisor.remove_comment(student.thread(back.thread).comments[0].id)
    thread = student.thread(decide(student, back, "submit").thread)
    assert [comment.body for comment in thread.comments] == ["**Changes requested.**"]
    assert not thread.awaits(back.author)  # submitting again has answered it


def test_submitting_one_version_twice_submits_it_once(lab, new_study):
    student = lab.client("student")
    finding = draft(student, new_study(student))
    assert decide(student, finding, "submit") == decide(student, finding, "submit")
    assert student.activity(subject=finding.id).total == 2
    decide(student, student.finding(finding.id), "recall")
    with pytest.raises(ConflictError, match="now “draft”"):
        decide(student, finding, "submit")


def test_an_approved_revision_takes_a_findings_place_until_it_is_withdrawn(lab, new_study):
    student = lab.client("student")
    study = new_study(student)

    def reported(**which):
        text = b"".join(student.report(**which)).decode()
        return re.findall(r"<h\d>(Claim \w)<", text)

    first = approved(lab, study, claim="Claim A")
    second = draft(student, study, "Claim B", replaces=first.id)
    assert (student.finding(first.id).revision.id, second.original.id) == (second.id, first.id)
    assert reported(study=study.id) == reported(approved=study.id) == ["Claim A"]
    decide(student, second, "withdraw")
    assert student.finding(first.id).revision is None

    third = approved(lab, study, claim="Claim C", replaces=second.id)
    fourth = draft(student, study, "Claim D", replaces=third.id)
    listed = {f.claim: f.revision and f.revision.claim for f in student.findings(study.id).items}
    assert list(listed.values()) == [None, "Claim D", "Claim C", "Claim C"]
    assert reported(study=study.id) == reported(approved=study.id) == ["Claim C"]
    chosen = [second.id, first.id, fourth.id, third.id]
    assert reported(findings=chosen) == ["Claim C", "Claim D", "Claim A", "Claim B"]
    alone = b"".join(student.report(findings=[first.id])).decode()
    assert "has replaced this finding: “Claim C”" in alone
    decide(student, third, "withdraw")
    assert reported(study=study.id) == ["Claim A"]
