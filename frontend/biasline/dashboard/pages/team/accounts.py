"""One's own account, and for admins the team's."""

from collections.abc import Mapping
from typing import Any

from dash import html

from biasline.client import Client
from biasline.dashboard.components.elements import action, badge
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.review import entries, entry, section, when
from biasline.domain.team.accounts import Credential, Invitation, User

_ROLES = {
    "member": "Member: also trains, uploads, comments and reviews",
    "viewer": "Viewer: reads and downloads everything",
    "admin": "Admin: also manages accounts",
}
_LINK = "Send this link. It works once, for seven days, and is not shown again."


def account(client: Client, query: Mapping[str, str]) -> list[Any]:
    user = client.me()
    if user.is_local:
        return team(client, query)
    password = form_button(
        "Change password",
        "PUT /me/password",
        Field("current", "Current password", "password"),
        Field("new", "New password", "password"),
        look="button",
        submit="Change",
        after="Your password is changed, and your other sessions have ended.",
    )
    token = form_button(
        "New token",
        "POST /me/credentials",
        Field("name", "What is it for?"),
        look="button small",
        submit="Make it",
        reveal="secret",
        after="Set BIASLINE_TOKEN to this. It has your role, and is not shown again.",
    )
    credentials = client.credentials()
    tokens, sessions = (
        [_credential(c) for c in credentials if c.kind == kind] for kind in ("token", "session")
    )
    none = html.P("No tokens yet. The command line and your scripts need one.", className="blank")
    head = [
        html.Div([html.H1(user.name), badge(user.role)], className="title"),
        html.Div([password, action("Sign out", "sign-out")], className="cluster"),
    ]
    return [
        html.Header(head, className="page-head"),
        section("API tokens", entries(tokens) if tokens else none, token),
        section("Where you are signed in", entries(sessions)) if sessions else None,
    ]


def team(client: Client, _: Mapping[str, str]) -> list[Any]:
    users = sorted(client.users(), key=lambda user: user.disabled)
    head = html.Header(html.H1("Team"), className="page-head")
    if not users:
        start = form_button(
            "Create the first account",
            "POST /invitations",
            look="button primary",
            body={},
            go="{path}",
        )
        text = (
            "This server has no accounts, so it opens only on this machine. Creating the first "
            "account turns on signing in and makes you an admin. All your studies stay."
        )
        return [head, html.Div([html.P(text), start], className="card blank")]
    invite = form_button(
        "Invite someone",
        "POST /invitations",
        Field("role", "Role", "select", "member", _ROLES),
        look="button small primary",
        submit="Make a link",
        reveal="path",
        after=_LINK,
    )
    invitations = [_invitation(each) for each in client.invitations()]
    return [
        head,
        section("Accounts", entries(map(_user, users)), invite),
        section("Unused links", entries(invitations)) if invitations else None,
    ]


def _credential(credential: Credential) -> Any:
    revoke = form_button("Revoke", f"DELETE /me/credentials/{credential.id}", look="tool")
    made = "Made " if credential.kind == "token" else "Signed in "
    facts = [
        html.Span([made, when(credential.created_at)]),
        html.Span(["last used ", when(credential.used_at)]),
    ]
    state = badge("this browser", "teal") if credential.current else revoke
    return entry(credential.name, facts, state, key=credential.id)


def _user(user: User) -> Any:
    route = f"PATCH /users/{user.id}"
    if user.disabled:
        enable = form_button("Enable", route, look="tool", body={"disabled": False})
        return entry(user.name, ["Disabled: cannot sign in"], enable, key=user.id)
    role = Field("role", "Role", "select", user.role, _ROLES)
    tools = [
        form_button(
            "Change role", route, role, look="tool", title=f"{user.name}'s role", submit="Save"
        ),
        form_button(
            "Password link",
            "POST /invitations",
            look="tool",
            title=f"A new password for {user.name}",
            body={"user": user.id},
            reveal="path",
            after=_LINK,
        ),
        form_button(
            "Disable",
            route,
            look="tool",
            title=f"Disable {user.name}?",
            text="Their sessions, tokens and password links end at once. What they wrote stays.",
            body={"disabled": True},
            submit="Disable",
        ),
    ]
    return entry(user.name, [user.role.capitalize()], *tools, key=user.id)


def _invitation(invitation: Invitation) -> Any:
    purpose = (
        f"A new password for {invitation.user_name}"
        if invitation.user_name
        else f"An invitation for a new {invitation.role}"
    )
    withdraw = form_button("Withdraw", f"DELETE /invitations/{invitation.id}", look="tool")
    expires = html.Span(["Expires ", when(invitation.expires_at)])
    return entry(purpose, [expires], withdraw, key=invitation.id)
