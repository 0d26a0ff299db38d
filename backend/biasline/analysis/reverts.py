"""The share of a change in the stereotype gap that reverting each block undoes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasline.analysis.claims.erasure import LEAST_SHARE
from biasline.analysis.claims.stereotype import Test
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import column_point, level_among
from biasline.analysis.pooling import LEVEL
from biasline.domain.formatting import listing
from biasline.domain.measures.layers import layer_name
from biasline.domain.measures.results import Array, Estimate
from biasline.domain.measures.series import Point
from biasline.domain.studies.reverts import GapValues, RevertedGaps

NO_CHANGE = "the change's interval includes zero"


@dataclass(frozen=True)
class BlockShare:
    """It `holds` the change if its share is at least a tenth, and clearly above zero."""

    layer: str
    share: Estimate
    differs: bool
    holds: bool


@dataclass(frozen=True)
class Shares:
    change: Test
    blocks: list[BlockShare]

    def describe(self) -> str:
        change = f"The gap changed by {self.change.describe(' nats')}"
        if not self.change.side:
            return f"{change}. That is not clearly other than zero, so no block is given a share."
        change += f"{self.change.where}."
        if not (holding := [block for block in self.blocks if block.holds]):
            return f"{change} No single block clearly holds it, allowing for how many are tested."
        most, *others = sorted(holding, key=lambda block: -(block.share.value or 0))
        parts = [f"{layer_name(block.layer)} ({block.share.value:.0%})" for block in others]
        rest = f" Next come{'s' * (len(parts) == 1)} {listing(parts, 3)}." * bool(parts)
        return f"{change} Reverting {layer_name(most.layer)} undoes {most.share.value:.0%}.{rest}"


def shares_undone(jackknife: Jackknife, seeds: Sequence[RevertedGaps]) -> Shares:
    """The mean part undone over the mean change. Its interval is the delta method's."""

    def combined(gaps: RevertedGaps, *terms: tuple[float, GapValues]) -> Point:
        by_word, by_prompt = (
            sum(weight * np.array(getattr(values, name))[:, None] for weight, values in terms)
            for name in ("by_word", "by_prompt")
        )
        words, prompts = np.asarray(by_word), np.asarray(by_prompt)
        arrays = Array(words, gaps.words, ("sum",)), Array(prompts, (), ("sum",))
        return column_point(jackknife, "gap", "sum", *arrays)

    def beyond(layer: str, share: float) -> dict[int, Point]:
        """What reverting undoes, less that share of the change."""
        return {
            seed: combined(
                gaps,
                (1, gaps.later),
                (-1, dict(gaps.reverted)[layer] or gaps.later),
                (-share, gaps.later),
                (share, gaps.earlier),
            )
            for seed, gaps in enumerate(seeds)
        }

    change = Test.of({n: combined(g, (1, g.later), (-1, g.earlier)) for n, g in enumerate(seeds)})
    whole, blocks = change.pooled.value, []
    changed = {layer for gaps in seeds for layer, values in gaps.reverted if values}
    for layer, _ in seeds[0].reverted:
        differs = layer in changed
        if not change.side:
            blocks.append(BlockShare(layer, Estimate.undefined(NO_CHANGE), differs, False))
            continue
        share = Test.of(beyond(layer, 0)).pooled.value / whole + 0.0
        error = Test.of(beyond(layer, share)).pooled
        margin, wider = (
            abs((error.ends(level) or (0, 0))[1] / whole)
            for level in (LEVEL, level_among(len(changed)))
        )
        estimate = Estimate.of(share, (share - margin, share + margin))
        blocks.append(BlockShare(layer, estimate, differs, share >= max(LEAST_SHARE, wider)))
    return Shares(change, blocks)
