"""The caller's own account under /me, and everyone's for admins."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from biasline.api.dependencies import Context, Me, Reading, TheCaller, Writing
from biasline.api.routes.login import address_of
from biasline.domain.errors import ConflictError, InputError, UnauthorisedError
from biasline.domain.team.accounts import (
    Credential,
    Invitation,
    InvitationRequest,
    NewInvitation,
    NewToken,
    PasswordChange,
    TokenRequest,
    User,
    UserChange,
)
from biasline.store.team import accounts, comments, credentials
from biasline.store.team.audit_log import record
from biasline.store.team.logins import check_login

router = APIRouter(tags=["accounts"])


@router.get("/me")
def get_me(user: Me) -> User:
    """With no accounts, the id is `local`."""
    return user


@router.put("/me/password", status_code=204)
def change_password(
    change: PasswordChange, caller: TheCaller, services: Context, request: Request
) -> None:
    """Ends your other sessions."""
    user = _with_account(caller.user)
    try:
        check_login(services.store, user.name, change.current, address_of(request))
    except UnauthorisedError:
        raise InputError("The current password is wrong.") from None
    password_hash = accounts.hash_password(change.new)
    with services.store.write() as connection:
        accounts.set_password(connection, user.id, user.id, password_hash, caller.credential)


@router.get("/me/credentials")
def list_credentials(caller: TheCaller, connection: Reading) -> list[Credential]:
    """Your sessions and API tokens."""
    return credentials.list_credentials(connection, caller.user.id, caller.credential)


@router.post("/me/credentials", status_code=201)
def create_token(request: TokenRequest, user: Me, connection: Writing) -> NewToken:
    """An API token, which has your role for as long as you do not revoke it."""
    token = credentials.issue(connection, _with_account(user).id, "token", request.name)
    record(
        connection, user.id, "token.made", f"made the API token “{token.name}”", subject=token.id
    )
    return token


@router.delete("/me/credentials/{credential}", status_code=204)
def revoke_credential(credential: str, user: Me, connection: Writing) -> None:
    credentials.revoke(connection, user.id, credential)
    kind = credential.partition("-")[0]
    record(connection, user.id, f"{kind}.revoked", f"revoked a {kind}", subject=credential)


@router.put("/me/reads/{thread}", status_code=204)
def mark_read(
    thread: str, comment: Annotated[int, Query(ge=0, le=10**15)], user: Me, connection: Writing
) -> None:
    """You have seen the thread up to this comment."""
    comments.mark_read(connection, user, thread, comment)


@router.get("/users")
def list_users(connection: Reading) -> list[User]:
    return accounts.list_users(connection)


@router.patch("/users/{user}")
def change_user(user: str, change: UserChange, admin: Me, connection: Writing) -> User:
    """Disabling an account also revokes its sessions, tokens and password links."""
    return accounts.change_user(connection, admin.id, user, change)


@router.get("/invitations")
def list_invitations(connection: Reading) -> list[Invitation]:
    return credentials.list_invitations(connection)


@router.post("/invitations", status_code=201)
def create_invitation(request: InvitationRequest, admin: Me, connection: Writing) -> NewInvitation:
    """A link that works once, for seven days."""
    return credentials.invite(connection, admin.id, request)


@router.delete("/invitations/{invitation}", status_code=204)
def withdraw_invitation(invitation: str, admin: Me, connection: Writing) -> None:
    credentials.withdraw_invitation(connection, admin.id, invitation)


def _with_account(user: User) -> User:
    if user.is_local:
        raise ConflictError("There are no accounts yet; make one with `biasline users add NAME`.")
    return user
