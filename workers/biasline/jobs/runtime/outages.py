"""Waiting for a database or a blob store that is away."""

import time
from collections.abc import Callable
from typing import TypeVar

from biasline.domain.errors import BiaslineError, UnavailableError
from biasline.domain.logging import log
from biasline.store.db.errors import first_line

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0


def retry_forever(
    action: Callable[[], T],
    on_wait: Callable[[str], object] = lambda reason: None,
    passing: tuple[type[BaseException], ...] = (UnavailableError,),
) -> T:
    """Repeat `action` until it goes through. It must bear being done twice, as a commit may
    succeed though its answer never comes."""
    pause = _FIRST_PAUSE
    while True:
        try:
            return action()
        except BiaslineError as error:
            if not isinstance(error, passing):
                raise
            reason = str(error).partition(";")[0]
            if pause == _FIRST_PAUSE:
                log.warning(f"{reason}; waiting.", cause=first_line(error))
            on_wait(f"{reason}; waiting")
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
