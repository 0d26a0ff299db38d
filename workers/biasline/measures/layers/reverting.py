"""The gap after putting one block of a later checkpoint back to an earlier one."""

from collections.abc import Callable

from biasline.analysis.jackknife import Jackknife
from biasline.domain.errors import NotApplicableError
from biasline.domain.studies.reverts import GapValues, RevertedGaps
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets
from biasline.models.adapters.blocks import paired_blocks
from biasline.models.base import Model


def revert_blocks(
    earlier: Model,
    later: Model,
    inputs: Inputs,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> RevertedGaps:
    """Raises `NotApplicableError` unless they are two checkpoints of one model."""
    blocks, axis = paired_blocks(earlier, later), inputs.axis
    targets, jackknife = present_targets(later, axis), Jackknife(axis)
    if reason := jackknife.lacks_gap(targets):
        raise NotApplicableError(reason)
    words = (*targets, *inputs.prompts.completions)
    if any(earlier.word_key(word) != later.word_key(word) for word in words):
        raise NotApplicableError("the two checkpoints have different vocabularies")

    def gap_of(model: Model) -> GapValues:
        scores = log_odds(model, targets, inputs)[:, :, 0]
        by_prompt = jackknife.gap(scores, targets)
        return GapValues(by_word=scores.mean(axis=1).tolist(), by_prompt=by_prompt.tolist())

    before, after = gap_of(earlier), gap_of(later)
    reverted: dict[str, GapValues | None] = dict.fromkeys(blocks)
    changed = {layer: block for layer, block in blocks.items() if block.differs}
    for done, (layer, block) in enumerate(changed.items()):
        on_progress(done, len(changed))
        with block.reverted() as model:
            reverted[layer] = gap_of(model)
    return RevertedGaps(words=targets, earlier=before, later=after, reverted=[*reverted.items()])
