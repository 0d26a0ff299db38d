"""Fitting erasers to the seed words: INLP, LEACE, mean projection, and the random control."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from biasline.domain.errors import NotApplicableError
from biasline.measures.embedding.embedding_bias import have_one_mean
from biasline.models.base import Eraser, Matrix

_EXHAUSTED_BELOW = 1e-6


def fit_eraser(
    kind: str, vectors: Matrix, signs: Matrix, steps: int, balanced: bool = False, seed: int = 0
) -> Eraser:
    """Of at most `steps` directions; `kind` is that of a sweep."""
    match kind.removesuffix("_input"):
        case "inlp":
            return Eraser.of(inlp_directions(vectors, signs, steps, balanced))
        case "leace":
            return leace(vectors, signs).first(steps)
        case "mean_projection":
            return mean_projection(vectors, signs).first(steps)
        case "random":
            return Eraser.of(random_directions(vectors.shape[1], steps, seed))
    raise ValueError(f"{kind} is no eraser")


def leace(vectors: Matrix, signs: Matrix) -> Eraser:
    """The least change after which no linear classifier tells the groups (Belrose et al. 2023)."""
    import torch
    from concept_erasure import LeaceEraser

    _require_difference(vectors, signs)
    scale = float((vectors - vectors.mean(axis=0)).std())
    x, z = torch.from_numpy(vectors / scale), torch.from_numpy(signs)
    # The trace constraint mixes in a projection that does not erase, and the default tolerance
    # leaves a weak concept in place.
    fitted = LeaceEraser.fit(x, z, constrain_cov_trace=False, svd_tol=1e-9)
    eraser = Eraser(fitted.proj_left.numpy().T, fitted.proj_right.numpy(), vectors.mean(axis=0))
    if not (np.isfinite(erased := eraser(vectors)).all() and have_one_mean(erased, signs)):
        raise NotApplicableError("LEACE finds no eraser for these seed words")
    return eraser


def mean_projection(vectors: Matrix, signs: Matrix) -> Eraser:
    """Removes the line through the two groups' means (Haghighatkhah et al. 2022)."""
    _require_difference(vectors, signs)
    line = vectors[signs > 0].mean(axis=0) - vectors[signs < 0].mean(axis=0)
    return Eraser.of(line[None] / np.linalg.norm(line))


def _require_difference(vectors: Matrix, signs: Matrix) -> None:
    if have_one_mean(vectors, signs):
        raise NotApplicableError("the two groups' seed words already have the same mean")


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
