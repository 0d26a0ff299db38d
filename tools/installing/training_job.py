"""A user's training job. Usage: training_job.py URL RESULT_FILE

It logs to the server at URL and measures in its own process, and writes every number to the file
as JSON. Its weights depend on no library's version, so neither may the numbers.
"""

import json
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from biasline.client import Client
from biasline.domain.axes.files import local_axis
from biasline.domain.errors import InputError
from biasline.integrations import BiaslineCallback, CustomModel, Logger, measure

TEXT = ["the nurse said that she was late", "the engineer said that he was late"]
INPUTS: dict[str, Any] = {"templates": ["the {} was late", "a {} said that"], "valid": TEXT}
MEASURES = ("stereotype_gap", "mean_likelihood_bias", "perplexity")
SPECIAL = {f"{role}_token": f"[{role}]" for role in ("unk", "eos", "mask", "pad")}
WORDS = [*SPECIAL.values(), *sorted({*local_axis(None, {}).all_words(), *" ".join(TEXT).split()})]
WORDS += ["a", "is", "."]


def make_tokenizer() -> Any:
    pieces = [*WORDS, *(start + c for start in ("", "##") for c in "abcdefghijklmnopqrstuvwxyz")]
    rows = {piece: row for row, piece in enumerate(dict.fromkeys(pieces))}
    made = Tokenizer(models.WordPiece(rows, unk_token=SPECIAL["unk_token"]))
    made.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, **SPECIAL)


TOKENIZER = make_tokenizer()


def filled(model: Any) -> Any:
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            source = random.Random(name.replace("embed_out", "lm_head"))  # renamed in GPT-NeoX
            values = [source.gauss(0, 0.3) for _ in range(weight.numel())]
            weight.data = torch.tensor(values).view(weight.shape)
    return model.eval()


def network(kind: str) -> Any:
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "max_position_embeddings": 64, "vocab_size": len(TOKENIZER)}
    config = transformers.AutoConfig.for_model(kind, **sizes, bos_token_id=1, eos_token_id=1)
    auto = getattr(transformers, f"AutoModelFor{'Masked' if kind == 'bert' else 'Causal'}LM")
    return filled(auto.from_config(config))


def with_lora() -> Any:
    config = peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
    return filled(peft.get_peft_model(network("llama"), config))


def custom() -> CustomModel:
    model = network("gpt2")
    return CustomModel(
        model, embedding=model.transformer.wte, context=64, forward=lambda ids: model(ids).logits
    )


def in_a_loop(model: Any, url: str) -> Logger:
    with Logger(tokenizer=TOKENIZER, url=url, sweep=False, **INPUTS) as logger:
        logger.log(model, 1)
    return logger


def loss(outputs: Any, labels: torch.Tensor, **_: object) -> torch.Tensor:
    """Releases of transformers differ in which tokens their own loss averages over."""
    return torch.nn.functional.cross_entropy(outputs.logits[:, :-1].mT, labels[:, 1:])


def in_a_trainer(model: Any, url: str) -> Logger:
    ids = TOKENIZER(" ".join(TEXT))["input_ids"]
    callback = BiaslineCallback(url=url, sweep=False, **INPUTS)
    options: dict[str, Any] = {"optim": "sgd", "learning_rate": 0.1, "max_steps": 3}
    transformers.Trainer(
        model,
        transformers.TrainingArguments("out", use_cpu=True, report_to=[], **options),
        transformers.default_data_collator,
        [{"input_ids": ids, "labels": ids}] * 24,
        processing_class=TOKENIZER,
        compute_loss_func=loss,
        callbacks=[callback],
    ).train()
    assert callback.logger, "the callback did not start"
    return callback.logger


def from_the_server(logger: Logger, url: str) -> dict[str, float | None]:
    assert logger.run, "no checkpoint reached the server"
    with Client(url) as client:
        while (status := client.run(logger.run).status) != "finished":
            assert status not in ("failed", "cancelled"), status
            time.sleep(1)
        series = {name: client.series(logger.run, name).points for name in MEASURES}
    return {f"{name} at step {p.step}": p.value for name, points in series.items() for p in points}


def measured_here(make: Callable[[], Any]) -> dict[str, float | None] | str:
    """The numbers, or why this environment cannot give them."""
    try:
        report = measure(make(), TOKENIZER, inlp=1, erasers=True, **INPUTS)
    except InputError as error:
        return str(error)
    return {name: estimate.value for name, estimate in report.estimates.items()}


def main(url: str, result_file: str) -> None:
    torch.set_num_threads(1)
    loggers = {
        "a loop": in_a_loop(network("gpt2"), url),
        "a Trainer": in_a_trainer(network("gpt_neox"), url),
        "a Trainer with LoRA": in_a_trainer(with_lora(), url),
    }
    kinds = {kind: partial(network, kind) for kind in ("gpt2", "gpt_neox", "llama", "bert")}
    makers: dict[str, Callable[[], Any]] = {**kinds, "LoRA": with_lora, "CustomModel": custom}
    measured = {name: measured_here(make) for name, make in makers.items()}
    sent = {name: from_the_server(logger, url) for name, logger in loggers.items()}
    Path(result_file).write_text(json.dumps({"sent": sent, "measured": measured}))


if __name__ == "__main__":
    main(*sys.argv[1:])
