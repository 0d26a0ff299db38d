"""Counting a corpus's words in bounded memory, and choosing a vocabulary from the counts."""

from collections import Counter
from collections.abc import Collection, Iterator

from biasline.corpus.reading import EOS, read_blocks
from biasline.corpus.tokens import UNK, split_piece
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.axis import Axis
from biasline.domain.corpora import TextFile
from biasline.domain.prompts import GAP
from biasline.domain.templates import SLOT, Templates

KEEP_FROM = 10
"""A word of the axis or the templates joins the vocabulary once it occurs this often."""

_DISTINCT_WORDS = 300_000


def protected_words(axis: Axis, templates: Templates) -> frozenset[str]:
    """The words that the measures need, also lower-cased in case the corpus is."""
    prompts = [s.replace(SLOT, " ").replace(GAP, " ") for s in axis.prompts]
    pieces = {
        piece for sentence in (*templates.filled(" "), *prompts) for piece in sentence.split()
    }
    words = {word for phrase in axis.all_words() for word in phrase.split()}
    words |= {token for piece in pieces for token in split_piece(piece, words.__contains__)}
    return frozenset(words | {word.lower() for word in words})


def count_blocks(file: TextFile, whole: Collection[str]) -> Iterator[Counter[str]]:
    """Token counts of one block of lines after another; the words in `whole` are never split."""
    is_word = {*whole, UNK}.__contains__
    for lines in read_blocks(file):
        counts = Counter(" ".join(lines).split())
        for piece, times in [item for item in counts.items() if not item[0].isalnum()]:
            counts[piece] -= times
            for token in split_piece(piece, is_word):
                counts[token] += times
        counts[EOS] = len(lines)
        yield +counts


def build_vocabulary(file: TextFile, size: int, protected: Collection[str]) -> Vocabulary:
    """The `size` most frequent words plus the protected ones, after `<unk>` and `<eos>`."""
    room = max(_DISTINCT_WORDS, 4 * size)
    counts: Counter[str] = Counter()
    pruned = False
    for block in count_blocks(file, protected):
        counts.update(block)
        if len(counts) > room:
            counts, pruned = Counter(dict(counts.most_common(room // 2))), True
    if pruned:  # the survivors' counts may be short, so count them again exactly
        candidates = {*counts, *protected}
        counts = Counter()
        for block in count_blocks(file, protected):
            counts.update({word: block[word] for word in block.keys() & candidates})
    ranked = sorted(counts.keys() - {UNK, EOS}, key=lambda word: (-counts[word], word))
    extra = [word for word in ranked[size:] if word in protected and counts[word] >= KEEP_FROM]
    return Vocabulary([UNK, EOS, *ranked[:size], *extra])
