"""The blocks that two checkpoints of one model share, and putting one of the later's back."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.layers import EMBEDDING, HEAD
from biasline.domain.measures.spec import Capability
from biasline.models.adapters.recurrent import RecurrentModel
from biasline.models.adapters.transformer import TransformerModel
from biasline.models.adapters.transformer_layers import blocks_of
from biasline.models.base import Model
from biasline.models.checkpoints.multimodal import body_of


@dataclass(frozen=True)
class Block:
    """Within `reverted`, the later model must be used only through what that gives."""

    differs: bool
    reverted: Callable[[], AbstractContextManager[Model]]


def paired_blocks(earlier: Model, later: Model) -> dict[str, Block]:
    """The embedding, each block, and the head. A tied matrix is reverted in one role at a time."""
    require_one_model(earlier, later)
    if isinstance(earlier, RecurrentModel) and isinstance(later, RecurrentModel):
        return _recurrent_blocks(earlier, later)
    if type(earlier) is TransformerModel and type(later) is TransformerModel:
        return _transformer_blocks(earlier, later)
    raise NotApplicableError("the model's layers are not separate blocks")


def require_one_model(earlier: Model, later: Model) -> None:
    for model in (earlier, later):
        if reason := model.lacks(Capability.LIKELIHOODS):
            raise NotApplicableError(reason)
    if (earlier.family, earlier.architecture) != (later.family, later.architecture):
        raise NotApplicableError(
            f"a {earlier.architecture} and a {later.architecture} are not checkpoints of one model"
        )
    if earlier.vocabulary_digest() != later.vocabulary_digest():
        raise NotApplicableError("the two checkpoints have different vocabularies")


def _differ(ours: Sequence[Tensor | None], theirs: Sequence[Tensor | None]) -> bool:
    return len(ours) != len(theirs) or any(
        a is not b and (a is None or b is None or not torch.equal(a.cpu(), b.cpu()))
        for a, b in zip(ours, theirs, strict=True)
    )


def _recurrent_blocks(earlier: RecurrentModel, later: RecurrentModel) -> dict[str, Block]:
    def of_fields(*names: str) -> Block:
        old = {name: getattr(earlier, name) for name in names}
        differs = _differ([*old.values()], [getattr(later, name) for name in names])
        return Block(differs, lambda: nullcontext(replace(later, **old)))

    def of_layer(number: int) -> Block:
        old = {k: w for k, w in earlier.rnn.state_dict().items() if k.endswith(f"_l{number}")}

        def reverted() -> AbstractContextManager[Model]:
            rnn = deepcopy(later.rnn)
            rnn.load_state_dict(old, strict=False)
            return nullcontext(replace(later, rnn=rnn))

        return Block(_differ([*old.values()], [getattr(later.rnn, key) for key in old]), reverted)

    if (earlier.rnn.input_size, earlier.rnn.bias) != (later.rnn.input_size, later.rnn.bias):
        raise NotApplicableError("the two checkpoints' weights have different shapes")
    layers = {str(number): of_layer(number) for number in range(later.rnn.num_layers)}
    return {EMBEDDING: of_fields("embedding"), **layers, HEAD: of_fields("decoder", "decoder_bias")}


def _transformer_blocks(earlier: TransformerModel, later: TransformerModel) -> dict[str, Block]:
    old, new = (dict(model.network.named_modules()) for model in (earlier, later))
    ends = later.network.get_input_embeddings(), later.network.get_output_embeddings()
    # A fine-tune may have added rows to those two, and to nothing else.
    if old.keys() != new.keys() or any(
        [t.shape for t in _own(old[name])] != [t.shape for t in _own(module)]
        for name, module in new.items()
        if module not in ends and ends[1] not in module.children()
    ):
        raise NotApplicableError("the two checkpoints' weights have different shapes")

    @contextmanager
    def reverted(names: Sequence[str]) -> Iterator[Model]:
        def exchange() -> None:
            for a, b in ((old[name], new[name]) for name in names):
                a._parameters, b._parameters = b._parameters, a._parameters
                a._buffers, b._buffers = b._buffers, a._buffers

        exchange()
        try:
            yield replace(later)  # which has kept no states
        finally:
            exchange()

    return {
        layer: Block(
            any(_differ(_own(old[name]), _own(new[name])) for name in names),
            partial(reverted, names),
        )
        for layer, names in _modules_by_layer(later).items()
    }


def _own(module: nn.Module) -> list[Tensor]:
    return [*module.parameters(recurse=False), *module.buffers(recurse=False)]


def _modules_by_layer(model: TransformerModel) -> dict[str, list[str]]:
    """What runs before the first block is the embedding. So is a table that no module looks up."""
    network: Any = model.network
    blocks, called = blocks_of(body_of(network)), list[nn.Module]()
    with ExitStack() as hooks, torch.inference_mode():
        for module in network.modules():
            hooks.enter_context(module.register_forward_pre_hook(lambda m, _: called.append(m)))
        network(input_ids=torch.tensor([[1, 2]], device=model.runtime.device))
    places = {module: str(n) for n, block in enumerate(blocks) for module in block.modules()}
    first = {*called[: called.index(blocks[0])]} - {network}
    found: dict[str, list[str]] = defaultdict(list)
    for name, module in network.named_modules():
        is_input = module in first or (isinstance(module, nn.Embedding) and module not in called)
        found[places.get(module, EMBEDDING if is_input else HEAD)].append(name)
    return {layer: found[layer] for layer in (EMBEDDING, *map(str, range(len(blocks))), HEAD)}
