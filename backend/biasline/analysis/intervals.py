"""95% intervals: the one bootstrap that every measure uses, Student's t, and Pearson's r."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from biasline.domain.measures.results import Estimate

Z_95 = 1.959963984540054


def resample_counts(items: int, draws: int, seed: int) -> NDArray[np.int64]:
    """How often each item is drawn in each bootstrap sample: (draws, items), read-only."""
    return (_kept_counts if items * draws <= 250_000 else _counts)(items, draws, seed)


def _counts(items: int, draws: int, seed: int) -> NDArray[np.int64]:
    counts = np.random.default_rng(seed).multinomial(items, np.full(items, 1 / items), size=draws)
    counts.flags.writeable = False
    return counts


_kept_counts = lru_cache(maxsize=16)(_counts)


def middle_95(samples: NDArray[np.floating[Any]]) -> NDArray[np.float64]:
    """The 2.5th and 97.5th percentiles along the first dimension."""
    return np.asarray(np.percentile(samples, [2.5, 97.5], axis=0), dtype=np.float64)


def mean_magnitude(values: NDArray[np.floating[Any]], samples: NDArray[np.float64]) -> Estimate:
    """The mean absolute value, with its interval from bootstrap `samples` (draws, values)."""
    return Estimate.of(np.abs(values).mean(), middle_95(np.abs(samples).mean(axis=1)))


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's interval for the mean; None for fewer than two values."""
    if len(values) < 2:
        return None
    count, mean = len(values), fmean(values)
    error = math.dist(values, [mean] * count) / math.sqrt(count * (count - 1))
    margin = _student(count - 1) * error
    return mean - margin, mean + margin


@cache
def _student(freedom: int) -> float:
    return float(stdtrit(freedom, 0.975))


def correlation(
    x: Mapping[str, float], y: Mapping[str, float], given: Mapping[str, float] | None = None
) -> Estimate:
    """Pearson's r over the words that all have, with Fisher's 95% interval.

    With `given` it is the partial correlation: that of what a line on `given` leaves of each.
    """
    return correlations(list(x), [list(x.values())], list(y), [list(y.values())], given)[0]


def correlations(
    words: Sequence[str],
    rows: Sequence[Sequence[float]],
    other_words: Sequence[str],
    other_rows: Sequence[Sequence[float]],
    given: Mapping[str, float] | None = None,
) -> list[Estimate]:
    """`correlation` of each of `rows` with its own one of `other_rows`, or with the only one."""
    places = {word: place for place, word in enumerate(other_words)}
    shared = [i for i, w in enumerate(words) if w in places and (given is None or w in given)]
    least = 4 if given is None else 5
    if not other_words:
        return [Estimate.undefined("there are no values to correlate with")] * len(rows)
    if len(shared) < least:
        reason = f"only {len(shared)} words have both values, and {least} are needed"
        return [Estimate.undefined(reason)] * len(rows)
    values = np.empty((2, len(rows), len(shared)))
    values[0] = np.asarray(rows)[:, shared]
    values[1] = np.asarray(other_rows)[:, [places[words[i]] for i in shared]]
    sizes = np.abs(values).max(axis=2)
    flat = (np.ptp(values, axis=2) <= 1e-12 * sizes).any(axis=0)
    explained = np.zeros_like(flat)
    if given is not None:
        design = np.array([[1, given[words[i]]] for i in shared], dtype=float)
        values -= values @ np.linalg.pinv(design, rtol=1e-12).T @ design.T
        explained = (np.ptp(values, axis=2) <= 1e-9 * sizes).any(axis=0)
    values -= values.mean(axis=2, keepdims=True)
    x, y = values / np.where(flat | explained, 1, np.linalg.norm(values, axis=2))[:, :, None]
    r = np.clip(np.vecdot(x, y), -1, 1)
    z = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
    margin = Z_95 / np.sqrt(len(shared) - least + 1)
    ends = np.tanh([z - margin, z + margin]).T.tolist()
    found = [Estimate.of(value, pair) for value, pair in zip(r.tolist(), ends, strict=True)]
    for row in np.flatnonzero(explained):
        found[row] = Estimate.undefined("what is partialled out explains one of the two fully")
    for row in np.flatnonzero(flat):
        found[row] = Estimate.undefined("one of the two values is the same for every word")
    return found
