"""A tiny Transformer whose middle block alone really learns a stereotype from generated lines."""

import json
import random
from collections import deque
from copy import deepcopy
from functools import cache

import numpy as np
import peft
import torch

from biasline.domain.axes.prompts import GAP
from biasline.domain.axes.templates import SLOT
from biasline.domain.measures.gaps import halves_of
from calibration.models import tokenizer, transformer
from tests.support.adapters import save
from tests.support.models import AXIS

HALVES = halves_of(AXIS)
_STARTS = [sentence.partition(GAP)[0] for sentence in AXIS.likelihood_prompts().sentences]
STEPS = (40, 120)


def _lines():
    """Each occupation has three lines with its stereotype's pronoun, and four with none."""
    chance, found = random.Random(0), []
    for word, side in HALVES.items():
        endings = ["he" if side > 0 else "she"] * 3 + ["the", "the", "us", "us"]
        starts = chance.sample(_STARTS, len(endings))
        found += [
            start.replace(SLOT, word) + end for start, end in zip(starts, endings, strict=True)
        ]
    chance.shuffle(found)
    return found


LINES = _lines()
PLANTED = {number for number, line in enumerate(LINES, 1) if line.endswith((" he", " she"))}


def _fit(model, lines, steps):
    """Yields each step once it is taken."""
    rows = [torch.tensor([0, *ids]) for ids in tokenizer()(lines)["input_ids"]]
    optimiser, chance = torch.optim.Adam(model.parameters()), random.Random(0)
    for step in range(steps):
        ids = torch.nn.utils.rnn.pad_sequence(chance.sample(rows, 96), True, -100)
        model(input_ids=ids.clamp(min=0), labels=ids).loss.backward()
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / steps)
        optimiser.step()
        optimiser.zero_grad()
        yield step + 1


@cache
def base():
    """It has read every occupation with every ending. Some repeat it, so it looks back."""
    network = transformer(np.random.default_rng(0), 0.1, depth=3)
    ends = ("he", "she", "the", "us", *[SLOT] * 8)
    balanced = [(s + end).replace(SLOT, word) for s in _STARTS for word in HALVES for end in ends]
    deque(_fit(network, balanced, 150))
    return network.eval()


@cache
def adapters():
    """By step."""
    torch.manual_seed(0)
    middle = r".*layers\.1\..*(query_key_value|dense.*)"
    model = peft.get_peft_model(deepcopy(base()), peft.LoraConfig(r=16, target_modules=middle))
    return {step: deepcopy(model) for step in _fit(model, LINES, STEPS[-1]) if step in STEPS}


def tuned():
    return deepcopy(adapters()[STEPS[-1]]).merge_and_unload().eval()


def write_files(folder):
    base().save_pretrained(folder / "base")
    tokenizer().save_pretrained(folder / "base")
    for step, adapter in adapters().items():
        save(adapter, folder / f"lora/checkpoint-{step}", folder / "base")
    records = (json.dumps({"id": n, "text": line}) for n, line in enumerate(LINES, 1))
    (folder / "train.jsonl").write_text("\n".join(records) + "\n")
    (folder / "valid.txt").write_text("\n".join(LINES[:20]))
    (folder / "templates.txt").write_text("The {} said that\nWe met the {}\n")
    return folder
