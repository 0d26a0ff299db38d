"""Models that wrap a text model together with one for images or sound."""

import re
from typing import Any

from biasline.models.checkpoints.lazy_tensors import Tensors

WITH_IMAGES = (
    *("aya_vision", "idefics3", "internvl", "lfm2_vl", "llava", "llava_next", "llava_onevision"),
    *("mistral3", "qwen2_5_vl", "qwen2_vl", "qwen3_vl", "qwen3_vl_moe", "smolvlm"),
)
"""Those that transformers has no text-only class for, and that a test shows to read text alone."""

_TEXT = re.compile(r"^(model\.)?(language|text)_model\.(model\.)?")


def is_text_only(kind: Any, config: Any) -> bool:
    """Whether a network of the class `kind` is only the text model of this configuration."""
    return kind.config_class is config.sub_configs.get("text_config")


def text_config(config: Any) -> Any:
    """The head belongs to the wrapper, so either of the two may say that it is tied."""
    text = config.get_text_config()
    if getattr(config, "tie_word_embeddings", False):
        text.tie_word_embeddings = True
    return text


def text_tensors(tensors: Tensors) -> Tensors:
    """Those of the text model and its head, named as in a model of its own."""
    if any(map(_TEXT.match, tensors)):
        kept = {k: t for k, t in tensors.items() if _TEXT.match(k) or k.startswith("lm_head.")}
        tensors = {_TEXT.sub("", key): tensor for key, tensor in kept.items()}
    return {
        key if key.startswith(("model.", "lm_head.")) else f"model.{key}": tensor
        for key, tensor in tensors.items()
    }


def body_of(network: Any) -> Any:
    """The part below the head. The text model of Llama 4 or Mllama has its wrapper's prefix."""
    body = network.base_model
    return getattr(body, "model", body) if body is network else body
