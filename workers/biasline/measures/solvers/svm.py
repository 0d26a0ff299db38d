"""Hundreds of small linear support-vector machines, solved together.

An interval fits 200 of them to the 18 seed words. This is the method of scikit-learn's `SVC`
(Fan, Chen and Lin 2005), which spends far longer setting one up than solving it.
"""

import numpy as np
from numpy.typing import NDArray

from biasline.models.base import Matrix

TOLERANCE = 1e-7
_MOST_STEPS = 1_500


def fit_hinge(vectors: Matrix, signs: Matrix, costs: Matrix) -> tuple[Matrix, NDArray[np.bool_]]:
    """One machine for each row of `costs` (problems, words), which holds each word's C.

    Returns each word's share in the normal (problems, words), and which problems are solved.
    """
    centred = vectors - vectors.mean(axis=0)  # the intercept makes up for it
    kernel = centred @ centred.T
    distances = np.maximum(kernel.diagonal() + kernel.diagonal()[:, None] - 2 * kernel, 1e-12)
    found, left = np.zeros(costs.shape), np.arange(len(costs))
    shares, slopes = found.copy(), np.tile(signs, (len(costs), 1))
    most, least = costs * (signs > 0), -costs * (signs < 0)
    for _ in range(_MOST_STEPS):
        rising = np.where(shares < most, slopes, -np.inf)
        gaps = np.where(shares > least, rising.max(axis=1, keepdims=True) - slopes, 0)
        if not (going := gaps.max(axis=1) >= TOLERANCE).all():
            found[left] = shares
            parts = (left, shares, slopes, most, least, rising, gaps)
            left, shares, slopes, most, least, rising, gaps = (part[going] for part in parts)
            if not len(left):
                break
        # Weight moves between the two words for which that gains most.
        rows, i = np.arange(len(left)), rising.argmax(axis=1)
        j = (gaps * np.abs(gaps) / distances[i]).argmax(axis=1)
        room = np.minimum(most[rows, i] - shares[rows, i], shares[rows, j] - least[rows, j])
        moved = np.minimum(gaps[rows, j] / distances[i, j], room)
        shares[rows, i] += moved
        shares[rows, j] -= moved
        slopes -= moved[:, None] * (kernel[i] - kernel[j])
    return found, ~np.isin(np.arange(len(costs)), left)
