"""A Transformer's tokenizer: finding a word's pieces, and reading one from its files."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from tokenizers import Tokenizer

from biasline.domain.corpora import TextFile
from biasline.domain.errors import DamagedError, InputError
from biasline.domain.files.text import read_json_object, read_text
from biasline.domain.formatting import listing
from biasline.domain.importing.layouts import CHAT_TEMPLATE, TOKENIZERS
from biasline.domain.schema import digest
from biasline.models.runtime import StartTokens
from biasline.models.tokenizers.chat import chat_frame
from biasline.models.tokenizers.conversion import SETTINGS, convert_tokenizer

_SEPARATOR = "<|endoftext|>"
_SPELLINGS = {
    "eos": (_SEPARATOR, "</s>", "<eos>", "[EOS]", "<|end_of_text|>"),
    "mask": ("[MASK]", "<mask>"),
    "bos": ("<s>", "<bos>", "[BOS]", "<|begin_of_text|>", "<|startoftext|>"),
}
_LETTERS = 20  # WordPiece has a piece like ##s for nearly every letter


class HfTokenizer:
    """`definition` is the content of a tokenizer.json. `eos`, `mask` and `bos` are ids.

    `start_token` is one that the user set, and empty for none at all. `chat` is what its chat
    template puts before a question and after it.
    """

    def __init__(
        self,
        definition: dict[str, Any],
        eos: int | None = None,
        mask: int | None = None,
        bos: int | None = None,
        start_token: str | None = None,
        chat: Sequence[str] | None = None,
    ) -> None:
        model = {**definition["model"]}
        if "dropout" in model:  # it would split a word differently each time
            model["dropout"] = None
        self._definition = definition | {"truncation": None, "padding": None, "model": model}
        self.tokenizer = Tokenizer.from_str(json.dumps(self._definition))
        self.eos, self.mask, self.bos, self.start_token = eos, mask, bos, start_token
        self.chat = (str(chat[0]), str(chat[1])) if chat else None
        unknown = model.get("unk_token")
        self.unk = self.tokenizer.token_to_id(unknown) if unknown else model.get("unk_id")

    @classmethod
    def from_json(cls, text: str, config: Mapping[str, Any] | None = None) -> "HfTokenizer":
        """Format 1 kept no BOS, so it goes by its spelling, or else by the model's `config`."""
        tokenizer = cls(**(fields := json.loads(text)))
        if "bos" not in fields:
            spelled = _special(tokenizer, "bos", {})
            tokenizer.bos = _configured_bos(tokenizer, config or {}) if spelled is None else spelled
        return tokenizer

    def to_json(self) -> str:
        special = {name: getattr(self, name) for name in (*_SPELLINGS, "start_token", "chat")}
        return json.dumps({"definition": self._definition, **special})

    def starting_with(self, token: str) -> "HfTokenizer":
        """A copy that puts `token` where the tokenizer would put its own start token."""
        if token and self.tokenizer.token_to_id(token) is None:
            special = [t.content for t in self.tokenizer.get_added_tokens_decoder().values()]
            known = f"; its special tokens are {listing(special, 8)}" * bool(special)
            raise InputError(f"The start token {token[:60]!r} is not in the tokenizer{known}.")
        is_own = self.frame[0] and self._ids_of(token) == self.frame[0]
        return HfTokenizer(
            self._definition, self.eos, self.mask, self.bos, None if is_own else token, self.chat
        )

    def start(self, rows: int) -> list[int]:
        """What a causal model with so many embeddings reads before each sentence and prompt."""
        if self.added_start or self.start_token is not None:
            return self.added_start
        choices = (self.tokenizer.token_to_id(_SEPARATOR), self.bos, self.eos)
        return [token for token in choices if token is not None and token < rows][:1]

    @property
    def added_start(self) -> list[int]:
        """What it reads before each window of a longer text: only what the tokenizer adds."""
        return self.frame[0] if self.start_token is None else self._ids_of(self.start_token)

    def start_tokens(self, rows: int) -> StartTokens:
        return StartTokens(
            self.spelled(self.start(rows)), self.spelled(self.added_start), self.chat
        )

    def spelled(self, ids: Sequence[int]) -> str:
        return "".join(self.tokenizer.id_to_token(row) or "" for row in ids)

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
        row = self.tokenizer.token_to_id(token) if token else None
        return [] if row is None else [row]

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


def refuse_pieces(words: Sequence[str], source: str) -> None:
    """Pieces that are looked up as words give the few that end another word, and miss the rest."""
    marked = [word for word in words if re.match(r"[Ġ▁]\w|##[a-z]|.+(</w>|@@)$", word)]
    if len(marked) >= max(_LETTERS, len(words) / 20):
        raise InputError(
            f"{source} lists a tokenizer's pieces, such as {marked[len(marked) // 2][:30]!r}, and "
            "not words; give the whole tokenizer in its place (--tokenizer)."
        )


def read_tokenizer(files: Mapping[str, TextFile], config: Mapping[str, Any] | None) -> HfTokenizer:
    """From tokenizer.json exactly as it is saved; without one, from the older files."""
    main = next(files[name] for name in TOKENIZERS if name in files)
    settings: dict[str, Any] = {}
    for name in SETTINGS:
        settings |= read_json_object(files[name].path, files[name].name) if name in files else {}
    try:
        if TOKENIZERS[0] in files:
            definition = read_json_object(main.path, main.name)
        else:
            definition, named = convert_tokenizer(files, config, settings)
            settings |= named
        tokenizer = HfTokenizer(definition)
        tokenizer.key("woman")
    except InputError:
        raise
    except Exception as error:  # the library raises nothing more specific
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".")
        raise DamagedError(
            f"{main.name} is not a tokenizer that can be read ({cause}); save it again with "
            "tokenizer.save_pretrained, as tokenizer.json."
        ) from None
    for role in _SPELLINGS:
        setattr(tokenizer, role, _special(tokenizer, role, settings))
    if template := files.get(CHAT_TEMPLATE):
        settings["chat_template"] = read_text(template.path, template.name)
    tokenizer.chat = chat_frame(settings)
    return tokenizer


def _special(tokenizer: HfTokenizer, role: str, settings: Mapping[str, Any]) -> int | None:
    named = settings.get(f"{role}_token")
    named = named.get("content") if isinstance(named, dict) else named
    spellings = [named] if isinstance(named, str) else _SPELLINGS[role]
    ids = (tokenizer.tokenizer.token_to_id(spelling) for spelling in spellings)
    return next((found for found in ids if found is not None), None)


def _configured_bos(tokenizer: HfTokenizer, config: Mapping[str, Any]) -> int | None:
    """A configuration's default can be any token, so only one that may begin a text counts."""
    named = config.get("bos_token_id")
    token = tokenizer.tokenizer.get_added_tokens_decoder().get(named if type(named) is int else -1)
    return named if token and not re.search("pad|unk|mask", token.content.lower()) else None
