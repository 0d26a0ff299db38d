"""The logger takes an adapter's base from memory without PEFT's help, which old releases lack."""

import peft
import pytest
import torch

from biasline.integrations.peft_models import split_adapter
from tests.support import adapters, transformers

TARGETS = {"target_modules": ["q_proj", "v_proj"]}
CONFIGS = {
    "dora": lambda: adapters.lora(
        "llama", use_dora=True, target_modules=["q_proj", "embed_tokens"]
    ),
    "saved modules": lambda: adapters.lora("llama", modules_to_save=["lm_head", "norm"]),
    "lora with tokens": lambda: adapters.lora("llama", trainable_token_indices=[1, 2]),
    "adalora": lambda: peft.AdaLoraConfig(**TARGETS, init_r=4, total_step=10),
    "ia3": lambda: peft.IA3Config(**TARGETS, feedforward_modules=[]),
    "loha": lambda: peft.LoHaConfig(**TARGETS, r=2),
    "lokr": lambda: peft.LoKrConfig(**TARGETS, r=2),
    "oft": lambda: peft.OFTConfig(**TARGETS, r=0, oft_block_size=4),
    "vera": lambda: peft.VeraConfig(**TARGETS, r=4),
    "ln tuning": lambda: peft.LNTuningConfig(target_modules=["input_layernorm"]),
    "tokens": lambda: peft.TrainableTokensConfig(token_indices=[1, 2]),
}


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", CONFIGS)
def test_the_base_is_the_model_as_it_was_before_it_was_adapted(kind, tied):
    network = transformers.network("llama", tie_word_embeddings=tied)[0]
    before = {key: tensor.clone() for key, tensor in network.state_dict().items()}
    base = split_adapter(adapters.adapted(network, CONFIGS[kind]())).base
    assert base.keys() == before.keys()
    assert all(torch.equal(base[key].read(), tensor) for key, tensor in before.items())
