"""Counting a corpus's words in bounded memory, and choosing a vocabulary from the counts."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from biasline.corpus.fast_tokenizer import Compounds, Tokens
from biasline.corpus.lines import EOS
from biasline.corpus.tokenizer import UNK, split_piece
from biasline.corpus.vocabulary import KEEP_FROM, Vocabulary
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.prompts import GAP
from biasline.domain.axes.templates import SLOT, Templates

_DISTINCT_WORDS = 1_000_000

_Counted = tuple[Any, NDArray[np.int64]]  # an Arrow array of words, and their counts


def protected_words(axis: Axis, templates: Templates) -> frozenset[str]:
    """The words that the measures need, also lower-cased in case the corpus is."""
    prompts = [s.replace(SLOT, " ").replace(GAP, " ") for s in axis.prompts]
    pieces = {
        piece for sentence in (*templates.filled(" "), *prompts) for piece in sentence.split()
    }
    words = {word for phrase in axis.all_words() for word in phrase.split()}
    words |= {token for piece in pieces for token in split_piece(piece, words.__contains__)}
    return frozenset(words | {word.lower() for word in words})


def build_vocabulary(blocks: Iterable[Tokens], size: int, protected: Collection[str]) -> Vocabulary:
    """The `size` most frequent words plus the protected ones, after `<unk>` and `<eos>`.

    `blocks` may be read twice.
    """
    whole = {*protected, UNK}
    compounds, room = Compounds(whole, whole.__contains__), max(_DISTINCT_WORDS, 4 * size)
    parts: list[_Counted] = []
    pruned = False
    for tokens in map(compounds.join, blocks):
        parts.append((tokens.words, tokens.counts()))
        if sum(len(words) for words, _ in parts) > 2 * room:
            words, counts = _summed(parts)
            if len(words) > room:
                kept, pruned = np.argpartition(-counts, room // 2)[: room // 2], True
                words, counts = words.take(kept), counts[kept]
            parts = [(words, counts)]
    kept_anyway = pa.array(sorted(protected), pa.string())
    words, counts = _summed([*parts, (kept_anyway, np.zeros(len(protected), dtype=np.int64))])
    if pruned:  # the survivors' counts may be short, so count the likely ones again exactly
        is_protected = np.asarray(pc.is_in(words, kept_anyway))
        chosen = np.union1d(np.argsort(-counts)[: room // 2], np.flatnonzero(is_protected))
        words, counts = words.take(chosen), np.zeros(len(chosen) + 1, dtype=np.int64)
        for tokens in map(compounds.join, blocks):
            np.add.at(counts, tokens.places_in(words), tokens.counts())
        counts = counts[:-1]
    least = np.sort(counts)[-size - 2 :][0]
    wanted = (counts >= least) | np.asarray(pc.is_in(words, kept_anyway))
    found = zip(np.asarray(words.filter(wanted)), counts[wanted].tolist(), strict=True)
    ranked = [(word, count) for word, count in found if count and word not in (UNK, EOS)]
    ranked.sort(key=lambda entry: (-entry[1], entry[0]))
    extra = [word for word, count in ranked[size:] if count >= KEEP_FROM and word in protected]
    return Vocabulary([UNK, EOS, *(word for word, _ in ranked[:size]), *extra])


def _summed(parts: Sequence[_Counted]) -> _Counted:
    joined = pa.concat_arrays([words for words, _ in parts]).dictionary_encode()
    counts = np.zeros(len(joined.dictionary), dtype=np.int64)
    np.add.at(counts, np.asarray(joined.indices), np.concatenate([part for _, part in parts]))
    return joined.dictionary, counts
