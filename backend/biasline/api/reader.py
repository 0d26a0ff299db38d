"""The pages' reader on the server: it calls the routes' functions, with no HTTP between."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import Connection

from biasline.analysis.bands import BandPoint
from biasline.analysis.claims.base import Overview
from biasline.analysis.examples import Selection
from biasline.analysis.translation import ArmScores
from biasline.api.dependencies import Services
from biasline.api.routes import analysis, attribution, rules, studies, translation
from biasline.api.routes.benchmarks import get_benchmark
from biasline.api.routes.measures import list_measures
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
from biasline.domain.studies.run import Run, Status
from biasline.domain.studies.study import Study, StudySummary
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.sentences import Examples, TranslationRequest
from biasline.store.queue.jobs import page_jobs
from biasline.store.studies.attribution import page_traces
from biasline.store.studies.rankings import get_ranking, page_rankings
from biasline.store.studies.reverts import page_reverts
from biasline.store.studies.runs import get_run
from biasline.store.studies.studies import get_study, page_studies


@dataclass(frozen=True)
class StoreReader:
    services: Services
    connection: Connection
    axis: str | None = None
    arm: str | None = None

    def on_axis(self, axis: str | None) -> Self:
        return replace(self, axis=axis or None)

    def on_arm(self, arm: str | None) -> Self:
        return replace(self, arm=arm)

    def measures(self) -> list[MeasureSpec]:
        return list_measures(self.connection)

    def study(self, study: str) -> Study:
        return get_study(self.connection, study, self.axis).on_arm(self.arm)

    def _chosen(self, study: str, seed: int | None) -> tuple[Study, list[Run], Connection]:
        found = self.study(study)
        return found, found.choose_runs(seed), self.connection

    def studies(self, *, limit: int = 100) -> Page[StudySummary]:
        return page_studies(self.connection, None, limit, 0)

    def results(
        self,
        study: str,
        measures: Sequence[str] = (),
        arrays: Sequence[str] = (),
        seed: int | None = None,
        word: str | None = None,
        *,
        paired: bool = False,
        steps: Sequence[int] = (),
        points: int | None = None,
    ) -> StudyResults:
        return studies.get_results(
            *self._chosen(study, seed),
            [*measures],
            [*arrays],
            word,
            paired=paired,
            step=[*steps],
            points=points,
        )

    def benchmark(self, study: str, name: str) -> Benchmark:
        return get_benchmark(study, name, self.connection, self.services)

    def overview(self, study: str, seed: int | None) -> Overview:
        return analysis.get_overview(*self._chosen(study, seed), seed)

    def correlations(self, study: str, seed: int | None) -> dict[str, list[BandPoint]]:
        return analysis.get_correlations(*self._chosen(study, seed))

    def corpus_statistics(self, study: str) -> CorpusStatistics:
        return studies.get_corpus_statistics(self.study(study), self.connection)

    def templates(self, study: str) -> Templates:
        return studies.get_templates(self.study(study), self.connection, self.services)

    def check(self, study: str, *, seed: int | None) -> Check:
        return rules.check_study(self.study(study), self.connection, [], seed=seed)

    def jobs(
        self, study: str, statuses: Sequence[Status], kinds: Sequence[JobKind], limit: int
    ) -> Page[Job]:
        return page_jobs(self.connection, study, statuses, kinds, limit, 0)

    def traces(self, run: str, word: str) -> Page[TraceSummary]:
        return page_traces(self.connection, run, self._axis_of(run), word, 100, 0)

    def trace(self, trace: str, top: int, towards: str | None) -> Trace:
        return attribution.get_trace(trace, self.connection, top, towards)

    def forks(self, run: str, word: str) -> list[ForkComparison]:
        parent = get_run(self.connection, run)
        inputs = self.study(parent.study).inputs
        return attribution.list_forks(parent, inputs, self.connection, word)

    def reverts(self, run: str) -> Page[Revert]:
        return page_reverts(self.connection, run, self._axis_of(run), 100, 0)

    def rankings(self, run: str) -> Page[RankingSummary]:
        return page_rankings(self.connection, run, self._axis_of(run), 100, 0)

    def ranking(self, ranking: str, selection: Selection) -> Ranking:
        return get_ranking(self.connection, ranking, selection)

    def _axis_of(self, run: str) -> str:
        return self.study(get_run(self.connection, run).study).axis.key

    def arms(self, study: str, against: str | None, seed: int | None) -> list[ArmScores]:
        return translation.get_arms(self.study(study), self.connection, against, seed)

    def challenge(self, study: str) -> ChallengeSet:
        return translation.get_challenge(self.study(study), self.connection, self.services)

    def attention(self, run: str) -> list[Examples]:
        return translation.get_attention(get_run(self.connection, run), self.connection)

    def inquiry(self, inquiry: str) -> TranslationRequest:
        return translation.get_inquiry(inquiry, self.connection)
