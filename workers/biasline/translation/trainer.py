"""The translation model's training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from biasline.corpus.parallel.splitting import Bitext
from biasline.domain.errors import CorpusError, DivergedError
from biasline.domain.translation.languages import DIRECTIONS, arrow, languages_in, sides
from biasline.domain.translation.settings import TranslationSettings
from biasline.training.devices import has_native_bfloat16, settle_hardware
from biasline.translation.attention import Pass
from biasline.translation.batches import Encoded, Feed, pad
from biasline.translation.checkpoints import Header, TranslatorCheckpoint
from biasline.translation.network import MultilingualTransformer
from biasline.translation.tokenizer import PADDING, START, SentencePieceTokenizer, learn_pieces

_CLIP = 1.0
_LOSS_LIMIT = 10.0  # as a multiple of the loss of guessing uniformly


def checkpoint_steps(settings: TranslationSettings) -> list[int]:
    """From step 0 to the last, with gaps that widen evenly: scoring is too dear for log spacing."""
    shares = np.linspace(0, 1, settings.checkpoints) ** 2
    return sorted({math.ceil(round(share * settings.steps, 6)) for share in shares})


def rate_at(settings: TranslationSettings, step: int) -> float:
    """The rate that takes the model from `step` to `step + 1`."""
    if step < settings.warmup:
        return settings.learning_rate * (step + 1) / settings.warmup
    if settings.schedule == "inverse_sqrt":
        return settings.learning_rate * math.sqrt(max(1, settings.warmup) / (step + 1))
    left = (settings.steps - step) / max(1, settings.steps - settings.warmup)
    return settings.learning_rate * left


class Trainer:
    """Trains one seed, the directions in turn. Iterate over `run()` to get its checkpoints.

    A step's batch and random numbers come from the seed and the step alone. So a variant sees
    what its baseline sees, and a run resumed from `start` ends with the same weights.
    """

    def __init__(
        self,
        text: Bitext,
        settings: TranslationSettings,
        seed: int,
        start: TranslatorCheckpoint | None = None,
    ) -> None:
        settings = settle_hardware(settings)
        if settings.precision == "auto":
            precision = "bfloat16" if has_native_bfloat16(settings.device) else "float32"
            settings = settings.model_copy(update={"precision": precision})
        self.settings, self.seed, self.device = settings, seed, torch.device(settings.device)
        self.vocabularies: dict[str, SentencePieceTokenizer] = start.vocabularies if start else {}
        self.feeds = self._feeds(text)
        sizes = {language: len(pieces) for language, pieces in self.vocabularies.items()}
        self.network = MultilingualTransformer(settings, sizes, seed).to(self.device)
        self.optimiser = torch.optim.Adam(self._groups(), betas=(0.9, 0.98), fused=True)
        self.step, self.tokens, self.resumed = 0, 0, start is not None
        if start:
            self._restore(start)

    def epoch_at(self, step: int) -> float:
        """Batches seen, over the batches of all directions."""
        return step / sum(map(len, self.feeds.values()))

    def run(self, on_step: Callable[[int], None] | None = None) -> Iterator[TranslatorCheckpoint]:
        if not self.resumed:
            yield self._snapshot(None)
        for stop in [step for step in checkpoint_steps(self.settings) if step > self.step]:
            torch.set_num_threads(self.settings.threads or 1)
            losses = []
            while self.step < stop:
                losses.append(self._advance())
                if on_step:
                    on_step(self.step)
            yield self._snapshot(sum(losses) / len(losses))

    def _feeds(self, text: Bitext) -> dict[str, Feed]:
        settings, encoded, feeds = self.settings, {}, {}
        for language in languages_in(settings.directions):
            sentences = text.sentences(language)
            if language not in self.vocabularies:
                self.vocabularies[language] = learn_pieces(sentences, settings.pieces)
            encoded[language] = Encoded.of(sentences, self.vocabularies[language])
        for direction in settings.directions:
            source, target = (encoded[language] for language in sides(direction))
            sizes = settings.batch_tokens, settings.max_length
            entropy = self.seed, DIRECTIONS.index(direction)
            feed = feeds[direction] = Feed(source, target, text.pairs(direction), *sizes, entropy)
            if not len(feed):
                fix = "raise max_length" if feed.too_long else "their files share no English"
                raise CorpusError(f"There is no pair to train {arrow(direction)} on; {fix}.")
        return feeds

    def _groups(self) -> list[dict[str, Any]]:
        """Adam moves each of w's many entries by the whole rate, and mostly the same way, which
        drives tanh flat within a few steps. So w learns at the rate over the pool size."""
        shares = defaultdict(list)
        for name, parameter in self.network.named_parameters():
            is_w = name.endswith(".temperature.weight")
            shares[1 / len(parameter) if is_w else 1.0].append(parameter)
        return [{"params": members, "share": share} for share, members in shares.items()]

    def _advance(self) -> float:
        """One step of Adam on one direction; returns its loss."""
        settings, network = self.settings, self.network
        turn, place = divmod(self.step, len(settings.directions))
        source, target = sides(settings.directions[place])
        sources, targets = self.feeds[settings.directions[place]].batch(turn)
        pieces, lengths = pad(sources, self.device)
        written = pad([[START, *row] for row in targets], self.device)[0]
        real = written[:, 1:] != PADDING
        if settings.dropout:
            entropy = np.random.SeedSequence([self.seed, self.step]).generate_state(1)
            torch.manual_seed(int(entropy[0]))

        with torch.autocast(self.device.type, torch.bfloat16, settings.precision == "bfloat16"):
            shared = Pass(lengths)
            network.encode(source, pieces, shared)
            states = network.decode(target, written[:, :-1], shared)
            logits = network.logits(target, states[real])
        loss = functional.cross_entropy(
            logits.float(), written[:, 1:][real], label_smoothing=settings.label_smoothing
        )
        self.optimiser.zero_grad()  # to None, so that Adam leaves the other languages alone
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(network.parameters(), _CLIP).item()
        value = loss.item() if math.isfinite(norm) else math.nan
        if not value < _LOSS_LIMIT * math.log(logits.shape[-1]):
            raise DivergedError(
                f"The loss diverged at step {self.step + 1:,} (it is {value:.3g}); lower "
                f"learning_rate from {settings.learning_rate:g}."
            )
        for group in self.optimiser.param_groups:
            group["lr"] = group["share"] * rate_at(settings, self.step)
        self.optimiser.step()
        self.step, self.tokens = self.step + 1, self.tokens + len(logits)
        return value

    def _snapshot(self, train_loss: float | None) -> TranslatorCheckpoint:
        header = Header(
            settings=self.settings,
            seed=self.seed,
            step=self.step,
            tokens=self.tokens,
            epoch=self.epoch_at(self.step),
            learning_rate=rate_at(self.settings, self.step),
            train_loss=train_loss,
        )
        weights = {k: v.to("cpu", copy=True) for k, v in self.network.state_dict().items()}
        moments = {
            f"{name}/{moment}": tensor.to("cpu", copy=True)
            for name, parameter in self.network.named_parameters()
            for moment, tensor in self.optimiser.state.get(parameter, {}).items()
        }
        return TranslatorCheckpoint(header, weights, self.vocabularies, moments)

    def _restore(self, start: TranslatorCheckpoint) -> None:
        self.network.load_state_dict(start.weights)
        parameters = dict(self.network.named_parameters())
        for key, tensor in start.optimiser.items():
            name, _, moment = key.partition("/")
            self.optimiser.state[parameters[name]][moment] = tensor.to(self.device, copy=True)
        self.step, self.tokens = start.header.step, start.header.tokens
