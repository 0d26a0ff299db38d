"""PEFT adapters with generated weights, on the tiny Hugging Face models."""

import warnings

import peft
import torch

from tests.support import transformers

TARGETS = {"gpt2": ["c_attn"], "gpt_neox": ["query_key_value"], "llama": ["q_proj", "v_proj"]}
TARGETS["bert"] = ["query", "value"]


def adapted(network, config, seed=1):
    """As if trained: every weight that would be trained has moved."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = peft.get_peft_model(network, config)
    generator = torch.Generator().manual_seed(seed)
    for weight in (each for each in model.parameters() if each.requires_grad):
        weight.data += 0.1 * torch.randn(weight.shape, generator=generator)
    return model.eval()


def lora(kind="gpt2", **changes):
    return peft.LoraConfig(**{"r": 2, "target_modules": TARGETS[kind]} | changes)


def save(model, folder, base, **options):
    """`base` is what its configuration names."""
    model.peft_config["default"].base_model_name_or_path = str(base)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.save_pretrained(folder, **{"save_embedding_layers": False} | options)
    return folder


def save_lora(folder, base, kind="gpt2", seed=1):
    """Of the model that `transformers.save` writes by default."""
    return save(adapted(transformers.network(kind)[0], lora(kind), seed), folder, base)
