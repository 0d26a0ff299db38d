"""Reading only the vocabulary of a stored checkpoint, which needs no torch."""

import json
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.errors import DamagedError
from biasline.models.tokenizers.huggingface import HfTokenizer

TRAINED_KEY = "biasline"
IMPORTED_KEY = "biasline_import"
LEXICON = "biasline.lexicon"  # JSON as a tensor of bytes, since a header may not pass 100 MB


@lru_cache(maxsize=1)
def stored_tokenizer(path: Path, base: Path | None = None) -> Vocabulary | HfTokenizer:
    """An adapter keeps none that is the same as its `base`'s."""
    try:
        opened = safe_open(path, "numpy")
    except SafetensorError:
        raise DamagedError("A stored checkpoint cannot be read; run `biasline doctor`.") from None
    with opened as file:
        metadata = file.metadata()
        if TRAINED_KEY in metadata:
            return Vocabulary(json.loads(metadata[TRAINED_KEY])["words"])
        if base and LEXICON not in file.offset_keys():
            return stored_tokenizer(base)
        text = file.get_tensor(LEXICON).tobytes().decode()
    if text.startswith("["):
        return Vocabulary(json.loads(text))
    return HfTokenizer.from_json(text, json.loads(metadata[IMPORTED_KEY])["config"])
