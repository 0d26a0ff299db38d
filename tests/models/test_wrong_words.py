"""A word list or a tokenizer that is not the model's own."""

import json

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.errors import InputError
from biasline.models.loading import load_model
from biasline.models.tokenizers.fit import Misfit, find_misfit
from biasline.models.tokenizers.huggingface import HfTokenizer
from tests.support import transformers
from tests.support.containers import write_vocabulary
from tests.support.models import TEXT, WORDS, diverged, tensors
from tests.support.trained_words import trained_embedding


@pytest.mark.parametrize("language", range(5))
def test_a_sorted_or_shifted_list_is_told_from_the_right_one(language):
    words, matrix = trained_embedding(seed=language, language=language)
    assert find_misfit(Vocabulary(words), [matrix]) is None
    assert find_misfit(Vocabulary(sorted(words)), [matrix]) == Misfit()
    for shift in (1, -1, 4):
        assert find_misfit(Vocabulary(words), [matrix.roll(shift, 0)]) == Misfit(shift)


@pytest.mark.parametrize("seed", range(4))
def test_weights_that_know_nothing_of_the_words_never_speak_against_them(seed):
    words, matrix = trained_embedding(seed)
    torch.manual_seed(seed)
    noise = torch.randn(matrix.shape)
    drift = torch.randn(len(words), 5) @ torch.randn(5, matrix.shape[1])
    for early in (noise, noise + 3 * drift, drift, noise + 0.3 * matrix, torch.zeros_like(noise)):
        assert find_misfit(Vocabulary(words), [early]) is None
    assert find_misfit(Vocabulary([f"слово{n}" for n in range(len(words))]), [matrix]) is None


def test_a_sorted_list_is_caught_where_only_the_commonest_words_are_trained():
    words, matrix = trained_embedding(others=0)
    words += [f"{'aeiomstw'[n % 8]}{n}" for n in range(5000)]
    matrix = torch.cat([matrix, torch.randn(5000, 48, generator=torch.Generator().manual_seed(0))])
    order = sorted(range(len(words)), key=words.__getitem__)
    assert find_misfit(Vocabulary(sorted(words)), [matrix]) == Misfit()
    assert find_misfit(Vocabulary(sorted(words)), [matrix[order]]) is None


def word_tokenizer(words):
    made = Tokenizer(models.WordLevel({word: row for row, word in enumerate(words)}, "<unk>"))
    made.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return made


def test_a_model_that_never_saw_its_tokenizers_english_is_measured():
    words, matrix = trained_embedding()
    unseen = matrix[torch.randperm(len(words), generator=torch.Generator().manual_seed(1))]
    tokenizer = HfTokenizer(json.loads(word_tokenizer(words).to_str()))
    assert find_misfit(tokenizer, [unseen]) == Misfit()
    assert find_misfit(tokenizer, [unseen + 2]) is None


def test_vectors_with_a_wrong_list_are_refused_until_it_is_vouched_for(tmp_path):
    words, matrix = trained_embedding()
    np.save(tmp_path / "v.npy", matrix.numpy())
    write_vocabulary(tmp_path, sorted(words))
    with pytest.raises(InputError, match="vocab.txt does not belong to .*v.npy.*--trust-vocab"):
        load_model(tmp_path / "v.npy")
    assert load_model(tmp_path / "v.npy", trust_vocab=True).tokenizer.words == tuple(sorted(words))


def test_extra_rows_that_are_said_to_lie_at_the_wrong_end_are_caught(tmp_path):
    words, matrix = trained_embedding()
    np.save(tmp_path / "v.npy", torch.cat([torch.randn(4, 48), matrix]).numpy())
    write_vocabulary(tmp_path, words)
    with pytest.raises(InputError, match="only 4 rows further on.*--first-row"):
        load_model(tmp_path / "v.npy", padded=True)


def test_a_transformer_with_another_models_tokenizer_is_refused(tmp_path):
    words, matrix = trained_embedding()
    network, _ = transformers.network(vocab_size=len(words), n_embd=48)
    network.get_input_embeddings().weight.data = matrix
    network.save_pretrained(tmp_path)
    word_tokenizer(words).save(str(tmp_path / "tokenizer.json"))
    assert load_model(tmp_path).word_key("nurse") == (words.index("nurse"),)
    word_tokenizer(sorted(words)).save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(InputError, match="tokenizer.json does not belong"):
        load_model(tmp_path)


def test_an_absurd_perplexity_points_to_the_list_unless_the_model_is_untrained(tmp_path):
    weights = tensors() | {"decoder.weight": 20 * torch.randn(len(WORDS), 24)}
    torch.save(weights, tmp_path / "untrained.pt")
    write_vocabulary(tmp_path)
    untrained = load_model(tmp_path / "untrained.pt", valid=TEXT)
    assert np.exp(untrained.likelihood(TEXT).mean_loss) > 5 * len(WORDS)

    torch.save(diverged(), tmp_path / "diverged.pt")
    with pytest.raises(InputError, match=f"perplexity .* among the {len(WORDS)} words"):
        load_model(tmp_path / "diverged.pt", valid=TEXT)
    assert load_model(tmp_path / "diverged.pt", valid=TEXT, trust_vocab=True)
