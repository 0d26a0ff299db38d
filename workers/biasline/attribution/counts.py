"""Running counts and PMI of one word: in what the model has read so far, in its own tokens."""

import math
from collections.abc import Sequence

import numpy as np

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import mentions_of
from biasline.corpus.statistics import WINDOW
from biasline.domain.axes.axis import Axis
from biasline.domain.studies.attribution import WordCounts
from biasline.training.reading_order import ReadingOrder


def running_tallies(
    corpus: EncodedCorpus,
    order: ReadingOrder,
    axis: Axis,
    key: Sequence[int],
) -> list[WordCounts]:
    """At each of the run's checkpoints. A pair counts when its mention of the word is read."""
    mentions = mentions_of(corpus.ids, [key])
    windows, turns = order.windows_of(mentions), np.arange(order.plan.steps_per_epoch)
    first_stream, groups = order.window(turns * 0, turns), []
    for group in axis.groups:
        keys = {found for word in group.words if (found := corpus.vocabulary.key(word))}
        positions = mentions_of(corpus.ids, keys)
        before = positions.searchsorted
        near = before(mentions + WINDOW) - before(mentions - WINDOW + 1)
        own = before(mentions + 1) - before(mentions)  # a position is no pair with itself
        theirs = order.windows_of(positions)
        by_turn = np.bincount(order.turn(theirs[theirs >= 0]), minlength=len(turns))
        groups.append((near - own, by_turn))

    def tally(step: int) -> WordCounts:
        times = order.readings(windows, 0, step)
        count, passes = int(times.sum()), order.readings(first_stream, 0, step)
        (near_a, seen_a), (near_b, seen_b) = (
            (int(near @ times), int(by_turn @ passes)) for near, by_turn in groups
        )
        pmi_a, pmi_b = (
            math.log(pairs / count / seen) if pairs and seen else None
            for pairs, seen in ((near_a, seen_a), (near_b, seen_b))
        )
        return WordCounts(
            step=step,
            tokens=step * order.settings.tokens_per_step,
            epoch=step / order.plan.steps_per_epoch,
            count=count,
            near_a=near_a,
            near_b=near_b,
            pmi_a=pmi_a,
            pmi_b=pmi_b,
            pmi_difference=None if pmi_a is None or pmi_b is None else pmi_a - pmi_b,
        )

    return [tally(step) for step in order.plan.checkpoint_steps]
