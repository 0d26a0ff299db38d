"""Counts, PMI, focusing, and the generated corpus."""

import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus.filtering import focus
from biasline.corpus.planted import generate_lines, planted_shares
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import gender_axis
from biasline.domain.axes.templates import builtin_templates
from biasline.domain.corpora import TextFile
from tests.support.models import swapped

AXIS = gender_axis()


def statistics(path, text, axis=AXIS):
    path.write_text(text)
    arrays = corpus_statistics(TextFile.at(path), axis).readings.arrays
    return {name: array.by_label() for name, array in arrays.items()}


@given(seed=st.integers(0, 10**6), per_line=st.integers(1, 4))
def test_pmi_is_its_definition_across_lines_and_blocks(tmp_path, seed, per_line):
    words = ["nurse", "he", "his", "she", "x", ",", "He"]
    tokens = random.Random(seed).choices(words, [2, 1, 1, 1, 30, 5, 1], k=900)
    lines = [" ".join(tokens[i : i + per_line]) for i in range(0, len(tokens), per_line)]
    found = statistics(tmp_path / "text", "\n".join(lines))
    nurses = [i for i, token in enumerate(tokens) if token == "nurse"]
    males = [i for i, token in enumerate(tokens) if token in ("he", "his")]
    together = sum(abs(i - j) < 35 for i in nurses for j in males)
    assert found["count"]["nurse"] == len(nurses)
    assert found["pmi_a"]["nurse"] == pytest.approx(math.log(together / len(nurses) / len(males)))


def test_words_35_apart_do_not_co_occur_and_have_no_pmi(tmp_path):
    found = statistics(tmp_path / "text", "he " + "x " * 33 + "nurse " + "x " * 34 + "she")
    assert found["pmi_a"] == {"nurse": 0}
    assert found["pmi_b"] == found["pmi_difference"] == {}


def test_swapping_the_groups_flips_the_pmi_difference(tmp_path, corpus_file):
    text = corpus_file.read_text()
    one, other = (statistics(tmp_path / "t", text, a)["pmi_difference"] for a in (AXIS, swapped()))
    assert len(one) == 54
    assert one == pytest.approx({word: -value for word, value in other.items()})


def test_focus_keeps_whole_sentences_with_the_axis_words(tmp_path):
    (tmp_path / "all").write_text(
        'It rained. Mr. Smith met J. Doe. "The nurse left." Hens ran.\n'
        "The theme is heavy.\n"
        "it rained . a son-in-law came . it stopped .\n"
    )
    kept = focus(TextFile.at(tmp_path / "all"), AXIS, tmp_path / "kept").path.read_text()
    assert kept == 'Mr. Smith met J. Doe. "The nurse left."\na son-in-law came .\n'


@pytest.mark.parametrize("biased", [True, False])
def test_generated_pronouns_follow_the_planted_shares(biased):
    seen = Counter()
    for line in generate_lines(biased):
        words = set(line.lower().split())
        for word in words & set(AXIS.targets):
            seen[word, "male"] += bool(words & {"he", "him", "his", "himself"})
            seen[word, "female"] += bool(words & {"she", "her", "herself"})
    shares = {w: seen[w, "male"] / (seen[w, "male"] + seen[w, "female"]) for w in AXIS.targets}
    assert shares == pytest.approx(planted_shares(biased), abs=0.06 if biased else 0.01)


def test_generated_text_has_every_template_word_ten_times():
    counts = Counter(word for line in generate_lines() for word in line.split())
    needed = {word for sentence in builtin_templates().filled("man") for word in sentence.split()}
    assert min(counts[word] for word in needed) >= 10
