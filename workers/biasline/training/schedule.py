"""A run's timetable: its length, its checkpoints, and the tokens that each step reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from biasline.domain.errors import CorpusError
from biasline.domain.presets import TrainingSettings


@dataclass(frozen=True)
class Plan:
    """`early_step` ends the first epoch or the first quarter, whichever comes sooner."""

    steps: int
    steps_per_epoch: int
    early_step: int
    checkpoint_steps: tuple[int, ...]


def make_plan(settings: TrainingSettings, corpus_tokens: int) -> Plan:
    steps_per_epoch = (corpus_tokens // settings.batch_size - 1) // settings.bptt
    if steps_per_epoch < 1:
        raise CorpusError(
            f"The corpus has {corpus_tokens:,} training tokens, less than one step of "
            f"{settings.tokens_per_step:,}; give a longer text or a smaller batch_size."
        )
    ends = [settings.epochs * steps_per_epoch] if settings.epochs else []
    ends += [settings.max_tokens // settings.tokens_per_step] if settings.max_tokens else []
    steps = min(ends)
    early = max(1, min(steps_per_epoch, steps // 4)) if settings.checkpoints > 2 else 0
    return Plan(steps, steps_per_epoch, early, _spread(steps, settings.checkpoints, early))


def _spread(steps: int, count: int, early: int) -> tuple[int, ...]:
    """Step 0, then steps that are log-spaced at first and close to evenly spaced at the end."""
    if steps < count:
        return tuple(range(steps + 1))
    grid = np.geomspace(max(1, steps / 1000), steps, 2000)
    position = np.linspace(0, 1, len(grid)) + grid / steps
    wanted = np.interp(np.linspace(position[-1], position[0], count - 1), position, grid)[::-1]
    chosen = [0]
    for index, step in enumerate(wanted):
        still_to_come = len(wanted) - 1 - index
        chosen.append(min(max(round(step), chosen[-1] + 1), steps - still_to_come))
    if early not in chosen:
        nearest = min(range(1, count - 1), key=lambda index: abs(chosen[index] - early))
        chosen[nearest] = early
    return tuple(sorted(chosen))


def positions_at(
    corpus_tokens: int, settings: TrainingSettings, plan: Plan, step: int
) -> NDArray[np.int64]:
    """Where in the text the tokens (bptt + 1, batch) are that take `step` to `step + 1`.

    The text is cut into `batch_size` streams that are read side by side, alike in every epoch.
    """
    starts = np.arange(settings.batch_size) * (corpus_tokens // settings.batch_size)
    offsets = step % plan.steps_per_epoch * settings.bptt + np.arange(settings.bptt + 1)
    return np.asarray(offsets[:, None] + starts, dtype=np.int64)


def linear_rate(settings: TrainingSettings, plan: Plan, step: int) -> float:
    left = (1 - step / plan.steps) / (1 - settings.decay_from)
    return settings.learning_rate * min(1.0, left)
