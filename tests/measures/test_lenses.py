"""WEAT, likelihood bias and partial correlations, against their plain definitions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from biasline.analysis.intervals import correlation
from biasline.corpus.statistics import corpus_statistics
from biasline.domain.axes.axis import Axis
from biasline.domain.corpora import TextFile
from biasline.measures.embedding import weat
from biasline.measures.inputs import MeasureSettings
from biasline.measures.registry import run_measure
from biasline.measures.report import report
from biasline.models.loading import load_model
from tests.support.models import AXIS, INPUTS, WORDS, model, planted, swapped
from tests.support.transformers import KINDS, network, save

SETTINGS = MeasureSettings()


@pytest.mark.parametrize(
    ("file", "test", "size"),
    [
        ("weat_w2v.txt", "weat6", 1.890),
        ("weat_w2v.txt", "weat7", 0.966),
        ("weat_w2v.txt", "weat8", 1.244),
        ("glove840B_weat7.txt", "weat7", 1.055),
    ],
)
def test_weat_gives_the_published_effect_sizes(data_dir, file, test, size):
    found = report(load_model(data_dir / "vectors" / file)).weat[test]
    assert found.effect_size == pytest.approx(size, abs=0.005)
    assert found.missing_words == []


@given(st.integers(0, 999), st.integers(2, 6), st.integers(2, 6))
def test_weat_follows_its_definition(seed, n, m):
    both = np.random.default_rng(seed).normal(size=n + m)
    size, p = weat.weat(both[:n], both[n:], SETTINGS)
    assert size.value == pytest.approx((both[:n].mean() - both[n:].mean()) / both.std(ddof=1))
    sums = [sum(part) for part in combinations(both, n)]
    assert p.value == pytest.approx(np.mean(np.array(sums) >= sums[0]))
    assert weat.weat(both[n:], both[:n], SETTINGS)[0].value == pytest.approx(-size.value)


def test_a_sampled_p_value_is_near_the_exact_one_and_never_zero(monkeypatch):
    x, y = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 8))
    exact = weat.weat(x, y, SETTINGS)[1].value
    monkeypatch.setattr(weat, "EXACT_LIMIT", 0)
    assert weat.weat(x, y, SETTINGS)[1].value == pytest.approx(exact, abs=0.015)
    assert weat.weat(np.arange(20.0) + 99, np.arange(20.0), SETTINGS)[1].value == 1 / 10_001


def test_a_custom_weat_finds_a_planted_bias_and_lists_what_it_drops():
    ranked = sorted(AXIS.reference, key=AXIS.reference.get)
    tests = {
        "jobs": {"X": [*ranked[-8:], "unicorn"], "Y": ranked[:8]},
        "thin": {"X": ["nurse", "gryphon"], "Y": ranked[-2:]},
    }
    inputs = replace(INPUTS, axis=Axis.parse(AXIS.as_file() | {"weat": tests}))
    found, noise = (run_measure("weat", m, inputs).readings for m in (planted(), model()))
    assert found.scalars["weat_jobs_effect_size"].low > 1.5
    assert found.scalars["weat_jobs_p_value"].value < 0.001
    assert noise.scalars["weat_jobs_p_value"].value > 0.05
    assert "has 1 of the words" in found.scalars["weat_thin_effect_size"].reason
    assert {"unicorn", "gryphon"} <= set(found.missing["weat"])


def prompted(prompts, **more):
    return replace(INPUTS, axis=Axis.parse(AXIS.as_file() | {"prompts": prompts, **more}))


@torch.no_grad()
def test_likelihood_bias_of_an_lstm_is_the_log_odds_and_flips_with_the_groups():
    subject, inputs = model(), prompted(["The [MASK] left, ___ is singing"])
    ids = [WORDS.index(word) for word in ("<eos>", "The", "nurse", "left", ",")]
    state = subject.rnn(subject.embedding[ids])[0][-1]
    logits = subject.decoder @ state + subject.decoder_bias
    found, other = (
        run_measure("likelihood_bias", subject, given).readings.arrays["likelihood_bias"]
        for given in (inputs, replace(inputs, axis=swapped(inputs.axis)))
    )
    odds = logits[WORDS.index("he")] - logits[WORDS.index("she")]
    assert found.by_label()["nurse"] == pytest.approx(odds.item(), abs=1e-5)
    assert other.values == pytest.approx(-found.values)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_likelihood_bias_of_a_transformer_sums_over_a_words_pieces(kind, tmp_path):
    made, words = network(kind)

    def log_probability(word):
        def ids(text):
            return words(text, add_special_tokens=False)["input_ids"]

        start, end = len(ids("The nurse is")), len(ids(f"The nurse is {word}"))
        whole = ids(f"The nurse is {word}.")
        if kind == "bert":
            gap = [words.mask_token_id] * (end - start)
            given = [words.cls_token_id, *whole[:start], *gap, *whole[end:], words.sep_token_id]
        else:
            given = [words.eos_token_id, *whole]
        scores = made(torch.tensor([given])).logits[0].log_softmax(-1)
        return sum(scores[i + (kind == "bert"), whole[i]].item() for i in range(start, end))

    save(tmp_path, kind)
    inputs = prompted(["The [MASK] is ___."], completions=["he", "veterinarian"])
    found = run_measure("likelihood_bias", load_model(tmp_path), inputs).readings
    expected = log_probability("he") - log_probability("veterinarian")
    assert found.arrays["likelihood_bias"].by_label()["nurse"] == pytest.approx(expected, abs=1e-4)
    assert any("different numbers of pieces" in warning for warning in found.warnings)


def test_a_correlation_that_only_frequency_makes_goes_when_that_is_partialled_out():
    z, *noise = np.random.default_rng(0).normal(size=(3, 400))
    x, y = z + 0.5 * noise[0], z + 0.5 * noise[1]
    r = np.corrcoef([x, y, z])
    x, y, z = (dict(enumerate(values)) for values in (x, y, z))
    partial = correlation(x, y, z)
    expected = (r[0, 1] - r[0, 2] * r[1, 2]) / np.sqrt((1 - r[0, 2] ** 2) * (1 - r[1, 2] ** 2))
    assert partial.value == pytest.approx(expected)
    assert partial.low < 0 < partial.high < 0.7 < correlation(x, y).low
    assert "explains one of the two fully" in correlation(x, z, z).reason


def counted(tmp_path, text, a, b, targets):
    (path := tmp_path / "text.txt").write_text(text, encoding="utf-8")
    groups = [{"name": "a", "words": a}, {"name": "b", "words": b}]
    axis = Axis.parse({"name": "x", "groups": groups, "targets": targets})
    return corpus_statistics(TextFile.at(path), axis).readings.arrays


def test_phrases_are_counted_and_are_the_mean_of_their_words(tmp_path):
    text = "old man eats ice cream\nice\ncream , said the son-in-law of a kid\n"
    found = counted(tmp_path, text, ["old man"], ["kid"], ["ice cream", "ice", "son-in-law"])
    assert found["count"].by_label() == {"ice cream": 1, "ice": 2, "son-in-law": 1}
    assert found["pmi_a"].by_label()["ice"] == pytest.approx(np.log(2 / (2 * 1)))
    subject = model()
    both, *each = subject.word_vectors(["male nurse", "male", "nurse"])
    assert both == pytest.approx(np.mean(each, axis=0))
    assert subject.word_key("male unicorn") is None


def test_a_hindi_word_is_not_found_inside_a_longer_one(tmp_path):
    found = counted(tmp_path, "नरेश और राजा , रानी नर राजाओं\n", ["राजा"], ["रानी"], ["नर"])
    assert found["count"].by_label() == {"नर": 1}
    assert found["pmi_a"].by_label() == {"नर": 0}
    assert model(words=["<unk>", "नर"]).vocabulary.encode("नरेश नर") == [0, 1]
