"""Building a recurrent model from named tensors, leaving none unused and none made up."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.errors import InputError
from biasline.models.adapters.recurrent import RecurrentModel
from biasline.models.checkpoints.lazy_tensors import Tensors, require_finite

EMBEDDING = "encoder.weight"

_RECURRENT = "rnn.weight_hh_l0"
_FAMILIES: dict[float, type[nn.LSTM | nn.GRU]] = {4: nn.LSTM, 3: nn.GRU}  # by gates per unit
_LAYER_LIMIT = 100


def recurrent_tensors(tensors: Tensors) -> Tensors | None:
    """The tensors without whatever prefix they stand under, or None if they hold no `rnn`."""
    found = next((key for key in tensors if f".{key}".endswith(f".{_RECURRENT}")), None)
    if found is None:
        return None
    prefix = found.removesuffix(_RECURRENT)
    return {key.removeprefix(prefix): tensor for key, tensor in tensors.items()}


def build_model(
    tensors: Mapping[str, Tensor], vocabulary: Vocabulary, name: str, vocabulary_name: str
) -> RecurrentModel:
    """`name` and `vocabulary_name` are what errors call the two sources."""
    embedding, rnn, decoder, bias = build_network(tensors, name)
    if len(vocabulary) != len(embedding):
        raise InputError(
            f"{vocabulary_name} has {len(vocabulary):,} words but the embedding in {name} has "
            f"{len(embedding):,} rows; give the vocabulary that the model was trained with."
        )
    return RecurrentModel(vocabulary, embedding, rnn, decoder, bias)


def build_network(
    tensors: Mapping[str, Tensor], name: str
) -> tuple[Tensor, nn.RNNBase, Tensor | None, Tensor | None]:
    """The embedding, the recurrent layers, and the decoder's weight and bias, in float32."""
    for key in (EMBEDDING, _RECURRENT):
        if key not in tensors or tensors[key].ndim != 2 or not tensors[key].numel():
            raise InputError(
                f"{name} has no matrix {key!r}; Biasline reads LSTM and GRU state dicts with the "
                "names of PyTorch's word_language_model (encoder, rnn, decoder)."
            )
    weights = {key: _aligned(value.detach().float().contiguous()) for key, value in tensors.items()}
    for key, value in weights.items():
        require_finite(value, key, name)
    embedding = weights.pop(EMBEDDING)
    decoder, bias = weights.pop("decoder.weight", None), weights.pop("decoder.bias", None)
    rnn = _build_rnn(weights, embedding.shape[1], name)
    for key, value in tensors.items():
        if not value.is_floating_point():
            raise InputError(f"In {name}, {key} holds whole numbers; give unquantised weights.")
    # Formats that cannot share a tensor keep a tied matrix once, under the encoder's name.
    omitted = decoder is None and bias is not None
    if omitted or (decoder is not None and torch.equal(decoder, embedding)):
        decoder = embedding
    if decoder is not None:
        _expect(name, "decoder.weight", decoder, (len(embedding), rnn.hidden_size))
    if bias is not None:
        _expect(name, "decoder.bias", bias, (len(embedding),))
    return embedding, rnn, decoder, bias


def _aligned(tensor: Tensor) -> Tensor:
    """On some processors a product's last bits depend on where in memory its matrix starts."""
    return tensor.clone() if tensor.data_ptr() % 64 else tensor


def _build_rnn(weights: dict[str, Tensor], width: int, name: str) -> nn.RNNBase:
    rows, hidden = weights[_RECURRENT].shape
    if rows / hidden not in _FAMILIES:
        raise InputError(f"{name} is neither an LSTM nor a GRU, the only kinds that are read.")
    layers = sum(bool(re.fullmatch(r"rnn\.weight_hh_l\d+", key)) for key in weights)
    if layers > _LAYER_LIMIT:
        raise InputError(f"{name} has {layers:,} layers; the limit is {_LAYER_LIMIT}.")
    # On the meta device nothing is initialised, so no random number is drawn or left behind.
    rnn = _FAMILIES[rows / hidden](
        width, hidden, layers, bias="rnn.bias_hh_l0" in weights, device="meta"
    )
    shapes = {f"rnn.{key}": tuple(value.shape) for key, value in rnn.state_dict().items()}
    if absent := sorted(shapes.keys() - weights.keys()):
        raise InputError(f"{name} lacks {absent[0]}; save the whole state dict.")
    if unused := sorted(weights.keys() - shapes.keys()):
        raise InputError(
            f"{name} holds {unused[0]!r}, which a one-way LSTM or GRU language model has no "
            "place for, so its numbers would be wrong."
        )
    for key, shape in shapes.items():
        _expect(name, key, weights[key], shape)
    rnn.load_state_dict({key.removeprefix("rnn."): weights[key] for key in shapes}, assign=True)
    return rnn.requires_grad_(False).eval()


def _expect(name: str, key: str, tensor: Tensor, shape: tuple[int, ...]) -> None:
    if tuple(tensor.shape) != shape:
        raise InputError(f"In {name}, {key} has shape {tuple(tensor.shape)} but needs {shape}.")
