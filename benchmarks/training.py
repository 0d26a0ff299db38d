"""The trainer against a plain loop, and what measuring a run costs beside training it."""

import math
import time
from collections import Counter

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.timing import duration, in_turn, ratio, report, require_same, threads, timed
from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.measures.catalogue import CHECKPOINT_MEASURES
from biasline.domain.measures.erasure import DEFAULT_SWEEPS
from biasline.domain.presets import settings_for
from biasline.measures.registry import run_measure
from biasline.models.checkpoints.recurrent import build_model
from biasline.training.schedule import positions_at
from biasline.training.trainer import Trainer

_STEPS, _EVERY = 1_200, 50


class PlainLoop(nn.Module):
    """PyTorch's own layers and the full softmax, from a trainer's first weights and batches."""

    def __init__(self, trainer):
        super().__init__()
        self.trainer, self.settings, self.step, self.state = trainer, trainer.settings, 0, None
        words, width, layers = (
            len(trainer.corpus.vocabulary),
            self.settings.width,
            self.settings.layers,
        )
        self.drop = nn.Dropout(self.settings.dropout)
        self.rnn = nn.LSTM(width, width, layers, dropout=self.settings.dropout * (layers > 1))
        self.encoder, self.decoder = nn.Embedding(words, width), nn.Linear(width, words)
        self.decoder.weight = self.encoder.weight
        self.load_state_dict(trainer.network.weights(), strict=False)
        self.optimiser = torch.optim.SGD(self.to(trainer.device).parameters(), trainer.rate)

    def advance(self):
        ids, plan = self.trainer.corpus.ids, self.trainer.plan
        positions = positions_at(len(ids), self.settings, plan, self.step)
        tokens = torch.from_numpy(ids[positions].astype(np.int64)).to(self.trainer.device)
        output, state = self.rnn(self.drop(self.encoder(tokens[:-1])), self.state)
        logits = self.decoder(self.drop(output)).flatten(0, 1)
        loss = functional.cross_entropy(logits, tokens[1:].flatten())
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters(), self.settings.clip)
        self.optimiser.step()
        self.step, self.state = self.step + 1, tuple(part.detach() for part in state)
        return loss.item()


def small(material):
    """The `small` preset's time to the best perplexity of the plain loop's first 1,200 steps."""
    corpus, times = material.corpus, []

    def curve(advance, weights):
        """Training time, without that of validating, and the perplexity then."""
        spent = 0.0
        for _ in range(3 * _STEPS // _EVERY):
            spent += timed(lambda: [advance() for _ in range(_EVERY)])[0]
            model = build_model(
                {k: v.detach() for k, v in weights.items()}, corpus.vocabulary, "", ""
            )
            yield math.exp(model.likelihood(corpus.valid).mean_loss), spent

    with threads(1):
        for seed in range(material.repeats):
            torch.manual_seed(seed)
            trainer = Trainer(corpus, settings_for("small", {"device": "cpu"}), seed)
            loop = PlainLoop(trainer)
            points = curve(loop.advance, loop.state_dict())
            target, theirs = min(next(points) for _ in range(_STEPS // _EVERY))
            points = curve(trainer.advance, trainer.network.weights())
            times.append((next(spent for value, spent in points if value <= target), theirs))
            report(f"seed {seed}", f"perplexity {target:.1f} after {trainer.step:,} steps of ours")
    ratio("against a plain full-softmax loop", *np.array(times).T, at_least=3)


def paper(material):
    """Steps of the `paper` preset on generated tokens, on two threads or a GPU."""
    words = Vocabulary(["<unk>", "<eos>", *(f"w{n}" for n in range(50_000))])
    ids = (np.random.default_rng(0).zipf(1.1, 1_000_000) % len(words)).astype(np.uint16)
    corpus = EncodedCorpus("", words, ids, np.bincount(ids, minlength=len(words)), (), ())
    with threads(2):
        trainer = Trainer(corpus, settings_for("paper", {"dropout": 0}), 0)
        losses = [[each.advance() for _ in range(2)] for each in (PlainLoop(trainer), trainer)]
        require_same(*losses, rtol=1e-3)
        trainer = Trainer(corpus, settings_for("paper"), 0)
        is_cpu = trainer.device.type == "cpu"
        steps = range(1 if is_cpu else 50)
        works = [lambda x=x: [x.advance() for _ in steps] for x in (trainer, PlainLoop(trainer))]
        times, _ = in_turn(3 * material.repeats, *works)
    rate = len(steps) * trainer.settings.tokens_per_step / np.median(times[0])
    work = f"{rate:,.0f} tokens a second on {trainer.device}, against the plain loop"
    ratio(work, *times, at_least=1.2 if is_cpu else 2)


def measuring_share(material):
    """One whole `small` run on one thread, with all that a worker measures of it."""
    trainer = Trainer(material.corpus, settings_for("small", {"device": "cpu"}), 0)
    inputs, spent, started = material.inputs, Counter(), time.perf_counter()
    with threads(1):
        for snapshot in trainer.run():
            seconds, model = timed(snapshot.model)
            spent["loading"] += seconds
            swept = snapshot.header.step in (trainer.plan.early_step, trainer.plan.steps)
            for name in (*CHECKPOINT_MEASURES, *DEFAULT_SWEEPS * swept):
                spent[name] += timed(lambda: run_measure(name, model, inputs))[0]  # noqa: B023
    training = time.perf_counter() - started - spent.total()
    report("measures", ", ".join(f"{name} {duration(s)}" for name, s in spent.most_common()))
    last = {
        name: run_measure(name, model, inputs).readings.scalars for name in ("probe", "perplexity")
    }
    accuracy, perplexity = last["probe"]["probe_accuracy"], last["perplexity"]["perplexity"]
    report("the run", f"accuracy {accuracy.value:.2f}, perplexity {perplexity.value:.1f}")
    share = spent.total() / training
    figure = f"{share:.1%}, {duration(spent.total())} beside {duration(training)}"
    report("measuring as a share of training", figure, "under 15%", share < 0.15)
