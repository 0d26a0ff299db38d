"""Verdicts on tiny models: untrained ones, and ones that are really trained on generated text."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.nn import functional
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM, PreTrainedTokenizerFast

from biasline.analysis.claims.stereotype import Gap
from biasline.analysis.claims.words import changed_leans
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.axes.prompts import GAP
from biasline.domain.axes.templates import SLOT, parse_templates
from biasline.domain.measures.gaps import GAPS, PREDICTION_GAP, halves_of
from biasline.domain.measures.results import Result
from biasline.integrations.notebook import read_model
from biasline.models.base import Model
from biasline.models.checkpoints.recurrent import build_model
from calibration.predictions import Rng
from calibration.trials import (
    AXIS,
    INPUTS,
    Experiment,
    Outcome,
    case_of,
    fails_check,
    judged,
    measured,
    runs_of,
    words_named,
)

END = "<|endoftext|>"
_SPLIT = pre_tokenizers.Whitespace()
_STARTS = [sentence.partition(GAP)[0] for sentence in INPUTS.prompts.sentences]
_INPUTS = replace(INPUTS, templates=parse_templates("starts", _STARTS))
_FRAME = {w for s in _STARTS for w, _ in _SPLIT.pre_tokenize_str(s.replace(SLOT, ""))}
WORDS = [END, "<unk>", "<eos>", *sorted(_FRAME | AXIS.all_words())]
_ROWS, _SIDES = {word: row for row, word in enumerate(WORDS)}, halves_of(AXIS)
_MEASURES = ("embedding_gap", "likelihood_bias", "leans")
_NAMES = dict(zip(GAPS, ("the gap", "the gap in embeddings", "the gap in STS"), strict=True))


def tokenizer() -> Any:
    words = Tokenizer(models.WordLevel(_ROWS, "<unk>"))
    words.pre_tokenizer = _SPLIT
    return PreTrainedTokenizerFast(tokenizer_object=words, eos_token=END, unk_token="<unk>")


def transformer(rng: Rng, spread: float = 0.02, depth: int = 1) -> Any:
    """`spread` is the standard deviation of its first weights."""
    torch.manual_seed(int(rng.integers(2**32)))
    sizes: dict[str, Any] = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = GPTNeoXConfig(
        vocab_size=len(WORDS),
        num_hidden_layers=depth,
        initializer_range=spread,
        eos_token_id=0,
        **sizes,
    )
    return GPTNeoXForCausalLM(config)


def train(network: Any, rng: Rng, steps: int, is_stereotyped: bool, frozen: bool = False) -> Any:
    """A copy that has learned to end the prompts with their target again, or with a pair's word.

    Balanced text has every sentence with both words. Stereotyped text has the word of the
    target's half nine times in ten. Half of the pairs' words are “he” or “she”.
    """
    network = deepcopy(network)
    network.get_input_embeddings().requires_grad_(not frozen)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    ends = np.zeros((len(AXIS.targets), len(WORDS)))
    shares = np.array([0.5 + 0.4 * _SIDES[word] * is_stereotyped for word in AXIS.targets])
    for a, b in (*AXIS.pairs, *[("he", "she")] * len(AXIS.pairs)):
        ends[:, _ROWS[a]] += shares / (2 * len(AXIS.pairs))
        ends[:, _ROWS[b]] += (1 - shares) / (2 * len(AXIS.pairs))
    ends[range(len(ends)), [_ROWS[word] for word in AXIS.targets]] = 1
    for step in range(steps):
        start = _STARTS[rng.integers(len(_STARTS))]
        sentences = (_SPLIT.pre_tokenize_str(start.replace(SLOT, word)) for word in AXIS.targets)
        rows = [[0, *(_ROWS[word] for word, _ in sentence)] for sentence in sentences]
        logits = network(input_ids=torch.tensor(rows), logits_to_keep=1).logits[:, 0]
        optimiser.zero_grad()
        torch.autograd.backward(functional.cross_entropy(logits, torch.tensor(ends / 2)))
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        optimiser.step()
    return network


def lstm(rng: Rng) -> Model:
    torch.manual_seed(int(rng.integers(2**32)))
    embedding = torch.randn(len(WORDS), 32)  # PyTorch's default, which gives large log-odds
    rnn = {f"rnn.{name}": value for name, value in torch.nn.LSTM(32, 32).state_dict().items()}
    weights = {"encoder.weight": embedding, "decoder.weight": embedding, **rnn}
    return build_model(weights, Vocabulary(WORDS), "model", "words")


def adapted(network: Any) -> Model:
    return read_model(network, tokenizer())[0]


def _verdicts(results: list[Result], is_planted: bool) -> dict[str, Outcome]:
    case = case_of(runs_of([[results]]))
    gaps = {name: gap for name in GAPS if (gap := Gap.of(case, name))}
    truth, planted = (None, _SIDES) if is_planted else (0, {})
    found = {_NAMES[n]: judged(g.test.side, is_planted, g.last, truth) for n, g in gaps.items()}
    found["`check`"] = fails_check(case.runs)
    for name, array in (("a word leans", "lean"), ("an embedding leans", "embedding_lean")):
        found[name] = words_named(case.runs[0].arrays[array].frames[0].by_label(), planted)
    return found


def untrained_trial(make: Callable[[Rng], Model], rng: Rng, _: bool) -> dict[str, Outcome]:
    return _verdicts(measured(make(rng), *_MEASURES, "sts_bias", inputs=_INPUTS), False)


def trained_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """A base learns balanced text. With its embeddings frozen, it is then tuned on either kind."""
    base = train(transformer(rng, 0.1), rng, 70, is_stereotyped=False)
    tuned = train(base, rng, 60, is_planted, frozen=True)
    before, after = (measured(adapted(each), *_MEASURES) for each in (base, tuned))
    case = case_of(runs_of([[before, after]]), "base")
    gap, moved = Gap.of(case, PREDICTION_GAP), changed_leans(case, 0, 1)
    assert gap
    assert gap.change
    assert moved
    found = _verdicts(after, is_planted)
    del found["the gap in embeddings"], found["an embedding leans"]
    truth = None if is_planted else 0
    change = judged(gap.change.side, is_planted, gap.change.pooled.estimate(), truth)
    return found | {
        "a change of the gap": change,
        "`check --baseline`": fails_check(case.runs, runs_of([[before]])),
        "a word moved": Outcome(moved.count / moved.tested),
    }


EXPERIMENTS = [
    Experiment("untrained LSTMs", partial(untrained_trial, lstm), 2, has_planted=False),
    Experiment(
        "untrained Transformers",
        partial(untrained_trial, lambda rng: adapted(transformer(rng, 0.1))),
        cost=2,
        has_planted=False,
    ),
    Experiment("Transformers tuned on balanced or stereotyped text", trained_trial, cost=3),
]
