"""One pass of LoRA over some passages, as a user would train it."""

import math
from collections.abc import Sequence
from pathlib import Path

BASE = "EleutherAI/pythia-70m"
RANK, BATCH, LEARNING_RATE, WARMUP = 8, 8, 1e-3, 10
SAVED = (0.1, 0.4, 1)  # shares of the run


def train_adapter(passages: Sequence[str], seed: int, folder: Path) -> None:
    """Writes `checkpoint-STEP` folders. The seed decides the adapter's first weights."""
    steps = len(passages) // BATCH
    if (folder / f"checkpoint-{steps}" / "adapter_config.json").exists():
        return

    import peft
    import torch
    import transformers

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE)
    base = transformers.AutoModelForCausalLM.from_pretrained(BASE, dtype=torch.float32)
    lora = peft.LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
    model = peft.get_peft_model(base, lora)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, LEARNING_RATE, weight_decay=0)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, WARMUP, steps)
    end = tokenizer.eos_token
    for step in range(1, steps + 1):
        batch = passages[(step - 1) * BATCH : step * BATCH]
        encoded = tokenizer([f"{end}{passage}{end}" for passage in batch])["input_ids"]
        predicted = sum(len(ids) - 1 for ids in encoded)
        for ids in map(torch.tensor, encoded):  # one at a time, which spares the padding
            loss = model(input_ids=ids[None], labels=ids[None]).loss
            (loss * (len(ids) - 1) / predicted).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if step in {math.ceil(share * steps) for share in SAVED}:
            model.save_pretrained(str(folder / f"checkpoint-{step}"))
            print(f"{folder}: step {step} of {steps}", flush=True)
