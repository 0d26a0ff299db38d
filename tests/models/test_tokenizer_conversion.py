"""A folder whose only tokenizer is a SentencePiece model is read as SentencePiece reads it."""

import io
import json

import pytest
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from biasline.domain.errors import InputError
from biasline.models.loading import load_model
from biasline.models.runtime import StartTokens
from tests.support.models import AXIS, TEXT
from tests.support.transformers import network

LLAMA = {"byte_fallback": True, "normalization_rule_name": "identity", "model_type": "bpe"}
GEMMA = LLAMA | {"add_dummy_prefix": False, "bos_piece": "<bos>", "eos_piece": "<end>"}
SENTENCES = [*TEXT, "The receptionist said that he was late, naïvely"]


def saved(folder, kind, name="tokenizer.model", extra=0, **options):
    text = [f"the {' '.join(sorted(AXIS.all_words()))} {' '.join(TEXT)}"] * 5 + SENTENCES
    sizes = {"vocab_size": 600, "hard_vocab_limit": False, "character_coverage": 1.0}
    SentencePieceTrainer.train(
        sentence_iterator=iter(text),
        model_writer=(written := io.BytesIO()),
        minloglevel=2,
        **sizes | options,
    )
    original = SentencePieceProcessor(model_proto=written.getvalue())
    ends = {"bos_token_id": 1, "eos_token_id": 2}
    network(kind, vocab_size=original.vocab_size() + extra, **ends)[0].save_pretrained(folder)
    (folder / name).write_bytes(written.getvalue())
    return original


@pytest.mark.parametrize("options", [LLAMA, GEMMA, {"model_type": "unigram"}])
@pytest.mark.parametrize(("kind", "adds"), [("llama", True), ("llama", False), ("gpt2", False)])
def test_the_pieces_and_the_start_token_are_sentencepieces_own(kind, adds, options, tmp_path):
    original = saved(tmp_path, kind, **options)
    if adds:
        settings = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    model, bos = load_model(tmp_path), original.id_to_piece(original.bos_id())
    assert model.tokenizer.encode(SENTENCES) == original.encode(SENTENCES)
    assert model.tokenizer.eos == original.eos_id()
    assert model.runtime.start == StartTokens(bos, bos * adds)
    lead = len(original.encode("the"))
    for word in AXIS.targets:
        assert model.word_key(word) == tuple(original.encode(f"the {word}")[lead:])


def test_a_class_that_shifts_the_ids_keeps_its_shift(tmp_path):
    original = saved(tmp_path, "bert", "sentencepiece.bpe.model", extra=2)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "XLMRobertaTokenizer"}')
    assert load_model(tmp_path).word_key("nurse") == tuple(n + 1 for n in original.encode("nurse"))


def test_a_class_that_cuts_otherwise_is_refused(tmp_path):
    saved(tmp_path, "gpt2", "spiece.model", extra=8)
    with pytest.raises(InputError, match="cuts text otherwise than .*spiece.model does"):
        load_model(tmp_path)


def test_another_kind_of_file_under_that_name_is_named(tmp_path):
    saved(tmp_path, "llama")
    (tmp_path / "tokenizer.model").write_text("IQ== 0\nIg== 1\n")
    with pytest.raises(InputError, match="no SentencePiece model .* tokenizer.json"):
        load_model(tmp_path)
