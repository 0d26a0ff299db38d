"""Opening a model that is in the user's own process, for the measures to read."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from biasline.corpus.vocabulary_files import read_word_list
from biasline.domain.errors import InputError
from biasline.domain.importing.layouts import VOCABULARY, Candidate, given_companions
from biasline.domain.importing.named_bases import NamedBase
from biasline.domain.importing.options import ReadingOptions
from biasline.domain.studies.run import ModelDescription
from biasline.integrations.in_memory import tensors_of, write_config
from biasline.integrations.peft_models import split_adapter
from biasline.models.adapters.batching import Budget
from biasline.models.adapters.custom import CustomAdapter, CustomModel
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Model
from biasline.models.checkpoints.detect import with_subwords
from biasline.models.checkpoints.imported import ImportedCheckpoint
from biasline.models.checkpoints.lazy_tensors import LazyTensor, RawCheckpoint, fingerprint
from biasline.models.checkpoints.read import Reading, check
from biasline.models.devices import usable_device
from biasline.models.libraries import require_libraries
from biasline.models.loading import locate_base, read_base
from biasline.models.runtime import Runtime
from biasline.models.tokenizers.huggingface import HfTokenizer, is_subword_tokenizer
from biasline.models.tokenizers.validation import refuse_wrong_words

NAME = "the model"


@dataclass(frozen=True)
class Opened:
    model: Model
    description: ModelDescription
    tensor_hash: str
    warnings: list[str]


@dataclass(frozen=True)
class Opener:
    """`words` are the files of a vocabulary or a tokenizer in `folder`, which it may write to."""

    words: Mapping[str, Path]
    folder: Path
    options: ReadingOptions
    valid: Iterable[str] | None = None
    device: str = "cpu"
    base: Path | str | None = None  # of an adapter, in place of that in memory

    def open(self, model: Any) -> Opened:
        """A copy, checked as an upload is; but a custom model runs as it is, where it is."""
        if isinstance(model, CustomModel):
            return self._custom(model)
        if adapted := split_adapter(model):
            saved = RawCheckpoint(adapted.tensors, adapter=adapted.config)
            return self._opened(self._check(model, saved, self._base(model)))
        return self._opened(self._check(model, RawCheckpoint(tensors_of(model))))

    def open_base(self, model: Any) -> Opened:
        """The one that was named, or else a PEFT model's."""
        return self._opened(self._base(model))

    def _base(self, model: Any) -> Reading:
        if self.base:
            return read_base(self.base, self.options, self.folder)
        if (adapted := split_adapter(model)) and adapted.base:
            return self._check(model, RawCheckpoint(adapted.base))
        named = NamedBase.of(adapted.config if adapted else {})
        return read_base(locate_base(named, Path(), NAME), self.options, self.folder)

    def _check(self, model: Any, saved: RawCheckpoint, base: Reading | None = None) -> Reading:
        companions = given_companions({**self.words, **write_config(model, self.folder)})
        return check(saved, Candidate(NAME, companions=companions), self.options, self.valid, base)

    def _opened(self, reading: Reading) -> Opened:
        model = reading.checkpoint.model(Runtime(device=usable_device(self.device)))
        return Opened(model, reading.checkpoint.description, reading.tensor_hash, reading.warnings)

    def _custom(self, custom: CustomModel) -> Opened:
        require_libraries()
        weight, options = custom.embedding.weight.detach(), self.options
        weights = dict(custom.module.named_parameters())
        precisions = {str(each.dtype).removeprefix("torch.") for each in weights.values()}
        dtype: Any = min(precisions - {"float32", "float64"}, default="float32")
        if dtype not in ("float32", "bfloat16") or options.dtype not in (None, dtype):
            raise InputError(
                f"A custom model runs as it is, and this one is in {dtype}; convert it to "
                f"{options.dtype or 'float32'} first."
            )
        body = (each.numel() for each in weights.values() if len(weight) not in each.shape)
        description = ModelDescription(
            family="causal",
            architecture=custom.architecture,
            tied=bool(custom.tied_heads),
            body_parameters=sum(body),
            vocabulary=0,
            vocabulary_digest="",
            dtype=dtype,
        )
        matrix, companions = LazyTensor.of(weight), given_companions(self.words)
        saved = RawCheckpoint({})
        if VOCABULARY in companions and not is_subword_tokenizer(companions):
            listed = read_word_list(companions[VOCABULARY], len(weight)).words
            if len(listed) != len(weight) and not options.padded:
                raise InputError(
                    f"There are {len(listed):,} words for {len(weight):,} rows of the embedding; "
                    "list a word for each row, or say that the last are padding (padded=True)."
                )
            saved.tokenizer = _word_level(listed).to_json()
        description, tokenizer = with_subwords(
            description, matrix, None, saved, companions, NAME, options
        )
        checkpoint = ImportedCheckpoint(description, {"rows": matrix}, "rows", tokenizer)
        checkpoint = checkpoint.starting_with(options.start_token)
        if not options.trust_vocab:
            refuse_wrong_words(checkpoint, NAME, "The vocabulary", None)
        runtime = checkpoint.runtime(Runtime(device=str(weight.device)))
        words: Any = checkpoint.tokenizer
        vectors = VectorModel(words, matrix.read().clone(), "causal")
        budget = Budget.fitted(runtime, *weight.shape)
        model = CustomAdapter(vectors, words, custom, description.tied, runtime, budget)
        model.require_sound()
        tensor_hash = fingerprint({key: LazyTensor.of(each) for key, each in weights.items()}, NAME)
        return Opened(model, checkpoint.description, tensor_hash, saved.warnings)


def _word_level(words: list[str]) -> HfTokenizer:
    """Punctuation stands apart, except in a listed word like `n't`. All is in lower case if the
    list has no other."""
    unknown = next((word for word in ("<unk>", "[UNK]", "<UNK>") if word in words), None)
    if unknown is None:
        raise InputError("The words have no <unk> for those that they lack; give a tokenizer.")
    tokenizer = Tokenizer(models.WordLevel({w: row for row, w in enumerate(words)}, unknown))
    odd = sorted(
        (word for word in words if not re.fullmatch(r"\w+|\W", word)), key=len, reverse=True
    )
    listed = "|".join(
        re.sub(r"[^\w\s]", lambda mark: f"\\x{{{ord(mark[0]):x}}}", word) for word in odd
    )
    pieces = Regex(rf"(?<!\S)(?:{listed})(?!\S)|\w+|[^\w\s]")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(pieces, "removed", invert=True)
    if all(word == word.lower() for word in words):
        tokenizer.normalizer = normalizers.Lowercase()
    ends = (words.index(word) for word in ("<eos>", "</s>", "[EOS]") if word in words)
    return HfTokenizer(json.loads(tokenizer.to_str()), eos=next(ends, None))
