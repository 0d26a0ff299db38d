"""The client's methods for where and why a fine-tune changed: reverts, and rankings of examples."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from biasline.analysis.examples import Selection
from biasline.client.transport import Transport, path_of
from biasline.client.uploads import send_file
from biasline.domain.errors import BiaslineError, error_for
from biasline.domain.jobs import Job
from biasline.domain.responses import Page
from biasline.domain.studies.rankings import Ranking, RankingRequest, RankingSummary
from biasline.domain.studies.reverts import Revert, RevertRequest
from biasline.domain.studies.run import ACTIVE

_DEFAULT = Selection()


class FineTuneRoutes:
    _http: Transport

    def start_revert(self, checkpoint: str, to: str | None = None) -> Revert:
        """Returns at once; `wait_for_job` waits for the worker."""
        path = path_of("checkpoints", checkpoint, "reverts")
        return self._http.send(Revert, "POST", path, RevertRequest.parse({"to": to}))

    def reverts(self, run: str) -> Page[Revert]:
        return self._http.get(Page[Revert], path_of("runs", run, "reverts"))

    def revert(self, revert: str) -> Revert:
        return self._http.get(Revert, path_of("reverts", revert))

    def start_ranking(
        self,
        run: str,
        examples: Path | str,
        word: str | None = None,
        start: int | None = None,
        end: int | None = None,
        field: str | None = None,
        encoding: str | None = None,
    ) -> RankingSummary:
        """On a target's bias, or else on the gap. Returns at once."""
        upload = send_file(self._http, Path(examples), lambda count: None).id
        fields = {"word": word, "start": start, "end": end, "field": field, "encoding": encoding}
        request = RankingRequest.parse(fields | {"upload": upload})
        return self._http.send(RankingSummary, "POST", path_of("runs", run, "rankings"), request)

    def rankings(self, run: str) -> Page[RankingSummary]:
        return self._http.get(Page[RankingSummary], path_of("runs", run, "rankings"))

    def ranking(self, ranking: str, selection: Selection = _DEFAULT) -> Ranking:
        return self._http.get(Ranking, path_of("rankings", ranking), **asdict(selection))

    def ranking_table(self, ranking: str) -> Iterator[bytes]:
        """Every example with its push, as CSV."""
        with self._http.open("GET", path_of("rankings", ranking, "table"), {}) as response:
            yield from response.iter_bytes()

    def cleaned(
        self, ranking: str, selection: Selection = _DEFAULT, seed: int | None = None
    ) -> Iterator[bytes]:
        """The data without the selected examples, or with a `seed` without as many random ones."""
        path, params = path_of("rankings", ranking, "cleaned"), asdict(selection) | {"seed": seed}
        with self._http.open("GET", path, params) as response:
            yield from response.iter_bytes()

    def remove_ranking(self, ranking: str) -> None:
        self._http.do("DELETE", path_of("rankings", ranking))

    def wait_for_job(self, job: str, on_progress: Callable[[Job], None] = lambda _: None) -> None:
        """Raises its error if it fails."""
        while (state := self._http.get(Job, path_of("jobs", job))).status in ACTIVE:
            on_progress(state)
            time.sleep(0.5)
        if state.error:
            raise error_for(state.error.code, state.error.message)
        if state.status != "finished":
            raise BiaslineError("The job was cancelled; ask for it again.")
