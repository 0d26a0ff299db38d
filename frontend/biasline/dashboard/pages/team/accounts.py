"""One's own account, and for admins the team's."""

from collections.abc import Mapping
from typing import Any

from dash import html

from biasline.client import Client
from biasline.dashboard.components.elements import action, badge, plain_table
from biasline.dashboard.components.forms import Field, form_button
from biasline.dashboard.components.review import section, when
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
    none = html.P("None. The command line, the logger and scripts need one.", className="blank")
    head = [
        html.Div([html.H1(user.name), badge(user.role)], className="title"),
        html.Div([password, action("Sign out", "sign-out")], className="cluster"),
    ]
    return [
        html.Header(head, className="page-head"),
        section(
            "API tokens",
            plain_table(("For", "Made", "Last used", ""), tokens) if tokens else none,
            token,
        ),
        section("Sessions", plain_table(("Where", "Signed in", "Last used", ""), sessions)),
    ]


def team(client: Client, _: Mapping[str, str]) -> list[Any]:
    users, head = client.users(), html.Header(html.H1("Team"), className="page-head")
    if not users:
        start = form_button(
            "Create the first account",
            "POST /invitations",
            look="button primary",
            body={},
            go="{path}",
        )
        text = (
            "There are no accounts, so nobody signs in and the server opens only on this machine. "
            "The first account is an admin's and turns login on; all that is here stays."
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
        section("Accounts", plain_table(("Name", "Role", ""), map(_user, users)), invite),
        section("Unused links", plain_table(("For", "Expires", ""), invitations))
        if invitations
        else None,
    ]


def _credential(credential: Credential) -> list[Any]:
    revoke = form_button("Revoke", f"DELETE /me/credentials/{credential.id}", look="tool")
    state = badge("this browser", "teal") if credential.current else revoke
    return [
        credential.name,
        when(credential.created_at),
        when(credential.used_at),
        html.Div(state, className="tools"),
    ]


def _user(user: User) -> list[Any]:
    route = f"PATCH /users/{user.id}"
    role = Field("role", "Role", "select", user.role, _ROLES)
    ends = "Their sessions and tokens end at once. What they wrote stays."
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
        form_button("Enable", route, look="tool", body={"disabled": False})
        if user.disabled
        else form_button(
            "Disable",
            route,
            look="tool",
            title=f"Disable {user.name}?",
            text=ends,
            body={"disabled": True},
            submit="Disable",
        ),
    ]
    return [
        user.name,
        "disabled" if user.disabled else user.role,
        html.Div(tools, className="tools"),
    ]


def _invitation(invitation: Invitation) -> list[Any]:
    purpose = (
        f"{invitation.user_name}'s password" if invitation.user_name else f"A new {invitation.role}"
    )
    withdraw = form_button("Withdraw", f"DELETE /invitations/{invitation.id}", look="tool")
    return [purpose, when(invitation.expires_at), html.Div(withdraw, className="tools")]
