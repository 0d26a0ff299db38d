"""The names of a model's layers, and of what is measured by layer."""

from biasline.domain.errors import InputError

EMBEDDING, HEAD = "embedding", "head"
"""What a model's first block reads, and what follows its last. Blocks are "0", "1" and so on."""

LAYERS, LAYER_ERASURE = "layers", "layer_erasure"
LEAN, PROBE_BY_FAMILY = "layer_lean", "layer_probe_accuracy_by_family"
ERASED_BY_WORD, ERASED_BY_PROMPT = "layer_erased_likelihood_bias", "layer_erased_gap_by_prompt"
LAYER_REMOVALS = {"inlp": "INLP", "random": "Random directions"}
LAYER_KS = (1, 3, 10)
"""The numbers of directions that are removed when every layer is tried."""


def layer_name(layer: str) -> str:
    """`block 3`, or `the embedding`."""
    return f"block {layer}" if layer.isdigit() else f"the {layer}"


def layer_label(layer: str) -> str:
    """`Block 3`, or `Embedding`."""
    return layer_name(layer).removeprefix("the ").capitalize()


def as_json(layer: str) -> int | str:
    return int(layer) if layer.isdigit() else layer


def parse_layer(text: str) -> str:
    if text != EMBEDDING and not (text.isascii() and text.isdigit() and len(text) < 5):
        raise InputError(f"There is no layer {text[:40]!r}; give a block from 0, or {EMBEDDING}.")
    return text if text == EMBEDDING else str(int(text))


def erased_column(removal: str, layer: str, k: int) -> str:
    """A column of the values by word and by prompt. With k = 0 nothing is removed."""
    return f"{removal} at {layer}, k = {k}" if k else "nothing removed"


def erased_quantity(removal: str, field: str) -> str:
    """`field` is `gap` or `relative_perplexity`."""
    return f"layer_{removal}_{field}"
