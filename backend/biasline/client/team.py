"""The client's methods for accounts, threads, findings and reports."""

from collections.abc import Iterator, Sequence

from biasline.client.transport import Transport, path_of
from biasline.domain.operations import Freed, Pruning
from biasline.domain.responses import Page
from biasline.domain.studies.study import Study
from biasline.domain.team.accounts import (
    Credential,
    Invitation,
    InvitationRequest,
    NewInvitation,
    NewToken,
    User,
    UserChange,
)
from biasline.domain.team.review import (
    Activity,
    Comment,
    CommentChange,
    Decision,
    Finding,
    FindingChange,
    FindingRequest,
    FindingStatus,
    FindingSummary,
    Methods,
    Place,
    StudyChange,
    Thread,
    ThreadRequest,
)


class TeamRoutes:
    _http: Transport

    def me(self) -> User:
        return self._http.get(User, "/me")

    def change_password(self, current: str, new: str) -> None:
        self._http.do("PUT", "/me/password", json={"current": current, "new": new})

    def credentials(self) -> list[Credential]:
        return self._http.get(list[Credential], "/me/credentials")

    def create_token(self, name: str) -> NewToken:
        return self._http.call(NewToken, "POST", "/me/credentials", {}, json={"name": name})

    def revoke(self, credential: str) -> None:
        self._http.do("DELETE", path_of("me/credentials", credential))

    def users(self) -> list[User]:
        return self._http.get(list[User], "/users")

    def change_user(self, user: str, change: UserChange) -> User:
        return self._http.send(User, "PATCH", path_of("users", user), change)

    def invitations(self) -> list[Invitation]:
        return self._http.get(list[Invitation], "/invitations")

    def invite(self, request: InvitationRequest) -> NewInvitation:
        return self._http.send(NewInvitation, "POST", "/invitations", request)

    def withdraw_invitation(self, invitation: str) -> None:
        self._http.do("DELETE", path_of("invitations", invitation))

    def change_study(self, study: str, change: StudyChange) -> Study:
        return self._http.send(Study, "PATCH", path_of("studies", study), change)

    def delete_study(self, study: str) -> None:
        self._http.do("DELETE", path_of("studies", study))

    def restore_study(self, study: str) -> Study:
        return self._http.call(Study, "POST", path_of("studies", study, "restore"), {})

    def threads(
        self,
        study: str | None = None,
        unread: bool = False,
        resolved: bool | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> Page[Thread]:
        filters = {"study": study, "unread": unread, "resolved": resolved}
        return self._http.get(Page[Thread], "/threads", limit=limit, offset=offset, **filters)

    def thread(self, thread: str) -> Thread:
        return self._http.get(Thread, path_of("threads", thread))

    def start_thread(self, request: ThreadRequest) -> Thread:
        return self._http.send(Thread, "POST", "/threads", request)

    def reply(self, thread: str, body: str) -> Thread:
        path = path_of("threads", thread, "comments")
        return self._http.call(Thread, "POST", path, {}, json={"body": body})

    def resolve(self, thread: str, resolved: bool = True) -> Thread:
        path = path_of("threads", thread)
        return self._http.call(Thread, "PATCH", path, {}, json={"resolved": resolved})

    def edit_comment(self, comment: int, change: CommentChange) -> Comment:
        return self._http.send(Comment, "PATCH", path_of("comments", str(comment)), change)

    def remove_comment(self, comment: int) -> None:
        self._http.do("DELETE", path_of("comments", str(comment)))

    def mark_read(self, thread: Thread) -> None:
        """Up to the last comment that `thread` holds."""
        last = max((comment.id for comment in thread.comments), default=0)
        self._http.do("PUT", path_of("me/reads", thread.id), {"comment": last})

    def findings(
        self,
        study: str | None = None,
        statuses: Sequence[FindingStatus] = (),
        limit: int = 100,
        offset: int = 0,
    ) -> Page[FindingSummary]:
        query = {"study": study, "status": list(statuses), "limit": limit, "offset": offset}
        return self._http.get(Page[FindingSummary], "/findings", **query)

    def finding(self, finding: str) -> Finding:
        return self._http.get(Finding, path_of("findings", finding))

    def create_finding(self, request: FindingRequest) -> Finding:
        return self._http.send(Finding, "POST", "/findings", request)

    def edit_finding(self, finding: str, change: FindingChange) -> Finding:
        return self._http.send(Finding, "PATCH", path_of("findings", finding), change)

    def decide(self, finding: str, decision: Decision) -> Finding:
        return self._http.send(Finding, "POST", path_of("findings", finding, "decisions"), decision)

    def activity(
        self,
        study: str | None = None,
        subject: str | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> Page[Activity]:
        query = {"study": study, "subject": subject, "limit": limit, "offset": offset}
        return self._http.get(Page[Activity], "/activity", **query)

    def report(
        self,
        study: str | None = None,
        findings: Sequence[str] = (),
        arm: str | None = None,
        approved: str | None = None,
    ) -> Iterator[bytes]:
        """One HTML file: of a study's arm, of some findings, or of those that are `approved` in
        a study or in `all`."""
        query = {"study": study, "finding": list(findings), "approved": approved}
        query |= {"arm": arm} if arm else {}
        with self._http.open("GET", "/report", query) as response:
            yield from response.iter_bytes()

    def methods(self, place: Place) -> Methods:
        """Of the chart that `place` names, or else of the study's report."""
        return self._http.get(Methods, "/methods", **place.model_dump())

    def prune(self, study: str, keep: int) -> Freed:
        return self._http.send(
            Freed, "POST", path_of("studies", study, "prune"), Pruning(keep=keep)
        )
