"""Asking the server again and again. `assets/polling.js` gives the ticks.

Dash discards a callback's answer when the callback is called anew, so with a `dcc.Interval` a page
never gets an answer that is slower than the interval. These ticks wait for the answers under way.
"""

from dataclasses import dataclass
from typing import Any

from dash import Input, Output, html

STOPPED = 0


@dataclass(frozen=True)
class Poll:
    id: str
    seconds: float

    def timer(self) -> Any:
        """Goes into the layout of the page that polls."""
        attributes: Any = {"data-poll-seconds": self.seconds, "data-tick": 0}
        return html.Span(id=self.id, hidden=True, **attributes)

    @property
    def tick(self) -> Input:
        """How many times it has polled."""
        return Input(self.id, "data-tick")

    def interval(self, allow_duplicate: bool = False) -> Output:
        """Takes the seconds between ticks, or `STOPPED`."""
        return Output(self.id, "data-poll-seconds", allow_duplicate=allow_duplicate)
