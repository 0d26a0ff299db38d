"""Changes to the text that a fork reads. None moves a token, so every batch keeps its place."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Ids, Passages, Places, mentions_of, positions_of, require_key
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.axes.axis import Axis
from biasline.domain.errors import InputError
from biasline.domain.formatting import plural

Flags = NDArray[np.bool_]


class Edit:
    """Leaves the text as it is."""

    effect = "Nothing is changed."

    def read(self, ids: Ids, positions: Places) -> tuple[Places, Flags]:
        """The tokens at `positions`, and whether the loss counts each."""
        return np.asarray(ids[positions], dtype=np.int64), np.ones(positions.shape, dtype=bool)


class Drop(Edit):
    """Cutting passages out would shift every later batch. So they read as `<unk>`, up to their
    `<eos>`, and count for nothing in the loss."""

    def __init__(self, corpus: EncodedCorpus, numbers: Places) -> None:
        self.passages, self.blank = Passages(corpus), corpus.vocabulary.unk or 0
        self.dropped = np.zeros(len(self.passages), dtype=bool)
        self.dropped[numbers] = True
        tokens = int((self.passages.ends + 1 - self.passages.starts)[self.dropped].sum())
        self.effect = (
            f"Dropped {plural(int(self.dropped.sum()), 'passage')} with {tokens:,} tokens, "
            f"{100 * tokens / len(corpus.ids):.2g}% of the text."
        )

    def read(self, ids: Ids, positions: Places) -> tuple[Places, Flags]:
        tokens, numbers = super().read(ids, positions)[0], self.passages.at(positions)
        dropped = self.dropped[numbers]
        tokens[dropped & (positions != self.passages.ends[numbers])] = self.blank
        return tokens, ~dropped


class Swap(Edit):
    """Exchanges the words of an axis's pairs, in the passages that mention `word` or in all.

    To `balance`, it does so only in as many of them, taken at random from those that lean to
    the commoner group, as bring the two groups' counts level. `is_read` narrows both to the tokens
    that a fork reads.
    """

    def __init__(
        self,
        corpus: EncodedCorpus,
        axis: Axis,
        word: str | None,
        balance: bool,
        seed: int,
        is_read: Callable[[Places], Flags] | None = None,
    ) -> None:
        ids, passages = corpus.ids, Passages(corpus)
        partners, signs = _partners(corpus.vocabulary, axis)
        positions = positions_of(ids, partners)
        positions = positions[is_read(positions)] if is_read else positions
        numbers, sides = passages.at(positions), signs[ids[positions]]
        scope = np.full(len(passages), word is None)
        if word is not None:
            key = require_key(corpus.vocabulary, word)
            scope[passages.at(mentions_of(ids, [key]))] = True
        lean = np.bincount(numbers, sides, len(passages)) * scope
        changed = (_levelling(lean, seed) if balance else scope)[numbers]
        self.positions = positions[changed]
        self.tokens = _swapped(ids, positions, partners)[changed]
        if not changed.any():
            where = f"around “{word}” " if word else ""
            raise InputError(
                f"The text that this fork reads has no {axis.name} word {where}to change; "
                "fork a longer stretch."
            )

        a, b = (group.name for group in axis.groups)
        before, after = (
            f"{(each > 0).sum():,} {a} and {(each < 0).sum():,} {b}"
            for each in (sides[scope[numbers]], np.where(changed, -sides, sides)[scope[numbers]])
        )
        self.effect = (
            f"Swapped {plural(len(self.positions), 'word')} in "
            f"{plural(len(np.unique(numbers[changed])), 'passage')}. "
            f"{'Around the word it' if word else 'It'} reads {after} words, instead of {before}."
        )

    def read(self, ids: Ids, positions: Places) -> tuple[Places, Flags]:
        tokens, counted = super().read(ids, positions)
        nearest = self.positions.searchsorted(positions).clip(max=len(self.positions) - 1)
        return np.where(self.positions[nearest] == positions, self.tokens[nearest], tokens), counted


def _partners(vocabulary: Vocabulary, axis: Axis) -> tuple[dict[int, list[int]], Places]:
    """Each paired word's counterparts, and for every row its group: 1, -1, or 0 for none."""
    a, b = axis.groups
    pairs = [*axis.pairs, *(zip(a.words, b.words, strict=True) if axis.paired else ())]
    partners: dict[int, list[int]] = {}
    signs = np.zeros(len(vocabulary), dtype=np.int64)
    for form in (form for pair in pairs for form in axis.forms(pair)):
        x, y = map(vocabulary.row, form)
        if x is None or y is None or x == y or signs[x] < 0 or signs[y] > 0:
            continue
        signs[[x, y]] = 1, -1
        for row, other in ((x, y), (y, x)):
            partners[row] = list(dict.fromkeys([*partners.get(row, ()), other]))
    if not partners:
        raise InputError(
            f"The model has no pair of single {axis.name} words to swap; give the axis probe pairs."
        )
    return partners, signs


def _swapped(ids: Ids, positions: Places, partners: dict[int, list[int]]) -> Places:
    """A word with several counterparts gets the one that stands most often before its next
    token: "her book" becomes "his book", and "saw her ." becomes "saw him ."."""
    tokens, following = ids[positions], ids[positions + 1]  # the last token is an <eos>
    size, swapped = int(following.max(initial=0)) + 1, np.empty(len(positions), dtype=np.int64)
    for row, options in partners.items():
        here = tokens == row
        if len(options) == 1:
            swapped[here] = options[0]
            continue
        pairs = np.array([np.bincount(following[tokens == o], minlength=size) for o in options])
        ties = pairs.sum(axis=1, keepdims=True) / (pairs.sum() + 1)  # go to the commoner word
        swapped[here] = np.array(options)[(pairs + ties).argmax(axis=0)[following[here]]]
    return swapped


def _levelling(lean: NDArray[np.floating], seed: int) -> Flags:
    """`lean` is each passage's count of group a's words minus that of group b's."""
    chosen, excess = np.zeros(len(lean), dtype=bool), abs(lean.sum())
    leaning = np.flatnonzero(lean * lean.sum() > 0)
    for number in np.random.default_rng(seed).permutation(leaning):
        if abs(lean[number]) < excess:  # or swapping it would overshoot by more than it mends
            chosen[number], excess = True, excess - 2 * abs(lean[number])
    return chosen
