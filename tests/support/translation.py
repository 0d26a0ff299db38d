"""Very small translation models, and generated text for them."""

import json
from functools import cache

import tokenizers
import torch
import transformers

from biasline.corpus.parallel.corpora import generated_text
from biasline.domain.translation.settings import Temperature, translation_settings
from biasline.translation.network import MultilingualTransformer
from biasline.translation.tokenizer import learn_pieces

SMALL = {
    "width": 32,
    "inner_width": 64,
    "layers": 2,
    "heads": 2,
    "pieces": 500,
    "batch_tokens": 400,
    "occupations": 0,
    "steps": 12,
    "warmup": 4,
    "checkpoints": 3,
    "precision": "float32",
    "device": "cpu",
}
PIECES = 24
EVERY_KIND = [
    Temperature(placement=placement, pooling=pooling, input=x, pool_size=3)
    for placement in ("encoder", "decoder", "cross")
    for pooling in ("average", "max")
    for x in ("states", "weights")
]


def small_settings(temperature=None, **changes):
    settings = translation_settings("tiny", SMALL | changes)[0]
    return settings.model_copy(update={"temperature": temperature})


@cache
def text():
    return generated_text(400, skew=0)


def network(temperature=None, stirred=True, seed=0):
    """`stirred` moves w and b off zero, so that τ depends on the sentence."""
    sizes = {"en": PIECES, "es": PIECES}
    model = MultilingualTransformer(small_settings(temperature), sizes, seed).eval()
    random = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        if stirred and ".temperature." in name:
            parameter.data = torch.randn(parameter.shape, generator=random) / 2
        elif name.startswith("embeddings"):  # or a tied model only repeats its input
            parameter.data /= 8
    return model


def sentences(*lengths, seed=0):
    random = torch.Generator().manual_seed(seed)
    return [torch.randint(4, PIECES, (length,), generator=random).tolist() for length in lengths]


def write_parallel(folder, count=3000):
    """Generated English and Spanish as two line-aligned files."""
    rows = generated_text(count, skew=0.6).rows["es"]
    for language, lines in zip(("en", "es"), zip(*rows, strict=True), strict=True):
        (folder / f"mine.{language}").write_text("\n".join(lines), encoding="utf-8")
    return folder / "mine.en", folder / "mine.es"


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def save_pretrained(folder, kind):
    """A T5 or a Marian model with random weights, laid out as on the hub."""
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    pieces = learn_pieces(text().sentences("en") + text().sentences("es"), 500)
    names = pieces.names(range(len(pieces)))
    ids = {"vocab_size": 500, "pad_token_id": 0, "eos_token_id": 3, "decoder_start_token_id": 0}
    if kind == "t5":
        tasks = {f"translation_en_to_{key}": {"prefix": f"to {key}: "} for key in ("es", "ro")}
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
        config = transformers.T5Config(task_specific_params=tasks, **sizes, **ids)
        model = transformers.T5ForConditionalGeneration(config)
        made = tokenizers.Tokenizer(tokenizers.models.Unigram([(n, -1.0) for n in names], 1))
        made.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
        made.decoder = tokenizers.decoders.Metaspace()
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=made, pad_token="<pad>")
    else:
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
        both = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
        model = transformers.MarianMTModel(
            transformers.MarianConfig(d_model=16, init_std=1.0, **both, **ids)
        )
        (folder / "source.spm").write_bytes(pieces.model)
        (folder / "target.spm").write_bytes(pieces.model)
        (folder / "vocab.json").write_text(json.dumps({name: n for n, name in enumerate(names)}))
        files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
        tokenizer = transformers.MarianTokenizer(*files, source_lang="en", target_lang="es")
    for name, parameter in model.named_parameters():
        if ".layer" in name and parameter.dim() == 2:  # or it would only repeat its input
            parameter.data = torch.randn_like(parameter) / 2
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
