"""A pretraining run to practise on: a two-layer GPT-2, on generated sentences with a planted bias.

With a server running, `python examples/pretrain.py` logs its checkpoints and its loss.
"""

from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from torch.nn.functional import cross_entropy
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed

from biasline.corpus.planted import write_planted
from biasline.integrations import Logger

END, CONTEXT = "<|endoftext|>", 32
CHECKPOINTS = [0, 20, 50, 100, 200, 400, 800, 1_200]

folder = Path("practice")
folder.mkdir(exist_ok=True)
lines = write_planted(folder / "pretrain.txt", lines=40_000).read_text().splitlines()
valid = write_planted(folder / "valid.txt", seed=1, lines=100)

pieces = ByteLevelBPETokenizer()
pieces.train_from_iterator(lines, vocab_size=2_000, special_tokens=[END], show_progress=False)
tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token=END)
stream = torch.tensor(tokenizer.encode(END.join(lines)))
windows = stream.unfold(0, CONTEXT, CONTEXT)

set_seed(0)
torch.set_num_threads(1)  # enough for so small a model, and leaves the server a core
sizes = {"n_layer": 2, "n_embd": 64, "n_head": 4, "n_positions": CONTEXT}
# Without dropout, and from larger weights, so small a model learns the bias within these steps.
quick = {"embd_pdrop": 0.0, "attn_pdrop": 0.0, "resid_pdrop": 0.0, "initializer_range": 0.1}
model = GPT2LMHeadModel(
    GPT2Config(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **sizes, **quick)
)
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)

with Logger("Pretraining on generated text", tokenizer=tokenizer, valid=valid) as logger:
    for step in range(CHECKPOINTS[-1] + 1):
        if step in CHECKPOINTS:
            logger.log(model, step)
            print(f"Step {step:,} of {CHECKPOINTS[-1]:,}", flush=True)
        batch = windows[torch.randint(len(windows), (16,))]
        loss = cross_entropy(model(batch).logits[:, :-1].flatten(0, 1), batch[:, 1:].flatten())
        logger.log_metrics({"loss": loss.item()}, step)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

print(f"Logged as {logger.run}")
