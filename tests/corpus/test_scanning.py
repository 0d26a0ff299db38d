"""Tokenising in bulk gives what tokenising piece by piece gives."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus import encoding, statistics
from biasline.corpus.fast_tokenizer import LINE_END, Compounds, WordFilter, scan
from biasline.corpus.lines import EOS, read_blocks, read_lines
from biasline.corpus.tokenizer import TOKEN, UNK, marked_token, split_piece
from biasline.domain.axes.axis import gender_axis
from biasline.domain.corpora import TextFile
from biasline.domain.presets import settings_for
from tests.support import plain

KNOWN = {"Mr.", "son-in-law", "a.b", "é-é", "--", UNK}
PIECES = [
    *sorted(KNOWN),
    *'abMr.-_"é7²😀字कि\u0301\u200d\0',
    *"   \t\xa0\u3000\x1c\x85",
    "son",
    "MR.",
]
LINE = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8", exclude_characters="\n"))
LINES = st.lists(
    LINE.map(lambda parts: "".join(parts).strip()).filter(bool), min_size=1, max_size=5
)


def words_of(tokens):
    return tokens.words.take(tokens.codes).to_pylist()


@given(LINES, st.booleans())
def test_the_tokens_are_the_matches_of_the_pattern(lines, marks):
    pattern = marked_token() if marks else TOKEN
    expected = [token for line in lines for token in (*pattern.findall(line), LINE_END)]
    assert words_of(scan(lines, marks)) == expected
    sought = [LINE_END, *sorted({"a", "Mr", "é", "字", *expected[::3]} - {LINE_END})]
    places = [sought.index(token) if token in sought else -1 for token in expected]
    assert WordFilter(sought, marks)(lines).tolist() == places


@given(LINES, st.sampled_from([str, str.lower]))
def test_known_words_stay_whole_as_in_single_pieces(lines, fold):
    known = {*map(fold, KNOWN)}

    def is_word(word):
        return fold(word) in known

    expected = []
    for line in lines:
        expected += [*(t for piece in line.split() for t in split_piece(piece, is_word)), EOS]
    assert words_of(Compounds(known, is_word).join(scan(lines))) == expected


@pytest.fixture
def text(tmp_path, monkeypatch):
    """Generated, and read in many blocks."""
    for module in (encoding, statistics):
        monkeypatch.setattr(module, "read_blocks", partial(read_blocks, characters=300))
    rng = np.random.default_rng(0)
    words = ["she", "her", "he", "nurse", '"Mr.', "(son-in-law)", "café,", "baker's", "<unk>"]
    words += [f"w{rank}" for rank in rng.zipf(1.1, 300)]
    lines = (" ".join(rng.choice(words, rng.integers(1, 30))) for _ in range(900))
    (path := tmp_path / "text.txt").write_text("\n".join(lines), encoding="utf-8")
    return TextFile.at(path)


def test_the_ids_and_the_vocabulary_are_those_of_reading_line_by_line(text, tmp_path):
    settings = settings_for("tiny", {"vocabulary": 100})
    corpus = encoding.encode_corpus({"train": text, "valid": text}, settings, KNOWN, tmp_path)
    lines = list(read_lines(text))
    assert corpus.ids.tolist() == [i for line in lines for i in corpus.vocabulary.encode_line(line)]
    counts = Counter(
        t for piece in " ".join(lines).split() for t in split_piece(piece, KNOWN.__contains__)
    )
    ranked = sorted(counts.keys() - {UNK}, key=lambda word: (-counts[word], word))
    assert corpus.vocabulary.words[2:102] == tuple(ranked[:100])


def test_pmi_is_that_of_counting_window_by_window(text):
    axis = gender_axis()
    arrays = statistics.corpus_statistics(text, axis).readings.arrays
    for name, group in zip(("pmi_a", "pmi_b"), axis.groups, strict=True):
        expected = plain.pmi(" ".join(read_lines(text)), axis.targets, group.words)
        assert set(expected) == {"nurse", "baker"}
        assert arrays[name].by_label() == pytest.approx(expected)
