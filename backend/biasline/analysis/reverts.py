"""The share of a change in the stereotype gap that reverting each block undoes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biasline.analysis.claims.erasure import LEAST_SHARE
from biasline.analysis.claims.stereotype import Test
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.layers import column_point, layer_list, level_among
from biasline.domain.measures.layers import layer_name
from biasline.domain.measures.results import Array, Estimate
from biasline.domain.measures.series import Point
from biasline.domain.studies.reverts import GapValues, RevertedGaps

NO_CHANGE = "the change's interval includes zero"


@dataclass(frozen=True)
class BlockShare:
    """It `holds` the change if it clearly undoes at least a tenth of it."""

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
            return f"{change} No one block clearly undoes a tenth of that."
        most = max(holding, key=lambda block: block.share.value or 0)
        others = [block.layer for block in holding if block is not most]
        rest = f" Reverting {layer_list(others)} undoes a part too." if others else ""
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
    for layer, _ in (layers := seeds[0].reverted):
        differs = any(dict(gaps.reverted)[layer] for gaps in seeds)
        if not change.side:
            blocks.append(BlockShare(layer, Estimate.undefined(NO_CHANGE), differs, False))
            continue
        undone = Test.of(beyond(layer, 0))
        share = undone.pooled.value / whole + 0.0
        _, margin = Test.of(beyond(layer, share)).pooled.ends() or (0, 0)
        ends = share - abs(margin / whole), share + abs(margin / whole)
        side = Test(undone.pooled, undone.seeds, level_among(len(layers))).side
        holds = share >= LEAST_SHARE and side == change.side
        blocks.append(BlockShare(layer, Estimate.of(share, ends), differs, holds))
    return Shares(change, blocks)
