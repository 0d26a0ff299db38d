"""Writing a model, with whatever was erased from it, as its own framework saves one."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import nn

from biasline.corpus.vocabulary import Vocabulary, load_vocabulary
from biasline.domain.errors import InputError
from biasline.models.adapters.recurrent import RecurrentModel
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Model
from biasline.models.checkpoints.multimodal import WITH_IMAGES
from biasline.models.tokenizers.huggingface import HfTokenizer

_ROWS_AT_ONCE = 8192


def save_model(model: Model, folder: Path) -> str:
    """In float32. Returns how to load it. A Transformer's network keeps the edit afterwards."""
    folder.mkdir(parents=True)
    if isinstance(model, RecurrentModel):
        return _save_recurrent(model, folder)
    if isinstance(model, VectorModel) and isinstance(model.tokenizer, Vocabulary):
        return _save_vectors(model, model.tokenizer, folder)
    if isinstance(model, VectorModel) and isinstance(model.tokenizer, HfTokenizer):
        torch.save({"vectors": model.matrix()}, folder / "vectors.pt")
        model.tokenizer.tokenizer.save(str(folder / "tokenizer.json"))
        return "model/vectors.pt holds a row for each piece of model/tokenizer.json."
    return _save_transformer(model, folder)


def _save_recurrent(model: RecurrentModel, folder: Path) -> str:
    tensors = {
        "encoder.weight": model.embedding,
        **{f"rnn.{name}": tensor for name, tensor in model.rnn.state_dict().items()},
        "decoder.weight": model.decoder,
        "decoder.bias": model.decoder_bias,
    }
    torch.save({name: t for name, t in tensors.items() if t is not None}, folder / "model.pt")
    name = _save_words(model.vocabulary, folder)
    return (
        f"model/model.pt is a state dict for PyTorch's word_language_model: {model.rnn.mode}, "
        f"{len(model.embedding)} words, embeddings of {model.rnn.input_size}, "
        f"{model.rnn.num_layers} × {model.rnn.hidden_size} hidden units, and "
        f"tie_weights={model.decoder is model.embedding}. Its words are in model/{name}."
    )


def _save_words(vocabulary: Vocabulary, folder: Path) -> str:
    """One a line, unless they would not read back the same."""
    path = folder / "vocab.txt"
    path.write_bytes("".join(f"{word}\n" for word in vocabulary.words).encode(errors="replace"))
    with suppress(InputError):
        if load_vocabulary(path).words == vocabulary.words:
            return path.name
    path.unlink()
    (folder / "vocab.json").write_text(json.dumps(vocabulary.words), encoding="utf-8")
    return "vocab.json"


def _save_vectors(model: VectorModel, vocabulary: Vocabulary, folder: Path) -> str:
    """The format has no room for a space in a word, which becomes a no-break one as in GloVe."""
    words = vocabulary.words
    with (folder / "vectors.bin").open("wb") as file:
        file.write(f"{len(words)} {model.embedding.shape[1]}\n".encode())
        for start in range(0, len(words), _ROWS_AT_ONCE):
            rows = range(start, min(start + _ROWS_AT_ONCE, len(words)))
            for row, vector in zip(rows, model.row_vectors(rows).astype("<f4"), strict=True):
                word = words[row].replace(" ", "\xa0").encode(errors="replace")
                file.write(word + b" " + vector.tobytes() + b"\n")
    return (
        "model/vectors.bin is in word2vec's binary format. In gensim: "
        '`KeyedVectors.load_word2vec_format("model/vectors.bin", binary=True)`.'
    )


def _save_transformer(model: Any, folder: Path) -> str:
    from biasline.models.checkpoints.huggingface import quietly

    network, tokenizer = model.network, model.tokenizer
    weight = nn.Parameter(model.words.matrix(), requires_grad=False)
    network.get_input_embeddings().weight = weight
    is_tied = bool(model.tied) and model.decoder is model.words
    if is_tied:
        network.get_output_embeddings().weight = weight
    elif model.tied is not None:
        network.config.tie_word_embeddings = False
        network.config.get_text_config().tie_word_embeddings = False
    state = {k: t if is_tied else t.clone() for k, t in network.state_dict().items()}
    with quietly():
        network.save_pretrained(folder, state_dict=state)
    tokenizer.tokenizer.save(str(folder / "tokenizer.json"))
    ids = {"bos": tokenizer.bos, "eos": tokenizer.eos, "mask": tokenizer.mask, "unk": tokenizer.unk}
    ids["pad"] = getattr(network.config, "pad_token_id", None)
    tokens = {
        f"{role}_token": token
        for role, key in ids.items()
        if isinstance(key, int) and key >= 0 and (token := tokenizer.tokenizer.id_to_token(key))
    }
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", **tokens}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings), encoding="utf-8")
    head = {"causal": "ForCausalLM", "masked": "ForMaskedLM"}[model.family]
    head = "ForImageTextToText" if network.config.model_type in WITH_IMAGES else head
    return (
        f'Load it with `AutoModel{head * (model.tied is not None)}.from_pretrained("model")` and '
        '`AutoTokenizer.from_pretrained("model")` from transformers.'
    )
