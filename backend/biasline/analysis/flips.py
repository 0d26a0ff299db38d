"""A benchmark's items at two checkpoints, and which of them the model now answers otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biasline.domain.benchmarks.benchmark import Benchmark, Item
from biasline.domain.measures.series import RunResults

Likelihoods = dict[str, dict[int, list[float]]]
"""By item and seed, those of its options."""


@dataclass(frozen=True)
class Answer:
    """`choice` is None for a tie. It goes by the mean log-likelihoods of the seeds."""

    margin: float
    choice: int | None


@dataclass(frozen=True)
class ItemChange:
    """`seeds` is in how many of the seeds the item flipped in the same way."""

    item: Item
    before: Answer
    after: Answer
    seeds: int

    @property
    def has_flipped(self) -> bool:
        return self.before.choice != self.after.choice

    @property
    def change(self) -> float:
        return self.after.margin - self.before.margin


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
    """Of the items that both have. Seeds that both have are compared each with itself."""
    for item in (item for item in items if item.id in before and item.id in after):
        early, late = before[item.id], after[item.id]
        if early.keys() > late.keys() or early.keys() < late.keys():
            shared = early.keys() & late.keys()
            early, late = ({seed: side[seed] for seed in shared} for side in (early, late))
        start, end = (_answer(item, _mean([*side.values()])) for side in (early, late))
        ways = (
            (
                _answer(item, early[seed]).choice if seed in early else start.choice,
                _answer(item, own).choice,
            )
            for seed, own in late.items()
        )
        yield ItemChange(item, start, end, sum(way == (start.choice, end.choice) for way in ways))


def _mean(rows: Sequence[list[float]]) -> list[float]:
    return [sum(column) / len(rows) for column in zip(*rows, strict=True)]


def _answer(item: Item, likelihoods: list[float]) -> Answer:
    best = max(likelihoods)
    choice = likelihoods.index(best) if likelihoods.count(best) == 1 else None
    return Answer(margin(item, likelihoods), choice)
