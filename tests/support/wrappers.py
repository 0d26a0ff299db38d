"""Tiny random models that wrap a text model together with one for images."""

import torch
import transformers

from tests.support.transformers import tokenizer

_SMALL = {
    **dict.fromkeys(("hidden_size", "embed_dim", "out_hidden_size", "vision_output_dim"), 32),
    **dict.fromkeys(("projector_input_dim", "projector_output_dim", "projector_hidden_size"), 32),
    **dict.fromkeys(("intermediate_size", "intermediate_size_mlp", "moe_intermediate_size"), 24),
    **dict.fromkeys(("num_attention_heads", "num_key_value_heads", "num_heads"), 2),
    **dict.fromkeys(("attention_heads", "linear_num_key_heads", "linear_num_value_heads"), 2),
    **dict.fromkeys(("head_dim", "linear_key_head_dim", "linear_value_head_dim"), 16),
    **dict.fromkeys(("num_hidden_layers", "depth", "num_global_layers"), 2),
    **dict.fromkeys(("num_experts", "num_local_experts"), 3),
    **dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), 0),
    "shared_expert_intermediate_size": 24,
    "num_experts_per_tok": 2,
    "max_position_embeddings": 32,
    "initializer_range": 0.3,
    "cross_attention_layers": [1],
    "intermediate_layers_indices": [0],
    "deepstack_visual_indexes": [0],
}
_BY_LAYER = ("layer_types", "no_rope_layers", "moe_layers", "full_attn_idxs")


def wrapper(kind, **changes):
    """The whole model, as its makers publish it, and a tokenizer."""
    words = tokenizer("bytes")
    fields = transformers.AutoConfig.for_model(kind).to_dict()
    for part in (fields, fields["text_config"], fields["vision_config"]):
        part |= {key: value for key, value in _SMALL.items() if key in part}
    text = fields["text_config"]
    text |= {"vocab_size": len(words)} | {key: None for key in _BY_LAYER if key in text}
    if "linear_key_head_dim" in text:
        text["layer_types"] = ["linear_attention", "full_attention"]
    if "_vl" in kind and kind.startswith("qwen"):
        text["rope_parameters"]["mrope_section"] = [2, 3, 3]
    for part in (fields, text):
        part |= changes
    torch.manual_seed(0)
    config = transformers.CONFIG_MAPPING[kind].from_dict(fields)
    return transformers.AutoModelForImageTextToText.from_config(config).eval(), words
