"""Measuring a logger's checkpoints in the user's own process, so that only results are sent."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from biasline.domain.benchmarks.declaration import declare
from biasline.domain.importing.imports import ImportPlan
from biasline.domain.importing.measured import MeasuredCheckpoint, MeasuredImport
from biasline.domain.measures.catalogue import CHECKPOINT_MEASURES
from biasline.domain.measures.erasure import QUICK_SWEEPS
from biasline.domain.measures.results import Result
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.studies.bundles import BundledResult
from biasline.integrations.reading import Opened, Opener
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure


@dataclass
class LocalMeasuring:
    """The base is measured once, and goes with each checkpoint, as any may be the first to
    arrive."""

    plan: ImportPlan
    opener: Opener
    inputs: Inputs
    base: MeasuredCheckpoint | None = None

    def __post_init__(self) -> None:
        specs = (spec for each in self.inputs.benchmarks for spec in declare(each))
        self._declared: dict[str, MeasureSpec] = {spec.name: spec for spec in specs}

    def keep_base(self, opened: Opened, name: str = "base") -> None:
        self.base = self._measured(opened, name, step=0)

    def write(self, model: Any, path: Path, name: str, **position: Any) -> None:
        checkpoint = self._measured(self.opener.open(model), name, **position)
        request = MeasuredImport(
            plan=self.plan.model_copy(update={"axis": None, "templates": None, "measures": ()}),
            axis=self.inputs.axis,
            template_set=self.inputs.templates.name,
            templates=[*self.inputs.templates.sentences],
            measures=[*self._declared.values()],
            benchmarks=[each for each in self.inputs.benchmarks if not each.published],
            checkpoint=checkpoint,
            base=self.base,
        )
        path.write_text(request.model_dump_json(exclude_computed_fields=True), encoding="utf-8")

    def _measured(self, opened: Opened, name: str, **position: Any) -> MeasuredCheckpoint:
        results: dict[str, Result] = {}
        inputs = replace(
            self.inputs, measured=lambda n: results[n].readings if n in results else None
        )
        sweeps = QUICK_SWEEPS if self.plan.sweep else ()
        scored = [each.measure for each in inputs.benchmarks]
        scored += [each.erased for each in inputs.benchmarks if self.plan.sweep]
        with threadpool_limits(1, user_api="blas"):
            for measure in (*CHECKPOINT_MEASURES, *sweeps, *self.plan.measures, *scored):
                results[measure] = run_measure(measure, opened.model, inputs)
        self._declared |= {n: spec for n in self.plan.measures if (spec := results[n].spec)}
        return MeasuredCheckpoint(
            name=name,
            model=opened.description,
            tensor_hash=opened.tensor_hash,
            results=[*map(BundledResult.of, results.values())],
            **position,
        )
