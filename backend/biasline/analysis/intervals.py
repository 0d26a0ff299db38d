"""95% intervals: the one bootstrap that every measure uses, Student's t, and Pearson's r."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from biasline.domain.results import Estimate

_Z_95 = 1.959963984540054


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
    mean, error = float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(len(values)))
    margin = float(stdtrit(len(values) - 1, 0.975)) * error
    return mean - margin, mean + margin


def difference_interval(a: Sequence[float], b: Sequence[float]) -> tuple[float, float] | None:
    """Welch's interval for mean(a) − mean(b); None unless both have two values."""
    if min(len(a), len(b)) < 2:
        return None
    difference = float(np.mean(a) - np.mean(b))
    var_a, var_b = (float(np.var(values, ddof=1)) / len(values) for values in (a, b))
    if not var_a + var_b:
        return difference, difference
    freedom = (var_a + var_b) ** 2 / (var_a**2 / (len(a) - 1) + var_b**2 / (len(b) - 1))
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(var_a + var_b))
    return difference - margin, difference + margin


def correlation(
    x: Mapping[str, float], y: Mapping[str, float], given: Mapping[str, float] | None = None
) -> Estimate:
    """Pearson's r over the words that all have, with Fisher's 95% interval.

    With `given` it is the partial correlation: that of what a line on `given` leaves of each.
    """
    shared = [word for word in x if word in y and (given is None or word in given)]
    least = 4 if given is None else 5
    if not y:
        return Estimate.undefined("there are no values to correlate with")
    if len(shared) < least:
        return Estimate.undefined(
            f"only {len(shared)} words have both values, and {least} are needed"
        )
    values = np.array([[x[word] for word in shared], [y[word] for word in shared]], dtype=float)
    sizes = np.abs(values).max(axis=1)
    if (np.ptp(values, axis=1) <= 1e-12 * sizes).any():
        return Estimate.undefined("one of the two values is the same for every word")
    if given is not None:
        design = np.array([[1, given[word]] for word in shared], dtype=float)
        values -= (design @ np.linalg.lstsq(design, values.T)[0]).T
        if (np.ptp(values, axis=1) <= 1e-9 * sizes).any():
            return Estimate.undefined("what is partialled out explains one of the two fully")
    r = float(np.corrcoef(values)[0, 1])
    z = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
    margin = _Z_95 / np.sqrt(len(shared) - least + 1)
    return Estimate.of(r, np.tanh([z - margin, z + margin]))
