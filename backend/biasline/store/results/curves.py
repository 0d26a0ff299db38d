"""Some runs' quantities along their checkpoints, each read when it is asked for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row

from biasline.analysis.jackknife import Jackknife
from biasline.domain.formatting import as_pseudo
from biasline.domain.measures.catalogue import BUILTIN, CHECKPOINT_MEASURES, EMBEDDING_MEASURES
from biasline.domain.measures.gaps import GAPS
from biasline.domain.measures.results import Array
from biasline.domain.measures.series import ArraySeries, Frame, Point, RunResults, Series
from biasline.domain.reported.values import signature_of
from biasline.domain.studies.run import Run
from biasline.store.results.points import Fields, add_nulls, read_points
from biasline.store.results.reported import reported_points
from biasline.store.results.rows import Rows
from biasline.store.results.signatures import choose, signature_coverage
from biasline.store.results.versions import (
    LATER_MEASURES,
    MARKERS,
    older_reason,
    partial_reason,
    partly_measured,
    versions_of,
)
from biasline.store.studies.checkpoints import count_checkpoints, steps_of
from biasline.store.studies.measures import catalogue_of
from biasline.store.studies.study_axes import axis_signed, get_study_axis

Steps = Collection[int] | None
_POINTS = TypeAdapter(list[Point])
_OLDER = " (older version)"


class Curves:
    """Chooses one signature for each measure of the named scalars and arrays.

    The options are those of `read_results`. It lasts as long as the connection's snapshot.
    """

    def __init__(
        self,
        connection: Connection,
        runs: Sequence[Run],
        quantities: Sequence[str] = (),
        array_names: Sequence[str] = (),
        signature: str | None = None,
        word: str | None = None,
        inputs: Mapping[str, str] | None = None,
        with_older: bool = True,
        with_doubted: bool = True,
        paired: bool = False,
        most_points: int | None = None,
    ) -> None:
        self._connection, self._runs, self._ids = connection, runs, [run.id for run in runs]
        self._with_older, self._with_doubted, self._paired = with_older, with_doubted, paired
        self._word, self._most_points = word, most_points
        self._kept: dict[tuple[str, frozenset[int] | None], dict[str, Series]] = {}
        self.catalogue = catalogue = catalogue_of(connection, runs[0].study) if runs else BUILTIN
        self._owners = owners = {name: catalogue.owner(name) for name in quantities}
        self._array_owners = {name: catalogue.owner(name, "arrays") for name in array_names}
        self.reported = {n: signature_of(m, n) for n, m in owners.items() if m.origin == "reported"}

        asked = {m.name for m in (*owners.values(), *self._array_owners.values())}
        is_new = bool(asked & {*LATER_MEASURES} or owners.keys() & {*GAPS})
        found = signature_coverage(connection, self._ids, asked | {*MARKERS * is_new})
        if inputs is None and runs:
            inputs = get_study_axis(connection, runs[0].study).inputs
        self._inputs, options = inputs, choose(found, inputs or {}, signature)
        self.partial = partly_measured(connection, self._ids, options) if is_new else []
        self._options = {measure: each for measure, each in options.items() if measure in asked}
        self.chosen = chosen = {measure: first for measure, (first, *_) in self._options.items()}
        self.versions = versions_of(connection, catalogue, runs, self._options)
        for name, each in self.versions.items():
            # What can no longer be measured again does not hold the curve at the older version.
            if each.current and chosen[name].digest != signature:
                if not (with_older and each.can_be_measured):
                    chosen[name] = each.current[0]
            elif not with_older:
                del chosen[name]
        self._digests = {measure: tally.digest for measure, tally in chosen.items()}
        self.older = {
            name
            for name, tally in chosen.items()
            if catalogue.is_older(tally.signature, runs[0].family)
        }

    def steps(self, runs: Sequence[str]) -> set[int]:
        return steps_of(self._connection, runs)

    def read(
        self, quantities: Iterable[str] = (), array_names: Iterable[str] = (), steps: Steps = None
    ) -> list[RunResults]:
        """Any of those that were named. A run is complete or not by all that were."""
        series = {name: self.series(name, steps) for name in quantities}
        arrays = {name: self.arrays(name, steps) for name in array_names}
        return [
            RunResults(
                run=run.id,
                seed=run.seed,
                arm=run.arm,
                clock=run.clock,
                complete=self._is_complete(run, steps),
                checkpoints=[],
                series={name: by_run[run.id] for name, by_run in series.items()},
                arrays={name: by_run[run.id] for name, by_run in arrays.items()},
            )
            for run in self._runs
        ]

    def series(self, name: str, steps: Steps = None) -> dict[str, Series]:
        """By run."""
        key = name, None if steps is None else frozenset(steps)
        if key not in self._kept:
            read = self._reported if name in self.reported else self._measured
            self._kept[key] = read(name, steps)
        return self._kept[key]

    def _reported(self, name: str, steps: Steps) -> dict[str, Series]:
        points, stride = reported_points(
            self._connection, self._ids, name, steps, self._most_points
        )
        digest = self.reported[name].digest()
        return {
            run: Series(
                measure=name,
                label=self._owners[name].scalars[name],
                signature=digest,
                method=digest,
                thinned=stride > 1,
                points=_POINTS.validate_python(points[run]),
            )
            for run in self._ids
        }

    def _measured(self, name: str, steps: Steps) -> dict[str, Series]:
        measure, points = self._owners[name], self._points(name, steps)
        output, own = measure.output(name), self.chosen.get(measure.name)
        label = measure.scalars[name] + _OLDER * (measure.name in self.older)
        others = sorted(t.digest for t in self._options.get(measure.name, ()) if t != own)
        methods = {
            family: self.catalogue.method_of(own.signature, family) if own else None
            for family in {run.family for run in self._runs}
        }
        pseudo = label if measure.benchmark else as_pseudo(label)
        return {
            run.id: Series(
                measure=name,
                label=pseudo if run.family == "masked" else label,
                signature=self._digests.get(measure.name),
                other_signatures=others,
                older=measure.name in self.older,
                method=methods[run.family],
                bounds=output.bounds,
                log=output.log,
                pooled=output.pooled,
                points=_POINTS.validate_python(points[run.id]),
            )
            for run in self._runs
        }

    def _points(self, name: str, steps: Steps) -> dict[str, list[Fields]]:
        measure, rows = self._owners[name].name, Rows(self._connection, self._ids, steps)
        output, digest = self._owners[name].output(name), self._digests.get(measure)
        jackknife = self._jackknife if output.of and (self._paired or output.pooled) else None
        points = read_points(rows, digest, name, output, jackknife, self._with_doubted)
        if not self._with_older and measure in self.versions and not output.dims:
            behind = self.versions[measure].behind
            add_nulls(points, ((r, older_reason(self._runs[0].study, r)) for r in behind))
        if measure in LATER_MEASURES and self.partial:
            add_nulls(points, ((r, partial_reason(self._runs[0].study, r)) for r in self.partial))
        return points

    @cached_property
    def _jackknife(self) -> Jackknife | None:
        axis = self._inputs and axis_signed(self._connection, self._runs[0].study, self._inputs)
        return Jackknife(axis) if axis else None

    def arrays(self, name: str, steps: Steps = None) -> dict[str, ArraySeries]:
        """By run."""
        measure, frames = self._array_owners[name], defaultdict[str, list[Frame]](list)
        digest, older = self._digests.get(measure.name), measure.name in self.older
        label, declared = measure.arrays[name] + _OLDER * older, measure.output(name).columns
        for row, array in Rows(self._connection, self._ids, steps).arrays(digest, name):
            frames[row.run].append(_frame(row, array, self._word, declared))
        return {
            run: ArraySeries(
                name=name, label=label, signature=digest, older=older, frames=frames[run]
            )
            for run in self._ids
        }

    def _is_complete(self, run: Run, steps: Steps) -> bool:
        """A sweep that was cancelled or failed does not make a run's curves incomplete."""
        # An imported run's probes are all there long before its slow measures.
        measures = EMBEDDING_MEASURES if run.model else CHECKPOINT_MEASURES
        everywhere = [name for name, m in self._owners.items() if m.name in measures]

        def all_have(count: int) -> bool:
            return all(len(self.series(name, steps)[run.id].points) == count for name in everywhere)

        if run.model:
            return not run.open and (
                run.status == "finished" or all_have(count_checkpoints(self._connection, run.id))
            )
        if run.status == "finished":
            return True
        return bool(everywhere and run.timetable and all_have(run.timetable.checkpoints))


def _frame(row: Row[Any], array: Array, word: str | None, declared: Sequence[str]) -> Frame:
    labels, values = array.labels, array.values
    if word is not None:
        kept = [index for index, label in enumerate(labels) if label == word]
        labels, values = (word,) * len(kept), values[kept]
    named = {"labels": [*labels], "columns": [*(array.columns or declared)]}
    return Frame(step=row.step, tokens=row.tokens, epoch=row.epoch, **named, values=values.tolist())
