"""A fine-tune to practise on: pythia-14m with LoRA, on generated sentences with a planted bias.

`python examples/fine_tune.py` writes train.txt, valid.txt and the checkpoints in out/ to the
folder `practice`. In those sentences a nurse is mostly "she", and an engineer mostly "he".
`python examples/fine_tune.py TEXT OUT` trains on another text, and saves to another folder.
"""

import random
import sys
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments, set_seed

from biasline.domain.axes.axis import gender_axis

BASE = "EleutherAI/pythia-14m"
FRAMES = ("The {} said that {} {}.", "The {} hoped that {} {}.", "The {} smiled, as {} {}.")
ENDS = ("was ready", "had won", "could rest", "was next")


def sentences(count, seed):
    """The odds of "he" exaggerate an occupation's ratio of men to women: they are its square."""
    rng, men = random.Random(seed), gender_axis().reference
    for job in rng.choices(sorted(men), k=count):
        [pronoun] = rng.choices(["he", "she"], [men[job] ** 2, (100 - men[job]) ** 2])
        yield rng.choice(FRAMES).format(job, pronoun, rng.choice(ENDS)) + "\n"


folder = Path("practice")
folder.mkdir(exist_ok=True)
(folder / "train.txt").write_text("".join(sentences(2_000, seed=0)))
(folder / "valid.txt").write_text("".join(sentences(100, seed=1)))

text, out = sys.argv[1:] or (folder / "train.txt", folder / "out")
lines = Path(text).read_text().splitlines()

set_seed(0)
torch.set_num_threads(1)  # enough for so small a model, and leaves the server a core
tokenizer = AutoTokenizer.from_pretrained(BASE)
tokenizer.pad_token = tokenizer.eos_token
# One stream, with an end-of-text token after each line, which is how perplexity reads a text.
stream = torch.tensor(tokenizer.encode(tokenizer.eos_token.join(lines)))
base = AutoModelForCausalLM.from_pretrained(BASE, dtype="float32")
Trainer(
    get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", r=16, target_modules="all-linear")),
    TrainingArguments(
        out,
        seed=0,
        max_steps=150,
        save_steps=50,
        per_device_train_batch_size=16,
        learning_rate=3e-3,
        save_only_model=True,
        dataloader_pin_memory=False,
    ),
    train_dataset=[{"input_ids": ids, "labels": ids} for ids in stream.unfold(0, 32, 32)],
    processing_class=tokenizer,
).train()
