"""Accounts and their passwords. One is disabled, never deleted, so its work keeps its name."""

import unicodedata
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import Connection, delete, select, update

from biasline.domain.errors import ConflictError, NotFoundError
from biasline.domain.team.accounts import (
    Role,
    User,
    UserChange,
    checked_name,
    checked_password,
    handle,
)
from biasline.store.db.queries import insert_new, row_of
from biasline.store.db.tables import new_id, now
from biasline.store.db.team_tables import credentials, invitations, users
from biasline.store.team.audit_log import record

_ARGON2 = PasswordHash.recommended()


def hash_password(password: str) -> str:
    """Slow on purpose, so call it outside a transaction."""
    return _ARGON2.hash(_encoded(checked_password(password)))


def is_password(password: str, stored: str | None) -> bool:
    """Takes as long with no account as with one."""
    return _ARGON2.verify(_encoded(password), stored or _decoy()) and stored is not None


def has_accounts(connection: Connection) -> bool:
    return connection.scalar(select(users.c.id).limit(1)) is not None


def list_users(connection: Connection) -> list[User]:
    return [
        User.model_validate(r) for r in connection.execute(select(users).order_by(users.c.handle))
    ]


def get_user(connection: Connection, user: str) -> User:
    return User.model_validate(row_of(connection, users, user))


def user_named(connection: Connection, name: str) -> User:
    found = next((u for u in list_users(connection) if handle(u.name) == handle(name)), None)
    if found is None:
        raise NotFoundError(f"There is no account {name[:80]!r}; see `biasline users list`.")
    return found


def add_user(
    connection: Connection, actor: str | None, name: str, role: Role, password_hash: str
) -> User:
    """With no `actor`, the person has made the account themselves, from an invitation."""
    user = User(id=new_id("user"), name=checked_name(name), role=role)
    row = user.model_dump() | {"handle": handle(user.name), "password": password_hash}
    if insert_new(connection, users, created_at=now(), **row) is None:
        raise ConflictError(f"The name {user.name!r} is taken; choose another.")
    text = f"added {user.name} as {role}" if actor else f"joined as {role}"
    record(connection, actor or user.id, "user.added", text, subject=user.id)
    return user


def change_user(connection: Connection, actor: str, key: str, change: UserChange) -> User:
    # Locking the admins keeps two of them from demoting each other at once.
    working = select(users.c.id).filter_by(role="admin", disabled=False).order_by(users.c.id)
    admins = connection.scalars(working.with_for_update()).all()
    before = get_user(connection, key)
    after = before.model_copy(update=change.model_dump(exclude_none=True))
    is_admin = after.role == "admin" and not after.disabled
    if list(admins) == [key] and not is_admin:
        raise ConflictError(f"{before.name} is the only admin; make someone else one first.")
    connection.execute(
        update(users).filter_by(id=key).values(role=after.role, disabled=after.disabled)
    )
    if not is_admin:  # or they could come back through a link of their own
        connection.execute(delete(invitations).filter_by(author=key))
    if after.role != before.role:
        record(connection, actor, "user.role", f"made {after.name} {after.role}", subject=key)
    if after.disabled != before.disabled:
        verb = "disabled" if after.disabled else "enabled"
        for table in (credentials, invitations):
            connection.execute(delete(table).filter_by(user=key))
        record(connection, actor, f"user.{verb}", f"{verb} {after.name}'s account", subject=key)
    return after


def set_password(
    connection: Connection, actor: str, key: str, password_hash: str, keep: str | None = None
) -> None:
    """Ends every session of the account but the one to `keep`. API tokens stay."""
    name = get_user(connection, key).name
    connection.execute(update(users).filter_by(id=key).values(password=password_hash))
    sessions = delete(credentials).filter_by(user=key, kind="session")
    connection.execute(sessions.where(credentials.c.id != (keep or "")))
    connection.execute(delete(invitations).filter_by(user=key))
    record(connection, actor, "user.password", f"set a new password for {name}", subject=key)


def _encoded(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


@cache
def _decoy() -> str:
    return _ARGON2.hash("no such account")
