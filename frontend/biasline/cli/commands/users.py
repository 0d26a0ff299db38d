"""`biasline users`: accounts, managed in the store itself by whoever runs the server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from biasline.cli.options import Json
from biasline.cli.output import err, out, print_json, print_table
from biasline.domain.errors import InputError, unknown_name

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from biasline.domain.team.accounts import Role, User

app = typer.Typer(help="Manage accounts, on the server's machine. The first one turns login on.")

Name = Annotated[str, Argument(help="Shown beside their comments, and used to sign in.")]
RoleName = Annotated[str | None, Option("--role", metavar="viewer|member|admin")]
FromStdin = Annotated[
    bool, Option("--password-stdin", help="Read the password from standard input.")
]


@app.command()
def add(
    name: Name, role: RoleName = None, password_stdin: FromStdin = False, json: Json = False
) -> None:
    """Make an account: by default an admin's if it is the first, and else a member's."""
    from biasline.domain.team.accounts import checked_name
    from biasline.store.team import accounts
    from biasline.store.team.audit_log import OPERATOR

    chosen, name = _role(role), checked_name(name)
    password_hash = accounts.hash_password(_password(password_stdin))
    with _writing() as connection:
        is_first = not accounts.has_accounts(connection)
        chosen = chosen or ("admin" if is_first else "member")
        user = accounts.add_user(connection, OPERATOR.id, name, chosen, password_hash)
    _show(user, json)
    if is_first:
        err.print("Login is now on. Commands need BIASLINE_TOKEN; see `biasline users token`.")


@app.command("list")
def list_(json: Json = False) -> None:
    """Show every account."""
    from biasline.store.team.accounts import list_users

    with _writing() as connection:
        users = list_users(connection)
    if json:
        print_json([user.model_dump() for user in users])
    else:
        rows = ([user.name, user.role, "disabled" * user.disabled] for user in users)
        print_table("Accounts", ["name", "role", ""], rows)


@app.command("set")
def set_(
    name: Name,
    role: RoleName = None,
    disabled: Annotated[
        bool | None, Option("--disable/--enable", help="Lock them out, or let them in.")
    ] = None,
    password: Annotated[bool, Option("--password", help="Ask for a new password.")] = False,
    password_stdin: FromStdin = False,
    json: Json = False,
) -> None:
    """Change an account's role or password, or disable it."""
    from biasline.domain.team.accounts import UserChange
    from biasline.store.team import accounts
    from biasline.store.team.audit_log import OPERATOR

    change = UserChange(role=_role(role), disabled=disabled)
    new = accounts.hash_password(_password(password_stdin)) if password or password_stdin else None
    with _writing() as connection:
        key = accounts.user_named(connection, name).id
        user = accounts.change_user(connection, OPERATOR.id, key, change)
        if new:
            accounts.set_password(connection, OPERATOR.id, key, new)
    _show(user, json)


@app.command()
def token(name: Name, json: Json = False) -> None:
    """Print a new API token of an account, for BIASLINE_TOKEN."""
    from biasline.store.team import accounts, credentials
    from biasline.store.team.audit_log import OPERATOR, record

    with _writing() as connection:
        user = accounts.user_named(connection, name)
        made = credentials.issue(connection, user.id, "token", "Made on the server's machine")
        record(
            connection,
            OPERATOR.id,
            "token.made",
            f"made an API token for {user.name}",
            subject=made.id,
        )
    print_json(made.model_dump(mode="json")) if json else print(made.secret)


@contextmanager
def _writing() -> Iterator["Connection"]:
    from biasline.domain.settings import load_settings
    from biasline.store.db.migrate import open_store

    store = open_store(load_settings())
    try:
        with store.write() as connection:
            yield connection
    finally:
        store.close()


def _role(name: str | None) -> "Role | None":
    from biasline.domain.team.accounts import ROLES

    if name is not None and name not in ROLES:
        raise InputError(unknown_name("role", name, ROLES))
    return next((role for role in ROLES if role == name), None)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if not sys.stdin.isatty():
        raise InputError("There is no terminal to ask for the password; give --password-stdin.")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


def _show(user: "User", as_json: bool) -> None:

    if as_json:
        print_json(user.model_dump())
    else:
        out.print(f"{user.name} has the role {user.role}{', and is disabled' * user.disabled}.")
