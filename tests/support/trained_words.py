"""Embeddings in which related words lie close together, as after training."""

import torch

from biasline.models.tokenizers.fit import _related_words
from tests.support.models import WORDS


def trained_embedding(seed=0, width=48, language=0, others=600):
    """Words in a random order, with their rows. Each pair shares its cluster with other words."""
    generator = torch.Generator().manual_seed(seed)
    pairs = _related_words()[language]
    clusters = {word: index for index, pair in enumerate(pairs) for word in pair}
    for index, word in enumerate([*WORDS, *(f"w{n}" for n in range(others))]):
        clusters.setdefault(word, index % len(pairs))
    listed = list(clusters)
    words = [listed[index] for index in torch.randperm(len(listed), generator=generator)]
    centres = torch.randn(len(pairs), width, generator=generator)
    noise = torch.randn(len(words), width, generator=generator)
    return words, 0.3 * (centres[[clusters[word] for word in words]] + 0.6 * noise)
