"""Checking a password, no more often than a person would try one."""

import math
import threading
from datetime import timedelta

from sqlalchemy import and_, delete, insert, select

from biasline.domain.errors import ThrottledError, UnauthorisedError
from biasline.domain.formatting import plural
from biasline.domain.team.accounts import PASSWORD_LENGTHS, User, handle
from biasline.store.db.engine import Store
from biasline.store.db.tables import now
from biasline.store.db.team_tables import login_attempts, users
from biasline.store.team.accounts import is_password
from biasline.store.team.credentials import fingerprint

WINDOW = timedelta(minutes=15)
# A stranger who guesses from one address must not thereby lock the owner out.
FOR_NAME_AND_ADDRESS, FOR_ADDRESS, FOR_NAME = 5, 30, 100

_COUNTING = threading.Lock()
_HASHING = threading.Semaphore(2)  # each check takes 64 MB


def check_login(store: Store, name: str, password: str, address: str) -> User:
    """An attempt is counted before it is checked, so that many at once gain nothing."""
    tried = login_attempts.c
    same_name, same_address = tried.name == fingerprint(handle(name)), tried.address == address
    limits = (
        (and_(same_name, same_address), FOR_NAME_AND_ADDRESS),
        (same_address, FOR_ADDRESS),
        (same_name, FOR_NAME),
    )
    with _COUNTING, store.write() as connection:
        connection.execute(delete(login_attempts).where(tried.time < now() - WINDOW))
        for condition, most in limits:
            times = connection.scalars(
                select(tried.time).where(condition).order_by(tried.time)
            ).all()
            if len(times) >= most:
                minutes = math.ceil((times[-most] + WINDOW - now()).total_seconds() / 60)
                raise ThrottledError(
                    f"Too many wrong passwords; try again in {plural(minutes, 'minute')}."
                )
        attempt = {"name": fingerprint(handle(name)), "address": address, "time": now()}
        connection.execute(insert(login_attempts).values(attempt))
        wanted = handle(name) if handle(name).isprintable() else ""
        row = connection.execute(select(users).filter_by(handle=wanted)).first()
    with _HASHING:
        right = is_password(password[: PASSWORD_LENGTHS[1] + 1], row.password if row else None)
    if not right:
        raise UnauthorisedError("The name or the password is wrong.")
    with store.write() as connection:
        connection.execute(delete(login_attempts).where(same_name, same_address))
    user = User.model_validate(row)
    if user.disabled:
        raise UnauthorisedError("This account is disabled; ask an admin to enable it.")
    return user
