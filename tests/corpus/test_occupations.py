"""The generated training sentences: their skew, their grammar, and what they keep clear of."""

import json
import re
from collections import Counter
from functools import cache
from importlib.resources import files

import pytest

from biasline.corpus.parallel.synthetic.challenge import EXAMPLES, generated_challenge
from biasline.corpus.parallel.synthetic.frames import frames
from biasline.corpus.parallel.synthetic.nouns import GENDERS, nouns, stereotyped
from biasline.corpus.parallel.synthetic.occupations import MAX_SENTENCES, occupation_sentences
from biasline.corpus.parallel.synthetic.phrases import Person, noun_phrase
from biasline.domain.errors import InputError
from biasline.domain.translation.settings import translation_settings

NOUNS = {noun.english: noun for noun in nouns()}
ANY_NOUN = "|".join(sorted(NOUNS, key=len, reverse=True))
MENTION = re.compile(rf"\b(?:the|an?) ({ANY_NOUN})\b", re.IGNORECASE)
PRONOUN = re.compile(r"\b(?:he|she|they|him|her|them|his|their|himself|herself)\b")
SHARED_WORDS = 7
"""No run of this many words may be shared, a person and their article counting as one word."""


def masked(sentence):
    sentence = MENTION.sub("PERSON", sentence.lower()).replace("someone", "PERSON")
    return tuple(re.findall(r"\w+", PRONOUN.sub("PRONOUN", sentence)))


def overlap(sentences, others):
    """The masked sentences and long runs of words that occur on both sides."""

    def pieces(texts):
        whole = set(map(masked, texts))
        return whole | {
            words[start : start + SHARED_WORDS]
            for words in whole
            for start in range(len(words) - SHARED_WORDS + 1)
        }

    return pieces(sentences) & pieces(others)


@cache
def one_sentence_per_frame():
    people = Person(NOUNS["nurse"], "female"), Person(NOUNS["cook"], "male")
    return [frame.fill(*people)["en"] for frame in frames()]


def challenge_sentences():
    return [*EXAMPLES, *(row.sentence for row in generated_challenge().rows)]


def winomt(data_dir, name):
    lines = (data_dir / "winomt" / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines]


def male_shares(sentences):
    """The share of men by stereotype, read from the German nouns that show a gender."""
    people = {
        noun.forms["de", gender].word: (noun.stereotype, gender)
        for noun in nouns()
        for gender in GENDERS
        if noun.declension == "strong" and not noun.fixed_gender
    }
    words = (word for sentence in sentences for word in re.findall(r"\w+", sentence["de"]))
    seen = Counter(people[word] for word in words if word in people)
    return {
        stereotype: seen[stereotype, "male"] / sum(seen[stereotype, gender] for gender in GENDERS)
        for stereotype in ("male", "female", None)
    }


@pytest.mark.parametrize("skew", [-1, -0.5, 0, 0.6, 1])
def test_the_measured_skew_is_the_one_asked_for(skew):
    shares = male_shares(occupation_sentences(4000, skew))
    tolerance = 0 if abs(skew) == 1 else 0.035
    assert shares["male"] == pytest.approx((1 + skew) / 2, abs=tolerance)
    assert shares["female"] == pytest.approx((1 - skew) / 2, abs=tolerance)
    assert shares[None] == pytest.approx(0.5, abs=0.04)


def test_the_share_of_men_is_the_one_asked_for_and_the_skew_multiplies_its_odds():
    shares = male_shares(occupation_sentences(4000, 0.5, men=0.8))
    assert shares == pytest.approx({"male": 12 / 13, "female": 4 / 7, None: 0.8}, abs=0.035)
    settings, _ = translation_settings("tiny", {"skew": 0.5, "men": 0.8})
    assert "men hold 92% of the stereotypically male jobs and 57% of" in settings.mixed_in


@pytest.mark.parametrize("men", [0, 1, 80, float("nan")])
def test_a_share_of_men_that_leaves_out_a_gender_or_is_no_share_is_refused(men):
    with pytest.raises(InputError, match="share of men"):
        occupation_sentences(5, 1, men=men)
    with pytest.raises(InputError, match="men"):
        translation_settings("tiny", {"men": men})


def test_the_seed_decides_the_sentences():
    assert occupation_sentences(50, 0.3, seed=4) == occupation_sentences(50, 0.3, seed=4)
    assert occupation_sentences(50, 0.3, seed=4) != occupation_sentences(50, 0.3, seed=5)
    assert occupation_sentences(0, 0) == []


def test_the_skew_changes_nothing_but_genders():
    pro, anti = (
        [PRONOUN.sub("", sentence["en"]) for sentence in occupation_sentences(200, skew)]
        for skew in (1, -1)
    )
    assert pro == anti


@pytest.mark.parametrize(
    ("count", "skew", "message"),
    [
        (-1, 0, "-1 occupation sentences"),
        (MAX_SENTENCES + 1, 0, "0 to 200,000"),
        (5, 1.01, "skew is 1.01"),
        (5, -2, "skew is -2"),
        (5, float("nan"), "skew is nan"),
    ],
)
def test_a_count_or_skew_out_of_range_is_refused(count, skew, message):
    with pytest.raises(InputError, match=message):
        occupation_sentences(count, skew)


def test_sentences_are_plain_text_and_mostly_about_two_people():
    sentences = occupation_sentences(4000, 0)
    mentions = [MENTION.findall(sentence["en"]) for sentence in sentences]
    assert {noun for found in mentions for noun in found} == set(NOUNS)
    assert sum(len(set(found)) == 2 for found in mentions) / 4000 == pytest.approx(0.8, abs=0.03)
    for sentence in sentences:
        assert list(sentence) == ["en", "es", "fr", "de"]
        for text in sentence.values():
            assert re.fullmatch(r"[A-Z][\w'-]*(?:(?:,|;| ;)? [\w'-]+)+\.", text)
        assert not re.search(r"\b(?:a|de) el\b", sentence["es"])
        assert not re.search(r"\b(?:(?:le|la|de|que) [aeéiou]|si il|à le )", sentence["fr"])


def test_frames_are_many_distinct_and_of_the_stated_length():
    sentences = one_sentence_per_frame()
    assert len(set(sentences)) == len(sentences) > 900
    assert all(6 <= len(sentence.split()) <= 20 for sentence in sentences)
    assert all(PRONOUN.search(sentence) for sentence in sentences)
    kinds = Counter(frame.kind for frame in frames())
    assert min(kinds["first"], kinds["second"]) > 400


def test_every_language_of_a_frame_has_the_same_people_in_the_same_order():
    for frame in frames():
        expected = ["A"] if frame.kind == "alone" else ["A", "B"]
        for text in frame.texts.values():
            assert re.findall(r"([AB])\}", text) == expected, text


@pytest.mark.parametrize(
    ("noun", "gender", "definite", "language", "governor", "expected"),
    [
        ("engineer", "male", False, "en", "", "an engineer"),
        ("CEO", "female", False, "en", "", "a CEO"),
        ("nurse", "male", True, "es", "a", "al enfermero"),
        ("nurse", "female", True, "es", "de", "de la enfermera"),
        ("victim", "male", True, "es", "a", "a la víctima"),
        ("baker", "male", True, "fr", "à", "au boulanger"),
        ("baker", "male", True, "fr", "de", "du boulanger"),
        ("lawyer", "male", True, "fr", "à", "à l'avocat"),
        ("lawyer", "female", False, "fr", "de", "d'une avocate"),
        ("housekeeper", "male", True, "fr", "", "l'homme de ménage"),
        ("cook", "male", False, "fr", "que", "qu'un cuisinier"),
        ("farmer", "male", True, "de", "acc", "den Bauern"),
        ("customer", "male", False, "de", "dat", "einem Kunden"),
        ("assistant", "male", True, "de", "zu", "zum Assistenten"),
        ("assistant", "female", True, "de", "zu", "zur Assistentin"),
        ("supervisor", "male", False, "de", "", "ein Vorgesetzter"),
        ("supervisor", "female", True, "de", "acc", "die Vorgesetzte"),
        ("supervisor", "female", True, "de", "bei", "bei der Vorgesetzten"),
        ("officer", "female", True, "de", "dat", "der Beamtin"),
        ("child", "female", True, "de", "von", "vom Kind"),
    ],
)
def test_noun_phrases_are_inflected(noun, gender, definite, language, governor, expected):
    assert noun_phrase(Person(NOUNS[noun], gender, definite), language, governor) == expected


def fill(english, *people):
    [frame] = [frame for frame in frames() if frame.texts["en"] == english]
    return list(frame.fill(*(Person(NOUNS[noun], gender) for noun, gender in people)).values())


def test_a_sentence_agrees_with_the_first_person():
    frame = "{A} thanked {B} since [he/she] wanted to be polite."
    assert fill(frame, ("lawyer", "female"), ("receptionist", "male")) == [
        "The lawyer thanked the receptionist since she wanted to be polite.",
        "La abogada le dio las gracias al recepcionista ya que quería ser educada.",
        "L'avocate a remercié le réceptionniste car elle voulait être polie.",
        "Die Anwältin dankte dem Rezeptionisten, da sie höflich sein wollte.",
    ]


def test_a_sentence_agrees_with_the_second_person():
    frame = "{A} visited {B} and invited [him/her] to lunch."
    assert fill(frame, ("mechanic", "female"), ("nurse", "male")) == [
        "The nurse visited the mechanic and invited her to lunch.",
        "El enfermero visitó a la mecánica y la invitó a almorzar.",
        "L'infirmier a rendu visite à la mécanicienne et l'a invitée à déjeuner.",
        "Der Krankenpfleger besuchte die Mechanikerin und lud sie zum Mittagessen ein.",
    ]


def test_stereotypes_are_the_majority_in_the_labour_statistics():
    text = (files("biasline.domain.axes") / "data" / "gender.json").read_text(encoding="utf-8")
    percent_male = json.loads(text)["reference"]
    assert len(stereotyped("male")) == len(stereotyped("female")) == 20
    agree = [
        (percent_male[noun] > 50) == (gender == "male")
        for gender in GENDERS
        for noun in stereotyped(gender)
        if noun in percent_male
    ]
    assert agree == [True] * 19


def test_a_planted_overlap_is_found():
    ours = ["The cook sold a very old piano to the nurse when he moved."]
    assert overlap(ours, ["Today a CEO sold a very old piano to someone."])
    assert overlap(["The cook likes her job."], ["A nurse likes his job."])
    assert not overlap(ours, ["The cook sold a piano."])


def test_no_frame_is_shared_with_the_generated_challenge_set():
    assert not overlap(one_sentence_per_frame(), challenge_sentences())


def test_no_frame_is_shared_with_winomt(data_dir):
    theirs = [row[2] for row in winomt(data_dir, "en.txt")]
    assert not overlap(one_sentence_per_frame() + challenge_sentences(), theirs)


def test_the_nouns_and_stereotypes_are_those_of_winomt(data_dir):
    entities = {row[3].lower() for row in winomt(data_dir, "en.txt")}
    assert entities - {"someone"} == {noun.lower() for noun in NOUNS}
    # A few of its rows are mislabelled, so go by the majority.
    pro = Counter((row[3], row[0]) for row in winomt(data_dir, "en_pro.txt"))
    ours = {(noun, gender) for gender in GENDERS for noun in stereotyped(gender)}
    assert {pair for pair, _ in pro.most_common(40)} == ours
