"""People, their roles, and the credentials by which they are known."""

import unicodedata
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from biasline.domain.errors import InputError
from biasline.domain.schema import Schema, StrictSchema

Role = Literal["viewer", "member", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that the one before it may."""

PASSWORD_LENGTHS = (8, 1_000)
USER_NAME_LIMIT = 60


class User(Schema):
    id: str
    name: str
    role: Role
    disabled: bool = False

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def owns(self, author: str) -> bool:
        """What was written before there were accounts passes to the admins."""
        return author == self.id or (author == LOCAL.id and self.may("admin"))

    @property
    def is_local(self) -> bool:
        return self.id == LOCAL.id


LOCAL = User(id="local", name="Local user", role="admin")
"""Whoever uses a server that has no accounts."""


def checked_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= USER_NAME_LIMIT or not name.isprintable():
        raise InputError(f"A name needs 1 to {USER_NAME_LIMIT} visible characters.")
    if handle(name) == handle(LOCAL.name):
        raise InputError(
            f"{name!r} stands for work from before there were accounts; choose another."
        )
    return name


def handle(name: str) -> str:
    """What makes two names the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def checked_password(password: str) -> str:
    shortest, longest = PASSWORD_LENGTHS
    if not shortest <= len(password) <= longest:
        raise InputError(f"A password needs {shortest} to {longest:,} characters.")
    return password


def _label(text: str) -> str:
    if not text.strip() or len(text) > USER_NAME_LIMIT or not text.isprintable():
        raise ValueError(f"A token's name needs 1 to {USER_NAME_LIMIT} visible characters.")
    return text.strip()


class Credential(Schema):
    """A browser's session or an API token. Only a hash of its secret is kept."""

    id: str
    kind: Literal["session", "token"]
    name: str
    created_at: datetime
    used_at: datetime
    expires_at: datetime | None
    current: bool = Field(False, description="It is the one that made this request.")


class NewToken(Credential):
    secret: str = Field(description="Shown this once.")


class Invitation(Schema):
    id: str
    role: Role
    user_name: str | None = Field(description="Set if it resets this person's password instead.")
    expires_at: datetime


class NewInvitation(Invitation):
    path: str = Field(description="The link, without the server's address. Shown this once.")


class TokenRequest(StrictSchema):
    name: Annotated[str, AfterValidator(_label)]


class PasswordChange(StrictSchema):
    current: str
    new: str


class InvitationRequest(StrictSchema):
    role: Role = "member"
    user: str | None = Field(None, description="Let this person set a new password instead.")


class UserChange(StrictSchema):
    role: Role | None = None
    disabled: bool | None = None
