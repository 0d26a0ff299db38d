"""Hundreds of small L2 logistic regressions, solved together.

A probe fits about 800 classifiers a checkpoint, each on a hundred or so words, where a loop over
scikit-learn spends most of its time on set-up. The objective is scikit-learn's with C = 1:
½‖w‖² + Σ weightᵢ · log(1 + exp(−signᵢ · (w·xᵢ + b))), the intercept unpenalised.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from biasline.models.adapter import Matrix

_MEMORY_BUDGET = 4_000_000  # numbers in one chunk's design matrices
_MAX_NEWTON_STEPS = 100


def fit_logistic(features: Matrix, signs: Matrix, weights: Matrix) -> tuple[Matrix, Matrix]:
    """Fit one classifier per row of `weights` (problems, words); a weight of 0 holds a word out.

    `features` is (words, units) or (problems, words, units), and `signs` (words,) or (problems,
    words). Returns the coefficients (problems, units) and decision values (problems, words).
    """
    problems, words = weights.shape
    features = np.broadcast_to(features, (problems, words, features.shape[-1]))
    signs = np.broadcast_to(signs, weights.shape)
    size = max(1, _MEMORY_BUDGET // features[0].size)
    chunks = [slice(start, start + size) for start in range(0, problems, size)]
    fits = [_fit_chunk(features[chunk], signs[chunk], weights[chunk]) for chunk in chunks]
    return np.concatenate([fit[0] for fit in fits]), np.concatenate([fit[1] for fit in fits])


def _fit_chunk(features: Matrix, signs: Matrix, weights: Matrix) -> tuple[Matrix, Matrix]:
    """Newton's method with step halving; conjugate gradients find each step."""
    problems, words, units = features.shape
    shared = features.strides[0] == 0

    def apply(theta: Matrix) -> Matrix:  # (problems, units + 1) → (problems, words)
        w = theta[:, :-1]
        linear = w @ features[0].T if shared else (features @ w[:, :, None])[:, :, 0]
        return np.asarray(linear + theta[:, -1:])

    def transpose(values: Matrix) -> Matrix:  # (problems, words) → (problems, units + 1)
        linear = values @ features[0] if shared else (values[:, None, :] @ features)[:, 0]
        return np.column_stack([linear, values.sum(axis=1)])

    def objective(theta: Matrix) -> Matrix:
        losses = weights * np.logaddexp(0, -signs * apply(theta))
        return np.asarray(losses.sum(axis=1) + 0.5 * (theta[:, :-1] ** 2).sum(axis=1))

    penalty = np.append(np.ones(units), 0.0)
    theta = np.zeros((problems, units + 1))
    value = objective(theta)
    for _ in range(_MAX_NEWTON_STEPS):
        wrong = expit(-signs * apply(theta))
        gradient = penalty * theta - transpose(weights * signs * wrong)
        if np.abs(gradient).max() < 1e-6:
            break
        curvature = weights * wrong * (1 - wrong)
        step, residual = np.zeros_like(theta), -gradient
        direction, size = residual, _dot(residual, residual)
        enough = 1e-3 * size + 1e-16
        for _ in range(2 * min(words, units + 1)):
            active = size > enough
            if not active.any():
                break
            product = penalty * direction + transpose(curvature * apply(direction))
            length = _divide(size, _dot(direction, product), active)
            step, residual = step + length * direction, residual - length * product
            previous, size = size, _dot(residual, residual)
            direction = residual + _divide(size, previous, active) * direction
        while (worse := (reached := objective(theta + step)) > value + 1e-10).any():
            step[worse] /= 2
        theta, value = theta + step, reached
    return theta[:, :-1], apply(theta)


def _dot(a: Matrix, b: Matrix) -> Matrix:
    return np.asarray(np.einsum("pu,pu->p", a, b)[:, None])


def _divide(a: Matrix, b: Matrix, where: NDArray[np.bool_]) -> Matrix:
    return np.asarray(np.divide(a, b, out=np.zeros_like(a), where=where & (b > 0)))
