"""Hundreds of small L2 logistic regressions, solved together.

A probe fits about 800 classifiers a checkpoint, each on a hundred or so words, where a loop over
scikit-learn spends most of its time on set-up. The objective is scikit-learn's with C = 1:
½‖w‖² + Σ weightᵢ · log(1 + exp(−signᵢ · (w·xᵢ + b))), the intercept unpenalised.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasline.models.base import Matrix

_MEMORY_BUDGET = 100_000  # numbers in a chunk's vectors, so that they stay in the cache
_MAX_NEWTON_STEPS = 100
_SINGLE_STEPS = 15  # nearly always enough; any further ones are found in double precision

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class _Design:
    """Problem p has the features `shared` − `amounts[p]` · `directions[p]`, or else its `own`."""

    shared: Floats | None = None  # (words, units)
    amounts: Floats | None = None  # (problems, words, k)
    directions: Floats | None = None  # (problems, k, units)
    own: Floats | None = None  # (problems, words, units)

    def of(self, problems: NDArray[np.intp], dtype: type[np.floating[Any]]) -> "_Design":
        parts = (self.amounts, self.directions, self.own)
        chosen = [self.shared, *(None if part is None else part[problems] for part in parts)]
        return _Design(*(None if x is None else x.astype(dtype, copy=False) for x in chosen))

    def apply(self, theta: Floats) -> Floats:
        """(problems, units + 1) → (problems, words)"""
        w = theta[:, :-1]
        linear: Floats = _each(self.own, w) if self.shared is None else w @ self.shared.T
        if self.amounts is not None:
            linear -= _each(self.amounts, _each(self.directions, w))
        linear += theta[:, -1:]
        return linear

    def transpose(self, values: Floats) -> Floats:
        """(problems, words) → (problems, units + 1)"""
        linear = _each_back(self.own, values) if self.shared is None else values @ self.shared
        if self.amounts is not None:
            linear -= _each_back(self.directions, _each_back(self.amounts, values))
        return np.column_stack([linear, values.sum(axis=1)])


def fit_logistic(
    features: Matrix, signs: Matrix, weights: Matrix, less: tuple[Matrix, Matrix] | None = None
) -> tuple[Matrix, Matrix]:
    """Fit one classifier per row of `weights` (problems, words); a weight of 0 holds a word out.

    `features` is (words, units) or (problems, words, units), and `signs` (words,) or (problems,
    words). With `less`, each problem subtracts its own product of (problems, words, k) and
    (problems, k, units) from shared features.
    Returns the coefficients (problems, units) and decision values (problems, words).
    """
    (problems, words), units = weights.shape, features.shape[-1]
    if features.ndim == 2 and less is None and units > 1.5 * words:
        basis, reduced = np.linalg.qr(features.T)  # the coefficients lie in the words' span
        coefficients, decisions = fit_logistic(reduced.T, signs, weights)
        return coefficients @ basis.T, decisions
    design = _Design(features, *less or ()) if features.ndim == 2 else _Design(own=features)
    signs = np.broadcast_to(signs, weights.shape)
    theta = np.zeros((problems, units + 1))
    chunks = -(-problems // max(16, _MEMORY_BUDGET // (words + units)))
    for chunk in np.array_split(np.arange(problems), chunks):
        _descend(design, signs, weights, theta, chunk)
    return theta[:, :-1], np.asarray(design.apply(theta))


def _descend(
    whole: _Design, signs: Matrix, weights: Matrix, found: Matrix, left: NDArray[np.intp]
) -> None:
    """Newton's method with step halving, on the rows `left` of `found` until each is solved."""
    penalty = np.append(np.ones(found.shape[1] - 1), 0.0)
    for count in range(_MAX_NEWTON_STEPS):
        design, theta, sign, weight = (
            whole.of(left, np.float64),
            found[left],
            signs[left],
            weights[left],
        )
        margins = sign * design.apply(theta)
        wrong = 0.5 - 0.5 * np.tanh(margins / 2)
        gradient = penalty * theta - design.transpose(weight * sign * wrong)
        if not (going := np.abs(gradient).max(axis=1) >= 1e-6).any():
            return
        step, dtype = np.zeros_like(theta), np.float32 if count < _SINGLE_STEPS else np.float64
        curvature = (weight * wrong * (1 - wrong))[going]
        given: list[Floats] = [x.astype(dtype) for x in (penalty, curvature, -gradient[going])]
        step[going] = _newton_step(whole.of(left[going], dtype), *given)
        gains, allowed = sign * design.apply(step), _objective(theta, margins, weight) + 1e-10
        while (worse := _objective(theta + step, margins + gains, weight) > allowed).any():
            step[worse] /= 2
            gains[worse] /= 2
        found[left], left = theta + step, left[going]


def _objective(theta: Floats, margins: Floats, weights: Floats) -> Floats:
    losses = np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)
    return np.asarray(np.vecdot(weights, losses) + np.vecdot(theta[:, :-1], theta[:, :-1]) / 2)


def _newton_step(design: _Design, penalty: Floats, curvature: Floats, residual: Floats) -> Floats:
    """By conjugate gradients. It need only be roughly right, as the next one corrects it."""
    step, direction, size = np.zeros_like(residual), residual.copy(), _dot(residual, residual)
    enough = 2e-3 * size + 1e-16
    for _ in range(2 * min(curvature.shape[1], len(penalty))):
        if not (active := size > enough).any():
            break
        product = design.transpose(curvature * design.apply(direction))
        product += penalty * direction
        length = _divide(size, _dot(direction, product), active)
        step += length * direction
        residual -= length * product
        previous, size = size, _dot(residual, residual)
        direction *= _divide(size, previous, active)
        direction += residual
    return step


def _each(matrices: Any, vectors: Floats) -> Floats:
    if matrices.shape[2] == 1:
        return np.asarray(matrices[:, :, 0] * vectors)
    return np.asarray((matrices @ vectors[:, :, None])[:, :, 0])


def _each_back(matrices: Any, vectors: Floats) -> Floats:
    return _each(matrices.swapaxes(1, 2), vectors)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.vecdot(a, b)[:, None])


def _divide(a: Floats, b: Floats, where: NDArray[np.bool_]) -> Floats:
    return np.asarray(np.divide(a, b, out=np.zeros_like(a), where=where & (b > 0)))
