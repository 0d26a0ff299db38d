"""Reading and editing what passes between a Transformer's blocks."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from biasline.domain.errors import InputError, NotApplicableError, unknown_name
from biasline.domain.measures.layers import EMBEDDING
from biasline.models.base import Eraser

Edit = Callable[[Tensor], Tensor]


def blocks_of(body: Any) -> nn.ModuleList:
    count = body.config.get_text_config().num_hidden_layers
    lists = (
        m for name, m in body.named_modules() if isinstance(m, nn.ModuleList) and "vis" not in name
    )
    if (blocks := next((each for each in lists if len(each) == count), None)) is None:
        raise NotApplicableError("the model's layers are not separate blocks")
    return blocks


def layers_of(body: Any) -> list[str]:
    return [EMBEDDING, *map(str, range(len(blocks_of(body))))]


def hook(body: Any, layer: str, edit: Edit) -> RemovableHandle:
    """Pass a layer's output, (sentences, tokens, hidden), through `edit` until it is removed."""
    if layer not in layers_of(body):
        raise InputError(unknown_name("layer", layer, layers_of(body)))

    def before(_: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if args:
            return (edit(args[0]), *args[1:]), kwargs
        name = "hidden_states" if "hidden_states" in kwargs else "x"
        return args, kwargs | {name: edit(kwargs[name])}

    def after(_: object, __: object, output: Any) -> Any:
        return edit(output) if isinstance(output, Tensor) else (edit(output[0]), *output[1:])

    if layer == EMBEDDING:
        return blocks_of(body)[0].register_forward_pre_hook(before, with_kwargs=True)
    return blocks_of(body)[int(layer)].register_forward_hook(after)


def erasing(eraser: Eraser) -> Edit:
    def edit(states: Tensor) -> Tensor:
        left, right, centre = (
            torch.as_tensor(part).to(states) for part in (eraser.left, eraser.right, eraser.centre)
        )
        return states - (states - centre) @ right.T @ left

    return edit
