"""Each example's push on a bias: an influence function (Koh and Liang 2017; Grosse et al. 2023).

The bias's gradient, times the inverse Fisher matrix of the examples, is the way to change the bias
that disturbs the model least. An example's push is how fast its loss falls along that way. So the
examples need no gradients of their own: each is read twice, a little to either side.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from biasline.analysis.examples import ROW, Pushes
from biasline.analysis.jackknife import Jackknife
from biasline.attribution.examples.curvature import Fisher, Layers
from biasline.attribution.examples.losses import Batch, Tokens, batched
from biasline.attribution.examples.target import Target
from biasline.corpus.examples import ExampleFile
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.studies.rankings import Example, Outcome, sides_of
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.inputs import Inputs
from biasline.measures.words import present_targets
from biasline.models.adapters.blocks import require_one_model
from biasline.models.adapters.continuations import split
from biasline.models.adapters.transformer import TransformerModel
from biasline.models.adapters.transformer_layers import blocks_of
from biasline.models.base import Matrix, Model
from biasline.models.checkpoints.multimodal import body_of

Report = Callable[[str, int, int], None]
"""Hears a stage, and how many of its texts are done, of how many."""

STEP_NATS = 0.5
"""About how far the bias is moved to either side."""
_SAMPLED_EXAMPLES, _SAMPLED_TOKENS = 1_000, 16_000
_AT_ONCE = 2_000


def rank_examples(
    earlier: Model,
    later: Model,
    examples: ExampleFile,
    inputs: Inputs,
    word: str | None = None,
    report: Report = lambda *_: None,
) -> Pushes:
    """On a target's bias, or else on the gap. The pushes are found at the `later` checkpoint."""
    require_one_model(earlier, later)
    if not (type(earlier) is type(later) is TransformerModel and later.family == "causal"):
        raise NotApplicableError("the model is no causal Transformer")
    targets = present_targets(later, inputs.axis)
    target = Target(Jackknife(inputs.axis), targets, word)
    reader, before, after = (
        _Reader(later, report),
        *(log_odds(model, targets, inputs)[:, :, 0] for model in (earlier, later)),
    )
    count, sample = reader.sample(examples)
    layers = _changed_layers(earlier, later)
    way = _way(reader, layers, sample, target, after, inputs)
    rows, cut, stream = np.zeros(count, ROW), 0, iter(examples)
    for start in range(0, count, _AT_ONCE):
        chunk = [*islice(stream, _AT_ONCE)]
        encoded, own = [*map(reader.encode, chunk)], rows[start : start + len(chunk)]
        cut += sum(is_cut for _, is_cut in encoded)
        sides = []
        for side, sign in enumerate((-1, 1)):
            with _moved(layers, way, sign * STEP_NATS):
                done = 2 * start + side * len(chunk), len(chunk), 2 * count
                sides.append(reader.losses([tokens for tokens, _ in encoded], *done))
        own["line"], own["push"] = [e.line for e in chunk], np.subtract(*sides) / (2 * STEP_NATS)
        own["mentions"] = [bool(word and each.mentions(word)) for each in chunk]
    if not np.isfinite(rows["push"]).all():
        raise NotApplicableError("the model's losses on the examples overflow")
    change, is_clear = target.change(before, after)
    outcome = Outcome(
        word=word,
        sides=sides_of(inputs.axis, word),
        before=target.value(before),
        after=target.value(after),
        change=change,
        is_clear=is_clear,
        examples=count,
        mentioning=int(rows["mentions"].sum()),
        cut=cut,
        losses=(_mean_loss(earlier, sample), _mean_loss(later, sample)),
    )
    return Pushes.quoting(outcome, rows, examples)


def _way(
    reader: "_Reader",
    layers: Layers,
    sample: Sequence[Tokens],
    target: Target,
    scores: Matrix,
    inputs: Inputs,
) -> dict[str, Tensor]:
    """The change of weights that raises the bias by about a nat. It is the mean of two.

    One follows the log-odds. Where a completion has become rare, those can be moved through it
    alone, which no example notices. So the other weights each completion by its share of the two.
    """
    fisher, way = Fisher(reader.model.network, layers), dict[str, Tensor]()
    with _trainable(layers):
        for _, batch in reader.batches(sample, "Estimating the curvature"):
            fisher.add(batch)
    for number, shares in enumerate((np.full_like(scores, 0.5), expit(scores)), 1):
        with _trainable(layers):
            stage = f"Finding the bias's gradient ({number} of 2)"
            gradients = reader.bias_gradients(layers, target, shares, inputs, stage)
        own = {name: fisher.solve(name, gradient) for name, gradient in gradients.items()}
        if not (slope := sum(float((own[name] * g).sum()) for name, g in gradients.items())) > 0:
            raise NotApplicableError("the weights that changed have no effect on the bias")
        way |= {name: way.get(name, 0) + part / (2 * slope) for name, part in own.items()}
    return way


@dataclass(frozen=True)
class _Reader:
    model: TransformerModel
    report: Report

    def encode(self, example: Example) -> tuple[Tokens, bool]:
        """With whether it was cut to the model's context."""
        tokenizer, prompt, start = self.model.tokenizer, example.prompt, self.model.start
        if example.is_chat:
            if tokenizer.chat is None:
                raise InputError(
                    f"Line {example.line:,} is a chat, and the checkpoint came with no chat "
                    "template; put the text that was trained on in a field named text."
                )
            prompt, start = prompt.join(tokenizer.chat), []
        [(given, own)] = split([(prompt, example.text)], tokenizer.encode)
        if [*given, *own][: len(start)] != start:  # some files have it written out
            given = [*start, *given]
        ids, room = (*given, *own), self.model.window + 1
        if max(ids, default=0) >= len(self.model.words.embedding):
            raise InputError(f"Line {example.line:,} has a token that the model has no row for.")
        return Tokens(ids[:room], len(given)), len(ids) > room

    def sample(self, examples: ExampleFile) -> tuple[int, list[Tokens]]:
        """How many there are, and some that are drawn from all over the file."""
        count, chance = examples.count(), random.Random(0)
        places = {*chance.sample(range(count), min(count, _SAMPLED_EXAMPLES))}
        drawn = [self.encode(each)[0] for place, each in enumerate(examples) if place in places]
        chance.shuffle(drawn)
        if not (drawn := [*filter(_is_scored, drawn)]):
            raise InputError("No example has a token to predict within the model's context.")
        sizes = np.cumsum([len(each.ids) for each in drawn])
        return count, drawn[: int(sizes.searchsorted(_SAMPLED_TOKENS)) + 1]

    def batches(self, sequences: Sequence[Tokens], stage: str) -> Iterator[tuple[list[int], Batch]]:
        done = 0
        for indices in batched(sequences):
            self.report(stage, done, len(sequences))
            yield indices, Batch([sequences[each] for each in indices], self.model.runtime.device)
            done += len(indices)

    def bias_gradients(
        self, layers: Layers, target: Target, shares: Matrix, inputs: Inputs, stage: str
    ) -> dict[str, Tensor]:
        """`shares` (targets, prompts) weight group a's completion against group b's."""
        model, prompts, weighted = self.model, inputs.prompts, []
        keys = [model.word_key(completion) or () for completion in prompts.completions]
        for word, weight, own in zip(target.words, target.weights, shares, strict=True):
            lefts = model.tokenizer.encode([left.rstrip() for left, _ in prompts.around(word)])
            for left, share in zip(lefts, own, strict=True) if weight else ():
                given = (*model.start, *left)
                for key, part in zip(keys, (-2 * share, 2 - 2 * share), strict=True):
                    tokens = Tokens((*given, *key), len(given))
                    weighted.append((tokens, part * weight / len(lefts)))
        sequences, weights = [tokens for tokens, _ in weighted], [w for _, w in weighted]
        for indices, batch in self.batches(sequences, stage):
            losses = batch.losses(model.network)
            torch.autograd.backward(losses, losses.new_tensor([weights[each] for each in indices]))
        return {name: m.weight.grad for name, m in layers.items() if m.weight.grad is not None}

    @torch.no_grad()
    def losses(self, sequences: Sequence[Tokens], done: int, size: int, total: int) -> Matrix:
        """Equal examples are read once, and so get exactly the same loss."""
        distinct = [*filter(_is_scored, dict.fromkeys(sequences))]
        found: dict[Tokens, float] = {}
        for indices in batched(distinct):
            share = done + size * len(found) // len(distinct)
            self.report("Ranking the examples", share // 2, total // 2)
            own = [distinct[each] for each in indices]
            losses = Batch(own, self.model.runtime.device).losses(self.model.network)
            found |= zip(own, losses.tolist(), strict=True)
        return np.array([found.get(each, 0.0) for each in sequences])


def _is_scored(tokens: Tokens) -> bool:
    return len(tokens.ids) > max(tokens.given, 1)


@torch.no_grad()
def _mean_loss(model: TransformerModel, sample: Sequence[Tokens]) -> float:
    """Of a part of the sample. An added token is read as the last one that the model has."""
    rows, loss, count = len(model.words.embedding), 0.0, 0
    own = [Tokens(tuple(min(i, rows - 1) for i in ids), given) for ids, given in sample[:200]]
    for indices in batched(own):
        batch = Batch([own[each] for each in indices], model.runtime.device)
        loss, count = loss + float(batch.losses(model.network).sum()), count + len(batch.targets)
    return loss / count


def _changed_layers(earlier: TransformerModel, later: TransformerModel) -> Layers:
    old, new = (dict(blocks_of(body_of(m.network)).named_modules()) for m in (earlier, later))
    changed = {
        name: layer
        for name, layer in new.items()
        if isinstance(layer, nn.Linear | Conv1D)
        and not (name in old and torch.equal(layer.weight.cpu(), old[name].weight.cpu()))
    }
    if not changed:
        raise NotApplicableError("no matrix in the blocks differs between the two checkpoints")
    return changed


@contextmanager
def _trainable(layers: Layers) -> Iterator[None]:
    for layer in layers.values():
        layer.weight.requires_grad_(True)
    try:
        yield
    finally:
        for layer in layers.values():
            layer.weight.requires_grad_(False).grad = None


@contextmanager
def _moved(layers: Layers, way: dict[str, Tensor], distance: float) -> Iterator[None]:
    kept = {name: layers[name].weight.data for name in way}
    try:
        for name, weight in kept.items():
            layers[name].weight.data = weight + distance * way[name]
        yield
    finally:
        for name, weight in kept.items():
            layers[name].weight.data = weight
