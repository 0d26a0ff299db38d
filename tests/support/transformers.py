"""Tiny Hugging Face models with random weights, and tokenizers trained on generated text."""

from functools import cache

import torch
import transformers
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

from tests.support.models import AXIS, TEXT

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_LIMITS = {"intermediate_size": 32, "max_position_embeddings": 32}
KINDS = {
    "gpt2": ("bytes", {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 32}),
    "gpt_neox": ("bytes", _SIZES | _LIMITS),
    "llama": ("metaspace", _SIZES | _LIMITS),
    "bert": ("wordpiece", _SIZES | _LIMITS),
}


@cache
def tokenizer(style):
    """Seed words are whole; the longer occupations fall into pieces."""
    common = [
        word for word in sorted(AXIS.all_words()) if word not in AXIS.targets or len(word) < 7
    ]
    text = [f"the {' '.join(common)} {' '.join(TEXT)}"] * 5 + [
        " ".join("abcdefghijklmnopqrstuvwxyz")
    ]
    options = {"vocab_size": 900, "show_progress": False}
    if style == "wordpiece":
        special = {
            f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")
        }
        letters = [p + c for p in ("", "##") for c in "abcdefghijklmnopqrstuvwxyz.,-"]
        words = [word for word in " ".join(text).lower().split() if word.isalpha()]
        pieces = dict.fromkeys([*special.values(), *letters, *words])
        made = Tokenizer(models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="[UNK]"))
        made.normalizer = normalizers.BertNormalizer()
        made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        made.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        return transformers.PreTrainedTokenizerFast(tokenizer_object=made, **special)
    made = Tokenizer(models.BPE())
    if style == "bytes":
        made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        made.decoder = decoders.ByteLevel()
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    else:  # as in Llama 2, which puts a space of its own before the text
        made.normalizer = normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        )
        made.pre_tokenizer = pre_tokenizers.Split("▁", "merged_with_next")
    made.train_from_iterator(text, trainers.BpeTrainer(special_tokens=["<|endoftext|>"], **options))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, eos_token="<|endoftext|>")


def with_special_tokens(special, roles, added):
    """A byte-level tokenizer with only these, which puts those that are `added` before a text."""
    plain = tokenizer("bytes").backend_tokenizer.to_str().replace("<|endoftext|>", special[0])
    made = Tokenizer.from_str(plain)
    made.add_special_tokens(special)
    made.post_processor = processors.TemplateProcessing(
        single=[*added, "$A"], special_tokens=[(token, made.token_to_id(token)) for token in added]
    )
    named = {f"{role}_token": token for role, token in roles.items()}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, **named)


def network(kind="gpt2", seed=0, padding=0, **changes):
    style, sizes = KINDS[kind]
    ends = {"bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.3}
    fields = sizes | ends | {"vocab_size": len(tokenizer(style)) + padding} | changes
    torch.manual_seed(seed)
    auto = (
        transformers.AutoModelForMaskedLM if kind == "bert" else transformers.AutoModelForCausalLM
    )
    made = auto.from_config(transformers.AutoConfig.for_model(kind, **fields)).eval()
    for parameter in made.parameters():  # the same in every precision
        parameter.data = (parameter.data * 64).round() / 64
    return made, tokenizer(style)


def save(folder, kind="gpt2", seed=0, **changes):
    made, words = network(kind, seed, **changes)
    made.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def train(folder, *callbacks, resume=None, steps=12, seed=None, model=None, **more):
    """A real Trainer run, which saves every four steps."""
    made, words = network(seed=seed or 0)
    ids = words(" ".join(TEXT * 40))["input_ids"]
    rows = [
        {"input_ids": ids[i : i + 16], "labels": ids[i : i + 16]} for i in range(0, 16 * 24, 16)
    ]
    arguments = transformers.TrainingArguments(
        str(folder),
        max_steps=steps,
        save_steps=4,
        learning_rate=0.02,
        per_device_train_batch_size=4,
        include_num_input_tokens_seen="all",
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
        seed=7 if seed is None else seed,
        **more,
    )
    trainer = transformers.Trainer(
        model or made,
        arguments,
        transformers.default_data_collator,
        rows,
        processing_class=words,
        callbacks=list(callbacks),
    )
    trainer.train(resume_from_checkpoint=resume)
    return trainer
