"""Findings. The server draws each one's chart from the stored results; no client supplies it."""

from typing import Annotated

from fastapi import APIRouter, Query

from biasline.api.context import Context, Me, Paging, Services, TheCaller, Writing
from biasline.api.drawings import flag_superseded, pin, while_drawing
from biasline.api.gate import Caller
from biasline.domain.errors import InputError
from biasline.domain.resources import Page
from biasline.domain.review import (
    Decision,
    Finding,
    FindingChange,
    FindingRequest,
    FindingStatus,
    FindingSummary,
)
from biasline.store import findings

router = APIRouter(prefix="/findings", tags=["review"])


@router.get("")
async def list_findings(
    caller: TheCaller,
    services: Context,
    paging: Paging,
    status: Annotated[list[FindingStatus], Query(default_factory=list)],
    study: str | None = None,
) -> Page[FindingSummary]:
    def read() -> Page[FindingSummary]:
        with services.store.read() as connection:
            return findings.page_findings(connection, study, status, paging.limit, paging.offset)

    def checked() -> Page[FindingSummary]:
        page = read()
        return read() if flag_superseded(services, caller, [f.id for f in page.items]) else page

    return await while_drawing(services, checked)


@router.post("", status_code=201)
async def create_finding(request: FindingRequest, caller: TheCaller, services: Context) -> Finding:
    """A draft, with the chart as it is now."""

    def create() -> Finding:
        pinned = pin(services, caller, request.place)
        with services.store.write() as connection:
            return findings.add_finding(connection, caller.user, request, pinned)

    return await while_drawing(services, create)


@router.get("/{finding}")
async def get_finding(finding: str, caller: TheCaller, services: Context) -> Finding:
    return await while_drawing(services, lambda: checked_finding(services, caller, finding))


@router.patch("/{finding}")
async def edit_finding(
    finding: str, change: FindingChange, caller: TheCaller, services: Context
) -> Finding:
    """Only by its author, and only while it is a draft or changes are requested."""

    def edit() -> Finding:
        place = _stored(services, finding).place
        if change.place and change.place.study != place.study:
            raise InputError("A finding stays with its study; make a new one for another.")
        wanted = change.place or (place if change.redraw else None)
        pinned = pin(services, caller, wanted) if wanted else None
        with services.store.write() as connection:
            return findings.edit_finding(connection, caller.user, finding, change, pinned)

    return await while_drawing(services, edit)


@router.post("/{finding}/decisions")
def decide(finding: str, decision: Decision, user: Me, connection: Writing) -> Finding:
    """The author submits, recalls or withdraws; anyone else approves or requests changes."""
    return findings.decide(connection, user, finding, decision)


def checked_finding(services: Services, caller: Caller, finding: str) -> Finding:
    stored = _stored(services, finding)
    return _stored(services, finding) if flag_superseded(services, caller, [finding]) else stored


def _stored(services: Services, finding: str) -> Finding:
    with services.store.read() as connection:
        return findings.get_finding(connection, finding)
