"""Benchmarks: the published ones, adding one to a study, and its items."""

from fastapi import APIRouter

from biasline.api.dependencies import Context, Me, Reading, Services
from biasline.corpus.benchmarks import at_hand, items_of, published
from biasline.domain.benchmarks.benchmark import Benchmark, BenchmarkRequest, PublishedBenchmark
from biasline.domain.benchmarks.files import read_benchmark
from biasline.domain.benchmarks.published import PUBLISHED
from biasline.domain.errors import ConflictError, NotFoundError, unknown_name
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study
from biasline.store.studies.apply import apply_measures, has_weights
from biasline.store.studies.benchmarks import stored_benchmark
from biasline.store.studies.studies import get_study
from biasline.store.team.audit_log import record

router = APIRouter(tags=["benchmarks"])


@router.get("/benchmarks")
def list_benchmarks(services: Context) -> list[PublishedBenchmark]:
    """One that is not `at_hand` is downloaded from its publisher when it is first used."""
    return [
        PublishedBenchmark.model_validate(
            vars(source) | {"name": name, "at_hand": at_hand(services.library, name)}
        )
        for name, source in PUBLISHED.items()
    ]


@router.post("/studies/{study}/benchmarks", status_code=202)
def add_benchmark(study: str, request: BenchmarkRequest, user: Me, services: Context) -> Study:
    """Score every checkpoint with weights, and those to come."""
    with services.store.read() as connection:
        found = get_study(connection, study)
        if not (found.status in ACTIVE or has_weights(connection, found)):
            raise ConflictError(f"The study {found.name!r} has no weights to score a benchmark on.")
    benchmark = requested(services, request)
    with services.store.write() as connection:
        apply_measures(services.store, connection, study, (), [benchmark])
        text = f"added the benchmark {benchmark.name} to “{found.name}”"
        record(connection, user.id, "study.measure", text, found.id, found.id)
        found = get_study(connection, study)
    discard(services, request)
    return found


@router.get("/studies/{study}/benchmarks/{benchmark}")
def get_benchmark(study: str, benchmark: str, connection: Reading, services: Context) -> Benchmark:
    """Its items, which may be offensive."""
    specs = get_study(connection, study).catalogue.of_origin("benchmark")
    known = {spec.benchmark.name: spec.benchmark for spec in specs if spec.benchmark}
    if (summary := known.get(benchmark)) is None:
        raise NotFoundError(unknown_name("benchmark", benchmark, known))
    stored = stored_benchmark(connection, study, benchmark)
    return stored or items_of(services.library, summary, may_download=False)


def requested(services: Services, request: BenchmarkRequest) -> Benchmark:
    files = [services.uploads.file(upload, request.encodings) for upload in request.uploads]
    if files:
        benchmark = read_benchmark(files, request.name, request.sheet)
    else:
        benchmark = published(services.library, request.name or "")
    return benchmark.in_chat() if request.chat else benchmark


def discard(services: Services, *requests: BenchmarkRequest) -> None:
    for upload in (upload for request in requests for upload in request.uploads):
        services.uploads.discard(upload)
