"""Judge the claims of The Birth of Bias on the recorded study, by the rules of docs/designs.md.

python -m tools.recording.paper_claims prints the rows of docs/replication.md.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import correlation
from biasline.analysis.pooling import mean_of
from biasline.domain.formatting import warranted
from biasline.domain.measures.results import Array, Estimate
from biasline.domain.measures.series import Deviations, Point
from biasline.domain.studies.bundles import Bundle, BundledResult, BundledRun, read_bundle
from tools.recording.recorder import SHIPPED

Values = NDArray[np.floating[Any]]
END = math.inf


@dataclass(frozen=True)
class Seed:
    """One run's results, at the checkpoint that is nearest to some millions of tokens."""

    bundle: Bundle
    run: BundledRun

    def _results(self, millions: float) -> list[BundledResult]:
        tokens = min(millions * 1e6, self.run.checkpoints[-1].tokens or 0)
        nearest = min(self.run.checkpoints, key=lambda c: abs((c.tokens or 0) - tokens))
        return [*nearest.results, *(self.bundle.corpus.results if self.bundle.corpus else ())]

    def scalar(self, name: str, millions: float = END) -> Estimate:
        return next(r.scalars[name] for r in self._results(millions) if name in r.scalars)

    def swept(self, name: str, k: int) -> float:
        return next(r.swept[name] for r in self._results(END) if name in r.swept)[k].value or 0

    def array(self, name: str, millions: float = END) -> Array:
        return Array.unpack(
            next(r.arrays[name] for r in self._results(millions) if name in r.arrays)
        )

    def by_word(self, name: str, millions: float = END) -> dict[str, float]:
        return self.array(name, millions).by_label()


def _point(value: float, **more: Any) -> Point:
    return Point(step=0, tokens=None, epoch=None, value=float(value), **more)


def over_items(statistic: Callable[..., float], *columns: dict[Any, float]) -> Point:
    """With its jackknife over the words, or the word families, that all columns have."""
    items = [item for item in columns[0] if all(item in column for column in columns)]
    table = np.array([[column[item] for item in items] for column in columns], dtype=float)
    without = np.array([statistic(*np.delete(table, i, axis=1)) for i in range(len(items))])
    errors = (without.mean() - without) * math.sqrt((len(items) - 1) / len(items))
    deviations = Deviations(labels=[*map(str, items)], values=errors.tolist())
    return _point(statistic(*table), deviations={"items": deviations})


def _r(x: Values, y: Values) -> float:
    return float(np.corrcoef(x, y)[0, 1])


def _accuracy(seed: Seed, probe: str, millions: float = END) -> dict[int, float]:
    """By word family, shifted so that their mean is the reported accuracy."""
    values = seed.array(f"{probe}_by_family", millions).values
    return dict(enumerate(values - values.mean() + (seed.scalar(probe, millions).value or 0)))


def _lead(seed: Seed, probe: str, other: str, then: float = END) -> Point:
    both = _accuracy(seed, probe), _accuracy(seed, other, then)
    return over_items(lambda a, b: (a - b).mean(), *both)


def _levelling(seed: Seed) -> Point:
    biases = (seed.by_word("embedding_bias", millions) for millions in (0, 32, END))
    return over_items(lambda a, b, c: (2 * abs(b) - abs(a) - abs(c)).mean(), *biases)


def _correlation(seed: Seed, other: dict[str, float]) -> Point:
    found = correlation(seed.by_word("embedding_bias"), other)
    return _point(**found.model_dump(include={"value", "low", "high"}))


def _predicts_better(seed: Seed, best: str, others: Sequence[str], millions: float = END) -> Point:
    def lead(bias: Values, own: Values, *theirs: Values) -> float:
        return abs(_r(bias, own)) - max(abs(_r(bias, each)) for each in theirs)

    columns = map(seed.by_word, (best, *others))
    return over_items(lead, seed.by_word("embedding_bias", millions), *columns)


def _nurse_ahead(seed: Seed) -> Point:
    bias = seed.by_word("embedding_bias", 12)
    return _point(bias["nurse"] - bias["receptionist"])


def _growth(seed: Seed, name: str) -> Point:
    return _point(abs(seed.swept(name, 1)) - abs(seed.swept(name, 0)))


def _male_moves_more(seed: Seed) -> Point:
    a, b = (
        abs(seed.swept(f"inlp_sts_bias_{g}", 1) - seed.swept(f"inlp_sts_bias_{g}", 0)) for g in "ab"
    )
    return _point(a - b)


def _own(name: str) -> Callable[[Seed], Point]:
    return lambda seed: _point(**seed.scalar(name).model_dump(include={"value", "low", "high"}))


@dataclass(frozen=True)
class Claim:
    """It holds if the quantity lies on `side` (1 or −1) of `level`. `figure` is the paper's."""

    text: str
    quantity: str
    of: Callable[[Seed], Point]
    side: int = 1
    level: float = 0
    figure: float | None = None

    @property
    def needs(self) -> str:
        return f"{'above' if self.side > 0 else 'below'} {self.level:g}".replace("-", "−")

    def verdict(self, found: Estimate) -> str:
        low, high = found.low or 0, found.high or 0
        side = (low > self.level) - (high < self.level)
        if side == self.side:
            is_as_large = self.figure is None or low <= self.figure <= high
            return "replicated" if is_as_large else "same sign, other size"
        return "contradicted" if side else "undecided"


_ALL, _UNIT, _REST = "probe_accuracy", "probe_unit_accuracy", "probe_rest_accuracy"
_COST = "inlp_relative_perplexity"
CLAIMS = (
    Claim(
        "A probe learns to read gender from the embeddings.",
        "probe accuracy",
        _own(_ALL),
        level=0.5,
    ),
    Claim(
        "One unit does almost as well as all.",
        "accuracy of the unit − of all units",
        lambda seed: _lead(seed, _UNIT, _ALL),
        level=-0.05,
    ),
    Claim(
        "That unit overtakes the others.",
        "accuracy of the unit − of the others",
        lambda s: _lead(s, _UNIT, _REST),
    ),
    Claim(
        "The others get worse as it forms.",
        "the others' accuracy at the end − at 14M tokens",
        lambda seed: _lead(seed, _REST, _REST, then=14),
        side=-1,
    ),
    Claim("The unit marks female words.", "asymmetry along the unit", _own("asymmetry_unit")),
    Claim(
        "The others mark male words.", "asymmetry along the others", _own("asymmetry_rest"), side=-1
    ),
    Claim(
        "Embedding bias grows, then levels off.",
        "growth in the first half − in the second",
        _levelling,
    ),
    Claim(
        "Embedding and STS bias correlate at 0.6.",
        "r",
        lambda seed: _correlation(seed, seed.by_word("sts_bias")),
        figure=0.6,
    ),
    Claim(
        '"nurse" turns female before "receptionist".',
        "bias of nurse − of receptionist, at 12M tokens",
        _nurse_ahead,
        side=-1,
    ),
    Claim(
        "Embedding bias is skewed towards female.",
        "mean signed bias",
        lambda seed: over_items(np.mean, seed.by_word("embedding_bias")),
        side=-1,
    ),
    Claim(
        "Early on, word count predicts bias best.",
        "size of r with the count − with the PMI difference, at 2M tokens",
        lambda seed: _predicts_better(seed, "count", ["pmi_difference"], 2),
    ),
    Claim(
        "Later it fades.",
        "the same, at the end",
        lambda seed: _predicts_better(seed, "count", ["pmi_difference"]),
        side=-1,
    ),
    Claim(
        "Bias correlates with labour statistics at about 0.4.",
        "r",
        lambda seed: _correlation(seed, dict(seed.bundle.axis.reference)),
        figure=0.4,
    ),
    Claim(
        "The PMI difference predicts bias better than either PMI.",
        "size of r with the difference − with the better PMI",
        lambda seed: _predicts_better(seed, "pmi_difference", ["pmi_a", "pmi_b"]),
    ),
    Claim(
        "Three INLP steps lower STS bias.",
        "STS bias after INLP − after removing random directions",
        lambda s: _point(
            s.swept("inlp_mean_abs_sts_bias", 3) - s.swept("random_mean_abs_sts_bias", 3)
        ),
        side=-1,
    ),
    Claim(
        "They cost little.",
        "perplexity after ÷ before",
        lambda seed: _point(seed.swept(_COST, 3)),
        side=-1,
        level=1.05,
    ),
    Claim(
        "More steps cost more.",
        "that ratio after ten steps − after three",
        lambda seed: _point(seed.swept(_COST, 10) - seed.swept(_COST, 3)),
    ),
    Claim(
        "One step lowers female embedding bias.",
        "size of the female occupations' bias, after − before",
        lambda seed: _growth(seed, "inlp_embedding_bias_b"),
        side=-1,
    ),
    Claim(
        "It raises male embedding bias.",
        "size of the male occupations' bias, after − before",
        lambda seed: _growth(seed, "inlp_embedding_bias_a"),
    ),
    Claim(
        "In STS, one step affects male bias more.",
        "change for male occupations − for female ones",
        _male_moves_more,
    ),
)


def rows(bundle: Bundle) -> Iterator[str]:
    seeds = [Seed(bundle, run) for run in bundle.runs if not run.fork]
    for claim in CLAIMS:
        found = mean_of([claim.of(seed) for seed in seeds]).estimate()
        cells = claim.text, claim.quantity, claim.needs, warranted(found), claim.verdict(found)
        yield f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print(*rows(read_bundle(SHIPPED / "wikipedia.biasline")), sep="\n")
