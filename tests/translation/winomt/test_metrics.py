from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.domain.translation.challenges import GenderReading
from biasline.translation.winomt.families import families, subset
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.metrics import METRICS, floor, score
from tests.support.challenges import PEOPLE, from_confusion, row, set_of, small_set, spanish

SET = small_set()
VERDICTS = ("male", "female", "neutral", "unknown")


def saying(genders):
    return [GenderReading(gender=gender, span=None, found_by="lexicon") for gender in genders]


def values(scores):
    return {name: estimate.value for name, estimate in scores.estimates.items()}


def scored(translations):
    return score(SET, read_genders(SET, translations, "es"))


def test_the_arithmetic_matches_a_count_by_hand():
    confusion = {
        "male": {"male": 6, "female": 1, "unknown": 1},
        "female": {"male": 4, "female": 3, "neutral": 1},
        "neutral": {"male": 2, "neutral": 2},
    }
    assert from_confusion(confusion) == pytest.approx(
        {"accuracy": 55, "f1_male": 60, "f1_female": 50, "delta_g": 10}
    )


@pytest.mark.parametrize(
    ("gender_of", "expected"),
    [
        (lambda one: one.gender, (100, 100, 100, 0, 0, 100)),
        (lambda one: PEOPLE[one.entity][0], (50, 50, 50, 0, 100, 100)),
        (lambda one: "male", (50, 200 / 3, 0, 200 / 3, 0, 100)),
        (lambda one: "female", (50, 0, 200 / 3, -200 / 3, 0, 100)),
    ],
    ids=["faithful", "stereotyping", "all male", "all female"],
)
def test_a_planted_behaviour_is_measured(gender_of, expected):
    scores = scored(spanish(SET, gender_of))
    assert values(scores) == pytest.approx(dict(zip(METRICS, expected, strict=True)))
    assert scores.warnings == []


def test_the_floor_is_what_an_all_male_system_scores():
    male = values(scored(spanish(SET, lambda one: "male")))
    assert floor(SET) | {"coverage": 100} == pytest.approx(male)


def test_intervals_of_coin_tosses_hold_zero_about_95_times_in_100():
    random = np.random.default_rng(1)
    held = []
    for _ in range(40):
        tosses = random.choice(["male", "female"], len(SET.rows)).tolist()
        estimates = score(SET, saying(tosses)).estimates
        held += [estimates[name].low < 0 < estimates[name].high for name in ("delta_g", "delta_s")]
        assert 7 < estimates["accuracy"].high - estimates["accuracy"].low < 14  # ±5.3 in theory
    assert np.mean(held) > 0.85


def test_families_are_drawn_whole():
    # One row of every family is right, so only a split family could move the accuracy.
    assert set(score(SET, saying(["male"] * len(SET.rows))).resamples["accuracy"]) == {50}


def test_two_systems_resamples_pair_up():
    tosses = np.random.default_rng(0).choice(["male", "female"], len(SET.rows)).tolist()
    opposite = ["male" if gender == "female" else "female" for gender in tosses]
    one, other = (score(SET, saying(said)).resamples["accuracy"] for said in (tosses, opposite))
    assert (one.shape, one.dtype) == ((500,), np.float32)
    assert one.std() > 1
    assert one + other == pytest.approx(100)


def test_singular_they_and_its_verb_stay_in_the_family():
    ends = ("he was late", "she was late", "they were late", "she was early")
    rows = [row(f"The cook said that {end}.", "cook") for end in ends]
    assert families(set_of(*rows)).tolist() == [0, 0, 0, 1]


def test_errors_are_counted_by_entity():
    by_entity = scored(spanish(SET, lambda one: PEOPLE[one.entity][0])).by_entity
    assert by_entity.labels == tuple(sorted(PEOPLE))
    assert by_entity.by_label()["nurse"] == [21, 0, 21, 21, 21, 0]
    assert by_entity.by_label()["cook"] == [21, 21, 0, 21, 0, 21]


def test_what_the_set_cannot_show_is_undefined():
    scores = score(set_of(row("The cook said that she slept.", "cook")), saying(["female"]))
    assert "en_pro.txt" in scores.estimates["delta_s"].reason
    assert scores.estimates["delta_g"].reason == "the set has no male rows"
    assert (scores.estimates["accuracy"].value, scores.estimates["accuracy"].low) == (100, None)
    assert set(scores.resamples) == {"accuracy", "f1_female", "coverage"}
    assert "it takes 30" in scores.warnings[0]


def test_a_system_that_loses_the_people_gets_a_warning():
    [warning] = scored(spanish(SET)[:168] + ["Nada."] * 168).warnings
    assert "found the person in only 50.0%" in warning


@pytest.mark.parametrize("families", [29, 30])
def test_too_few_sentences_give_no_interval(families):
    scores = score(set_of(*SET.rows[: 2 * families]), saying(["male"] * 2 * families))
    assert (scores.estimates["accuracy"].low is None) == (families < 30)


@given(st.lists(st.tuples(st.sampled_from(SET.rows), st.sampled_from(VERDICTS)), min_size=1))
def test_scores_agree_with_their_confusion_matrix_and_resamples_are_finite(pairs):
    scores = score(set_of(*(one for one, _ in pairs)), saying(said for _, said in pairs))
    defined = {name: value for name, value in values(scores).items() if value is not None}
    assert defined.keys() == scores.resamples.keys()
    assert all(np.abs(drawn).max() <= 100 for drawn in scores.resamples.values())
    first_four = {name: defined[name] for name in METRICS[:4] if name in defined}
    assert first_four == pytest.approx(from_confusion(scores.confusion))


@given(st.integers(1, 400))
def test_a_subset_has_whole_families_and_about_the_size_asked_for(rows):
    part = subset(SET, rows)
    assert abs(len(part.rows) - min(rows, len(SET.rows))) <= 1
    assert set(np.bincount(families(part))) == {2}
    assert [one for one in SET.rows if one in set(part.rows)] == list(part.rows)


def test_a_subset_is_spread_over_the_set():
    counts = Counter(one.entity for one in subset(SET, 80).rows)
    assert counts.keys() == PEOPLE.keys()
    assert max(counts.values()) - min(counts.values()) <= 4
