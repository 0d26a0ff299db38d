"""Taking a PEFT model in the user's own process apart into its adapter and its base."""

import json
import re
from dataclasses import dataclass
from typing import Any

from torch import nn

from biasline.domain.errors import InputError
from biasline.models.checkpoints.lazy_tensors import LazyTensor, Tensors, unwrap

_PREFIX = "base_model.model."
_WRAPPED = re.compile(r"(?<![^.])(base_layer|original_module|token_adapter)\.")
_LEAVE_THE_BASE = (True, False, "gaussian", "eva", "orthogonal")


@dataclass(frozen=True)
class Adapted:
    """`base` is None where it cannot be taken from memory: it is quantised, the adapter took a
    part of it when it was made, or transformers holds the adapter. The configuration names the base
    then."""

    config: dict[str, Any]
    tensors: Tensors
    base: Tensors | None
    trains_base: bool = False  # so that `base` is the real one only before the first step


def split_adapter(model: Any) -> Adapted | None:
    """None for a model with no adapter. Nothing is copied or changed."""
    modules: list[Any] = [*model.modules()] if isinstance(model, nn.Module) else []
    owners = (m for m in modules if getattr(m, "peft_config", None) and not hasattr(m, "_orig_mod"))
    if (owner := next(owners, None)) is None:
        return None
    import peft

    active = owner.active_adapters
    names = active() if callable(active) else active
    if len(names) != 1 or any(getattr(module, "merged", False) is True for module in modules):
        raise InputError("The model needs one active adapter that is not merged; unload the rest.")
    [name], settings = names, owner.peft_config[names[0]]
    config = json.loads(json.dumps(settings.to_dict(), default=sorted))
    state = peft.get_peft_model_state_dict(owner, adapter_name=name, save_embedding_layers=False)
    trained = owner.named_parameters()  # a script may also unfreeze some of the base's own
    state |= (own := {k: w for k, w in trained if w.requires_grad and name not in k.split(".")})
    tensors = unwrap({key: LazyTensor.of(tensor) for key, tensor in state.items()})
    if not isinstance(owner, peft.PeftModel):  # transformers' own add_adapter
        return Adapted(config, {_PREFIX + k: LazyTensor.of(t) for k, t in state.items()}, None)
    is_quantised = getattr(getattr(owner, "config", None), "quantization_config", None)
    if is_quantised or config.get("init_lora_weights", True) not in _LEAVE_THE_BASE:
        return Adapted(config, tensors, None)
    return Adapted(config, tensors, _base_tensors(owner), bool(own))


def _base_tensors(model: Any) -> Tensors:
    """Under the names that they had before PEFT wrapped them. Only new releases of PEFT do this."""
    return {
        _WRAPPED.sub("", key): LazyTensor.of(tensor)
        for key, tensor in model.get_base_model().state_dict().items()
        if model.peft_config.keys().isdisjoint(key.split("."))
    }
