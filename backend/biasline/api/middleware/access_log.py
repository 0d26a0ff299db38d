"""One line of the log for each request. Queries and invitations' secrets stay out of it."""

import logging
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biasline.api.middleware.auth import PROBES
from biasline.domain.logging import log


class AccessLog:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status, state = time.monotonic(), 0, scope.setdefault("state", {})

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting)
        finally:
            caller, client = state.get("caller"), scope.get("client")
            log.log(
                logging.DEBUG if scope["path"] in PROBES else logging.INFO,
                "A request was answered.",
                method=scope["method"],
                path=re.sub(r"(?s)(/join/).+", r"\1…", scope["path"])[:300],
                status=status,
                ms=round(1000 * (time.monotonic() - started)),
                user=caller and caller.user.name,
                address=client and client[0],
            )
