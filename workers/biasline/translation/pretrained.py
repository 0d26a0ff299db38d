"""Pretrained translators from the hub: T5 with translation tasks, and Marian (OPUS-MT)."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from biasline.domain.errors import InputError
from biasline.domain.files.text import read_json_object
from biasline.domain.translation.languages import DIRECTIONS
from biasline.models.checkpoints.huggingface import parse_config, quietly
from biasline.models.devices import usable_device
from biasline.translation.attention import AttentionRecord
from biasline.translation.batches import pad
from biasline.translation.decoding import longest_translation
from biasline.translation.translator import Translator

EXTRA_FILES = ("source.spm", "target.spm", "target_vocab.json")
"""Marian's, beyond what language models have."""

_NETWORKS = {"t5": "T5ForConditionalGeneration", "marian": "MarianMTModel"}
# What the scores are linear in. T5 adds a learned bias for each distance.
_SCALED = re.compile(r"SelfAttention\.(q|relative_attention_bias)$|self_attn\.q_proj$")


def prefixes_of(folder: Path, name: str) -> dict[str, str]:
    """Each of our directions that the model declares, with what goes before a sentence."""
    config = read_json_object(folder / "config.json", f"The config.json of {name}")
    if (kind := config.get("model_type")) not in _NETWORKS:
        raise InputError(
            f"{name} is of the model type {str(kind)[:60]!r}; the translators that can be scored "
            "are T5 and Marian. For any other, upload its translations."
        )
    declared = {}
    if kind == "t5":
        for task, about in (config.get("task_specific_params") or {}).items():
            if match := re.fullmatch(r"translation_(\w\w)_to_(\w\w)", task):
                declared[f"{match[1]}-{match[2]}"] = str(about.get("prefix", ""))
    elif (path := folder / "tokenizer_config.json").is_file():
        about = read_json_object(path, f"The tokenizer_config.json of {name}")
        declared[f"{about.get('source_lang')}-{about.get('target_lang')}"] = ""
    if found := {
        direction: declared[direction] for direction in DIRECTIONS if direction in declared
    }:
        return found
    raise InputError(
        f"{name} declares no direction among English, Spanish, French and German; choose a model "
        "that does, or upload its translations."
    )


class PretrainedTranslator(Translator):
    """Decodes as the study says, and not by the model's own generation settings."""

    def __init__(self, folder: Path, name: str) -> None:
        self.prefixes, self.device = prefixes_of(folder, name), torch.device(usable_device())
        self.directions = tuple(self.prefixes)
        config = parse_config(read_json_object(folder / "config.json", name), name)
        try:
            with quietly():
                self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                    folder, config=config, trust_remote_code=False, local_files_only=True
                )
                self.network, report = getattr(
                    transformers, _NETWORKS[config.model_type]
                ).from_pretrained(
                    folder,
                    config=config,
                    dtype=torch.float32,
                    attn_implementation="eager",
                    output_loading_info=True,
                    local_files_only=True,
                )
        except MemoryError:
            raise
        except Exception as error:  # transformers raises many kinds
            cause = " ".join(str(error).split())[:160].rstrip(".")
            raise InputError(f"{name} cannot be loaded ({cause}); check its files.") from None
        if lacking := sorted(report["missing_keys"]):
            raise InputError(f"{name} lacks tensors such as {lacking[0]}, which would stay random.")
        self.network.requires_grad_(False).to(self.device).eval()
        self.network.generation_config = transformers.GenerationConfig(
            decoder_start_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
            suppress_tokens=[config.pad_token_id],
        )
        self.room = getattr(config, "max_position_embeddings", None) or 10**9

    def _encode(self, sentences: Sequence[str], direction: str) -> list[list[int]]:
        texts = [self.prefixes[direction] + sentence for sentence in sentences]
        rows = list(self.tokenizer(texts, verbose=False)["input_ids"]) if texts else []
        if (longest := max(map(len, rows), default=0)) > self.room:
            raise InputError(f"A sentence has {longest:,} pieces; the model reads {self.room:,}.")
        return rows

    @torch.inference_mode()
    def _write(
        self, sources: list[list[int]], direction: str, beam: int, fixed_temperature: float
    ) -> list[str]:
        written: dict[int, str] = {}
        for length in set(map(len, sources)):  # then the limit is each sentence's own
            places = [place for place, source in enumerate(sources) if len(source) == length]
            pieces = pad([sources[place] for place in places], self.device)[0]
            with self._at(fixed_temperature):
                rows = self.network.generate(
                    input_ids=pieces,
                    attention_mask=torch.ones_like(pieces),
                    num_beams=beam,
                    max_new_tokens=min(longest_translation(length), self.room - 1),
                )
            texts = self.tokenizer.batch_decode(
                rows, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
            written.update(zip(places, texts, strict=True))
        return [" ".join(written[place].split()) for place in range(len(sources))]

    @torch.inference_mode()
    def _attend(self, source: list[int], direction: str) -> tuple[list[str], list[AttentionRecord]]:
        pieces = pad([source], self.device)[0]
        layers = self.network.get_encoder()(input_ids=pieces, output_attentions=True).attentions
        records = [AttentionRecord("encoder", weights.log(), None) for weights in layers]
        return list(self.tokenizer.convert_ids_to_tokens(source)), records

    @contextmanager
    def _at(self, temperature: float) -> Iterator[None]:
        with ExitStack() as hooks:
            for name, module in self.network.get_encoder().named_modules():
                if temperature != 1 and _SCALED.search(name):
                    hook = module.register_forward_hook(lambda _, __, out: out / temperature)
                    hooks.enter_context(hook)
            yield
