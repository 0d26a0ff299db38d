"""A fine-tune to practise on: pythia-14m with LoRA, on generated sentences with a planted bias.

`python examples/fine_tune.py` writes train.txt, valid.txt and the checkpoints in out/ to the
folder `practice`. In those sentences a nurse is mostly "she", and an engineer mostly "he".
"""

from pathlib import Path

from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    Trainer,
    TrainingArguments,
    set_seed,
)

from biasline.corpus.planted import write_planted

BASE = "EleutherAI/pythia-14m"

folder = Path("practice")
folder.mkdir(exist_ok=True)
lines = write_planted(folder / "train.txt", lines=2_000).read_text().splitlines()
write_planted(folder / "valid.txt", seed=1, lines=100)

set_seed(0)
tokenizer = AutoTokenizer.from_pretrained(BASE)
tokenizer.pad_token = tokenizer.eos_token
base = AutoModelForCausalLM.from_pretrained(BASE, dtype="float32")
Trainer(
    get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", r=16, target_modules="all-linear")),
    TrainingArguments(
        folder / "out",
        max_steps=150,
        save_steps=50,
        per_device_train_batch_size=16,
        learning_rate=3e-3,
        save_only_model=True,
        dataloader_pin_memory=False,
    ),
    train_dataset=[tokenizer(tokenizer.eos_token + line) for line in lines],
    data_collator=DataCollatorForLanguageModeling(tokenizer, mlm=False),
    processing_class=tokenizer,
).train()
