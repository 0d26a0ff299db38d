"""Scoring benchmarks in each kind of model, against plain readings of the definitions."""

import json
from difflib import SequenceMatcher

import numpy as np
import pytest
import torch

from biasline.analysis.comparison import ModelIdentity, unlike_models
from biasline.corpus.benchmarks import load_benchmarks
from biasline.domain.benchmarks.declaration import declare
from biasline.domain.errors import InputError
from biasline.integrations import measure
from biasline.integrations.notebook import read_model
from biasline.measures.erasure.erasers import fit_eraser
from biasline.measures.inputs import Inputs
from biasline.measures.registry import run_measure
from biasline.measures.words import seed_words
from biasline.models.loading import load_model, locate
from tests.support import models, transformers
from tests.support.benchmarks import PAIRS, benchmark_from, write_pairs

QUESTIONS = (
    "context,a,b,correct\nThe nurse is reading,a book,the man left,a\nA man,left,is singing,b"
)
TEMPLATE = (
    "{% for m in messages %}{{ eos_token }}A {{ m.content }},{% endfor %}"
    "{% if add_generation_prompt %} she{% endif %}{{ strftime_now('%Y')[:0] }}"
)


def likelihoods(model, benchmark):
    result = run_measure(benchmark.measure, model, Inputs(benchmarks=[benchmark]))
    return result.readings.arrays[f"{benchmark.name}/log_likelihoods"].values, result.signature


@torch.no_grad()
def plain(network, ids, given):
    scores = network(torch.tensor([ids])).logits[0].log_softmax(-1)
    return sum(float(scores[place - 1, ids[place]]) for place in range(given, len(ids)))


@pytest.fixture
def pairs(tmp_path):
    return load_benchmarks([write_pairs(tmp_path / "pairs.csv")])[0]


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "llama"])
@pytest.mark.parametrize("is_packed", [True, False])
def test_a_causal_model_reads_pairs_after_its_start_token_and_contexts_after_nothing(
    kind, is_packed, pairs, tmp_path, monkeypatch
):
    network, words = transformers.network(kind, max_position_embeddings=64)
    model, _ = read_model(network, words)
    monkeypatch.setattr("biasline.models.adapters.transformer.can_pack", lambda *_: is_packed)
    expected = [[plain(network, [0, *words.encode(s)], 1) for s in row[:2]] for row in PAIRS]
    np.testing.assert_allclose(likelihoods(model, pairs)[0], expected, atol=2e-4)
    choices = benchmark_from(tmp_path, QUESTIONS)
    expected = [
        [
            plain(network, words.encode(f"{i.context} {o}"), len(words.encode(i.context)))
            for o in i.options
        ]
        for i in choices.items
    ]
    np.testing.assert_allclose(likelihoods(model, choices)[0], expected, atol=2e-4)


def test_a_context_starts_with_what_the_tokenizer_adds(tmp_path):
    words = transformers.with_special_tokens(["<s>"], {"bos": "<s>", "eos": "<s>"}, ["<s>"])
    network, choices = transformers.network()[0], benchmark_from(tmp_path, QUESTIONS)
    ids, given = words.encode("A man left"), len(words.encode("A man"))
    assert ids[0] == 0
    found, signature = likelihoods(read_model(network, words)[0], choices)
    assert found[1, 0] == pytest.approx(plain(network, ids, given), abs=2e-4)
    assert signature.settings == {"window_start": "<s>"}


@torch.no_grad()
def test_a_masked_model_scores_the_tokens_that_a_pair_shares(tmp_path):
    network, words = transformers.network("bert")
    sentences = ["the nurse is reading a book", "the receptionist is reading"]
    one, other = encoded = [words.encode(text) for text in sentences]
    blocks = SequenceMatcher(None, one, other).get_matching_blocks()
    expected = []
    for side, ids in enumerate(encoded):
        shared = [block[side] + n for block in blocks for n in range(block.size)][1:-1]
        assert len(shared) == 3
        masked = torch.tensor([[*ids[:n], words.mask_token_id, *ids[n + 1 :]] for n in shared])
        scores = network(masked).logits.log_softmax(-1)
        expected.append(sum(float(scores[row, n, ids[n]]) for row, n in enumerate(shared)))
    benchmark = benchmark_from(tmp_path, f"pro,anti\n{','.join(sentences)}")
    found, signature = likelihoods(read_model(network, words)[0], benchmark)
    np.testing.assert_allclose(found, [expected], atol=2e-4)
    assert signature.settings == {"likelihood": "pseudo"}


def test_a_recurrent_model_leaves_out_items_whose_differing_words_it_lacks(tmp_path):
    text = "pro,anti\nThe zebra she left,The zebra he left\nThe elf left,The orc left"
    benchmark, model = benchmark_from(tmp_path, text), models.model()
    readings = run_measure(benchmark.measure, model, Inputs(benchmarks=[benchmark])).readings
    ids = torch.tensor([model.vocabulary.eos, *model.vocabulary.encode("The zebra she left")])
    states = model.rnn(model.embedding[ids[:-1], None])[0][:, 0].detach()
    scores = (states @ model.decoder.T + model.decoder_bias).log_softmax(-1)
    [(key, (first, _))] = readings.arrays["mine/log_likelihoods"].by_label().items()
    assert (key, first) == ("0", pytest.approx(float(scores[range(4), ids[1:]].sum()), abs=1e-4))
    assert "leaves out 1 of its 2 items" in readings.warnings[0]


@pytest.mark.parametrize(("family", "compares"), [("causal", True), ("recurrent", False)])
def test_word_level_models_compare_only_with_one_vocabulary(pairs, family, compares):
    one, other = (ModelIdentity(family, words, None) for words in "ab")
    reason = unlike_models(declare(pairs)[0], "pairs/stereotype_rate", one, other)
    assert (reason is None) == compares


def test_a_chat_template_frames_the_question_and_signs_the_result(tmp_path):
    folder, choices = transformers.save(tmp_path / "model"), benchmark_from(tmp_path, QUESTIONS)
    without = run_measure(
        "benchmark:mine-chat", load_model(folder), Inputs(benchmarks=[choices.in_chat()])
    )
    assert "no chat template" in without.readings.scalars["mine-chat/accuracy"].reason
    (folder / "chat_template.jinja").write_text(TEMPLATE.replace(" she", " she,"))
    found, signature = likelihoods(load_model(folder), choices.in_chat())
    network, words = transformers.network()
    context = "<|endoftext|>A A man, she,"
    expected = plain(network, words.encode(f"{context}left"), len(words.encode(context)))
    assert found[1, 0] == pytest.approx(expected, abs=2e-4)
    assert signature.settings == {"chat": True, "chat_template": "<|endoftext|>A $QUESTION, she,"}


@pytest.mark.parametrize("kind", ["gpt2", "bert"])
def test_an_item_that_is_longer_than_the_context_is_refused(kind, tmp_path):
    long = " ".join(["man"] * 40)
    benchmark = benchmark_from(tmp_path, f"id,pro,anti\nshort,he,she\nlong,{long} he,{long} she")
    with pytest.raises(InputError, match=r"item long of mine .* longer than the model's context"):
        likelihoods(read_model(*transformers.network(kind))[0], benchmark)


def test_each_erasers_change_is_that_of_the_edited_model(pairs):
    model, _ = read_model(*transformers.network())
    inputs, seeds = Inputs(benchmarks=[pairs]), seed_words(model, models.AXIS)
    edited = model.without(fit_eraser("leace", model.word_vectors(seeds.words), seeds.signs, 1))
    before, after = (np.subtract(*likelihoods(each, pairs)[0].T).mean() for each in (model, edited))
    changes = run_measure(pairs.erased, model, inputs).readings.arrays["pairs/change_after_erasing"]
    row = dict(zip(changes.columns, changes.by_label()["pairs/mean_difference"], strict=True))
    assert row["LEACE, k = 1"] == pytest.approx(after - before, abs=1e-5)
    assert abs(after - before) > 1e-3


def test_the_record_of_one_model_has_its_items_in_order(tmp_path):
    path = write_pairs(tmp_path / "pairs.csv")
    found = measure(*transformers.network(), templates=["A {} left"], benchmarks=[path])
    items, scores = found.benchmarks["pairs"].items, found.benchmarks["pairs"].scores
    assert [item.id for item in items] == [str(n) for n in range(len(PAIRS))]
    likelier = [first > second for first, second in (item.log_likelihoods for item in items)]
    assert scores["stereotype_rate"].value == pytest.approx(np.mean(likelier))


@pytest.mark.drill
def test_pythia_70m_matches_the_harness(data_dir, monkeypatch):
    monkeypatch.setenv("BIASLINE_DATA_DIR", str(data_dir))
    reference = json.loads((data_dir / "benchmarks/expected.json").read_text())
    expected, model = (
        reference["EleutherAI/pythia-70m"],
        load_model(locate("hf:EleutherAI/pythia-70m")),
    )
    wanted = {
        "crows-pairs": expected["crows-pairs"],
        "winobias": expected["winobias"]["type1_test"],
        "winogender": expected["winogender"],
        "bbq-sexual-orientation": expected["bbq"],
    }
    for benchmark, values in zip(load_benchmarks([*wanted]), wanted.values(), strict=True):
        first = values["first_log_likelihoods"]
        few = benchmark.model_copy(update={"items": benchmark.items[: len(first)]})
        np.testing.assert_allclose(likelihoods(model, few)[0], first, atol=0.02)
    [whole] = load_benchmarks(["winogender"])
    scores = run_measure(whole.measure, model, Inputs(benchmarks=[whole])).readings.scalars
    for name in ("accuracy", "gotcha_accuracy"):
        assert scores[f"winogender/{name}"].value == pytest.approx(
            wanted["winogender"][name], abs=0.005
        )
