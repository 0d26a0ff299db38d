"""The client's methods for benchmarks, and for numbers from elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import SupportsFloat

from biasline.client.transport import Transport, path_of
from biasline.client.uploads import send_file
from biasline.domain.benchmarks.benchmark import Benchmark, BenchmarkRequest, PublishedBenchmark
from biasline.domain.benchmarks.files import files_at, is_named, name_of
from biasline.domain.files.encodings import Encodings
from biasline.domain.reported.requests import (
    STEPS_AT_ONCE,
    ImportedResults,
    LoggedStep,
    ResultsPlan,
    ResultsRequest,
)
from biasline.domain.studies.study import Study


class BenchmarkRoutes:
    _http: Transport

    def benchmarks(self) -> list[PublishedBenchmark]:
        return self._http.get(list[PublishedBenchmark], "/benchmarks")

    def benchmark(self, study: str, name: str) -> Benchmark:
        """One of a study's, with its items."""
        return self._http.get(Benchmark, path_of("studies", study) + path_of("benchmarks", name))

    def add_benchmark(
        self,
        study: str,
        source: str | Path,
        chat: bool = False,
        sheet: str | None = None,
        encodings: Encodings | None = None,
    ) -> Study:
        """`source` is a published benchmark's name, a file, or a folder of files."""
        request = self.benchmark_request(source, chat, sheet, encodings)
        return self._http.send(Study, "POST", path_of("studies", study, "benchmarks"), request)

    def benchmark_request(
        self, source: str | Path, chat: bool, sheet: str | None, encodings: Encodings | None
    ) -> BenchmarkRequest:
        """Uploads any files."""
        paths = [] if is_named(source) else files_at(Path(source))
        name, uploads = name_of(Path(source)) if paths else source, [*map(self._sent, paths)]
        fields = {"name": name, "uploads": uploads, "chat": chat, "sheet": sheet}
        return BenchmarkRequest.parse(fields | {"encodings": encodings or {}})

    def remove_measure(self, study: str, name: str) -> Study:
        """A benchmark, a plug-in's measure or a reported quantity, with its values."""
        return self._http.call(
            Study, "DELETE", path_of("studies", study, "measures"), {"name": name}
        )

    def log_metrics(self, run: str, metrics: Mapping[str, SupportsFloat], step: int) -> None:
        self.log_steps(run, [LoggedStep.of(metrics, step)])

    def log_steps(self, run: str, steps: Sequence[LoggedStep]) -> None:
        at_once = max(1, STEPS_AT_ONCE // max([1, *(len(each.metrics) for each in steps)]))
        for start in range(0, len(steps), at_once):
            body = [each.model_dump() for each in steps[start : start + at_once]]
            self._http.do("POST", path_of("runs", run, "metrics"), json=body)

    def import_results(self, files: Mapping[str, Path], plan: ResultsPlan) -> ImportedResults:
        """lm-evaluation-harness's files, an archive of them, or tables of metrics; by name."""
        sent = [{"upload": self._sent(path), "path": name} for name, path in files.items()]
        request = ResultsRequest.parse(plan.model_dump() | {"files": sent})
        return self._http.send(ImportedResults, "POST", "/results", request)

    def _sent(self, path: Path) -> str:
        return send_file(self._http, path, lambda count: None).id
