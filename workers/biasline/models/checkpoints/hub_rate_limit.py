"""Waiting when the model hub says that it has had too many requests."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, TypeVar

from huggingface_hub import get_session
from huggingface_hub.utils._http import parse_ratelimit_headers

from biasline.domain.errors import ThrottledError
from biasline.domain.formatting import duration

T = TypeVar("T")

WAIT_LIMIT = 15 * 60
"""Seconds in all for one request. The hub counts requests over five minutes."""


class HubThrottledError(ThrottledError):
    passing = True


class _TooManyRequestsError(Exception):
    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds


@dataclass
class Throttle:
    """Once a request has been given up, no more are made."""

    refusal: str | None = None

    def request(self, name: str, send: Callable[[], T], on_wait: Callable[[str], object]) -> T:
        """`send` is called again after each wait. `name` says what it asks for."""
        waited, attempts = 0.0, count()
        while not self.refusal:
            try:
                with _raising():
                    return send()
            except _TooManyRequestsError as error:
                told = error.seconds
            seconds = min(2 ** next(attempts), 60) if told is None else max(told, 1)
            if (waited := waited + seconds) > WAIT_LIMIT:
                self.refusal = "later" if told is None else f"in {duration(seconds)}"
            else:
                on_wait(f"The hub limits requests, so {name} waits for {duration(seconds)}")
                time.sleep(seconds)
        raise HubThrottledError(
            f"The hub limits requests for longer than the {WAIT_LIMIT // 60} minutes that Biasline "
            f"waits, so {name} was not fetched, though nothing is wrong with it; try again "
            f"{self.refusal}."
        )


@contextmanager
def _raising() -> Iterator[None]:
    """The library gives up at once on some requests, and on others waits with no limit."""

    def look(response: Any) -> None:
        seconds = _asked_wait(response.headers) if response.status_code in (429, 503) else None
        if response.status_code == 429 or seconds is not None:
            raise _TooManyRequestsError(seconds)

    hooks = get_session().event_hooks["response"]
    hooks.append(look)
    try:
        yield
    finally:
        hooks.remove(look)


def _asked_wait(headers: Any) -> float | None:
    """`Retry-After` gives seconds or a date (RFC 9110, 10.2.3); the hub also has `RateLimit`."""
    after = headers.get("Retry-After", "").strip()
    if after.isdecimal():
        return int(after[:12])
    with suppress(ValueError):
        return float(parsedate_to_datetime(after).timestamp() - time.time())
    limit = parse_ratelimit_headers(headers)
    return limit.reset_in_seconds if limit and not limit.remaining else None
