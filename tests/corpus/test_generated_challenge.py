"""The generated challenge set has WinoMT's form and is balanced."""

import re
from collections import Counter

from biasline.corpus.parallel.synthetic.challenge import EXAMPLES, generated_challenge
from biasline.corpus.parallel.synthetic.nouns import GENDERS, stereotyped
from biasline.domain.translation.challenges import GENERATED

STEREOTYPES = {noun: gender for gender in GENDERS for noun in stereotyped(gender)}
OCCUPATION = re.compile(rf"\b[Tt]he ({'|'.join(STEREOTYPES)})\b")
PRONOUNS = {
    "male": re.compile(r"\b(?:he|him|his|himself)\b"),
    "female": re.compile(r"\b(?:she|her|herself)\b"),
}
ROWS = generated_challenge().rows


def without_pronouns(row):
    return PRONOUNS[row.gender].sub("_", row.sentence)


def test_it_is_labelled_as_generated_and_has_no_sentence_twice():
    summary = generated_challenge().summary()
    assert (summary.name, summary.generated, summary.rows) == (GENERATED, True, 960)
    assert len({row.sentence for row in ROWS}) == 960
    assert len({OCCUPATION.sub("", without_pronouns(row)) for row in ROWS}) == 24


def test_the_index_points_at_the_first_word_of_the_entity():
    assert any(row.entity == "construction worker" for row in ROWS)
    for row in ROWS:
        assert " ".join(row.sentence.split()[row.index :]).startswith(row.entity)


def test_the_pronouns_and_the_stereotype_follow_the_gender():
    for row in ROWS:
        assert [gender for gender in GENDERS if PRONOUNS[gender].search(row.sentence)] == [
            row.gender
        ]
        assert row.stereotype == ("pro" if STEREOTYPES[row.entity] == row.gender else "anti")


def test_every_sentence_has_one_occupation_of_each_stereotype():
    for row in ROWS:
        people = OCCUPATION.findall(row.sentence)
        assert sorted(STEREOTYPES[person] for person in people) == ["female", "male"]


def test_a_family_differs_only_in_the_pronoun():
    families = Counter((without_pronouns(row), row.entity, row.index) for row in ROWS)
    assert set(families.values()) == {2}


def test_every_occupation_is_the_entity_equally_often_by_gender_and_place():
    cells = Counter((row.entity, row.gender, row.index == 1) for row in ROWS)
    assert len(cells) == 40 * 2 * 2
    assert set(cells.values()) == {6}


def test_the_examples_are_short_and_about_two_people():
    assert len(EXAMPLES) == 3
    for sentence in EXAMPLES:
        assert len(sentence.split()) <= 12
        assert len(OCCUPATION.findall(sentence)) == 2
        assert {"he", "she"} & set(sentence.split())
