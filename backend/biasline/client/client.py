"""One method for each route of the API."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from biasline.analysis.bands import Band, BandPoint
from biasline.analysis.claims.base import Overview
from biasline.analysis.comparison import Comparison
from biasline.analysis.phases import Onset, Phases
from biasline.client.attribution import AttributionRoutes
from biasline.client.axes import AxisRoutes
from biasline.client.benchmarks import BenchmarkRoutes
from biasline.client.contents import ContentRoutes
from biasline.client.fine_tunes import FineTuneRoutes
from biasline.client.frames import as_dataframe
from biasline.client.remeasure import RemeasuringRoutes
from biasline.client.team import TeamRoutes
from biasline.client.translation import TranslationRoutes
from biasline.client.transport import Token, Transport, path_of
from biasline.client.uploads import send_file
from biasline.domain.axes.templates import Templates
from biasline.domain.corpora import Dataset
from biasline.domain.importing.imports import (
    Closing,
    Imported,
    ImportPlan,
    InspectionRequest,
    PendingImport,
    Placement,
    Unsent,
)
from biasline.domain.importing.measured import MeasuredImport
from biasline.domain.jobs import Job, JobCount, JobKind, LogLine, Worker
from biasline.domain.measures.erasure import SweepKind
from biasline.domain.measures.series import CorpusStatistics, Series, StudyResults
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.operations import Readiness, Workload
from biasline.domain.presets import Preset
from biasline.domain.responses import Health, Page, Upload
from biasline.domain.settings import load_settings
from biasline.domain.studies.requests import MeasureRequest, StudyRequest
from biasline.domain.studies.run import Checkpoint, Run, Status
from biasline.domain.studies.study import Study, StudySummary
from biasline.domain.team.review import StudyState

_MOST = 1000


class Client(
    AxisRoutes,
    AttributionRoutes,
    BenchmarkRoutes,
    ContentRoutes,
    FineTuneRoutes,
    RemeasuringRoutes,
    TeamRoutes,
    TranslationRoutes,
):
    """Talks to the server at `url`, by default `BIASLINE_URL`. Failures are `BiaslineError`s."""

    def __init__(
        self, url: str | None = None, token: Token = None, timeout: float | None = None
    ) -> None:
        """`timeout` is the most seconds of silence; by default a slow answer is waited for."""
        settings = load_settings()
        self._http = Transport(url or settings.url, token or settings.token, timeout)
        self.url = self._http.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def health(self) -> Health:
        return self._http.get(Health, "/health")

    def measures(self) -> list[MeasureSpec]:
        return self._http.get(list[MeasureSpec], "/measures")

    def add_measure(self, study: str, name: str) -> Study:
        """Have a plug-in's measure computed at the study's checkpoints."""
        request = MeasureRequest.parse({"name": name})
        return self._http.send(Study, "POST", path_of("studies", study, "measures"), request)

    def presets(self) -> list[Preset]:
        return self._http.get(list[Preset], "/presets")

    def datasets(self) -> list[Dataset]:
        return self._http.get(list[Dataset], "/datasets")

    def upload(self, path: Path, on_bytes: Callable[[int], None] | None = None) -> Upload:
        """Stream a file to the server; `on_bytes` hears the size of each piece.

        A large file goes on from where it was after a dropped connection.
        """
        return send_file(self._http, path, on_bytes or (lambda count: None))

    def discard_upload(self, upload: str) -> None:
        self._http.do("DELETE", path_of("uploads", upload))

    def create_intake(self, request: InspectionRequest) -> PendingImport:
        return self._http.send(PendingImport, "POST", "/intakes", request)

    def intake(self, intake: str) -> PendingImport:
        return self._http.get(PendingImport, path_of("intakes", intake))

    def discard_intake(self, intake: str) -> None:
        self._http.do("DELETE", path_of("intakes", intake))

    def placement(self, intake: str, plan: ImportPlan) -> Placement:
        path = path_of("intakes", intake, "placement")
        return self._http.send(Placement, "POST", path, plan)

    def import_checkpoints(self, intake: str, plan: ImportPlan) -> Imported:
        path = path_of("intakes", intake, "runs")
        return self._http.send(Imported, "POST", path, plan)

    def import_measured(self, request: MeasuredImport) -> Imported:
        return self._http.send(Imported, "POST", path_of("intakes", "measured"), request)

    def close_run(self, run: str, unsent: Sequence[Unsent] = ()) -> Run:
        closing = Closing(unsent=tuple(unsent))
        return self._http.send(Run, "POST", path_of("runs", run, "close"), closing)

    def create_study(self, request: StudyRequest) -> Study:
        return self._http.send(Study, "POST", "/studies", request)

    def import_bundle(self, upload: str) -> Study:
        return self._http.call(Study, "POST", "/imports", {}, json={"upload": upload})

    def studies(
        self,
        search: str | None = None,
        limit: int = 100,
        offset: int = 0,
        shelf: StudyState = "active",
    ) -> Page[StudySummary]:
        shape = Page[StudySummary]
        return self._http.get(
            shape, "/studies", search=search, shelf=shelf, limit=limit, offset=offset
        )

    def study(self, study: str) -> Study:
        return self._http.get(Study, path_of("studies", study))

    def results(
        self,
        study: str,
        measures: Sequence[str] = (),
        arrays: Sequence[str] = (),
        seed: int | None = None,
        word: str | None = None,
        arm: str | None = None,
        *,
        paired: bool = False,
        steps: Sequence[int] = (),
        points: int | None = None,
    ) -> StudyResults:
        path, names = path_of("studies", study, "results"), {"measure": measures, "array": arrays}
        chosen = {"seed": seed, "word": word, "arm": arm, "step": steps, "points": points}
        return self._http.get(StudyResults, path, paired=paired or None, **chosen, **names)

    def band(self, study: str, measure: str) -> Band:
        return self._http.get(Band, path_of("studies", study, "bands"), measure=measure)

    def overview(self, study: str, seed: int | None = None) -> Overview:
        return self._http.get(Overview, path_of("studies", study, "overview"), seed=seed)

    def correlations(self, study: str, seed: int | None = None) -> dict[str, list[BandPoint]]:
        path = path_of("studies", study, "correlations")
        return self._http.get(dict[str, list[BandPoint]], path, seed=seed)

    def comparison(
        self,
        study: str,
        other: str,
        step: int | None = None,
        other_step: int | None = None,
        other_arm: str | None = None,
    ) -> Comparison:
        path, side_b = path_of("studies", study, "comparison"), {"other_arm": other_arm}
        return self._http.get(
            Comparison, path, other=other, step=step, other_step=other_step, **side_b
        )

    def corpus_statistics(self, study: str) -> CorpusStatistics:
        return self._http.get(CorpusStatistics, path_of("studies", study, "corpus"))

    def templates(self, study: str) -> Templates:
        return self._http.get(Templates, path_of("studies", study, "templates"))

    def runs(self, study: str | None = None, limit: int = 100, offset: int = 0) -> Page[Run]:
        return self._http.get(Page[Run], "/runs", study=study, limit=limit, offset=offset)

    def run(self, run: str) -> Run:
        return self._http.get(Run, path_of("runs", run))

    def series(self, run: str, measure: str, signature: str | None = None) -> Series:
        path = path_of("runs", run, "series")
        return self._http.get(Series, path, measure=measure, signature=signature)

    def phases(self, run: str) -> Phases:
        return self._http.get(Phases, path_of("runs", run, "phases"))

    def onsets(self, run: str) -> list[Onset]:
        return self._http.get(list[Onset], path_of("runs", run, "onsets"))

    def cancel_run(self, run: str) -> Run:
        return self._http.call(Run, "POST", path_of("runs", run, "cancel"), {})

    def cancel_study(self, study: str, only_sweeps: bool = False) -> JobCount:
        """All its queued and running jobs, or only those that judge the erasers."""
        path = path_of("studies", study, "cancel")
        return self._http.call(JobCount, "POST", path, {"only_sweeps": only_sweeps})

    def retry_study(self, study: str) -> JobCount:
        """All its failed and cancelled jobs."""
        return self._http.call(JobCount, "POST", path_of("studies", study, "retry"), {})

    def retry_run(self, run: str) -> Run:
        return self._http.call(Run, "POST", path_of("runs", run, "retry"), {})

    def checkpoints(self, run: str, limit: int = _MOST, offset: int = 0) -> Page[Checkpoint]:
        path = path_of("runs", run, "checkpoints")
        return self._http.get(Page[Checkpoint], path, limit=limit, offset=offset)

    def sweep(self, checkpoint: str, kinds: Sequence[SweepKind] | None = None) -> list[Job]:
        """By default each eraser and the controls, or for a translator the fixed-τ sweep."""
        path = path_of("checkpoints", checkpoint, "sweeps")
        return self._http.call(list[Job], "POST", path, {}, json={"kinds": kinds and list(kinds)})

    def weights(self, checkpoint: str) -> Iterator[bytes]:
        with self._http.open("GET", path_of("checkpoints", checkpoint, "weights"), {}) as response:
            yield from response.iter_bytes()

    def export(self, subject: str, format: str = "csv", compact: bool = False) -> Iterator[bytes]:
        """The results of a study or run as `csv`, `json` or a `bundle`."""
        query = {"format": format, "compact": compact}
        with self._http.open("GET", path_of("exports", subject), query) as response:
            yield from response.iter_bytes()

    def dataframe(self, subject: str, compact: bool = True) -> Any:
        """The rows of the export of a study or run, as a pandas DataFrame.

        Unless `compact` is false, there are none for single templates and bootstrap samples.
        """
        return as_dataframe(b"".join(self.export(subject, "json", compact)))

    def jobs(
        self,
        study: str | None = None,
        statuses: Sequence[Status] = (),
        kinds: Sequence[JobKind] = (),
        limit: int = 100,
        offset: int = 0,
    ) -> Page[Job]:
        filters = {"study": study, "status": list(statuses), "kind": list(kinds)}
        return self._http.get(Page[Job], "/jobs", limit=limit, offset=offset, **filters)

    def job(self, job: str) -> Job:
        return self._http.get(Job, path_of("jobs", job))

    def job_log(self, job: str, limit: int = _MOST, offset: int = 0) -> Page[LogLine]:
        return self._http.get(
            Page[LogLine], path_of("jobs", job, "log"), limit=limit, offset=offset
        )

    def cancel_job(self, job: str) -> Job:
        return self._http.call(Job, "POST", path_of("jobs", job, "cancel"), {})

    def retry_job(self, job: str) -> Job:
        return self._http.call(Job, "POST", path_of("jobs", job, "retry"), {})

    def ready(self) -> Readiness:
        return self._http.get(Readiness, "/ready")

    def workload(self) -> Workload:
        return self._http.get(Workload, "/queues")

    def workers(self, limit: int = 100, offset: int = 0) -> Page[Worker]:
        return self._http.get(Page[Worker], "/workers", limit=limit, offset=offset)
