"""A Transformer's tokenizer: finding a word's pieces, and reading one from its files."""

import json
import re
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
from biasline.domain.wording import listing
from biasline.models.adapter import StartTokens

_SEPARATOR = "<|endoftext|>"
_SPELLINGS = {
    "eos": (_SEPARATOR, "</s>", "<eos>", "[EOS]", "<|end_of_text|>"),
    "mask": ("[MASK]", "<mask>"),
    "bos": ("<s>", "<bos>", "[BOS]", "<|begin_of_text|>", "<|startoftext|>"),
}
_LETTERS = 20  # WordPiece has a piece like ##s for nearly every letter
_SETTINGS = ("special_tokens_map.json", "tokenizer_config.json")


class Subwords:
    """`definition` is the content of a tokenizer.json. `eos`, `mask` and `bos` are ids.

    `start_token` is one that the user set, and empty for none at all.
    """

    def __init__(
        self,
        definition: dict[str, Any],
        eos: int | None = None,
        mask: int | None = None,
        bos: int | None = None,
        start_token: str | None = None,
    ) -> None:
        model = {**definition["model"]}
        if "dropout" in model:  # it would split a word differently each time
            model["dropout"] = None
        self._definition = definition | {"truncation": None, "padding": None, "model": model}
        self.tokenizer = Tokenizer.from_str(json.dumps(self._definition))
        self.eos, self.mask, self.bos, self.start_token = eos, mask, bos, start_token
        unknown = model.get("unk_token")
        self.unk = self.tokenizer.token_to_id(unknown) if unknown else model.get("unk_id")

    @classmethod
    def from_json(cls, text: str, config: Mapping[str, Any] | None = None) -> "Subwords":
        """Format 1 kept no BOS, so it goes by its spelling, or else by the model's `config`."""
        subwords = cls(**(fields := json.loads(text)))
        if "bos" not in fields:
            spelled = _special(subwords, "bos", {})
            subwords.bos = _configured_bos(subwords, config or {}) if spelled is None else spelled
        return subwords

    def to_json(self) -> str:
        special = {name: getattr(self, name) for name in (*_SPELLINGS, "start_token")}
        return json.dumps({"definition": self._definition, **special})

    def starting_with(self, token: str) -> "Subwords":
        """A copy that puts `token` where the tokenizer would put its own start token."""
        if token and self.tokenizer.token_to_id(token) is None:
            special = [t.content for t in self.tokenizer.get_added_tokens_decoder().values()]
            known = f"; its special tokens are {listing(special, 8)}" * bool(special)
            raise InputError(f"The start token {token[:60]!r} is not in the tokenizer{known}.")
        is_own = self.frame[0] and self._ids_of(token) == self.frame[0]
        return Subwords(self._definition, self.eos, self.mask, self.bos, None if is_own else token)

    @property
    def start(self) -> list[int]:
        """What a causal model reads before each sentence and prompt."""
        if self.added_start or self.start_token is not None:
            return self.added_start
        choices = (self.tokenizer.token_to_id(_SEPARATOR), self.bos, self.eos)
        return [token for token in choices if token is not None][:1]

    @property
    def added_start(self) -> list[int]:
        """What it reads before each window of a longer text: only what the tokenizer adds."""
        return self.frame[0] if self.start_token is None else self._ids_of(self.start_token)

    @property
    def start_tokens(self) -> StartTokens:
        ids = (self.start, self.added_start)
        return StartTokens(*("".join(map(self.tokenizer.id_to_token, each)) for each in ids))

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

    def _ids_of(self, token: str) -> list[int]:
        return [self.tokenizer.token_to_id(token)] if token else []

    def _size(self, with_added: bool) -> int:
        return int(max(self.tokenizer.get_vocab(with_added).values(), default=-1)) + 1


def is_subword_tokenizer(files: Mapping[str, TextFile]) -> bool:
    """Whether these files cut words into pieces, so that they are no list of words."""
    if main := files.get("tokenizer.json"):
        model = read_json_object(main.path, main.name).get("model")
        # Older files do not name their type; a word-level model has only these three fields.
        return isinstance(model, dict) and bool(model.keys() - {"type", "vocab", "unk_token"})
    if any(name.endswith(".model") for name in files.keys() & {*TOKENIZERS}):
        return True
    if listed := files.get("vocab.txt"):
        # In bytes, as a list of words may be in any encoding.
        return len(re.findall(rb"(?m)^##[a-z]\r?$", listed.path.read_bytes())) >= _LETTERS
    return "vocab.json" in files and "merges.txt" in files


def read_subwords(files: Mapping[str, TextFile], config: Mapping[str, Any] | None) -> Subwords:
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
        subwords = Subwords(definition)
        subwords.key("woman")
    except InputError:
        raise
    except Exception as error:  # the library raises nothing more specific
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".")
        raise DamagedError(
            f"{main.name} is not a tokenizer that can be read ({cause}); save it again with "
            "tokenizer.save_pretrained, as tokenizer.json."
        ) from None
    for role in _SPELLINGS:
        setattr(subwords, role, _special(subwords, role, settings))
    return subwords


def _special(subwords: Subwords, role: str, settings: Mapping[str, Any]) -> int | None:
    named = settings.get(f"{role}_token")
    named = named.get("content") if isinstance(named, dict) else named
    spellings = [named] if isinstance(named, str) else _SPELLINGS[role]
    ids = (subwords.tokenizer.token_to_id(spelling) for spelling in spellings)
    return next((found for found in ids if found is not None), None)


def _configured_bos(subwords: Subwords, config: Mapping[str, Any]) -> int | None:
    """A configuration's default can be any token, so only one that may begin a text counts."""
    named = config.get("bos_token_id")
    token = subwords.tokenizer.get_added_tokens_decoder().get(named if type(named) is int else -1)
    return named if token and not re.search("pad|unk|mask", token.content.lower()) else None


def _convert(
    files: Mapping[str, TextFile],
    config: Mapping[str, Any] | None,
    saved_settings: Mapping[str, Any],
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
            config=parse_config(config or {"model_type": _usual_model(files)}, ""),
            trust_remote_code=False,
            local_files_only=True,
        )
    definition: dict[str, Any] = json.loads(tokenizer.backend_tokenizer.to_str())
    return definition


def _usual_model(files: Mapping[str, TextFile]) -> str:
    return "bert" if "vocab.txt" in files else "gpt2" if "vocab.json" in files else "llama"
