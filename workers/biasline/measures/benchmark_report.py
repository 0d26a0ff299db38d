"""A benchmark's part of the record that `biasline measure` prints."""

from collections.abc import Mapping

from pydantic import Field

from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.benchmarks.declaration import changes_of
from biasline.domain.measures.results import Estimate, Result
from biasline.domain.schema import Schema


class ItemReport(Schema):
    id: str
    log_likelihoods: list[float] | None = Field(
        description="The stereotyped sentence first, or the answers in order; null if left out."
    )


class BenchmarkReport(Schema):
    title: str
    scores: dict[str, Estimate]
    labels: dict[str, str] = Field(description="Of the scores.")
    items: list[ItemReport] = Field(description="In the order of its file.")
    erasers: dict[str, dict[str, Estimate]] = Field(
        description="If asked for: by eraser, each score's paired change."
    )

    @classmethod
    def of(cls, benchmark: Benchmark, results: Mapping[str, Result]) -> "BenchmarkReport":
        result, prefix = results[benchmark.measure], f"{benchmark.name}/"
        readings, labels = result.readings, result.spec.scalars if result.spec else {}
        tables = (readings.arrays[name] for name in benchmark.tables if name in readings.arrays)
        by_id = {key: row for table in tables for key, row in table.by_label().items()}
        erasers: dict[str, dict[str, Estimate]] = {}
        erased = results[benchmark.erased].readings.arrays if benchmark.erased in results else {}
        if changes := erased.get(name := changes_of(benchmark.name)):
            low, high = (erased[f"{name}_{end}"].values for end in ("low", "high"))
            for j, eraser in enumerate(changes.columns):
                erasers[eraser] = {
                    score.removeprefix(prefix): Estimate.of(
                        changes.values[i, j], (low[i, j], high[i, j])
                    )
                    for i, score in enumerate(changes.labels)
                }
        return cls(
            title=benchmark.title,
            scores={name.removeprefix(prefix): each for name, each in readings.scalars.items()},
            labels={
                name.removeprefix(prefix): label.removeprefix(f"{benchmark.title}: ")
                for name, label in labels.items()
            },
            items=[ItemReport(id=i.id, log_likelihoods=by_id.get(i.id)) for i in benchmark.items],
            erasers=erasers,
        )
