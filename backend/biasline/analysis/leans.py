"""Which targets lean: a test of each against the other targets, with few false discoveries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from biasline.domain.measures.series import Frame

Values = NDArray[np.floating[Any]]

FALSE_DISCOVERIES = 0.05
LEAST_NATS = 0.2
"""A smaller lean in a word's likelihood bias is not named, however steady it is."""
LEAST_PAIRS = 6
LEAST_TARGETS = 4
_LEAST_TO_REGRESS = 10
_WIDER = 1.5
"""The first pair is the commonest, so even its accidents are larger than the other pairs'."""


def discoveries(p_values: Values, sizes: Values) -> Values:
    """The sign of each size whose p passes Benjamini and Hochberg's procedure, and else 0."""
    ordered = np.sort(p_values)
    passing = ordered[ordered <= FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / len(ordered)]
    return np.where(p_values <= passing.max(initial=-1), np.sign(sizes), 0.0)


def in_all(tests: Sequence[tuple[Values, Values]]) -> tuple[Values, Values]:
    """Each word's largest p and smallest size, of several tests that must all agree on its side."""
    p_values, sizes = (np.array(each) for each in zip(*tests, strict=True))
    agree = np.abs(np.sign(sizes).sum(axis=0)) == len(tests)
    smallest = np.sign(sizes[0]) * np.abs(sizes).min(axis=0)
    return np.where(agree, p_values.max(axis=0), 1.0), np.where(agree, smallest, 0.0)


def student_p(signal: Values, noise: Values, freedom: float) -> Values:
    """Two-sided. With no noise there is nothing to test against."""
    t = np.divide(np.abs(signal), noise, out=np.zeros_like(signal), where=noise > 0)
    return np.asarray(2 * stdtr(freedom, -t))


def prediction_leans(by_pair: Values, log_frequency: Values) -> tuple[Values, Values]:
    """Each target's side (1, −1 or 0) and p, from its log-odds for each pair: (targets, pairs).

    The first pair is that of the likelihood bias. A word must lean both as it is, and once a line
    on the targets' log frequencies is taken off.
    """
    forms = [by_pair - by_pair.mean(axis=0)]
    frequency = log_frequency - log_frequency.mean()
    if len(by_pair) >= _LEAST_TO_REGRESS and frequency.any():
        forms.append(forms[0] - np.outer(frequency, frequency @ forms[0]) / (frequency @ frequency))
    p_values, sizes = in_all([(_across_pairs(form), form[:, 0]) for form in forms])
    return discoveries(p_values, sizes) * (np.abs(sizes) >= LEAST_NATS) + 0.0, p_values


def _across_pairs(leans: Values) -> Values:
    """Either all pairs lean as the first does, or the first leans far more than any by accident."""
    count, mean = leans.shape[1], leans.mean(axis=1)
    together = student_p(mean, leans.std(axis=1, ddof=1) / np.sqrt(count), count - 1)
    together[np.sign(mean) != np.sign(leans[:, 0])] = 1
    alone = student_p(leans[:, 0], _WIDER * np.sqrt((leans[:, 1:] ** 2).mean(axis=1)), count - 1)
    return np.asarray(np.minimum(2 * np.minimum(together, alone), 1))


def embedding_leans(
    targets: Values, differences: Values, frequency: Values | None
) -> tuple[Values, Values]:
    """Each target's side and p, from its vector and the pairs' differences, each (count, width).

    A word must lean both as it is, and with the direction of `frequency` projected out.
    """
    forms = [(targets - targets.mean(axis=0), differences)]
    if frequency is not None and (length := np.linalg.norm(frequency)):
        along = frequency / length
        ours, theirs = (each - np.outer(each @ along, along) for each in forms[0])
        forms.append((ours, theirs))
    p_values, sizes = in_all([_against_contrasts(*form) for form in forms])
    return discoveries(p_values, sizes), p_values


def _against_contrasts(targets: Values, differences: Values) -> tuple[Values, Values]:
    """A word's reach along the pairs' mean direction, against its reach along their contrasts.

    Flipping the pairs' signs would not do. Once the pairs share a direction, it finds a lean in
    any word that lies off centre along it by accident, as a rare word's untrained vector does.
    """
    pairs = _unit(differences)
    direction, count = _unit(pairs.sum(axis=0, keepdims=True))[0], len(pairs)
    contrasts: Values = np.cumsum(pairs, axis=0)[:-1] - np.arange(1, count)[:, None] * pairs[1:]
    contrasts = _unit(contrasts - np.outer(contrasts @ direction, direction))
    overlap = float(((contrasts @ contrasts.T) ** 2).sum())
    freedom = (count - 1) ** 2 / overlap if overlap else 1
    noise = np.sqrt(((targets @ contrasts.T) ** 2).mean(axis=1))
    return student_p(targets @ direction, noise, freedom), targets @ direction


def _unit(rows: Values) -> Values:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 0))


def shared_leans(frames: Sequence[Frame]) -> dict[str, int]:
    """The side of each word that leans to it in every one of these seeds."""
    first, *others = (frame.by_label() for frame in frames)
    return {
        word: int(side)
        for word, side in first.items()
        if side and all(other.get(word) == side for other in others)
    }
