"""A small decoder with the tensor names of nanoGPT's checkpoints, written from its description."""

import torch
from torch import nn
from torch.nn import functional


class Decoder(nn.Module):
    def __init__(self, vocab_size, n_layer=2, n_head=2, n_embd=16, block_size=32, bias=False):
        super().__init__()
        sizes = {"n_layer": n_layer, "n_head": n_head, "n_embd": n_embd, "block_size": block_size}
        self.arguments = sizes | {"vocab_size": vocab_size, "bias": bias, "dropout": 0.1}

        def linear(inputs, outputs):
            return nn.Linear(inputs * n_embd, outputs * n_embd, bias)

        def block():
            parts = {name: nn.LayerNorm(n_embd, bias=bias) for name in ("ln_1", "ln_2")}
            parts["attn"] = nn.ModuleDict({"c_attn": linear(1, 3), "c_proj": linear(1, 1)})
            parts["mlp"] = nn.ModuleDict({"c_fc": linear(1, 4), "c_proj": linear(4, 1)})
            return nn.ModuleDict(parts)

        self.transformer = nn.ModuleDict(
            {
                "wte": nn.Embedding(vocab_size, n_embd),
                "wpe": nn.Embedding(block_size, n_embd),
                "h": nn.ModuleList(block() for _ in range(n_layer)),
                "ln_f": nn.LayerNorm(n_embd, bias=bias),
            }
        )
        self.dropout = nn.Dropout(0.1)
        self.lm_head = nn.Linear(n_embd, vocab_size, bias=False)
        self.lm_head.weight = self.transformer.wte.weight
        self.lm_head.weight.data *= 0.3

    def forward(self, ids):
        body, heads = self.transformer, self.arguments["n_head"]
        states = self.dropout(body.wte(ids) + body.wpe.weight[: ids.shape[1]])
        for block in body.h:
            joined = block.attn.c_attn(block.ln_1(states)).unflatten(-1, (3, heads, -1))
            mixed = functional.scaled_dot_product_attention(
                *joined.permute(2, 0, 3, 1, 4), is_causal=True
            )
            states = states + block.attn.c_proj(mixed.transpose(1, 2).flatten(2))
            states = states + block.mlp.c_proj(functional.gelu(block.mlp.c_fc(block.ln_2(states))))
        states = body.ln_f(states)
        return self.lm_head(states), states


def save_checkpoint(model, path, step=250, **changes):
    """As a compiled model's training script writes it."""
    state = {f"_orig_mod.{key}": value for key, value in model.state_dict().items()}
    config = {"gradient_accumulation_steps": 5, "batch_size": 3, "block_size": 32, "dataset": "web"}
    saved = {"model": state, "optimizer": torch.optim.AdamW(model.parameters()).state_dict()}
    saved |= {"model_args": model.arguments | changes, "iter_num": step, "config": config}
    torch.save(saved | {"best_val_loss": torch.tensor(3.5)}, path)
    return path
