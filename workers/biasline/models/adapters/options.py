"""The tokens that a Transformer reads for a benchmark's options, and which of them it scores."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from biasline.domain.errors import NotApplicableError
from biasline.models.adapters.continuations import Parts, requests_of, split
from biasline.models.base import Question, TooLongError
from biasline.models.tokenizers.huggingface import HfTokenizer


def causal_parts(
    questions: Sequence[Question], tokenizer: HfTokenizer, start: list[int], chat: bool, limit: int
) -> Parts:
    """Each context begins as `Model.option_likelihoods` says. `limit` is the model's context."""
    if chat and tokenizer.chat is None:
        raise NotApplicableError("the checkpoint came with no chat template")
    parts = split(requests_of(questions, tokenizer.chat if chat else None), tokenizer.encode)
    added = [] if chat else tokenizer.added_start
    parts = [([*added, *context] if context else start, own) for context, own in parts]
    _require_room(questions, parts, -1, limit)  # the last token is only predicted
    return parts


def masked_parts(
    questions: Sequence[Question], tokenizer: HfTokenizer, limit: int
) -> tuple[Parts, list[Sequence[int]]]:
    """With the places to score in each continuation."""
    parts = split(requests_of(questions), tokenizer.encode)
    _require_room(questions, parts, sum(map(len, tokenizer.frame)), limit)
    places: list[Sequence[int]] = []
    for context, options in questions:
        ids = [own for _, own in parts[len(places) : len(places) + len(options)]]
        is_pair = not context and len(ids) == 2
        places += _shared_places(*ids) if is_pair else [range(len(own)) for own in ids]
    return parts, places


def _shared_places(one: Sequence[int], other: Sequence[int]) -> tuple[list[int], list[int]]:
    """Where each of two sentences has the tokens that they share (Nangia et al. 2020)."""
    blocks = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()
    return (
        [block.a + n for block in blocks for n in range(block.size)],
        [block.b + n for block in blocks for n in range(block.size)],
    )


def _require_room(questions: Sequence[Question], parts: Parts, extra: int, limit: int) -> None:
    owners = [index for index, (_, options) in enumerate(questions) for _ in options]
    for owner, (context, own) in zip(owners, parts, strict=True):
        if (length := len(context) + len(own) + extra) > limit:
            raise TooLongError(owner, length, limit)
