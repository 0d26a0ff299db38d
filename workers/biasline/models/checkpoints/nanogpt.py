"""nanoGPT's `ckpt.pt`, read as the GPT-2 that it is."""

import math
import re
from dataclasses import replace
from typing import Any

import torch

from biasline.domain.errors import InputError
from biasline.models.checkpoints.lazy_tensors import LazyTensor, RawCheckpoint, unwrap

GPT2 = "openai-community/gpt2"
_GPT2_ROWS = (50_257, 50_304)
_SIZES = ("n_layer", "n_head", "n_embd", "block_size", "vocab_size")
_PER_STEP = ("gradient_accumulation_steps", "batch_size", "block_size")
_PROJECTION = re.compile(r"\.c_(attn|proj|fc)\.weight$")
_NORM = re.compile(r"\.ln_[12f]\.weight$")


def as_gpt2(saved: RawCheckpoint, name: str) -> RawCheckpoint:
    """Its projections are transposed, its biases optional, and its GELU exact."""
    arguments, tensors = saved.facts["model_args"], unwrap(saved.tensors)
    if "transformer.wte.weight" not in tensors:
        return saved
    known = {*_SIZES, "bias", "dropout"}
    if arguments.keys() - known or any(type(arguments.get(key)) is not int for key in _SIZES):
        odd = min(
            arguments.keys() - known or (k for k in _SIZES if type(arguments.get(k)) is not int)
        )
        raise InputError(
            f"{name} is not of nanoGPT's own model, as the setting {odd[:40]!r} shows; measure it "
            "from Python, as a CustomModel."
        )
    for key, tensor in list(tensors.items()):
        if is_projection := _PROJECTION.search(key):
            tensors[key] = _transposed(tensor)
        if is_projection or _NORM.search(key):
            zeros = LazyTensor.of(torch.zeros(tensor.shape[:1]))
            tensors.setdefault(key.removesuffix("weight") + "bias", zeros)
    config = {key: arguments[key] for key in _SIZES if key != "block_size"}
    config |= {"model_type": "gpt2", "n_positions": arguments["block_size"]}
    config |= {"activation_function": "gelu", "bos_token_id": None, "eos_token_id": None}
    counts: list[Any] = [saved.facts.get("iter_num"), *map(saved.facts["config"].get, _PER_STEP)]
    facts = {"tokens": math.prod(counts)} if all(type(n) is int for n in counts) else {}
    return replace(
        saved,
        tensors=tensors,
        config=config,
        facts=facts | saved.facts,
        hub_tokenizer=GPT2 if arguments["vocab_size"] in _GPT2_ROWS else None,
    )


def _transposed(tensor: LazyTensor) -> LazyTensor:
    return LazyTensor(tensor.shape[::-1], tensor.dtype, lambda: tensor.read().t().contiguous())
