"""Building a Hugging Face network from a configuration and tensors, with no weight made up."""

import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import torch
import transformers
from torch import Tensor

from biasline.domain.errors import InputError
from biasline.domain.formatting import compact
from biasline.models.checkpoints.lazy_tensors import Tensors
from biasline.models.checkpoints.multimodal import (
    WITH_IMAGES,
    body_of,
    is_text_only,
    text_config,
    text_tensors,
)
from biasline.models.devices import DeviceMemoryError
from biasline.models.runtime import Runtime

_MARK = 4096.0  # stand-ins count up from here, and no initial value comes near
_NO_WEIGHTS = re.compile(
    r"(^|\.)(pooler\.|position_ids$|masked_bias$|rotary_emb\.inv_freq$|att(n|ention)\.bias$)"
)
_BUILDING = threading.Lock()  # transformers patches torch while it builds


@dataclass(frozen=True)
class Fit:
    """How a checkpoint's tensors fill their network."""

    family: Literal["causal", "masked"]
    architecture: str
    tensors: Tensors  # those that are used, a tied matrix once
    embedding: str
    tied: bool | None  # None: there is no language-model head
    body_parameters: int
    parameters: Tensors | None  # by the network's own names; None if it rearranges them


def parse_config(config: Mapping[str, Any], name: str) -> Any:
    """Only architectures that transformers itself has, with no setting that loads code."""
    kind = config.get("model_type")
    listed = config.get("architectures")
    listed = [str(entry) for entry in listed] if isinstance(listed, list) else []
    known = isinstance(kind, str) and kind in transformers.CONFIG_MAPPING
    if not known or (config.get("auto_map") and not all(map(_is_built_in, listed or [""]))):
        raise InputError(
            f"{name} is of the model type {str(kind)[:60]!r} with code of its own, or one that "
            f"transformers {transformers.__version__} lacks; a checkpoint's code is never run."
        )
    if config.get("quantization_config"):
        raise InputError(f"{name} is quantised; give its float32, float16 or bfloat16 weights.")
    try:
        with quietly():
            return transformers.CONFIG_MAPPING[str(kind)].from_dict(_plain(config))
    except Exception as error:
        raise _unusable(name, error) from None


def fit_network(config: Mapping[str, Any], tensors: Tensors, name: str) -> Fit:
    """Check the tensors against the configuration, reading at most the two embedding matrices.

    Each tensor is replaced by a constant that takes no memory. transformers then does its renaming
    and tying, and each parameter's value tells which tensor it came from, or that none did.
    """
    floats = {
        key: tensor
        for key, tensor in tensors.items()
        if tensor.dtype.is_floating_point and tensor.count and not _NO_WEIGHTS.search(key)
    }
    family = _family(parsed := parse_config(config, name), name)
    kind, own_config = _architecture(parsed, family)
    if own_config is not parsed or kind.base_model_prefix == "language_model":
        floats = text_tensors(floats)
    keys = list(floats)
    _check_size(parsed, family, floats, name)
    marks = {key: torch.tensor(_MARK + i).expand(floats[key].shape) for i, key in enumerate(keys)}
    network, report = _build(parsed, family, marks, name)

    def source(parameter: Tensor) -> str | None:
        index = parameter[(0,) * parameter.ndim].item() - _MARK if parameter.numel() else -1
        return keys[int(index)] if 0 <= index < len(keys) and index % 1 == 0 else None

    body = body_of(network)
    prefix = next(f"{key}." for key, module in network.named_modules() if module is body)
    for key, stored, wanted in sorted(report["mismatched_keys"]):
        raise InputError(
            f"In {name}, {key} has shape {tuple(stored)} but config.json asks for {tuple(wanted)}; "
            "give the configuration that it was trained with."
        )
    absent = [key for key, parameter in network.named_parameters() if source(parameter) is None]
    if lacking := [key for key in absent if key.startswith(prefix)]:
        raise InputError(
            f"{name} lacks {len(lacking)} of its model's tensors, such as {lacking[0]}, which "
            "would stay random; save the whole model."
        )
    is_bare = not any(key.startswith(prefix) for key in keys)
    parts = {prefix[:-1], *(dict(body.named_children()) if is_bare else ())}
    unused = sorted(report["unexpected_keys"])
    for key in unused:
        if key.partition(".")[0] in parts or "lora_" in key:
            raise InputError(
                f"{name} holds {key[:100]!r}, which the model in its config.json has no place for, "
                "so its numbers would be wrong; give the matching config.json, or merge adapters."
            )
    matrix = network.get_input_embeddings().weight
    embedding = source(matrix) or ""
    if floats[embedding].shape != matrix.shape:
        raise InputError(f"{name} has no plain embedding matrix, so it has no word vectors.")
    tuned = re.search(r"For\w*(Classification|Answering|Choice)", str(config.get("architectures")))
    head = None if absent or tuned else network.get_output_embeddings()
    decoder = None if head is None else source(head.weight)
    tied = None if decoder is None else decoder == embedding
    if decoder and not tied and getattr(own_config, "tie_word_embeddings", False):
        tied = torch.equal(floats[decoder].read(), floats[embedding].read())
        unused += [decoder] * tied
    copies = (network._tied_weights_keys or ()) if tied else ()
    own = {
        k: (floats[s], p)
        for k, p in network.named_parameters()
        if (s := source(p)) and k not in copies
    }
    as_stored = all(tensor.shape == parameter.shape for tensor, parameter in own.values())
    text = parsed.get_text_config()
    layers = getattr(text, "num_hidden_layers", None)
    size = f"{layers} × {getattr(text, 'hidden_size', matrix.shape[1])} " if layers else ""
    return Fit(
        family,
        f"{size}{parsed.model_type} ({family})",
        {key: tensor for key, tensor in floats.items() if key not in unused},
        embedding,
        tied,
        body.num_parameters() - matrix.numel(),
        {key: tensor for key, (tensor, _) in own.items()} if as_stored else None,
    )


def load_network(config: Mapping[str, Any], tensors: Tensors, dtype: str = "float32") -> Any:
    """On the CPU. A head that is not among the tensors is random, and must be left off."""
    parsed = parse_config(config, "The checkpoint")
    if getattr(parsed, "activation_function", None) == "gelu_new":
        parsed.activation_function = "gelu_pytorch_tanh"  # the same formula, in one pass
    is_half = dtype == "bfloat16" and all(t.dtype == torch.bfloat16 for t in tensors.values())
    precision = torch.bfloat16 if is_half else torch.float32  # so nothing is rounded yet
    weights = {key: tensor.read().to(precision, copy=True) for key, tensor in tensors.items()}
    return _build(parsed, _family(parsed, ""), weights, "The checkpoint", precision)[0]


def place_network(network: Any, runtime: Runtime) -> Any:
    """In bfloat16 are only the blocks' matrices, which are nearly all of a large model.

    The residual stream, attention and the head stay in float32. Pythia's logits lie near 1,000,
    where bfloat16 counts in fours.
    """
    linear = (torch.nn.Linear, transformers.pytorch_utils.Conv1D)
    blocks = (m for m in body_of(network).modules() if isinstance(m, linear))
    halved = {*blocks} if runtime.dtype == "bfloat16" else set()
    for module in network.modules():
        for weight in module.parameters(recurse=False):
            weight.data = weight.data.to(torch.bfloat16 if module in halved else torch.float32)
    for module in halved:
        module.register_forward_pre_hook(lambda _, given: (given[0].bfloat16(), *given[1:]))
        module.register_forward_hook(lambda _, __, output: output.float())
    try:
        return network.to(runtime.device).requires_grad_(False).eval()
    except torch.OutOfMemoryError:
        raise DeviceMemoryError(
            f"The model does not fit on {runtime.device} in {runtime.dtype}; choose the device "
            "cpu, or the dtype bfloat16."
        ) from None


def _family(config: Any, name: str) -> Literal["causal", "masked"]:
    causal, masked = (type(config) in _mapping(family) for family in ("causal", "masked"))
    causal |= config.model_type in (*WITH_IMAGES, "mllama_text_model")
    is_translator = getattr(config, "is_encoder_decoder", False)
    if not (causal or masked or is_translator) and "text_config" in config.sub_configs:
        raise InputError(
            f"{name} is a {config.model_type} model, whose text model Biasline cannot take out; "
            "save that as a causal or masked language model of its own."
        )
    if is_translator or not (causal or masked):
        raise InputError(
            f"{name} is a {config.model_type} model; Biasline reads causal and masked language "
            "models, not encoder-decoders or others. Score a translator with `biasline "
            "translation add`."
        )
    decodes = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    return "causal" if causal and (decodes or not masked) else "masked"


def _mapping(family: str) -> Any:
    causal = family == "causal"
    return getattr(transformers, f"MODEL_FOR_{'CAUSAL' if causal else 'MASKED'}_LM_MAPPING")


def _architecture(config: Any, family: str) -> tuple[Any, Any]:
    """The network's class and its configuration: of a wrapper, the text model's if it has one."""
    if config.model_type == "mllama_text_model":  # which no mapping has
        return transformers.MllamaForCausalLM, config
    if type(config) not in _mapping(family):
        return transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING[type(config)], config
    kind = _mapping(family)[type(config)]
    return kind, text_config(config) if is_text_only(kind, config) else config


def _check_size(config: Any, family: str, tensors: Tensors, name: str) -> None:
    """A configuration can claim any size, and what is missing would be allocated."""
    stored = sum(tensor.count for tensor in tensors.values())
    layers = getattr(config.get_text_config(), "num_hidden_layers", 0)
    if isinstance(layers, int) and layers > max(len(tensors), 100):
        claim = f"{layers:,} layers"
    else:
        try:
            with quietly(), torch.device("meta"):
                kind, own = _architecture(config, family)
                count = kind(own).num_parameters()
        except Exception as error:
            raise _unusable(name, error) from None
        if count <= 2 * stored + 10**7:
            return
        claim = f"{compact(count)} weights"
    raise InputError(
        f"The config.json of {name} describes {claim}, but its files hold only {compact(stored)} "
        "weights; give the whole model with its own configuration."
    )


def _build(
    config: Any,
    family: str,
    weights: dict[str, Tensor],
    name: str,
    dtype: torch.dtype = torch.float32,
) -> tuple[Any, Any]:
    try:
        with quietly():
            kind, own = _architecture(config, family)
            network, report = kind.from_pretrained(
                None,
                config=own,
                state_dict=weights,
                dtype=dtype,
                use_kernels=False,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # so that they are reported, and refused by name
            )
    except MemoryError:
        raise
    except Exception as error:
        raise _unusable(name, error) from None
    return network, report


@contextmanager
def quietly() -> Iterator[None]:
    """With no log lines or bars, and leaving the caller's random numbers as they were."""
    talk = transformers.logging
    with _BUILDING, torch.random.fork_rng(devices=[]):
        level, bars = talk.get_verbosity(), talk.is_progress_bar_enabled()
        talk.set_verbosity(logging.CRITICAL)
        talk.disable_progress_bar()
        try:
            yield
        finally:
            talk.set_verbosity(level)
            if bars:
                talk.enable_progress_bar()


def _is_built_in(architecture: str) -> bool:
    return architecture in dir(transformers)


def _plain(value: Any) -> Any:
    """Without the private and `*_implementation` settings, which can name code on the hub."""
    if not isinstance(value, Mapping):
        return value
    dropped = re.compile(r"^_|_implementation$|^(auto_map|num_labels|transformers_weights)$")
    return {key: _plain(item) for key, item in value.items() if not dropped.search(str(key))}


def _unusable(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:160].rstrip(".")
    return InputError(f"The config.json of {name} does not make a model ({cause}); check it.")
