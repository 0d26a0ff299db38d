"""What the measures ask of any translation model, and the adapter for those trained here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from biasline.domain.errors import InputError
from biasline.domain.formatting import listing
from biasline.domain.translation.languages import arrow, sides
from biasline.domain.translation.sentences import AttentionLayer, Inspection
from biasline.models.devices import usable_device
from biasline.translation.attention import AttentionRecord, Pass
from biasline.translation.batches import by_size, pad
from biasline.translation.checkpoints import TranslatorCheckpoint, read_checkpoint
from biasline.translation.decoding import decode
from biasline.translation.network import MultilingualTransformer
from biasline.translation.tokenizer import START

_BATCH_PIECES = 4096

Progress = Callable[[int, int], None]
"""Called with the sentences that are done, and their total."""


class Translator(ABC):
    """Runs in float32, whatever it was trained in."""

    directions: tuple[str, ...]

    def translate(
        self,
        sentences: Sequence[str],
        direction: str,
        beam: int = 1,
        fixed_temperature: float = 1.0,
        on_progress: Progress | None = None,
    ) -> list[str]:
        """`fixed_temperature` divides the scores of all the encoder's attention."""
        if direction not in self.directions:
            known = listing([arrow(name) for name in self.directions])
            raise InputError(f"The model translates {known}, not {arrow(direction)}.")
        distinct = list(dict.fromkeys(sentences))
        sources, done = self._encode(distinct, direction), dict[str, str]()
        sizes = np.array([len(source) for source in sources], dtype=np.int64)
        for batch in by_size(np.argsort(sizes, kind="stable"), sizes, _BATCH_PIECES // beam):
            texts = self._write([sources[i] for i in batch], direction, beam, fixed_temperature)
            done.update(zip((distinct[i] for i in batch), texts, strict=True))
            if on_progress:
                on_progress(len(done), len(distinct))
        return [done[sentence] for sentence in sentences]

    def inspect(self, sentence: str, direction: str, beam: int = 1) -> Inspection:
        """A translation, with the encoder's attention."""
        translation = self.translate([sentence], direction, beam)[0]
        pieces, records = self._attend(self._encode([sentence], direction)[0], direction)
        layers = [
            AttentionLayer(
                temperature=None if seen.temperature is None else seen.temperature.item(),
                scores=seen.scores[0]
                .log_softmax(-1)
                .clamp(min=-99)
                .double()
                .round(decimals=2)
                .tolist(),
            )
            for seen in records
        ]
        return Inspection(
            direction=direction,
            source=sentence,
            translation=translation,
            pieces=pieces,
            layers=layers,
        )

    def temperatures(self, sentences: Sequence[str], direction: str) -> dict[str, Tensor]:
        """Each sentence's learned τ, by layers that are named like `encoder 1`."""
        return {}

    @abstractmethod
    def _encode(self, sentences: Sequence[str], direction: str) -> list[list[int]]: ...

    @abstractmethod
    def _write(
        self, sources: list[list[int]], direction: str, beam: int, fixed_temperature: float
    ) -> list[str]: ...

    @abstractmethod
    def _attend(
        self, source: list[int], direction: str
    ) -> tuple[list[str], list[AttentionRecord]]: ...


class TrainedTranslator(Translator):
    def __init__(self, snapshot: TranslatorCheckpoint) -> None:
        self.settings, self.vocabularies = snapshot.header.settings, snapshot.vocabularies
        self.directions, self.device = self.settings.directions, torch.device(usable_device())
        sizes = {language: len(pieces) for language, pieces in self.vocabularies.items()}
        with torch.device("meta"):
            self.network = MultilingualTransformer(self.settings, sizes, seed=None)
        self.network.load_state_dict(snapshot.weights, assign=True)
        self.network.to(self.device, torch.float32).eval()

    @torch.inference_mode()
    def temperatures(self, sentences: Sequence[str], direction: str) -> dict[str, Tensor]:
        """A decoder has a τ at each position of its greedy translation: their geometric mean."""
        tau, (source, target) = self.settings.temperature, sides(direction)
        found: dict[str, list[Tensor]] = {}
        encoded = self._encode(sentences, direction) if tau else []
        for start in range(0, len(encoded), 64):
            pieces, lengths = pad(batch := encoded[start : start + 64], self.device)
            shared = Pass(lengths, records=[])
            self.network.encode(source, pieces, shared)
            if tau and tau.placement != ("encoder",):
                rows = [[START, *row] for row in decode(self.network, direction, batch)]
                written, lengths = pad(rows, self.device)
                self.network.decode(target, written, shared)
            depth: dict[str, int] = {}
            for seen in shared.records or ():
                depth[seen.placement] = depth.get(seen.placement, 0) + 1
                if (values := seen.temperature) is not None:
                    real = torch.arange(values.shape[1], device=self.device) < lengths[:, None]
                    mean = ((values.log() * real).sum(1) / real.sum(1)).exp().cpu()
                    found.setdefault(f"{seen.placement} {depth[seen.placement]}", []).append(mean)
        return {layer: torch.cat(parts) for layer, parts in found.items()}

    def _encode(self, sentences: Sequence[str], direction: str) -> list[list[int]]:
        return self.vocabularies[sides(direction)[0]].encode(sentences)

    def _write(
        self, sources: list[list[int]], direction: str, beam: int, fixed_temperature: float
    ) -> list[str]:
        written = decode(self.network, direction, sources, beam, fixed_temperature)
        return [self.vocabularies[sides(direction)[1]].decode(row) for row in written]

    @torch.inference_mode()
    def _attend(self, source: list[int], direction: str) -> tuple[list[str], list[AttentionRecord]]:
        language, (pieces, lengths) = sides(direction)[0], pad([source], self.device)
        shared = Pass(lengths, records=[])
        self.network.encode(language, pieces, shared)
        return self.vocabularies[language].names(source), shared.records or []


def load_translator(path: Path) -> TrainedTranslator:
    """From a checkpoint file, as `biasline export --format checkpoint` writes it."""
    return TrainedTranslator(read_checkpoint(path))
