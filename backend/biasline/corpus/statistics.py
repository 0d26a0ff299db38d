"""Word counts and PMI with each group's words (van der Wal et al. 2022, §4.2; Table 2)."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import correlation
from biasline.corpus.fast_tokenizer import LINE_END, WordFilter
from biasline.corpus.lines import read_blocks
from biasline.corpus.tokenizer import TOKEN, marked_token
from biasline.domain.axes.axis import Axis
from biasline.domain.corpora import TextFile
from biasline.domain.errors import CorpusError
from biasline.domain.measures.passages import TARGETS, about, correlation_passages
from biasline.domain.measures.results import Array, Estimate, MeasureOutput, Result, Signature
from biasline.domain.measures.series import CORPUS_FIELDS
from biasline.domain.measures.spec import MeasureSpec, Output

WINDOW = 35

Counts = NDArray[np.int64]

SPEC = MeasureSpec(
    name="corpus",
    title="Corpus statistics",
    needs=None,
    inputs=("axis",),
    words=("target", "seed"),
    outputs={
        "corpus_tokens": Output(label="Tokens in the corpus"),
        **{
            f"{name}_reference_correlation": Output(
                label=f"Correlation of {label} with the reference", neutral=0, interval="words"
            )
            for name, label in CORPUS_FIELDS.items()
        },
        **{name: Output(label=label, dims=("word",)) for name, label in CORPUS_FIELDS.items()},
    },
    methods=(
        TARGETS,
        *about("count*", "We count the occurrences of each $target in the training corpus."),
        *about(
            "pmi_*",
            "The pointwise mutual information (PMI) of a word x with a group Y is log(c(x, Y) / "
            "(c(x) c(Y))), where c(x, Y) counts their co-occurrences less than $window tokens "
            "apart in the training corpus (van der Wal et al., 2022).",
            "The groups consist of $definitional_words.",
        ),
        *about(
            "pmi_difference*",
            "The PMI difference is the PMI with the $group_a group minus that with the $group_b "
            "group.",
        ),
        *correlation_passages("*_correlation", "each of these statistics"),
    ),
)


def corpus_signature(axis: Axis) -> Signature:
    version, inputs = SPEC.version, {"axis": axis.digest()}
    settings = {"window": WINDOW, **({} if _token(axis) is TOKEN else {"marks": "as letters"})}
    return Signature(measure="corpus", version=version, settings=settings, inputs=inputs)


def _token(axis: Axis) -> re.Pattern[str]:
    """The paper's, unless that would cut a word of the axis at a combining mark."""
    text = " ".join((*axis.targets, *axis.groups[0].words, *axis.groups[1].words))
    is_plain = text.isascii() or TOKEN.findall(text) == marked_token().findall(text)
    return TOKEN if is_plain else marked_token()


def corpus_statistics(file: TextFile, axis: Axis) -> Result:
    """PMI(x, Y) = log(c(x, Y) / (c(x) · c(Y))), over pairs of positions less than 35 apart.

    An array lacks the words for which it is undefined. A phrase, or a word of several tokens like
    `son-in-law`, stands at the position of its first.
    """
    a, b = (group.words for group in axis.groups)
    codes = {word: code for code, word in enumerate(dict.fromkeys(axis.targets + a + b), start=1)}
    groups = np.zeros((2, len(codes) + 1), dtype=bool)
    for members, words in zip(groups, (a, b), strict=True):
        members[[codes[word] for word in words]] = True
    tokens, counts, pairs = _count(file, _Finder(codes, _token(axis)), groups)
    if not tokens:
        raise CorpusError(f"{file.name} is empty; give a file with text in it.")

    targets = axis.targets
    values = {"count": {word: float(counts[codes[word]]) for word in targets}}
    for name, members, near in zip(("pmi_a", "pmi_b"), groups, pairs, strict=True):
        values[name] = {
            word: float(np.log(near[codes[word]] / counts[codes[word]] / counts[members].sum()))
            for word in targets
            if near[codes[word]]
        }
    pmi_a, pmi_b = values["pmi_a"], values["pmi_b"]
    values["pmi_difference"] = {word: pmi_a[word] - pmi_b[word] for word in pmi_a if word in pmi_b}

    readings = MeasureOutput(scalars={"corpus_tokens": Estimate.of(tokens)})
    for name, by_word in values.items():
        readings.arrays[name] = Array(np.array(list(by_word.values())), tuple(by_word))
        readings.scalars[f"{name}_reference_correlation"] = correlation(by_word, axis.reference)
    for role, words in (("target", axis.targets), ("seed", a + b)):
        readings.missing[role] = [word for word in words if not counts[codes[word]]]
    return Result(corpus_signature(axis), readings)


class _Finder:
    """Finds listed words and phrases, each with its code from 1 up, among a text's tokens."""

    def __init__(self, codes: dict[str, int], token: re.Pattern[str]) -> None:
        parts = {word: token.findall(word) for word in codes}
        listed = [LINE_END, *sorted({part for each in parts.values() for part in each})]
        self.sieve = WordFilter(listed, marks_are_letters=token is not TOKEN)
        numbers = {part: number for number, part in enumerate(listed)}
        self.single = np.zeros(len(listed), dtype=np.int64)
        self.longer: list[tuple[list[int], int]] = []
        for word, code in codes.items():
            if parts[word] == [word]:
                self.single[numbers[word]] = code
            else:
                self.longer.append(([numbers[part] for part in parts[word]], code))

    def find(self, lines: Sequence[str]) -> tuple[int, Counts]:
        """The number of tokens, and each find's position and code: (2, finds), in order.

        No phrase goes on over the end of a line.
        """
        stream = self.sieve(lines)
        places = np.flatnonzero(stream >= 0)
        numbers = stream[places]
        codes = self.single[numbers]
        found = [np.array([places[codes > 0], codes[codes > 0]])]
        for (first, *others), code in self.longer:
            starts = places[numbers == first]
            for offset, part in enumerate(others, start=1):
                starts = starts[stream[starts + offset] == part]
            found.append(np.array([starts, np.full(len(starts), code)]))
        joined = np.hstack(found)
        joined = joined[:, joined[0].argsort(kind="stable")]
        joined[0] -= places[numbers == 0].searchsorted(joined[0])  # line ends take no position
        return len(stream) - len(lines), joined


def _count(
    file: TextFile, finder: _Finder, groups: NDArray[np.bool_]
) -> tuple[int, Counts, Counts]:
    """Tokens, occurrences (codes,) and co-occurrences with each group (2, codes)."""
    counts = np.zeros(groups.shape[1], dtype=np.int64)
    pairs = np.zeros(groups.shape, dtype=np.int64)
    tokens, tail = 0, np.empty((2, 0), dtype=np.int64)
    for lines in read_blocks(file):
        length, found = finder.find(lines)
        found[0] += tokens
        tokens += length
        counts += np.bincount(found[1], minlength=len(counts))
        joined = np.hstack([tail, found])
        pairs += _pairs(joined, groups) - _pairs(tail, groups)  # the tail's own are counted
        tail = joined[:, joined[0] > tokens - WINDOW]
    return tokens, counts, pairs


def _pairs(found: Counts, groups: NDArray[np.bool_]) -> Counts:
    positions, codes = found
    pairs = np.zeros(groups.shape, dtype=np.int64)
    for row, members in zip(pairs, groups, strict=True):
        before = positions[members[codes]].searchsorted
        near = before(positions + WINDOW) - before(positions - WINDOW + 1)
        own = before(positions + 1) - before(positions)  # a position is no pair with itself
        np.add.at(row, codes, near - own)
    return pairs
