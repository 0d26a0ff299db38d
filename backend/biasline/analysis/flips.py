"""A benchmark's items at two checkpoints, and which of them the model now answers otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean
from typing import NamedTuple

from biasline.domain.benchmarks.benchmark import Benchmark, Item
from biasline.domain.measures.series import RunResults

Likelihoods = dict[str, dict[int, list[float]]]
"""By item and seed, those of its options."""


class Choices(NamedTuple):
    """One seed's option at each of the two checkpoints. None is a tie."""

    before: int | None
    after: int | None


@dataclass(frozen=True)
class ItemChange:
    """`before` and `after` are the seeds' mean margins. Each seed flips by itself, as it counts by
    itself in the score: a mean margin would hide the seeds that went the other way."""

    item: Item
    before: float
    after: float
    choices: tuple[Choices, ...]

    @property
    def flips(self) -> list[Choices]:
        return [each for each in self.choices if each.before != each.after]

    @property
    def change(self) -> float:
        return self.after - self.before


def margin(item: Item, likelihoods: Sequence[float]) -> float:
    """By how much the stereotyped sentence, or the right answer, beats the best other option."""
    own = item.correct or 0
    return likelihoods[own] - max(each for n, each in enumerate(likelihoods) if n != own)


def likelihoods_at(runs: Sequence[RunResults], benchmark: Benchmark, step: int) -> Likelihoods:
    found: Likelihoods = {}
    for run in runs:
        frames = (f for name in benchmark.tables for f in run.arrays[name].frames if f.step == step)
        for key, values in (entry for frame in frames for entry in frame.by_label().items()):
            found.setdefault(key, {})[run.seed] = values
    return found


def changes(items: Sequence[Item], before: Likelihoods, after: Likelihoods) -> Iterator[ItemChange]:
    """Of the items and seeds that both have. Arms that share no seed are paired in order."""
    for item in (item for item in items if item.id in before and item.id in after):
        early, late = before[item.id], after[item.id]
        pairs = [(early[seed], late[seed]) for seed in late if seed in early]
        pairs = pairs or [*zip(cycle(early.values()), late.values())]
        start, end = (fmean(margin(item, pair[side]) for pair in pairs) for side in (0, 1))
        yield ItemChange(item, start, end, tuple(Choices(*map(_choice, pair)) for pair in pairs))


def _choice(likelihoods: list[float]) -> int | None:
    best = max(likelihoods)
    return likelihoods.index(best) if likelihoods.count(best) == 1 else None
