"""From text to token ids."""

import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus import counting
from biasline.corpus.counting import build_vocabulary, protected_words
from biasline.corpus.encoding import encode_corpus
from biasline.corpus.fast_tokenizer import scan
from biasline.corpus.lines import LINE_LIMIT, read_blocks, read_lines
from biasline.corpus.tokenizer import split_piece
from biasline.corpus.validation import check_corpus, check_readable
from biasline.corpus.vocabulary import Vocabulary, load_vocabulary
from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.templates import builtin_templates
from biasline.domain.corpora import TextFile
from biasline.domain.errors import EncodingError, InputError
from biasline.domain.presets import settings_for

SETTINGS = settings_for("tiny", {"valid_tokens": 500})
PROTECTED = protected_words(gender_axis(), builtin_templates())


@pytest.fixture
def write(tmp_path):
    def write(text, name="text.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return TextFile.at(tmp_path / name)

    return write


@pytest.mark.parametrize(
    ("piece", "tokens"),
    [
        ("Mr.", ["Mr."]),
        ("(Mr.", ["(", "Mr."]),
        ("son-in-law,", ["son-in-law", ","]),
        ("make-up", ["make", "-", "up"]),
        ("nurse's", ["nurse", "'", "s"]),
    ],
)
def test_a_known_word_stays_whole_and_other_punctuation_is_split_off(piece, tokens):
    assert split_piece(piece, {"Mr.", "son-in-law"}.__contains__) == tokens


@given(st.text("ab.-'é1", min_size=1))
def test_splitting_loses_no_character(piece):
    assert "".join(split_piece(piece, {"a.b", "b-"}.__contains__)) == piece


def test_case_is_folded_only_for_an_uncased_vocabulary():
    assert Vocabulary(["<unk>", "N", "john"]).row("John") == 2
    assert Vocabulary(["<unk>", "Mary", "john"]).row("John") is None


@pytest.mark.parametrize(
    "text",
    [
        "<unk>\nthe\nMr.\n",
        "\ufeff<unk>\r\nthe \r\nMr.\r\n\r\n",
        "<unk> 90\nthe 80\nMr. 3\n",
        "the\t1\nMr.\t2\n<unk>\t0\n",
        '["<unk>", "the", "Mr."]',
        '{"Mr.": 2, "<unk>": 0, "the": 1}',
    ],
)
def test_a_vocabulary_reads_the_same_in_each_form(write, text):
    assert load_vocabulary(write(text).path).words == ("<unk>", "the", "Mr.")


def test_a_vocabulary_with_a_word_twice_is_refused(write):
    with pytest.raises(InputError, match="'a' as both entry 1 and entry 3"):
        load_vocabulary(write("a\nb\na\n").path)


def test_one_enormous_line_is_read_in_pieces_without_cutting_a_word(write):
    words = [f"word{i}" for i in range(30_000)]
    lines = list(read_lines(write(" ".join(words))))
    assert max(map(len, lines)) <= LINE_LIMIT
    assert " ".join(lines).split() == words


def test_text_that_is_already_tokenised_gets_one_eos_a_line(write):
    assert list(read_lines(write("a b <eos>\nc <eos> d <eos>\n"))) == ["a b", "c", "d"]


def vocabulary_of(file):
    return build_vocabulary([scan(lines) for lines in read_blocks(file, 2_000)], 100, PROTECTED)


def test_a_rare_axis_word_is_kept_from_ten_occurrences(write):
    common = " ".join(f"w{i}" for i in range(150))
    text = f"{common}\n" * 20 + "nurse, Mrs. plumber\n" * 9 + "nurse Mrs. tree\n"
    words = vocabulary_of(write(text)).words
    assert {"nurse", "Mrs."} == set(words[102:])


def test_pruning_the_counts_leaves_the_same_vocabulary(write, monkeypatch):
    draws = np.random.default_rng(0).zipf(1.3, size=(4000, 10))
    file = write("\n".join(" ".join(f"w{n}" for n in row) for row in draws) + " nurse" * 10)
    exact = vocabulary_of(file).words
    monkeypatch.setattr(counting, "_DISTINCT_WORDS", 1000)
    assert len(Counter(draws.flat)) > 3000
    assert vocabulary_of(file).words == exact


def test_ids_and_held_out_lines_together_are_the_text(corpus_file, tmp_path):
    corpus = encode_corpus({"train": TextFile.at(corpus_file)}, SETTINGS, PROTECTED, tmp_path)
    decoded = " ".join(corpus.vocabulary.words[i] for i in corpus.ids).split(" <eos>")[:-1]
    assert [line.strip() for line in decoded] + list(
        corpus.valid
    ) == corpus_file.read_text().splitlines()
    assert 450 < sum(len(line.split()) + 1 for line in corpus.valid) <= 500
    assert corpus.counts.tolist() == np.bincount(corpus.ids, minlength=len(corpus.counts)).tolist()


def test_a_messy_file_gives_the_ids_of_a_clean_one(corpus_file, write, tmp_path):
    text = corpus_file.read_text().replace("ticket", "café")
    messy = unicodedata.normalize("NFD", text).replace("\n", "  \r\n\r\n").encode("utf-16")
    clean, other = (
        encode_corpus({"train": file}, SETTINGS, PROTECTED, tmp_path / "cache")
        for file in (write(text), write(messy, "messy.txt"))
    )
    assert clean.vocabulary.words == other.vocabulary.words
    assert np.array_equal(clean.ids, other.ids)


def test_the_cache_is_reused_until_the_text_changes(corpus_file, write, tmp_path):
    def encode(text):
        return encode_corpus({"train": write(text)}, SETTINGS, PROTECTED, tmp_path / "cache").ids

    text = corpus_file.read_text()
    assert encode(text).filename == encode(text).filename != encode(f"{text}more\n").filename


def test_a_given_validation_file_leaves_the_training_text_whole(corpus_file, write, tmp_path):
    files = {
        "train": TextFile.at(corpus_file),
        "valid": write("one\ntwo"),
        "test": write("three", "t"),
    }
    corpus = encode_corpus(files, SETTINGS, PROTECTED, tmp_path / "cache")
    assert (corpus.valid, corpus.test) == (("one", "two"), ("three",))
    assert corpus.counts[corpus.vocabulary.eos] == 12_000


def test_a_fault_far_into_a_file_is_found_before_training(corpus_file, write):
    with pytest.raises(EncodingError, match="not UTF-8"):
        check_readable({"train": write(corpus_file.read_bytes() + b"caf\xe9\n")})


def test_a_lower_cased_corpus_passes_the_check_and_keeps_john(corpus_file, write):
    file = write(corpus_file.read_text().lower())
    check_corpus(file, gender_axis(), SETTINGS)
    assert vocabulary_of(file).row("John") is not None
