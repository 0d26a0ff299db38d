"""A Transformer's tokenizer: finding a word's pieces, and reading one from its files."""

import json
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokenizers import Tokenizer

from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.importing.layouts import TOKENIZER_PARTS, TOKENIZERS
from biasline.domain.shapes import digest
from biasline.domain.textfiles import read_json_object, read_text

_SPELLINGS = {
    "eos": ("<|endoftext|>", "</s>", "<eos>", "[EOS]", "<|end_of_text|>"),
    "mask": ("[MASK]", "<mask>"),
}
_SETTINGS = ("special_tokens_map.json", "tokenizer_config.json")


class Subwords:
    """`definition` is the content of a tokenizer.json. `eos` and `mask` are ids."""

    def __init__(self, definition: dict[str, Any], eos: int | None, mask: int | None) -> None:
        model = {**definition["model"]}
        if "dropout" in model:  # it would split a word differently each time
            model["dropout"] = None
        self._definition = definition | {"truncation": None, "padding": None, "model": model}
        self.tokenizer = Tokenizer.from_str(json.dumps(self._definition))
        self.eos, self.mask = eos, mask
        unknown = model.get("unk_token")
        self.unk = self.tokenizer.token_to_id(unknown) if unknown else model.get("unk_id")

    @classmethod
    def from_json(cls, text: str) -> "Subwords":
        return cls(**json.loads(text))

    def to_json(self) -> str:
        return json.dumps({"definition": self._definition, "eos": self.eos, "mask": self.mask})

    def __len__(self) -> int:
        return self._size(with_added=True)

    @property
    def rows_needed(self) -> int:
        """A padding token that was added without resizing the model does no harm."""
        return self._size(with_added=False)

    def digest(self) -> str:
        return digest(self.tokenizer.get_vocab(with_added_tokens=False))

    def key(self, word: str) -> tuple[int, ...] | None:
        """The pieces of `word` as it stands in the middle of a sentence.

        It is put after another word, since some tokenizers add a leading space of their own.
        """
        lead, both = self._lead, self.encode([f"the {word}"])[0]
        pieces = both[len(lead) :] if both[: len(lead)] == lead else self.encode([f" {word}"])[0]
        # A tokenizer with no unknown token silently drops the letters that it lacks.
        whole = all(self.encode([letter for letter in word if letter.isalnum()]))
        return tuple(pieces) if pieces and whole and self.unk not in pieces else None

    def encode(self, texts: Sequence[str], special: bool = False) -> list[list[int]]:
        return [self.tokenizer.encode(text, add_special_tokens=special).ids for text in texts]

    @cached_property
    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens that go before a sentence, and after it."""
        framed = self.tokenizer.encode("the")
        inner = [place for place, special in enumerate(framed.special_tokens_mask) if not special]
        return (framed.ids[: inner[0]], framed.ids[inner[-1] + 1 :]) if inner else ([], [])

    @cached_property
    def _lead(self) -> list[int]:
        return self.encode(["the"])[0]

    def _size(self, with_added: bool) -> int:
        return int(max(self.tokenizer.get_vocab(with_added).values(), default=-1)) + 1


def read_subwords(files: Mapping[str, TextFile], config: Mapping[str, Any]) -> Subwords:
    """From tokenizer.json exactly as it is saved; without one, from the older files."""
    main = next(files[name] for name in TOKENIZERS if name in files)
    settings: dict[str, Any] = {}
    for name in _SETTINGS:
        settings |= read_json_object(files[name].path, files[name].name) if name in files else {}
    try:
        if TOKENIZERS[0] in files:
            definition = read_json_object(main.path, main.name)
        else:
            definition = _convert(files, config, settings)
        subwords = Subwords(definition, None, None)
        subwords.key("woman")
    except InputError:
        raise
    except Exception as error:  # the library raises nothing more specific
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".")
        raise DamagedError(
            f"{main.name} is not a tokenizer that can be read ({cause}); save it again with "
            "tokenizer.save_pretrained, as tokenizer.json."
        ) from None
    subwords.eos, subwords.mask = (_special(subwords, role, settings) for role in _SPELLINGS)
    return subwords


def _special(subwords: Subwords, role: str, settings: Mapping[str, Any]) -> int | None:
    named = settings.get(f"{role}_token")
    named = named.get("content") if isinstance(named, dict) else named
    spellings = [named] if isinstance(named, str) else _SPELLINGS[role]
    ids = (subwords.tokenizer.token_to_id(spelling) for spelling in spellings)
    return next((found for found in ids if found is not None), None)


def _convert(
    files: Mapping[str, TextFile], config: Mapping[str, Any], saved_settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Let transformers build the tokenizer, from clean copies that name no other file or code."""
    from transformers import AutoTokenizer

    from biasline.models.networks import parse_config

    if "vocab.json" in files and "merges.txt" not in files:
        raise InputError(f"{files['vocab.json'].name} needs its merges.txt; add that file.")
    with TemporaryDirectory() as folder:
        for name in files.keys() & {*TOKENIZERS, *TOKENIZER_PARTS}:
            file, copy = files[name], Path(folder, name)
            if name in _SETTINGS:
                settings = read_json_object(file.path, file.name)
                unsafe = ("_file", "_files", "_path", "auto_map", "vocab", "merges", "inputs")
                copy.write_text(
                    json.dumps({k: v for k, v in settings.items() if not k.endswith(unsafe)})
                )
            elif name.endswith(".model"):
                shutil.copyfile(file.path, copy)
            else:
                copy.write_bytes(read_text(file.path, file.name).rstrip("\n").encode() + b"\n")
        # BERT's tokenizer lower-cases unless its settings say otherwise, even if it is cased.
        casing = {}
        if "vocab.txt" in files and "do_lower_case" not in saved_settings:
            pieces = Path(folder, "vocab.txt").read_text(encoding="utf-8").split("\n")
            casing["do_lower_case"] = Vocabulary(pieces).uncased
        tokenizer = AutoTokenizer.from_pretrained(
            folder,
            **casing,
            config=parse_config(config, ""),
            trust_remote_code=False,
            local_files_only=True,
        )
    definition: dict[str, Any] = json.loads(tokenizer.backend_tokenizer.to_str())
    return definition
