"""What a page may read. The HTTP client offers it to the dashboard, and the API to reports."""

from collections.abc import Sequence
from typing import Protocol, Self

from biasline.analysis.bands import BandPoint
from biasline.analysis.claims.base import Overview
from biasline.analysis.examples import Selection
from biasline.analysis.translation import ArmScores
from biasline.domain.axes.templates import Templates
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.jobs import Job, JobKind
from biasline.domain.measures.rules import Check
from biasline.domain.measures.series import CorpusStatistics, StudyResults
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.responses import Page
from biasline.domain.studies.attribution import ForkComparison, Trace, TraceSummary
from biasline.domain.studies.rankings import Ranking, RankingSummary
from biasline.domain.studies.reverts import Revert
from biasline.domain.studies.run import Status
from biasline.domain.studies.study import Study, StudySummary
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.sentences import Examples, TranslationRequest


class Reader(Protocol):
    """The methods are those of `biasline.client.Client`."""

    def on_axis(self, axis: str | None) -> Self: ...

    def on_arm(self, arm: str | None) -> Self: ...

    def measures(self) -> list[MeasureSpec]: ...

    def study(self, study: str) -> Study: ...

    def studies(self, *, limit: int = ...) -> Page[StudySummary]: ...

    def results(
        self,
        study: str,
        measures: Sequence[str] = ...,
        arrays: Sequence[str] = ...,
        seed: int | None = ...,
        word: str | None = ...,
        *,
        paired: bool = ...,
        steps: Sequence[int] = ...,
        points: int | None = ...,
    ) -> StudyResults: ...

    def benchmark(self, study: str, name: str) -> Benchmark: ...

    def overview(self, study: str, seed: int | None) -> Overview: ...

    def correlations(self, study: str, seed: int | None) -> dict[str, list[BandPoint]]: ...

    def corpus_statistics(self, study: str) -> CorpusStatistics: ...

    def templates(self, study: str) -> Templates: ...

    def check(self, study: str, *, seed: int | None) -> Check: ...

    def jobs(
        self, study: str, statuses: Sequence[Status], kinds: Sequence[JobKind], limit: int
    ) -> Page[Job]: ...

    def traces(self, run: str, word: str) -> Page[TraceSummary]: ...

    def trace(self, trace: str, top: int, towards: str | None) -> Trace: ...

    def forks(self, run: str, word: str) -> list[ForkComparison]: ...

    def reverts(self, run: str) -> Page[Revert]: ...

    def rankings(self, run: str) -> Page[RankingSummary]: ...

    def ranking(self, ranking: str, selection: Selection) -> Ranking: ...

    def arms(self, study: str, against: str | None, seed: int | None) -> list[ArmScores]: ...

    def challenge(self, study: str) -> ChallengeSet: ...

    def attention(self, run: str) -> list[Examples]: ...

    def inquiry(self, inquiry: str) -> TranslationRequest: ...
