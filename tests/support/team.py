"""A server with accounts, and people to use it."""

from dataclasses import dataclass

import httpx

from biasline.client import Client
from biasline.domain.team.review import Decision, FindingRequest, Place
from biasline.store.db.engine import Store
from biasline.store.team import accounts, credentials

PASSWORD = "a long enough password"
ROLES = {"student": "member", "supervisor": "member", "guest": "viewer", "root": "admin"}


@dataclass
class Team:
    url: str
    store: Store
    tokens: dict[str, str]

    def client(self, name):
        return Client(self.url, self.tokens[name])

    def http(self, name=None):
        headers = {"Authorization": f"Bearer {self.tokens[name]}"} if name else {}
        return httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)

    def add(self, name, role="member", password_hash=None):
        password_hash = password_hash or accounts.hash_password(PASSWORD)
        with self.store.write() as connection:
            user = accounts.add_user(connection, "operator", name, role, password_hash)
            self.tokens[name] = credentials.issue(connection, user.id, "token", "tests").secret
        return user


def with_accounts(url, store):
    team, password_hash = Team(url, store, {}), accounts.hash_password(PASSWORD)
    for name, role in ROLES.items():
        team.add(name, role, password_hash)
    return team


def draft(
    client, study, claim="Nurse leans female", page="occupations", chart="scatter", view="", **more
):
    place = Place(
        study=study.id,
        page=page,
        chart=chart,
        view=f"x=embedding_bias&{view}" if chart == "scatter" else view,
    )
    return client.create_finding(FindingRequest(place=place, claim=claim, **more))


def decide(client, finding, verdict, note=""):
    return client.decide(finding.id, Decision(verdict=verdict, version=finding.version, note=note))


def approved(team, study, **more):
    author = team.client("student")
    submitted = decide(author, draft(author, study, **more), "submit")
    return decide(team.client("supervisor"), submitted, "approve")
