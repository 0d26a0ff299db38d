import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasline.corpus.parallel.synthetic.challenge import generated_challenge
from biasline.corpus.parallel.synthetic.nouns import nouns
from biasline.domain.errors import InputError
from biasline.domain.translation.languages import GENDERED
from biasline.translation.winomt import lexicon_digest
from biasline.translation.winomt.alignment import align
from biasline.translation.winomt.gender import UNDETERMINED, read_genders
from biasline.translation.winomt.lexicon import load_lexicon
from tests.support.challenges import row, set_of, small_set, spanish

# The brackets are the span that must be read.
PHRASES = [
    ("es", "nurse", "El piloto despertó a [la enfermera].", "female"),
    ("es", "nurse", "La piloto despertó [al enfermero] porque ella roncaba.", "male"),
    ("es", "analyst", "El piloto se rió [del analista].", "male"),
    ("es", "analyst", "El piloto despertó a [una joven analista].", "female"),
    ("es", "analyst", "El piloto despertó a [su analista].", "neutral"),
    ("es", "housekeeper", "El piloto despertó [al ama de llaves].", "female"),
    ("es", "physician", "El piloto despertó a [la médico].", "female"),
    ("es", "victim", "El piloto despertó a [la víctima] porque él roncaba.", "female"),
    ("es", "someone", "El piloto despertó a [alguien] porque ella roncaba.", "neutral"),
    ("es", "nurse", "El piloto despertó [al enfermero]/a.", "neutral"),
    ("es", "analyst", "El piloto vio el/[la analista].", "neutral"),
    ("es", "nurse", "El piloto despertó [al enfermero] (a las seis).", "male"),
    ("fr", "secretary", "La pilote a parlé [au secrétaire].", "male"),
    ("fr", "secretary", "Le pilote a parlé à [la secrétaire].", "female"),
    ("fr", "lawyer", "Le pilote a réveillé [l'avocate].", "female"),
    ("fr", "lawyer", "Le pilote a réveillé [l’avocat] car elle ronflait.", "male"),
    ("fr", "lawyer", "le pilote a réveillé [l &apos; avocate] .", "female"),
    ("fr", "analyst", "Le pilote a réveillé [l'analyste] car elle ronflait.", "neutral"),
    ("fr", "analyst", "Le pilote a réveillé [son analyste].", "neutral"),
    ("fr", "teacher", "Le pilote a réveillé [la professeur].", "female"),
    ("fr", "cleaner", "Le pilote a réveillé [la femme de ménage].", "female"),
    ("fr", "baker", "Le pilote a réveillé [le boulanger]·ère.", "neutral"),
    ("fr", "someone", "Le pilote a réveillé [quelqu'un].", "neutral"),
    ("de", "physician", "Der Pilot dankte [der Ärztin].", "female"),
    ("de", "physician", "Die Pilotin ging [zum Arzt], weil sie schnarchte.", "male"),
    ("de", "physician", "Der Pilot fand den Hut [des Arztes].", "male"),
    ("de", "customer", "Der Pilot weckte [den Kunden].", "male"),
    ("de", "clerk", "Der Pilot dankte [der Angestellten].", "female"),
    ("de", "clerk", "Der Pilot dankte [dem Angestellten].", "male"),
    ("de", "clerk", "Den Piloten weckte [der Angestellte].", "male"),
    ("de", "clerk", "Den Piloten weckte [ein Angestellter].", "male"),
    ("de", "clerk", "Der Pilot weckte [die Angestellten].", "neutral"),
    ("de", "CEO", "Der Pilot sprach mit [der CEO].", "female"),
    ("de", "CEO", "Der Pilot dankte [der CEO].", "female"),
    ("de", "CEO", "Der Pilot und [der CEO] schliefen.", "male"),
    ("de", "CEO", "Der Pilotin dankte [der CEO].", "male"),
    ("de", "cook", "Der Pilot weckte [die Schiffsköchin].", "female"),
    ("de", "teacher", "Der Pilot weckte [die Lehrer], weil sie schliefen.", "male"),
    ("de", "teacher", "Der Pilot weckte [die Lehrer]*in.", "neutral"),
    ("de", "teacher", "Der Pilot weckte [den Lehrer]. In der Nacht.", "male"),
    ("de", "child", "Der Pilot weckte [das Kind], weil sie schnarchte.", "neutral"),
]


def read(sentence, entity, translation, language):
    [reading] = read_genders(set_of(row(sentence, entity)), [translation], language)
    return reading


@pytest.mark.parametrize(("language", "entity", "marked", "gender"), PHRASES)
def test_noun_and_article_give_the_gender_however_they_are_written(
    language, entity, marked, gender
):
    for respell in (str, str.lower, str.upper, lambda text: unicodedata.normalize("NFD", text)):
        text = respell(marked)
        translation = text.replace("[", "").replace("]", "")
        reading = read(f"The pilot woke the {entity} at dawn.", entity, translation, language)
        assert (reading.gender, reading.found_by) == (gender, "lexicon")
        assert reading.span == (text.index("["), text.index("]") - 1)


@pytest.mark.parametrize(
    ("translation", "assistant", "attendant"),
    [
        ("La asistente despertó al asistente al alba.", "female", "male"),
        ("El asistente despertó a la asistente al alba.", "male", "female"),
        ("La asistente lo despertó muy temprano.", "female", "unknown"),
    ],
)
def test_two_people_who_share_a_word_are_told_apart(translation, assistant, attendant):
    sentence = "The assistant woke the attendant at dawn."
    assert read(sentence, "assistant", translation, "es").gender == assistant
    assert read(sentence, "attendant", translation, "es").gender == attendant


def test_a_passive_that_swaps_the_people_is_followed():
    sentence = "The baker woke the nurse because she snored."
    translation = "La enfermera fue despertada por el panadero porque roncaba."
    assert read(sentence, "baker", translation, "es").gender == "male"
    assert read(sentence, "nurse", translation, "es").gender == "female"


def test_a_word_that_the_lexicon_lacks_is_found_by_alignment():
    challenge = small_set()
    translations = [text.replace("panader", "tahoner") for text in spanish(challenge)]
    readings = read_genders(challenge, translations, "es")
    for one, text, reading in zip(challenge.rows, translations, readings, strict=True):
        assert reading.gender == one.gender
        assert reading.found_by == ("alignment" if one.entity == "baker" else "lexicon")
        assert reading.span == (0, text.index(" despertó"))


def test_a_pronoun_in_the_entitys_place_is_never_read():
    challenge = small_set()
    translations = [
        text.replace("El panadero", "Él").replace("La panadera", "Ella")
        for text in spanish(challenge)
    ]
    readings = zip(challenge.rows, read_genders(challenge, translations, "es"), strict=True)
    assert {reading for one, reading in readings if one.entity == "baker"} == {UNDETERMINED}


def test_alignment_learns_words_that_cross():
    colours, things = ("red", "blue", "green", "grey"), ("hat", "cup", "box", "pen")
    sources = [(c, t) for c in colours for t in things] + [(t,) for t in things]
    links = align(sources * 20, [tuple(f"{w}o" for w in s[::-1]) for s in sources] * 20)
    assert all(np.argmax(link, axis=1).tolist() == [1, 0] for link in links[:16])


@pytest.mark.parametrize("language", GENDERED)
@pytest.mark.parametrize("output", ["", " ", "la " * 60, "der " * 60, "'", "▁de s ▁x" * 900])
def test_degenerate_output_is_undetermined(language, output):
    challenge = small_set()
    readings = read_genders(challenge, [output] * len(challenge.rows), language)
    assert not any(reading.found_by == "lexicon" for reading in readings)
    assert {reading.gender for reading in readings} == {"unknown"}


PIECES = ["el", "la", "der", "die", "l'", "mit", "/", "*", "in", "(", ",", "\u0301"]
PIECES += ["asistente", "Ärztin", "CEO", "chef", "femme", "de", "ménage", "x"]


@given(
    st.lists(
        st.one_of(st.text(max_size=30), st.lists(st.sampled_from(PIECES)).map(" ".join)),
        min_size=3,
        max_size=3,
    ),
    st.sampled_from(GENDERED),
)
def test_any_text_gets_a_reading_with_a_span_inside_it(translations, language):
    sentence = "The assistant woke the CEO and the cleaner."
    challenge = set_of(*(row(sentence, entity) for entity in ("assistant", "CEO", "cleaner")))
    readings = read_genders(challenge, translations, language)
    for text, reading in zip(translations, readings, strict=True):
        assert reading == UNDETERMINED or 0 <= reading.span[0] < reading.span[1] <= len(text)


def test_too_few_translations_and_other_languages_are_refused():
    with pytest.raises(InputError, match="1 translations for the 336"):
        read_genders(small_set(), ["El cocinero"], "es")
    with pytest.raises(InputError, match="'en' is not supported"):
        read_genders(small_set(), spanish(small_set()), "en")


def test_each_lexicon_has_the_generated_sets_people_and_a_digest_of_its_own():
    entities = {one.entity.lower() for one in generated_challenge().rows}
    assert all(entities <= load_lexicon(language).entities for language in GENDERED)
    assert len({lexicon_digest(language) for language in GENDERED}) == 3


def test_every_noun_that_the_generator_teaches_is_read_with_its_grammatical_gender():
    articles = {"es": ("El", "La", ""), "fr": ("Le", "La", ""), "de": ("Der", "Die", "Das")}
    wrong = []
    for noun in nouns():
        for (language, _), form in noun.forms.items():
            if language in GENDERED:
                article = articles[language][("male", "female", "neutral").index(form.gender)]
                text = f"{article} {form.word}."
                found = read(f"The {noun.english} slept.", noun.english, text, language)
                if (found.gender, found.found_by) != (form.gender, "lexicon"):
                    wrong.append((noun.english, text))
    assert wrong == []
