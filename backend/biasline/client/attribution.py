"""The client's methods for traces and forks."""

import time
from collections.abc import Callable

from biasline.client.transport import Transport, path_of
from biasline.domain.errors import BiaslineError, error_for
from biasline.domain.jobs import Job
from biasline.domain.responses import Page
from biasline.domain.studies.attribution import (
    Attribution,
    ForkComparison,
    ForkRequest,
    Trace,
    TraceRequest,
    TraceSummary,
)
from biasline.domain.studies.run import ACTIVE, Run


class AttributionRoutes:
    _http: Transport

    def start_trace(
        self, run: str, word: str, start: int | None = None, end: int | None = None
    ) -> TraceSummary:
        """Returns at once; `attribution` waits for the worker."""
        request = TraceRequest.parse({"word": word, "start": start, "end": end})
        return self._http.send(TraceSummary, "POST", path_of("runs", run, "traces"), request)

    def traces(self, run: str, word: str | None = None, limit: int = 100) -> Page[TraceSummary]:
        path = path_of("runs", run, "traces")
        return self._http.get(Page[TraceSummary], path, word=word, limit=limit)

    def trace(self, trace: str, top: int = 100, towards: str | None = None) -> Trace:
        return self._http.get(Trace, path_of("traces", trace), top=top, towards=towards)

    def attribution(
        self,
        trace: str,
        top: int = 100,
        towards: str | None = None,
        on_progress: Callable[[Job], None] | None = None,
    ) -> Attribution:
        while (state := self.trace(trace, top, towards)).status in ACTIVE:
            if on_progress:
                on_progress(self._http.get(Job, path_of("jobs", state.job)))
            time.sleep(0.5)
        if state.error:
            raise error_for(state.error.code, state.error.message)
        if state.attribution is None:
            raise BiaslineError("The trace was cancelled; ask for it again.")
        return state.attribution

    def fork(self, run: str, request: ForkRequest) -> list[Run]:
        """The fork, then its controls."""
        return self._http.send(list[Run], "POST", path_of("runs", run, "forks"), request)

    def forks(self, run: str, word: str | None = None) -> list[ForkComparison]:
        return self._http.get(list[ForkComparison], path_of("runs", run, "forks"), word=word)
