"""Answers about a study's results are kept until the study changes."""

import re
from collections.abc import Hashable

import anyio
from cachetools import LRUCache
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biasline.domain.errors import BiaslineError
from biasline.store.db.engine import Store
from biasline.store.studies.runs import study_revision

MEMORY = 64_000_000

# Only a route that reads nothing but its study, and the `other` of a comparison, may be here.
_ROUTES = re.compile(
    r"/api/v1/(?:studies/([\w-]+)/(?:results|bands|overview|correlations|comparison)"
    r"|runs/([\w-]+)/(?:series|phases|onsets))"
)
_ROOM = 2_000  # that an answer takes besides its body


class ResponseCache:
    """Whatever changes a study raises its revision in the same transaction.

    The revision is read before the answer, so that an answer is never older than its key says.
    """

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store
        self._kept: LRUCache[Hashable, list[Message]] = LRUCache(MEMORY, _size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        match = scope.get("method") == "GET" and _ROUTES.fullmatch(scope["path"])
        key = match and await anyio.to_thread.run_sync(self._key, scope, match[1] or match[2])
        if not key:
            await self.app(scope, receive, send)
            return
        if (messages := self._kept.get(key)) is None:
            messages = await self._answer(scope, receive, send)
            if messages[0]["status"] == 200 and _size(messages) <= MEMORY / 4:
                self._kept[key] = messages
            return
        for message in messages:
            await send(_copy(message))

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> list[Message]:
        messages = []

        async def noting(message: Message) -> None:
            messages.append(_copy(message))
            await send(message)

        await self.app(scope, receive, noting)
        return messages

    def _key(self, scope: Scope, subject: str) -> Hashable:
        """None where the route is to say what is wrong."""
        request = HTTPConnection(scope)
        subjects = [subject, *request.query_params.getlist("other")[-1:]]
        try:
            with self.store.read() as connection:
                revisions = tuple(study_revision(connection, each) for each in subjects)
        except BiaslineError:
            return None
        asked = scope["path"], scope["query_string"], request.headers.get("accept-encoding")
        return None if None in revisions or len(str(asked)) > _ROOM else (asked, revisions)


def _size(messages: list[Message]) -> int:
    return _ROOM + sum(len(message.get("body", b"")) for message in messages)


def _copy(message: Message) -> Message:
    """Outer layers add their headers in place."""
    return {**message, "headers": [*message["headers"]]} if "headers" in message else message
