"""Choosing the directions that a sweep removes, one more at each step."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from biasline.models.adapter import Matrix

_EXHAUSTED_BELOW = 1e-6


def remove(vectors: Matrix, directions: Matrix) -> Matrix:
    """Project onto the null space of orthonormal `directions` (k, width)."""
    return np.asarray(vectors - vectors @ directions.T @ directions)


def inlp_directions(vectors: Matrix, signs: Matrix, steps: int, balanced: bool = False) -> Matrix:
    """Iterative null-space projection (Ravfogel et al. 2020): orthonormal rows (k, width).

    Fewer than `steps` come back when the sweep is exhausted. The classifier has a squared hinge
    loss and no intercept, as the method's authors chose: the plain hinge loss's normal collapses
    to rounding noise after a step or two.
    """
    svm = LinearSVC(
        C=1,
        fit_intercept=False,
        dual=False,
        tol=1e-10,
        class_weight="balanced" if balanced else None,
    )
    directions = np.empty((0, vectors.shape[1]))
    first = None
    for _ in range(min(steps, vectors.shape[1] - 1)):
        with warnings.catch_warnings():  # the tolerance is tighter than float64 can always reach
            warnings.simplefilter("ignore", ConvergenceWarning)
            normal = remove(svm.fit(remove(vectors, directions), signs).coef_[0], directions)
        length = np.linalg.norm(normal)
        first = first or length
        if length <= _EXHAUSTED_BELOW * first:
            break
        directions = np.vstack([directions, normal / length])
    return directions


def random_directions(width: int, steps: int, seed: int) -> Matrix:
    """The control: orthonormal rows that know nothing of the groups."""
    draws = np.random.default_rng(seed).standard_normal((min(steps, width - 1), width))
    return np.asarray(np.linalg.qr(draws.T).Q.T)
