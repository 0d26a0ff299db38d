"""Merging a PEFT adapter into its base's network, through peft and with no weight made up."""

import dataclasses
import re
import warnings
from collections.abc import Mapping
from typing import Any

import peft
import torch
from torch import Tensor, nn

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.importing.unsupported import MERGE_IT
from biasline.models.checkpoints.lazy_tensors import Tensors
from biasline.models.checkpoints.multimodal import body_of

KINDS = ("LORA", "ADALORA", "IA3", "LOHA", "LOKR", "OFT", "VERA", "LN_TUNING", "TRAINABLE_TOKENS")
"""Those that a test shows to merge into what they predict unmerged."""

_PREFIX = "base_model.model."
_SAVED_TWICE = re.compile(r"\.(modules_to_save|original_module)\.")
_HEADLESS = ("SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS", "FEATURE_EXTRACTION")
# They serve training or loading only. Some name a module to import or a file to read.
_DROPPED = (
    *("auto_mapping", "base_model_name_or_path", "revision", "task_type", "peft_version"),
    *("megatron_config", "megatron_core", "runtime_config", "loftq_config", "eva_config"),
    *("corda_config", "astra_config", "lora_ga_config"),
)
_STARTS = {"pissa": "pissa", "olora": "olora", "gaussian": True, "eva": True, "orthogonal": True}
"""The first two change the base, which is done again here. The others leave it alone."""


def merge_adapter(
    network: Any, config: Mapping[str, Any], tensors: Tensors, name: str, has_head: bool
) -> tuple[Any, bool]:
    """The merged network, and whether its language-model head still applies.

    A classifier's own head is left out, and what remains is the body.
    """
    settings = _settings(config, name)
    state = {
        key: tensor.read().to(torch.float32, copy=True)
        for key, tensor in tensors.items()
        if (plain := _SAVED_TWICE.sub(".", key)) == key or plain not in tensors
    }
    body = body_of(network)
    prefix = _PREFIX + next(f"{key}." for key, module in network.named_modules() if module is body)
    is_bare = not any(key.startswith(prefix) for key in state) and any(
        key.startswith(f"{_PREFIX}{part}.") for key in state for part, _ in body.named_children()
    )
    root, prefix = (body, _PREFIX) if is_bare else (network, prefix)
    has_head &= not is_bare and config.get("task_type") not in _HEADLESS
    if not has_head:
        state = {k: t for k, t in state.items() if k.startswith(prefix) and ".pooler." not in k}
        inner = [key for key, _ in body.named_modules()]
        saved = getattr(settings, "modules_to_save", None) or ()
        settings.modules_to_save = [m for m in saved if any(k.endswith(m) for k in inner)] or None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            merged = _merge(root, settings, state, name, _PREFIX if has_head else prefix, has_head)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).removeprefix("Error(s) in loading state_dict for ")
        raise InputError(
            f"{name} does not fit its base, or cannot be merged into it "
            f"({cause[:220].rstrip('.')}); give the model that it was trained on (--base)."
        ) from None
    return merged if has_head or is_bare else body_of(merged), has_head


def _settings(config: Mapping[str, Any], name: str) -> Any:
    kind = config.get("peft_type")
    if kind not in KINDS:
        raise InputError(
            f"{name} is a PEFT adapter of the kind {str(kind)[:40]!r}; Biasline reads "
            f"{listing(KINDS, len(KINDS))}. If it can be merged, {MERGE_IT}."
        )
    shape = peft.PEFT_TYPE_TO_CONFIG_MAPPING[peft.PeftType(kind)]
    known = {field.name for field in dataclasses.fields(shape)}
    fields = {key: value for key, value in config.items() if key not in _DROPPED}
    unread = [key for key, value in fields.items() if value and key not in known]
    unread += [key for key in ("layer_replication", "arrow_config") if fields.get(key)]
    if isinstance(start := fields.get("init_lora_weights"), str):
        fields["init_lora_weights"] = _STARTS.get(start.lower())
        unread += [f"init_lora_weights={start}"] * (start.lower() not in _STARTS)
    if unread:
        raise InputError(
            f"{name} has the setting {unread[0][:60]!r}, which Biasline cannot repeat; {MERGE_IT}."
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return shape(**{key: value for key, value in fields.items() if key in known})
    except Exception as error:
        cause = " ".join(str(error).split())[:160].rstrip(".")
        raise InputError(f"The adapter_config.json of {name} is invalid ({cause}).") from None


def _merge(
    root: Any, settings: Any, state: dict[str, Tensor], name: str, needed: str, has_head: bool
) -> Any:
    """Every adapter weight whose name starts with `needed` must be in `state`."""
    _resize(root, state, has_head)
    was_tied = (
        has_head and root.get_output_embeddings().weight is root.get_input_embeddings().weight
    )
    model = peft.PeftModel(root, settings).eval()
    wanted = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    loaded: Any = peft.set_peft_model_state_dict(model, state)
    missing = {key.replace(".default", "") for key in loaded.missing_keys} - state.keys()
    if absent := sorted(key for key in missing & wanted.keys() if key.startswith(needed)):
        raise InputError(
            f"{name} lacks {len(absent)} of its adapter's tensors, such as {absent[0][:100]}, "
            "which would stay random; check that its base is the right one, and save it again."
        )
    if loaded.unexpected_keys:
        raise InputError(
            f"{name} holds {loaded.unexpected_keys[0][:100]!r}, which its base has no place for; "
            "give the model that it was trained on (--base)."
        )
    used = (weight for key, weight in model.named_parameters() if "original_module" not in key)
    if any(not weight.isfinite().all() for weight in used):
        raise InputError(
            f"{name} has NaN or infinity, or added tokens whose rows it did not save; use an "
            "earlier checkpoint, or save it with save_embedding_layers=True."
        )
    expected = _behaviour(model, has_head)
    if was_tied:
        _untie(root)
    merged = model.merge_and_unload().eval()
    if (expected - _behaviour(merged, has_head)).abs().max() > 1e-3 * expected.abs().max():
        raise InputError(
            f"{name} predicts otherwise once it is merged; measure it from Python, as a "
            "CustomModel."
        )
    if was_tied:
        embedding, head = merged.get_input_embeddings(), merged.get_output_embeddings()
        if is_tied := torch.equal(embedding.weight, head.weight):
            head.weight = embedding.weight
        merged.config.tie_word_embeddings = is_tied
    return merged


def _resize(root: Any, state: Mapping[str, Tensor], has_head: bool) -> None:
    """To the rows of the embedding that the adapter holds. New rows are NaN until it fills them."""
    embedding = root.get_input_embeddings()
    own = _PREFIX + next(key for key, module in root.named_modules() if module is embedding)
    saved = (t for k, t in state.items() if k.startswith(f"{own}.") and k.endswith(".weight"))
    old = embedding.num_embeddings
    if (
        rows := next((len(t) for t in saved if t.shape[1:] == embedding.weight.shape[1:]), old)
    ) != old:
        root.resize_token_embeddings(rows, mean_resizing=False)
        for module in (root.get_input_embeddings(), *[root.get_output_embeddings()] * has_head):
            module.weight.data[old:] = torch.nan


def _untie(root: Any) -> None:
    """An adapter on one of a tied pair would otherwise be merged into both."""
    embedding, head = root.get_input_embeddings(), root.get_output_embeddings()
    if isinstance(embedding, nn.Embedding) and isinstance(head, nn.Linear):
        return
    shared = {id(weight) for weight in embedding.parameters()}
    for module in head.modules():
        if isinstance(module, nn.Linear) and id(module.weight) in shared:
            module.weight = nn.Parameter(module.weight.detach().clone())


@torch.no_grad()
def _behaviour(model: Any, has_head: bool) -> Tensor:
    network = model.get_base_model() if isinstance(model, peft.PeftModel) else model
    ids = torch.arange(5, 13)[None]
    output = (network if has_head else body_of(network))(input_ids=ids)
    numbers: Tensor = output.logits if has_head else output.last_hidden_state
    return numbers
