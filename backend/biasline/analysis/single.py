"""The results of one model that was measured just now, in the form of a stored run's."""

from collections.abc import Iterable, Sequence

from biasline.analysis.jackknife import Jackknife
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import as_pseudo
from biasline.domain.measures.catalogue import Catalogue
from biasline.domain.measures.results import Estimate, Result
from biasline.domain.measures.series import ArraySeries, Frame, Point, RunResults, Series
from biasline.domain.measures.spec import Family
from biasline.domain.studies.run import BASELINE, Checkpoint

_ABSENT = Estimate.undefined("no measure gave that quantity for this model")


def as_run(
    timeline: dict[int, Sequence[Result]],
    quantities: Iterable[str],
    axis: Axis,
    catalogue: Catalogue,
    family: Family,
    seed: int = 0,
) -> RunResults:
    """`timeline` has the results of each step. The run has all their arrays."""
    jackknife, name = Jackknife(axis), f"seed-{seed}"
    results = [(step, result) for step, own in timeline.items() for result in own]

    def series(quantity: str) -> Series:
        points, signature, output = [], None, catalogue.output(quantity)
        for step, result in results:
            readings = result.readings
            swept: list[tuple[int | None, Estimate]] = [
                *enumerate(readings.swept.get(quantity, ()))
            ]
            for k, each in [
                (None, e) for n, e in readings.scalars.items() if n == quantity
            ] + swept:
                signature = result.signature
                deviations = jackknife.deviations(output, readings.arrays, k)
                point = Point(**_at(step), **dict(each), k=k, deviations=deviations)
                points.append(point.model_copy(update={"coarse": output.statistic == "deviations"}))
        nulls = [Point(**_at(step), **dict(_ABSENT)) for step in timeline if not output.dims]
        return Series(
            measure=quantity,
            label=as_pseudo(output.label) if family == "masked" else output.label,
            signature=signature and signature.digest(),
            method=signature and catalogue.method_of(signature, family),
            bounds=output.bounds,
            pooled=output.pooled,
            points=points or nulls,
        )

    arrays: dict[str, ArraySeries] = {}
    for step, result in results:
        for key, array in result.readings.arrays.items():
            labels = {"labels": [*array.labels], "columns": [*array.columns]}
            own = arrays.setdefault(
                key, ArraySeries(name=key, label=key, signature=None, frames=[])
            )
            own.frames.append(Frame(**_at(step), **labels, values=array.values.tolist()))
    return RunResults(
        run=name,
        seed=seed,
        arm=BASELINE,
        complete=True,
        checkpoints=[
            Checkpoint(**_at(step), id=name, run=name, tensor_hash="", has_weights=False)
            for step in timeline
        ],
        series={quantity: series(quantity) for quantity in quantities},
        arrays=arrays,
    )


def _at(step: int) -> dict[str, int | None]:
    return {"step": step, "tokens": None, "epoch": None}
