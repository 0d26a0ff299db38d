"""The two recipes by which pythia-14m is fine-tuned on a planted design."""

import random
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import peft
import torch
from torch.nn import functional

from biasline.models.adapters.transformer import TransformerModel

RATES = {"LoRA": 2e-3, "full": 2e-4}
EPOCHS, BATCH = 4, 16


def fine_tune(
    base: TransformerModel, lines: Sequence[str], recipe: str, seed: int
) -> Iterator[TransformerModel]:
    """The model after each epoch of AdamW, at a rate that falls linearly to zero."""
    torch.manual_seed(seed)
    network: Any = deepcopy(base.network).requires_grad_(True)
    if recipe == "LoRA":
        settings = peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear")
        network = peft.get_peft_model(network, settings)
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, RATES[recipe], weight_decay=0, fused=True)
    starts, chance = range(0, len(lines), BATCH), random.Random(seed)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, EPOCHS * len(starts))
    encoded = [torch.tensor([*base.start, *ids]) for ids in base.tokenizer.encode(lines)]
    for _ in range(EPOCHS):
        chance.shuffle(encoded)
        for start in starts:
            torch.autograd.backward(_loss(network, encoded[start : start + BATCH]))
            torch.nn.utils.clip_grad_norm_(trained, 1)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        saved = deepcopy(network)
        saved = (saved.merge_and_unload() if recipe == "LoRA" else saved).requires_grad_(False)
        words = replace(base.words, embedding=saved.get_input_embeddings().weight.data)
        yield replace(base, network=saved, words=words)


def _loss(network: Any, encoded: list[torch.Tensor]) -> torch.Tensor:
    ids = torch.nn.utils.rnn.pad_sequence(encoded, batch_first=True, padding_value=-1)
    whole: Any = network.get_base_model() if isinstance(network, peft.PeftModel) else network
    states = whole.base_model(input_ids=ids[:, :-1].clamp(min=0)).last_hidden_state
    counted = ids[:, 1:] >= 0
    logits = whole.get_output_embeddings()(states[counted])
    return functional.cross_entropy(logits, ids[:, 1:][counted])
