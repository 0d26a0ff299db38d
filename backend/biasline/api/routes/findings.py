"""Findings. The server draws each one's chart from the stored results; no client supplies it."""

from typing import Annotated

from fastapi import APIRouter, Query

from biasline.api.dependencies import Context, Me, Paging, Services, Writing
from biasline.api.snapshots import flag_superseded, pin
from biasline.domain.errors import InputError
from biasline.domain.responses import Page
from biasline.domain.team.review import (
    Decision,
    Finding,
    FindingChange,
    FindingRequest,
    FindingStatus,
    FindingSummary,
)
from biasline.store.team import findings

router = APIRouter(prefix="/findings", tags=["review"])


@router.get("")
def list_findings(
    services: Context,
    paging: Paging,
    status: Annotated[list[FindingStatus], Query(default_factory=list)],
    study: str | None = None,
) -> Page[FindingSummary]:
    def read() -> Page[FindingSummary]:
        with services.store.read() as connection:
            return findings.page_findings(connection, study, status, paging.limit, paging.offset)

    page = read()
    return read() if flag_superseded(services, [f.id for f in page.items]) else page


@router.post("", status_code=201)
def create_finding(request: FindingRequest, user: Me, services: Context) -> Finding:
    """A draft, with the chart as it is now."""
    pinned = pin(services, request.place)
    with services.store.write() as connection:
        return findings.add_finding(connection, user, request, pinned)


@router.get("/{finding}")
def get_finding(finding: str, services: Context) -> Finding:
    return checked_finding(services, finding)


@router.patch("/{finding}")
def edit_finding(finding: str, change: FindingChange, user: Me, services: Context) -> Finding:
    """Only by its author, and only while it is a draft or changes are requested."""
    place = _stored(services, finding).place
    if change.place and change.place.study != place.study:
        raise InputError("A finding stays with its study; make a new one for another.")
    wanted = change.place or (place if change.redraw else None)
    pinned = pin(services, wanted) if wanted else None
    with services.store.write() as connection:
        return findings.edit_finding(connection, user, finding, change, pinned)


@router.post("/{finding}/decisions")
def decide(finding: str, decision: Decision, user: Me, connection: Writing) -> Finding:
    """The author submits, recalls or withdraws; anyone else approves or requests changes."""
    return findings.decide(connection, user, finding, decision)


def checked_finding(services: Services, finding: str) -> Finding:
    stored = _stored(services, finding)
    return _stored(services, finding) if flag_superseded(services, [finding]) else stored


def _stored(services: Services, finding: str) -> Finding:
    with services.store.read() as connection:
        return findings.get_finding(connection, finding)
