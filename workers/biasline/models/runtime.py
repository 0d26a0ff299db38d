"""Where and how a model runs."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class StartTokens:
    """What a causal model reads before a sentence, and before a perplexity's window; or ""."""

    sentence: str
    window: str
    chat: tuple[str, str] | None = None
    """What its chat template puts before a question and after it, if it has one."""


@dataclass(frozen=True)
class Runtime:
    """`dtype` and `start` change a measure's numbers, so they are in its signature."""

    device: str = "cpu"
    dtype: Literal["float32", "bfloat16"] = "float32"
    batch_tokens: int = 2048
    """The most tokens in one batch of sentences. On a GPU, the default grows to fit its memory."""
    start: StartTokens | None = None
    """A causal Transformer's, which it takes from its tokenizer."""


DEFAULT_RUNTIME = Runtime()
