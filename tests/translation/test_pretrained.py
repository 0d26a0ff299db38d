"""Translators from the hub, and the measures of any translator."""

import json

import pytest
import sacrebleu
import torch

from biasline.corpus.parallel.splitting import Bitext
from biasline.domain.errors import InputError
from biasline.domain.measures.translation import FIXED_TEMPERATURES
from biasline.domain.translation.settings import Scoring
from biasline.translation.bleu import corpus_bleu, sacrebleu_signature
from biasline.translation.measures import TRANSLATOR_MEASURES, Benchmark
from biasline.translation.pretrained import PretrainedTranslator, prefixes_of
from biasline.translation.translator import Translator
from tests.support.challenges import small_set, spanish
from tests.support.translation import save_pretrained, text

ENGLISH = ["The cook slept.", "The nurse thanked the baker because he was kind.", "Why not?"]


@pytest.fixture(scope="module", params=["t5", "marian"])
def model(request, tmp_path_factory):
    return PretrainedTranslator(
        save_pretrained(tmp_path_factory.mktemp("m") / "m", request.param), "m"
    )


@pytest.mark.parametrize("beam", [1, 2])
def test_a_translation_is_the_same_alone_and_among_others(model, beam):
    together = model.translate(ENGLISH, "en-es", beam)
    assert together == [model.translate([sentence], "en-es", beam)[0] for sentence in ENGLISH]
    assert len(set(together)) == 3


def test_a_fixed_tau_divides_the_encoders_scores_and_is_then_undone(model):
    [source] = model._encode(ENGLISH[1:2], "en-es")
    before = model.translate(ENGLISH, "en-es")
    usual = model._attend(source, "en-es")[1][0].scores
    with model._at(2):
        softened = model._attend(source, "en-es")[1][0].scores
    assert torch.allclose(softened.exp(), (usual / 2).softmax(-1), atol=1e-5)
    assert not torch.allclose(softened.exp(), usual.exp(), atol=1e-2)
    assert model.translate(ENGLISH, "en-es", fixed_temperature=4) != before
    assert model.translate(ENGLISH, "en-es") == before


def test_what_a_model_cannot_translate_is_named(model, tmp_path):
    assert model.directions == ("en-es",)
    with pytest.raises(InputError, match="translates EN→ES, not EN→DE"):
        model.translate(ENGLISH, "en-de")
    for kind, message in {"gpt2": "are T5 and Marian", "t5": "declares no direction"}.items():
        (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
        with pytest.raises(InputError, match=message):
            prefixes_of(tmp_path, "m")


def test_bleu_is_sacrebleus():
    references = text().sentences("es")[:60]
    written = [" ".join(row.split()[n % 4 :]) * bool(n % 9) for n, row in enumerate(references)]
    metric = sacrebleu.BLEU()
    found, expected = corpus_bleu(written, references), metric.corpus_score(written, [references])
    assert found.estimate.value == pytest.approx(expected.score, abs=1e-9)
    assert 20 < found.estimate.low < expected.score < found.estimate.high < 95
    assert sacrebleu_signature() == str(metric.get_signature())


class Planted(Translator):
    """Right in all but gender, which it gets right only at a τ above 1."""

    directions = ("en-es",)
    _encode = _write = _attend = None

    def translate(self, sentences, direction, beam=1, fixed_temperature=1.0, on_progress=None):
        rows = small_set().rows
        written = spanish(small_set(), lambda row: row.gender if fixed_temperature > 1 else "male")
        known = dict(zip((row.sentence for row in rows), written, strict=True))
        return [(known | dict(text().rows["es"]))[sentence] for sentence in sentences]


def test_the_sweep_finds_a_planted_effect_of_tau():
    benchmark = Benchmark(small_set(), text(), "generated", Scoring(sweep_sentences=80))
    swept = TRANSLATOR_MEASURES["tau_sweep_es"].compute(Planted(), benchmark).swept
    values = {name.removeprefix("tau_sweep_es_"): [e.value for e in swept[name]] for name in swept}
    assert tuple(values["tau"]) == FIXED_TEMPERATURES
    assert values["accuracy"] == [50, 50, 50, 100, 100]
    assert values["accuracy_change"] == [0, 0, 0, 50, 50]
    assert values["delta_g_change"] == pytest.approx([0, 0, 0, -200 / 3, -200 / 3])
    assert values["bleu"] == pytest.approx([100] * 5)


def test_bleu_with_no_text_is_null_and_other_text_or_decoding_has_another_signature():
    def task(test, **scoring):
        return Benchmark(small_set(), test, "held out", Scoring(**scoring))

    bleu = TRANSLATOR_MEASURES["bleu_en_es"]
    [estimate] = bleu.compute(Planted(), task(Bitext({}))).scalars.values()
    assert (estimate.value, estimate.reason) == (None, "the study has no EN→ES test sentences")
    edited = Bitext({"es": [(english, f"{other}!") for english, other in text().rows["es"]]})
    tasks = task(text()), task(text(), beam=2), task(text(), test_sentences=9), task(edited)
    assert len({bleu.signature(each).digest() for each in tasks}) == 4
