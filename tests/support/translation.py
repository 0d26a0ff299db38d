"""Very small translation models, and studies of them."""

from functools import cache

import torch

from biasline.corpus.parallel.corpora import generated_text
from biasline.domain.translation.settings import Temperature, translation_settings
from biasline.translation.network import MultilingualTransformer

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
