"""The items of a study's benchmarks."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

from sqlalchemy import Connection, select, update

from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.declaration import declare
from biasline.domain.measures.spec import MeasureSpec
from biasline.store.db.tables import study_measures
from biasline.store.studies.measures import add_measures


def add_benchmarks(
    connection: Connection, study: str, benchmarks: Sequence[Benchmark]
) -> list[MeasureSpec]:
    """The caller holds the study's lock. Returns the measures that they are."""
    specs = [spec for benchmark in benchmarks for spec in declare(benchmark)]
    add_measures(connection, study, specs)
    for benchmark in benchmarks:
        own = update(study_measures).filter_by(study=study, name=benchmark.measure, benchmark=None)
        connection.execute(
            own.values(benchmark=zlib.compress(benchmark.model_dump_json().encode()))
        )
    return specs


def stored_benchmark(connection: Connection, study: str, name: str) -> Benchmark | None:
    """None also for a published one whose results came without its text, as in a bundle."""
    own = select(study_measures.c.benchmark).filter_by(study=study, name=f"benchmark:{name}")
    packed = connection.scalar(own)
    return _unpacked(bytes(packed)) if packed else None


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Benchmark:
    return Benchmark.model_validate_json(zlib.decompress(packed))
