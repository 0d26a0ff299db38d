"""Sessions, API tokens and invitations. Their secrets are random, so a fast hash is enough."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, delete, insert, or_, select, update

from biasline.domain.errors import ConflictError, DiskFullError, NotFoundError, UnavailableError
from biasline.domain.team.accounts import (
    LOCAL,
    Credential,
    Invitation,
    InvitationRequest,
    NewInvitation,
    NewToken,
    User,
)
from biasline.store.db.engine import Store
from biasline.store.db.tables import new_id, now
from biasline.store.db.team_tables import credentials, invitations, users
from biasline.store.team.accounts import add_user, get_user, has_accounts, set_password
from biasline.store.team.audit_log import record

SESSION_LIFE = timedelta(days=30)
INVITATION_LIFE = timedelta(days=7)
_NOTE_USE_EVERY = timedelta(minutes=10)
_FOR_FIRST_ACCOUNT = invitations.c.author == LOCAL.id
_INVITATIONS = (
    select(invitations, users.c.name.label("user_name"))
    .outerjoin(users)
    .where(~(_FOR_FIRST_ACCOUNT & select(users.alias().c.id).exists()))
    .where(users.c.disabled.is_not(True))
)


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    connection: Connection, user: str, kind: Literal["session", "token"], name: str
) -> NewToken:
    connection.execute(delete(credentials).where(credentials.c.expires_at < now()))
    made = NewToken(
        id=new_id(kind),
        kind=kind,
        name=name,
        created_at=now(),
        used_at=now(),
        expires_at=now() + SESSION_LIFE if kind == "session" else None,
        secret=f"bl_{secrets.token_urlsafe(32)}",
    )
    row = made.model_dump(exclude={"current"}) | {"user": user, "secret": fingerprint(made.secret)}
    connection.execute(insert(credentials).values(row))
    return made


def identify(store: Store, secret: str) -> tuple[User, str] | None:
    """Whose secret this is, and the credential's id. None once it is revoked or has expired."""
    query = (
        select(users, credentials.c.id.label("credential"), credentials.c.used_at)
        .join(credentials)
        .where(credentials.c.secret == fingerprint(secret), ~users.c.disabled)
        .where(or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now()))
    )
    with store.read() as connection:
        row = connection.execute(query).first()
    if row and now() - row.used_at > _NOTE_USE_EVERY:
        # Reading must go on where nothing can be written.
        with suppress(DiskFullError, UnavailableError), store.write() as connection:
            connection.execute(
                update(credentials).filter_by(id=row.credential).values(used_at=now())
            )
    return (User.model_validate(row), row.credential) if row else None


def list_credentials(connection: Connection, user: str, current: str | None) -> list[Credential]:
    rows = connection.execute(
        select(credentials).filter_by(user=user).order_by(credentials.c.created_at)
    )
    return [
        Credential.model_validate({**row._mapping, "current": row.id == current})
        for row in rows
        if row.expires_at is None or row.expires_at > now()
    ]


def revoke(connection: Connection, user: str, credential: str) -> None:
    if not connection.execute(delete(credentials).filter_by(user=user, id=credential)).rowcount:
        raise NotFoundError(f"You have no session or token {credential[:80]!r}.")


def invite(connection: Connection, actor: str, request: InvitationRequest) -> NewInvitation:
    """The first account is always an admin's, or nobody could invite the second."""
    user = get_user(connection, request.user) if request.user else None
    if user and user.disabled:
        raise ConflictError(f"{user.name}'s account is disabled; enable it first.")
    role = user.role if user else request.role if has_accounts(connection) else "admin"
    key, secret, until = new_id("invitation"), secrets.token_urlsafe(32), now() + INVITATION_LIFE
    row = {"id": key, "role": role, "user": request.user or None, "expires_at": until}
    connection.execute(insert(invitations).values(secret=fingerprint(secret), author=actor, **row))
    text = f"made a link for {user.name} to set a password" if user else f"invited a new {role}"
    record(connection, actor, "invitation.made", text, subject=key)
    name = user.name if user else None
    return NewInvitation(
        id=key, role=role, user_name=name, expires_at=until, path=f"/join/{secret}"
    )


def list_invitations(connection: Connection) -> list[Invitation]:
    waiting = _INVITATIONS.where(invitations.c.expires_at > now()).order_by(
        invitations.c.expires_at
    )
    return [Invitation.model_validate(row) for row in connection.execute(waiting)]


def withdraw_invitation(connection: Connection, actor: str, invitation: str) -> None:
    if not connection.execute(delete(invitations).filter_by(id=invitation)).rowcount:
        raise NotFoundError(f"There is no invitation {invitation[:80]!r}.")
    record(connection, actor, "invitation.withdrawn", "withdrew an invitation", subject=invitation)


def find_invitation(connection: Connection, secret: str) -> tuple[Invitation, str | None]:
    """It, and the account whose password it resets."""
    found = _INVITATIONS.where(invitations.c.secret == fingerprint(secret))
    row = connection.execute(found.where(invitations.c.expires_at > now())).first()
    if row is None:
        raise _spent()
    return Invitation.model_validate(row), row.user


def accept(connection: Connection, secret: str, name: str, password_hash: str) -> User:
    """An invitation works once, and of those for the first account only one works."""
    invitation, user = find_invitation(connection, secret)
    spent = delete(invitations).where((invitations.c.id == invitation.id) | _FOR_FIRST_ACCOUNT)
    if invitation.id not in connection.scalars(spent.returning(invitations.c.id)).all():
        raise _spent()
    if user is None:
        return add_user(connection, None, name, invitation.role, password_hash)
    set_password(connection, user, user, password_hash)
    return get_user(connection, user)


def _spent() -> NotFoundError:
    return NotFoundError(
        "This link no longer works: it was used or withdrawn, it has expired, or its account is "
        "disabled. Ask an admin for a new one."
    )
