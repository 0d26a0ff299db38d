"""A claim about a study, and the results that claims are judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import Field

from biasline.analysis.bands import BandPoint, band, last_complete
from biasline.analysis.correlations import bias_correlations
from biasline.analysis.phases import Phases, detect_phases
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import moment_name, number, target_noun, with_interval
from biasline.domain.measures.series import CorpusStatistics, RunResults
from biasline.domain.schema import Schema
from biasline.domain.studies.study import TrainingPosition

Topic = Literal[
    "learning",
    "unit",
    "phases",
    "asymmetry",
    "reference",
    "sts",
    "corpus",
    "lenses",
    "debiasing",
    "translation",
]


class Claim(Schema):
    topic: Topic
    headline: str
    evidence: str
    step: int | None = None


class Answer(Claim):
    """One of the three questions that a reader comes with."""

    question: str
    words: dict[str, list[str]] = Field({}, description="The targets that it names, by group.")


class Overview(Schema):
    findings: list[Claim]
    unsupported: list[Claim]
    caveat: str | None = None
    answers: list[Answer] = []


Verdict = tuple[bool, Claim]


def above(point: BandPoint, bound: float | None) -> bool:
    """Whether its interval, and every seed, lie above `bound`."""
    return point.low is not None and bound is not None and min(point.low, *point.values) > bound


def below(point: BandPoint, bound: float | None) -> bool:
    return point.high is not None and bound is not None and max(point.high, *point.values) < bound


def figure(point: BandPoint, digits: int = 2) -> str:
    text = with_interval(point, digits)
    if len(point.values) < 2 or point.low is None:
        return text
    seeds = f"{number(min(point.values), digits)} to {number(max(point.values), digits)}"
    return f"{text[:-1]}; seeds {seeds})"


@dataclass(frozen=True)
class Case:
    """`missing` are the words of the WEATs that the model lacks."""

    runs: Sequence[RunResults]
    axis: Axis
    corpus: CorpusStatistics | None
    missing: Sequence[str]

    @cached_property
    def phases(self) -> list[Phases]:
        return [detect_phases(run) for run in self.runs]

    @cached_property
    def correlations(self) -> dict[str, list[BandPoint]]:
        return bias_correlations(self.runs, self.axis.reference, self.corpus)

    @property
    def targets(self) -> str:
        return f"{target_noun(self.axis)}s"

    def when(self, *positions: TrainingPosition) -> str:
        ends = (pick(positions, key=lambda position: position.step) for pick in (min, max))
        first, last = (moment_name(self.runs[0].clock, position) for position in ends)
        return first if first == last else f"{first.removesuffix(' tokens')} to {last}"

    def last(self, measure: str) -> BandPoint:
        points = band(self.runs, measure).points
        return last_complete(points) or points[-1]

    def in_seeds(self, count: int) -> str:
        if len(self.runs) == 1:
            return f"in seed {self.runs[0].seed}" if count else "in no seed"
        return f"in {count} of {len(self.runs)} seeds"
