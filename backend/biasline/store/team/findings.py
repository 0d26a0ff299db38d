"""Findings: a claim with the chart that it was made about, and the way to its approval."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, insert, or_, select, update

from biasline.domain.errors import ConflictError, EditConflictError, ForbiddenError, InputError
from biasline.domain.responses import Page
from biasline.domain.schema import digest
from biasline.domain.team.accounts import LOCAL, User
from biasline.domain.team.review import (
    DECISION_LABELS,
    STATUS_NAMES,
    ChartSnapshot,
    Decision,
    Finding,
    FindingChange,
    FindingRequest,
    FindingStatus,
    FindingSummary,
    Person,
    RelatedFinding,
    Verdict,
    overlaid_studies,
)
from biasline.store.db.queries import one, page_of
from biasline.store.db.tables import checkpoints, new_id, now, reported, results, runs, studies
from biasline.store.db.team_tables import findings, threads, users
from biasline.store.studies.studies import lock_study, require_study
from biasline.store.team.audit_log import SYSTEM, people, record
from biasline.store.team.comments import add_comment, open_thread

_Relatives = dict[str, dict[str, RelatedFinding]]  # by finding, its original and its revision
_EDITABLE: tuple[FindingStatus, ...] = ("draft", "changes_requested")
# From which states, to which, and how the log puts it.
_MOVES: dict[Verdict, tuple[Sequence[FindingStatus], FindingStatus, str]] = {
    "submit": (_EDITABLE, "in_review", "asked for a review of"),
    "recall": (("in_review",), "draft", "took back"),
    "approve": (("in_review",), "approved", "approved"),
    "request_changes": (("in_review",), "changes_requested", "asked for changes to"),
    "withdraw": ((*_EDITABLE, "in_review", "approved"), "withdrawn", "withdrew"),
}
_SUMMARIES: Select[*tuple[Any, ...]] = (
    select(*(column for column in findings.c if column.name not in ("drawing", "results")))
    .add_columns(studies.c.name.label("study_name"), threads.c.id.label("thread"))
    .join(studies, studies.c.id == findings.c.study)
    .join(threads, threads.c.finding == findings.c.id)
    .where(studies.c.deleted_at.is_(None))
    .order_by(findings.c.updated_at.desc(), findings.c.id)
)


@dataclass(frozen=True)
class Pin:
    """A drawing, and how many results its studies had just before it was made."""

    drawing: ChartSnapshot
    results_seen: int


def count_results(connection: Connection, *of_studies: str | None) -> int:
    """Results are only ever added, and a reported value counts each time that it is written. So
    while this stands still no chart can have changed."""
    ids = [study for study in of_studies if study]
    subjects = select(checkpoints.c.id).join(runs).where(runs.c.study.in_(ids))
    corpora = select(studies.c.corpus).where(studies.c.id.in_(ids))
    ours = subjects.union_all(corpora)
    counted = select(func.count()).where(
        or_(results.c.subject.in_(ours), results.c.former_subject.in_(ours))
    )
    written = select(func.sum(reported.c.writes)).join(runs).where(runs.c.study.in_(ids))
    return (connection.scalar(counted) or 0) + int(connection.scalar(written) or 0)


def get_finding(connection: Connection, finding: str) -> Finding:
    whole = _SUMMARIES.add_columns(findings.c.drawing, findings.c.results)
    if study := connection.scalar(select(findings.c.study).filter_by(id=finding)):
        require_study(connection, study)
    row = one(connection, whole, "finding", finding)
    fingerprint = digest([row.claim, row.body, row.drawing])
    fields = _fields(row, people(connection), _relatives(connection))
    return Finding.model_validate(fields | {"fingerprint": fingerprint})


def page_findings(
    connection: Connection,
    study: str | None,
    statuses: Sequence[FindingStatus],
    limit: int,
    offset: int,
) -> Page[FindingSummary]:
    query = _SUMMARIES.where(findings.c.study == study) if study else _SUMMARIES
    query = query.where(findings.c.status.in_(statuses)) if statuses else query
    known, relatives = people(connection), _relatives(connection)

    def summary(row: Row[Any]) -> FindingSummary:
        return FindingSummary.model_validate(_fields(row, known, relatives))

    return page_of(connection, query, limit, offset, summary)


def add_finding(connection: Connection, user: User, request: FindingRequest, pin: Pin) -> Finding:
    if request.replaces:
        get_finding(connection, request.replaces)
    key, place = new_id("finding"), request.place.in_view(pin.drawing.view)
    lock_study(connection, place.study)
    row: dict[str, Any] = {"id": key, "study": place.study, "author": user.id}
    row["place"] = place.model_dump()
    row |= {"claim": request.claim, "body": request.body, "replaces": request.replaces or None}
    row |= {"status": "draft", "version": 1, "created_at": now(), "updated_at": now()}
    connection.execute(insert(findings).values(row | _pinned(connection, place.study, pin)))
    open_thread(connection, place, "finding", request.claim, key)
    record(connection, user.id, "finding.drafted", f"drafted “{request.claim}”", place.study, key)
    return get_finding(connection, key)


def edit_finding(
    connection: Connection, user: User, key: str, change: FindingChange, pin: Pin | None
) -> Finding:
    before = get_finding(connection, key)
    _require_author(user, before)
    if before.status not in _EDITABLE:
        way = "take it back first" if before.status == "in_review" else "revise it as a new finding"
        raise ConflictError(f"The finding is {STATUS_NAMES[before.status]}, so it is fixed; {way}.")
    texts = change.model_dump(include={"claim", "body"}, exclude_none=True)
    values = texts | (_pinned(connection, before.place.study, pin) if pin else {})
    place = change.place or before.place
    if pin:
        place = place.in_view(pin.drawing.view)
        values["place"] = place.model_dump()
    # Whoever rewrites a finding from before there were accounts becomes its author.
    _advance(connection, key, change.version, author=user.id, **values)
    claim = change.claim or before.claim
    connection.execute(
        update(threads).filter_by(finding=key).values(label=claim, place=place.model_dump())
    )
    replaced = {
        name: getattr(before, name) for name, text in texts.items() if text != getattr(before, name)
    }
    text = f"pinned a new chart to “{claim}”" if pin else f"edited “{claim}”"
    record(connection, user.id, "finding.edited", text, before.place.study, key, replaced)
    return get_finding(connection, key)


def decide(connection: Connection, user: User, key: str, decision: Decision) -> Finding:
    """The version makes sure that what is approved is what the reviewer saw."""
    finding, verdict = get_finding(connection, key), decision.verdict
    sources, status, verb = _MOVES[verdict]
    values: dict[str, Any] = {"status": status}
    if verdict in ("approve", "request_changes"):
        _require_other_than_author(connection, user, finding)
        values |= {"reviewer": user.id, "reviewed_at": now()}
    elif not (verdict == "withdraw" and user.may("admin")):
        _require_author(user, finding)
    if verdict == "submit":
        values |= {"author": user.id, "reviewer": None, "reviewed_at": None}
    is_done = (finding.status, finding.version) == (status, decision.version + 1)
    if is_done and verdict in ("submit", "recall") and not decision.note:
        return finding  # its author has clicked twice
    if decision.version != finding.version:
        raise ConflictError(
            "The finding has changed since you opened it, so nothing was decided. Its status is "
            f"now “{STATUS_NAMES[finding.status]}”; read it again first."
        )
    if finding.status not in sources:
        raise ConflictError(
            f"The finding is {STATUS_NAMES[finding.status]}, so that cannot be done."
        )
    if verdict == "request_changes" and not decision.note:
        raise InputError("Say which changes you ask for.")
    for study in sorted({finding.place.study, finding.drawing.other_study or finding.place.study}):
        if verdict == "approve":  # so that it cannot be deleted in the same moment
            lock_study(connection, study)
    _advance(connection, key, decision.version, **values)
    # A comment is how people are told: the author of another's decision, the team of a retraction.
    concerns_others = user.id != finding.author.id or finding.status == "approved"
    if decision.note or (concerns_others and verdict in ("approve", "withdraw")):
        told = f"{DECISION_LABELS[status]}\n\n{decision.note}".strip()
        add_comment(connection, user, finding.thread, told)
    text = f"{verb} “{finding.claim}”" + f" (fingerprint {finding.fingerprint[:12]})" * (
        verdict == "approve"
    )
    record(connection, user.id, f"finding.{status}", text, finding.place.study, key)
    return get_finding(connection, key)


def unchecked(connection: Connection, keys: Sequence[str]) -> list[tuple[Finding, int]]:
    """Those whose studies have gained results since they were last checked, with today's count."""
    columns = findings.c["id", "study", "other_study", "place", "results_seen"]
    wanted = select(*columns).where(findings.c.id.in_(keys), findings.c.superseded.is_(None))
    rows = connection.execute(wanted.where(findings.c.status != "withdrawn")).all()
    resting = {r.id: (r.study, r.other_study, *overlaid_studies(r.place["view"])) for r in rows}
    counts = {own: count_results(connection, *own) for own in {*resting.values()}}
    return [
        (get_finding(connection, row.id), count)
        for row in rows
        if (count := counts[resting[row.id]]) != row.results_seen
    ]


def note_check(
    connection: Connection, finding: Finding, count: int, difference: str | None
) -> None:
    """Flagging changes nothing that was approved, so it is no new version."""
    same = update(findings).filter_by(id=finding.id, version=finding.version, superseded=None)
    if (
        connection.execute(same.values(results_seen=count, superseded=difference)).rowcount
        and difference
    ):
        text = f"flagged “{finding.claim}” as superseded: {difference}"
        record(connection, SYSTEM.id, "finding.superseded", text, finding.place.study, finding.id)


def showing(ids: Collection[str]) -> ColumnElement[bool]:
    """Whether a finding's chart shows anything of these studies."""
    view = findings.c.place["view"].as_string()
    overlaid = (view.contains(f"arms={study}", autoescape=True) for study in ids)
    return or_(findings.c.study.in_(ids), findings.c.other_study.in_(ids), *overlaid)


def approved_on(connection: Connection, study: str, measures: Collection[str] = ()) -> list[str]:
    """The claims of the approved findings that rest on a study, or on any of these `measures`."""
    approved = select(findings.c.claim, findings.c.drawing).filter_by(status="approved")
    return [
        claim
        for claim, drawing in connection.execute(approved.where(showing([study])))
        if not measures or any(s["measure"] in measures for s in drawing["signatures"].values())
    ]


def _pinned(connection: Connection, study: str, pin: Pin) -> dict[str, Any]:
    drawing = pin.drawing
    subjects = select(checkpoints.c.id).where(checkpoints.c.run.in_(drawing.runs))
    corpus = select(studies.c.corpus).filter_by(id=study)
    used = select(results.c.id).where(
        results.c.subject.in_(subjects.union_all(corpus)),
        results.c.signature.in_(drawing.signatures),
    )
    return {
        "drawing": drawing.model_dump(mode="json"),
        "other_study": drawing.other_study,
        "results": list(connection.scalars(used.order_by(results.c.id))),
        "results_seen": pin.results_seen,
        "superseded": None,
    }


def _advance(connection: Connection, key: str, version: int, **values: Any) -> None:
    unchanged = update(findings).filter_by(id=key, version=version)
    if not connection.execute(
        unchanged.values(version=version + 1, updated_at=now(), **values)
    ).rowcount:
        raise EditConflictError.of("finding")


def _require_author(user: User, finding: Finding) -> None:
    if not user.owns(finding.author.id):
        raise ForbiddenError(f"Only {finding.author.name}, its author, can do that to the finding.")


def _require_other_than_author(connection: Connection, user: User, finding: Finding) -> None:
    if user.id == finding.author.id:
        alone = " There are no accounts yet; set them up on the Team page." * user.is_local
        raise ForbiddenError(f"Someone other than its author must review a finding.{alone}")
    first = connection.scalar(select(users.c.id).order_by(users.c.created_at).limit(1))
    if finding.author.id == LOCAL.id and (user.owns(LOCAL.id) or user.id == first):
        raise ForbiddenError(
            "This finding was submitted before there were accounts, so it may be your own. Ask a "
            "member to review it, or have its author take it back and submit it under their name."
        )


def _relatives(connection: Connection) -> _Relatives:
    revised = select(findings.alias().c.replaces)
    related = (
        select(*findings.c["id", "claim", "status", "replaces"])
        .join(studies, studies.c.id == findings.c.study)
        .where(studies.c.deleted_at.is_(None))
        .where(findings.c.replaces.is_not(None) | findings.c.id.in_(revised))
        .order_by(findings.c.status == "approved", findings.c.created_at)
    )
    rows = {row.id: row for row in connection.execute(related)}
    found: _Relatives = {key: {} for key in rows}
    for row in rows.values():  # in this order, the revision that counts is written last
        earlier = rows.get(row.replaces)
        if earlier:
            found[row.id]["original"] = RelatedFinding.model_validate(earlier)
        while earlier and row.status != "withdrawn":
            found[earlier.id]["revision"] = RelatedFinding.model_validate(row)
            earlier = rows.get(earlier.replaces)
    return found


def _fields(row: Row[Any], known: dict[str, Person], relatives: _Relatives) -> dict[str, Any]:
    named = {"author": known[row.author], "reviewer": known.get(row.reviewer)}
    return {**row._mapping, **named, **relatives.get(row.id, {})}
