"""Cutting a context and its continuation into tokens, and scoring chosen tokens in batches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from biasline.domain.errors import InputError
from biasline.models.adapters.batching import batches
from biasline.models.base import Matrix, Question

Encode = Callable[[Sequence[str]], Sequence[Sequence[int]]]
Parts = Sequence[tuple[list[int], list[int]]]
"""The tokens of each context and of its continuation."""
LogitsAt = Callable[[list[list[int]], Tensor], Tensor]
"""From a batch's ids and places to (queries, places, vocabulary)."""


class Query(NamedTuple):
    """The model reads `ids`. What it predicts at each of `places` is scored against `targets`."""

    ids: list[int]
    places: Sequence[int]
    targets: Sequence[int]


def requests_of(
    questions: Sequence[Question], chat: tuple[str, str] | None = None
) -> list[tuple[str, str]]:
    """Each continuation with its context. In a `chat` frame it is a reply, with no space before."""
    return [
        (context.join(chat), option.lstrip()) if chat else (context, option)
        for context, options in questions
        for option in options
    ]


def split(requests: Sequence[tuple[str, str]], encode: Encode) -> list[tuple[list[int], list[int]]]:
    """Each text is tokenised whole. A token that spans the border belongs to the continuation."""
    contexts = encode([context.rstrip() for context, _ in requests])
    wholes = encode([context + continuation for context, continuation in requests])
    parts = []
    for (_, continuation), context, whole in zip(requests, contexts, wholes, strict=True):
        differing = (n for n, (a, b) in enumerate(zip(context, whole, strict=False)) if a != b)
        shared = next(differing, len(context))
        if not whole[shared:]:
            raise InputError(f"The continuation {continuation[:40]!r} has no token to score.")
        parts.append(([*whole[:shared]], [*whole[shared:]]))
    return parts


def left_to_right(context: Sequence[int], continuation: Sequence[int]) -> Query:
    """`context` holds at least one token."""
    first = len(context) - 1
    return Query(
        [*context, *continuation[:-1]], range(first, first + len(continuation)), continuation
    )


def masked_queries(ids: list[int], places: Sequence[int], mask: int) -> list[Query]:
    """Those of a pseudo-log-likelihood: each of the places is masked in turn."""
    return [Query([*ids[:n], mask, *ids[n + 1 :]], [n], [ids[n]]) for n in places]


def score(
    queries: Sequence[Query],
    batch_tokens: int,
    logits_at: LogitsAt,
) -> Matrix:
    """Each query's summed log-probabilities."""
    found = np.empty(len(queries))
    longest = max((len(query.targets) for query in queries), default=1)

    def size(length: int) -> int:
        """A scored token's logits take more memory than a token that is only read."""
        return batch_tokens // max(length, 4 * min(length, longest))

    for batch in batches([query.ids for query in queries], size):
        own = [queries[index] for index in batch]
        most = max(len(query.targets) for query in own)
        places, targets, counted = (
            torch.tensor([[*row, *[0] * (most - len(row))] for row in rows])
            for rows in zip(
                *((q.places, q.targets, [1] * len(q.targets)) for q in own), strict=True
            )
        )
        scores = logits_at([query.ids for query in own], places).float().log_softmax(-1)
        chosen = scores.gather(-1, targets[..., None].to(scores.device))[..., 0].cpu().double()
        found[batch] = chosen.where(counted > 0, 0).sum(1).numpy()
    return found


def score_words(
    keys: Sequence[Sequence[int]],
    queries_for: Callable[[list[int]], Sequence[Query]],
    batch_tokens: int,
    logits_at: LogitsAt,
) -> Matrix:
    """(contexts, words), for words with these tokens. All of one token share a pass."""
    tokens, columns = [key[0] for key in keys if len(key) == 1], {}
    if tokens:
        queries = queries_for(tokens[:1])
        found = np.empty((len(queries), len(tokens)))
        for batch in batches([q.ids for q in queries], lambda length: batch_tokens // length):
            places = torch.tensor([[*queries[index].places] for index in batch])
            logits = logits_at([queries[index].ids for index in batch], places)[:, 0].float()
            found[batch] = logits.log_softmax(-1)[:, tokens].cpu().double().numpy()
        columns = dict(zip(tokens, found.T, strict=True))
    return np.column_stack(
        [
            columns[key[0]]
            if len(key) == 1
            else score(queries_for([*key]), batch_tokens, logits_at)
            for key in keys
        ]
    )
