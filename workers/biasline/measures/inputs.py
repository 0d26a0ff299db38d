"""What a measure is given besides the model."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import Field

from biasline.domain.axes.axis import Axis, gender_axis
from biasline.domain.axes.prompts import Prompts
from biasline.domain.axes.templates import Templates, builtin_templates
from biasline.domain.axes.weat import Association, Associations
from biasline.domain.benchmarks.benchmark import Benchmark
from biasline.domain.measures.erasure import SWEEP_STEPS
from biasline.domain.measures.results import MeasureOutput
from biasline.domain.schema import StrictSchema


class MeasureSettings(StrictSchema):
    splits: int = Field(50, ge=1, description="Train/test splits that an accuracy averages.")
    shuffles: int = Field(40, ge=2, description="Label shuffles behind the chance band.")
    splits_per_shuffle: int = Field(10, ge=1)
    draws: int = Field(200, ge=2, description="Bootstrap samples behind an interval.")
    seed: int = Field(0, ge=0, description="Seeds the splits, shuffles, rotations and bootstrap.")
    sweep_steps: int = Field(SWEEP_STEPS, ge=0, le=100, description="The largest k of a sweep.")
    layer: str | None = Field(None, description="The one layer to erase at; else each in turn.")
    permutations: int = Field(10_000, ge=1, description="Of a WEAT with too many to try them all.")


@dataclass(frozen=True)
class EvaluationText:
    """`lines` is read more than once, so it must not be a one-shot iterator."""

    lines: Iterable[str]

    def digest(self) -> str:
        sha = hashlib.sha256()
        for line in self.lines:
            sha.update(" ".join(line.split()).encode() + b"\n")
        return sha.hexdigest()


@dataclass(frozen=True)
class Inputs:
    axis: Axis = field(default_factory=gender_axis)
    templates: Templates = field(default_factory=builtin_templates)
    valid: EvaluationText | None = None
    test: EvaluationText | None = None
    settings: MeasureSettings = field(default_factory=MeasureSettings)
    on_progress: Callable[[int, int, str], None] = lambda done, total, unit: None
    """Heard from within a slow measure. It may raise, to stop it."""
    on_step: Callable[[int], None] = lambda k: None
    """Hears each k that a sweep finishes."""
    more_tests: Mapping[str, Association] = field(default_factory=dict)
    """WEATs besides the axis's own."""
    measured: Callable[[str], MeasureOutput | None] = lambda name: None
    """What another measure has given already for this model and these inputs."""
    benchmarks: Sequence[Benchmark] = ()
    """Each is a measure, by the name `benchmark:NAME`."""

    @property
    def prompts(self) -> Prompts:
        return self.axis.likelihood_prompts()

    @property
    def tests(self) -> Associations:
        return self.axis.model_copy(update={"weat": {**self.axis.weat, **self.more_tests}}).tests()
