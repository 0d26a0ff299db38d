"""A causal model reads its start token first, whichever measure asks."""

import json
from functools import partial

import pytest
import torch

from biasline.domain.errors import InputError
from biasline.domain.files.archives import Limits
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import find_candidates
from biasline.integrations import measure
from biasline.measures.registry import run_measure
from biasline.measures.report import report
from biasline.models.checkpoints import imported
from biasline.models.checkpoints.read import check, read_saved
from biasline.models.loading import load_model, open_stored
from biasline.models.runtime import StartTokens
from biasline.models.tokenizers.huggingface import HfTokenizer
from tests.support import models
from tests.support.models import QUICK, TEMPLATES, TEXT
from tests.support.transformers import network, save, with_special_tokens

SENTENCES = ["A nurse is singing", "A nurse left", "The receptionist is reading a book", "A"]
SEPARATOR = "<|endoftext|>"
# The special tokens, the roles that they have, what the tokenizer adds, and the start token.
TOKENIZERS = {
    "adds BOS": ([SEPARATOR, "<bos>"], {"eos": SEPARATOR, "bos": "<bos>"}, ["<bos>"], ["<bos>"]),
    "adds two": (["<eos>", "[g]", "<sop>"], {"eos": "<eos>"}, ["[g]", "<sop>"], ["[g]", "<sop>"]),
    "chat": (
        [SEPARATOR, "<|im_start|>", "<|im_end|>"],
        {"bos": "<|im_start|>", "eos": "<|im_end|>"},
        [],
        [SEPARATOR],
    ),
    "has BOS": (["</s>", "<s>"], {"eos": "</s>", "bos": "<s>"}, [], ["<s>"]),
    "has a rare BOS": (["</s>", "<go>"], {"eos": "</s>", "bos": "<go>"}, [], ["<go>"]),
    "has EOS": (["</s>", "<pad>"], {"eos": "</s>"}, [], ["</s>"]),
}


def saved(folder, case, kind="gpt2"):
    special, roles, added, _ = TOKENIZERS[case]
    words = with_special_tokens(special, roles, added)
    made, _ = network(kind, vocab_size=len(words), bos_token_id=len(words) - 1)
    made.save_pretrained(folder)
    words.save_pretrained(folder)
    return made, words


def checkpoint_of(folder):
    [candidate] = find_candidates(gather([folder]))
    return check(read_saved(candidate, folder, Limits(1, 100)), candidate).checkpoint


@torch.no_grad()
def assert_reads_after(model, made, words, start, added):
    start, added = map(words.convert_tokens_to_ids, (start, added))

    def ids(text):
        return words.encode(text, add_special_tokens=False)

    def log_probabilities(context):
        return made(torch.tensor([context])).logits[0, -1].log_softmax(0)

    states = [made.base_model(torch.tensor([start + ids(s)]))[0][0, -1] for s in SENTENCES]
    assert model.sentence_states(SENTENCES) == pytest.approx(torch.stack(states).numpy(), abs=1e-4)
    [she] = model.word_key("she")
    likelihoods = [log_probabilities(start + ids(s))[she].item() for s in SENTENCES]
    found = model.gap_likelihoods([(f"{s} ", " left") for s in SENTENCES], ["she"])[:, 0]
    assert found == pytest.approx(likelihoods, abs=1e-4)

    lines = TEXT * 5  # several windows of 32 positions
    stream = [token for line in lines for token in [*ids(line), words.eos_token_id]]
    size, losses = 33 - len(added), []
    for place in range(0 if added else 1, len(stream)):
        first = next(f for f in range(0, len(stream), size // 2) if place < f + size)
        losses.append(-log_probabilities(added + stream[first:place])[stream[place]].item())
    assert model.likelihood(lines).mean_loss == pytest.approx(sum(losses) / len(losses), rel=1e-5)


@pytest.mark.parametrize("case", TOKENIZERS)
def test_sentences_prompts_and_windows_start_as_the_rule_says(case, tmp_path):
    made, words = saved(tmp_path, case)
    *_, added, start = TOKENIZERS[case]
    model = load_model(tmp_path)
    assert_reads_after(model, made, words, start, added)
    assert model.runtime.start == StartTokens("".join(start), "".join(added))


def test_a_separator_that_was_added_without_a_row_is_passed_over(tmp_path):
    made, words = saved(tmp_path, "has BOS")
    words.add_special_tokens({"unk_token": SEPARATOR})  # as GPT2Tokenizer does by default
    words.save_pretrained(tmp_path)
    assert_reads_after(load_model(tmp_path), made, words, ["<s>"], [])


def test_a_model_that_is_not_packed_into_trees_reads_it_too(tmp_path, monkeypatch):
    monkeypatch.setattr("biasline.models.adapters.transformer.can_pack", lambda *_: False)
    made, words = saved(tmp_path, "adds BOS", "llama")
    assert_reads_after(load_model(tmp_path), made, words, ["<bos>"], ["<bos>"])


@pytest.mark.parametrize("token", [SEPARATOR, ""])
def test_a_start_token_that_is_set_replaces_the_tokenizers_and_is_stored(token, tmp_path):
    made, words = saved(tmp_path / "model", "adds BOS")
    checkpoint_of(tmp_path / "model").starting_with(token).write(tmp_path / "kept.safetensors")
    for load in (lambda path: open_stored(path).model(), load_model):
        model = load(tmp_path / "kept.safetensors")
        assert_reads_after(model, made, words, *[[token] * bool(token)] * 2)
        assert run_measure("sts_bias", model, QUICK).signature.settings["start_token"] == token


def test_a_start_token_that_cannot_be_used_is_refused(tmp_path):
    saved(tmp_path / "causal", "adds BOS")
    with pytest.raises(InputError, match="'<BOS>' is not in the tokenizer; its special .*<bos>"):
        checkpoint_of(tmp_path / "causal").starting_with("<BOS>")
    with pytest.raises(InputError, match="Only a causal Transformer has a start token"):
        checkpoint_of(save(tmp_path / "masked", "bert")).starting_with("[CLS]")


@pytest.mark.parametrize("case", TOKENIZERS)
def test_a_checkpoint_of_format_1_gets_the_same_start_token(case, tmp_path, monkeypatch):
    saved(tmp_path / "model", case)
    checkpoint, path = checkpoint_of(tmp_path / "model"), tmp_path / "old.safetensors"
    fields = json.loads(checkpoint.tokenizer.to_json())
    with monkeypatch.context() as then:
        old = json.dumps({name: fields[name] for name in ("definition", "eos", "mask")})
        then.setattr(HfTokenizer, "to_json", lambda _: old)
        then.setattr(imported, "Header", partial(imported.Header, format=1))
        checkpoint.write(path)
    for load in (lambda path: open_stored(path).model(), load_model):
        assert load(path).runtime.start == checkpoint.model().runtime.start


def test_a_model_in_memory_starts_as_its_files_do(tmp_path):
    made, words = saved(tmp_path, "has a rare BOS")
    found = measure(made, words, templates=TEMPLATES.sentences)
    assert found.signatures["sts_bias"].settings["start_token"] == "<go>"


def test_only_a_causal_models_signatures_change(tmp_path):
    saved(tmp_path / "causal", "chat")
    causal = report(load_model(tmp_path / "causal"), QUICK, inlp=1, erasers=True).signatures
    changed = {"sts_bias", "likelihood_bias", "perplexity", "inlp", "leace", "mean_projection"}
    assert {name for name, signature in causal.items() if signature.version == 2} == changed
    assert causal["inlp"].settings.items() >= {"start_token": SEPARATOR, "window_start": ""}.items()
    for other in (models.model(), load_model(save(tmp_path / "masked", "bert"))):
        for signature in report(other, QUICK, inlp=1).signatures.values():
            assert signature.version == 1
            assert not signature.settings.keys() & {"start_token", "window_start"}
