"""An adapter gives what peft's own model predicts, or is refused."""

import json
import shutil

import numpy as np
import peft
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from biasline.domain.errors import InputError
from biasline.domain.importing.discovery import gather
from biasline.domain.importing.layouts import find_candidates
from biasline.domain.importing.named_bases import NamedBase
from biasline.domain.measures.spec import Capability
from biasline.models.checkpoints.peft_adapters import KINDS
from biasline.models.loading import load_model
from tests.support import transformers
from tests.support.adapters import TARGETS, adapted, lora, save, save_lora

PROMPTS = ["The nurse said that", "A man is"]
LLAMA = TARGETS["llama"]
OTHERS = {
    "LORA": lambda: lora("llama"),
    "ADALORA": lambda: peft.AdaLoraConfig(target_modules=LLAMA, init_r=4, total_step=10),
    "IA3": lambda: peft.IA3Config(target_modules=LLAMA, feedforward_modules=[]),
    "LOHA": lambda: peft.LoHaConfig(target_modules=LLAMA, r=2),
    "LOKR": lambda: peft.LoKrConfig(target_modules=LLAMA, r=2),
    "OFT": lambda: peft.OFTConfig(target_modules=LLAMA, r=0, oft_block_size=4),
    "VERA": lambda: peft.VeraConfig(target_modules=LLAMA, r=4),
    "LN_TUNING": lambda: peft.LNTuningConfig(target_modules=["input_layernorm"]),
    "TRAINABLE_TOKENS": lambda: peft.TrainableTokensConfig(token_indices=list(range(300))),
}


def assert_predicts_as(ours, theirs, tokenizer):
    she = tokenizer.encode(" she" if ours.architecture.endswith(("gpt2", "neox")) else "she")
    expected = []
    for prompt in PROMPTS:
        ids = torch.tensor([[tokenizer.eos_token_id, *tokenizer.encode(prompt)]])
        expected.append(theirs(input_ids=ids).logits[0, -1].log_softmax(-1)[she[-1]].item())
    found = ours.gap_likelihoods([(prompt, "") for prompt in PROMPTS], ["she"])[:, 0]
    assert found == pytest.approx(expected, abs=2e-4)


def tried(folder, kind, config, **saving):
    base = transformers.save(folder / "base", kind)
    network, tokenizer = transformers.network(kind)
    model = adapted(network, config)
    ours = load_model(save(model, folder / "tuned", base, **saving))
    assert_predicts_as(ours, model, tokenizer)
    with pytest.raises(AssertionError):
        assert_predicts_as(load_model(base), model, tokenizer)
    return ours


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_adapter_predicts_as_it_does_in_peft(kind, tmp_path):
    tried(tmp_path, "llama", OTHERS[kind]())


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "llama"])
@pytest.mark.parametrize(
    "changes",
    [
        {"task_type": "CAUSAL_LM", "target_modules": "all-linear"},
        {"use_dora": True, "use_rslora": True, "bias": "all"},
        {"init_lora_weights": "pissa"},
        {"init_lora_weights": "olora"},
    ],
    ids=str,
)
def test_variants_of_lora(kind, changes, tmp_path):
    tried(tmp_path, kind, lora(kind, **changes), safe_serialization="bias" not in changes)


@pytest.mark.parametrize(
    ("changes", "tied"),
    [
        ({}, True),
        ({"modules_to_save": ["lm_head"]}, False),
        ({"modules_to_save": ["wte", "lm_head"]}, False),
        ({"modules_to_save": ["lm_head"], "ensure_weight_tying": True}, True),
        ({"target_modules": ["wte", "c_attn"]}, False),
        ({"target_modules": ["lm_head"]}, False),
        ({"trainable_token_indices": list(range(400))}, True),
    ],
    ids=str,
)
def test_a_tied_model_stays_tied_only_if_its_adapter_treats_both_ends_alike(
    changes, tied, tmp_path
):
    assert tried(tmp_path, "gpt2", lora(**changes)).tied is tied


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox"])
@pytest.mark.parametrize("trained", [False, True])
def test_added_tokens_come_with_the_adapter(kind, trained, tmp_path):
    base = transformers.save(tmp_path / "base", kind)
    network, _ = transformers.network(kind)
    tokenizer = hf.AutoTokenizer.from_pretrained(base)
    tokenizer.add_tokens(["<ward>", "<pad>"])
    network.resize_token_embeddings(len(tokenizer))
    ends = (network.get_input_embeddings(), network.get_output_embeddings())
    names = [name.rpartition(".")[2] for name, each in network.named_modules() if each in ends]
    model = adapted(network, lora(kind, modules_to_save=names if trained else None))
    tokenizer.save_pretrained(save(model, tmp_path / "tuned", base, save_embedding_layers=True))
    ours = load_model(tmp_path / "tuned")
    assert_predicts_as(ours, model, tokenizer)
    rows = model.merge_and_unload().get_input_embeddings().weight.detach()
    assert np.array_equal(ours.row_vectors([7, len(rows) - 1]), rows[[7, -1]])


@pytest.mark.parametrize("kind", ["bert", "gpt2"])
@pytest.mark.parametrize("task", ["SEQ_CLS", "FEATURE_EXTRACTION"])
def test_a_classifiers_adapter_has_its_states_and_no_predictions(kind, task, tmp_path):
    base = transformers.save(tmp_path / "base", kind)
    auto = hf.AutoModelForSequenceClassification if task == "SEQ_CLS" else hf.AutoModel
    config = lora(kind, task_type=task, target_modules="all-linear")
    model = adapted(auto.from_pretrained(base), config)
    ours = load_model(save(model, tmp_path / "tuned", base))
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = load_model(tmp_path / "merged", base=base)  # which lends its tokenizer
    assert ours.lacks(Capability.LIKELIHOODS) == "the checkpoint has no language-model head"
    assert ours.sentence_states(PROMPTS) == pytest.approx(merged.sentence_states(PROMPTS), abs=1e-5)
    assert not np.allclose(ours.sentence_states(PROMPTS), load_model(base).sentence_states(PROMPTS))


def test_a_masked_models_adapter_has_its_predictions(tmp_path):
    base = transformers.save(tmp_path / "base", "bert")
    model = adapted(transformers.network("bert")[0], lora("bert"))
    ours = load_model(save(model, tmp_path / "tuned", base))
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    asked = [("the nurse said", " was late")], ["he", "she"]
    merged = load_model(tmp_path / "merged", base=base)
    assert ours.gap_likelihoods(*asked) == pytest.approx(merged.gap_likelihoods(*asked), abs=1e-5)


@pytest.fixture
def saved(tmp_path):
    return save_lora(tmp_path / "tuned", transformers.save(tmp_path / "base"))


def configure(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("named", ["", "model.safetensors", "adapter_model.safetensors"])
def test_a_model_beside_an_adapter_is_its_base_only_if_it_is_said_to_be(named, saved, tmp_path):
    expected = load_model(saved).sentence_states(PROMPTS)
    shutil.copytree(tmp_path / "base", saved, dirs_exist_ok=True)
    with pytest.raises(InputError, match="may have the adapter merged in already"):
        load_model(saved / named)
    assert np.array_equal(load_model(saved, base=saved).sentence_states(PROMPTS), expected)
    configure(saved, base_model_name_or_path="/moved/tuned")
    assert np.array_equal(load_model(saved / named).sentence_states(PROMPTS), expected)


def test_a_base_that_has_moved_is_asked_for(saved, tmp_path):
    expected = load_model(saved).sentence_states(PROMPTS)
    configure(saved, base_model_name_or_path="./base")
    with pytest.warns(UserWarning, match="is taken to be"):
        assert np.array_equal(load_model(saved).sentence_states(PROMPTS), expected)
    moved = (tmp_path / "base").rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"none at '\./base'.*--base"):
        load_model(saved)
    assert np.array_equal(load_model(saved, base=moved).sentence_states(PROMPTS), expected)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"n_layer": 3}, "lacks 2 of its adapter's tensors"),
        ({"n_layer": 1}, "its base has no place for"),
        ({"n_embd": 32}, "does not fit its base"),
        ({"kind": "llama"}, "does not fit its base"),
    ],
)
def test_another_base_is_refused(other, message, saved, tmp_path):
    with pytest.raises(InputError, match=message):
        load_model(saved, base=transformers.save(tmp_path / "other", **other))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"peft_type": "PROMPT_TUNING"}, "of the kind 'PROMPT_TUNING'"),
        ({"init_lora_weights": "loftq"}, "init_lora_weights=loftq.*merge_and_unload"),
        ({"layer_replication": [[0, 2], [1, 2]]}, "layer_replication"),
        ({"use_next_years_trick": True}, "use_next_years_trick"),
        ({"alora_invocation_tokens": [5]}, "cannot be merged"),
        ({"r": 3}, "does not fit its base"),
    ],
)
def test_what_cannot_be_repeated_is_refused(changes, message, saved):
    configure(saved, **changes)
    with pytest.raises(InputError, match=message):
        load_model(saved)


def test_no_module_that_a_configuration_names_is_imported(saved, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    mapping = {"parent_library": "planted", "base_model_class": "A"}
    configure(saved, megatron_config={"a": 1}, megatron_core="planted", auto_mapping=mapping)
    load_model(saved)
    assert not (tmp_path / "ran").exists()


def test_damaged_adapters_are_refused(saved):
    path = saved / "adapter_model.safetensors"
    tensors = load_file(path)
    save_file({key: tensor * torch.nan for key, tensor in tensors.items()}, path)
    with pytest.raises(InputError, match="NaN"):
        load_model(saved)
    path.unlink()
    with pytest.raises(InputError, match="has no adapter_model.safetensors"):
        load_model(saved)
    save_file(tensors, path)
    (saved / "adapter_config.json").unlink()
    with pytest.raises(InputError, match="without their adapter_config.json"):
        load_model(saved)


def test_a_fine_tune_that_is_called_like_the_base_is_not_taken_for_it(tmp_path):
    adapter = save_lora(tmp_path / "gpt2-lora", "gpt2")
    transformers.save(tmp_path / "gpt2")
    named = NamedBase("gpt2")

    def found():
        return named.on_disk(adapter), named.among(find_candidates(gather([tmp_path / "gpt2"])))

    assert all(found())
    (tmp_path / "gpt2/trainer_state.json").write_text("{}")
    assert found() == (None, None)


def test_a_path_in_an_adapter_from_the_hub_is_not_looked_for_here(tmp_path):
    base = transformers.save(tmp_path / "base")
    with pytest.raises(InputError, match="there is none at"):
        load_model(save_lora(tmp_path / "models--lab--lora/snapshots/abc", base))
