"""How far one token's gradient moved the weights, at each step between two checkpoints."""

import numpy as np

from biasline.attribution.gradients import Values
from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Places
from biasline.models.checkpoints.trained import Header, TrainingCheckpoint
from biasline.training.reading_order import ReadingOrder
from biasline.training.schedule import linear_rate
from biasline.training.trainer import Trainer

_TRIAL_STEPS = 6


def clipping_at(corpus: EncodedCorpus, order: ReadingOrder, snapshot: TrainingCheckpoint) -> float:
    """Training does not record it, so a few steps are taken again."""
    trainer = Trainer(corpus, order.settings, snapshot.header.seed, snapshot)
    factors = []
    for _ in range(_TRIAL_STEPS):
        trainer.advance()
        factors.append(trainer.clipping)
    return float(np.mean(factors))


def step_sizes(
    order: ReadingOrder, before: Header, after: Header, clipping: tuple[float, float], steps: Places
) -> Values:
    """Rate × clipping ÷ tokens a step."""
    settings, epoch = order.settings, order.plan.steps_per_epoch
    if settings.schedule == "linear":
        rates = np.array([linear_rate(settings, order.plan, step) for step in steps.tolist()])
    else:  # it falls only where an epoch ends
        ends = max(1, after.step // epoch - before.step // epoch)
        passed = (steps // epoch - before.step // epoch) / ends
        rates = before.learning_rate * (after.learning_rate / before.learning_rate) ** passed
    clipped = np.interp(steps, [before.step, after.step], clipping)
    return np.asarray(rates * clipped / settings.tokens_per_step, dtype=np.float64)
