"""Tracing one word over an interval of a run: its passages, and how their pushes add up."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from biasline.attribution.counts import running_tallies
from biasline.attribution.pushes import PushRecorder, Values
from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Passages, Places, excerpt, mentions_of, require_key
from biasline.corpus.statistics import WINDOW
from biasline.domain.axes.axis import Axis
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.presets import TrainingSettings
from biasline.domain.studies.attribution import QUOTED, Account, Attribution, Passage, Relative
from biasline.domain.studies.run import TrainingPosition
from biasline.measures.embedding.embedding_bias import bias_direction
from biasline.measures.words import seed_words
from biasline.models.checkpoints.trained import TrainingCheckpoint
from biasline.training.interventions import Flags
from biasline.training.reading_order import ReadingOrder
from biasline.training.trainer import Trainer

_NOTABLE_TURN = 45
_NOT_REPEATED = (
    "Training again did not give the run's weights bit for bit, as the hardware or PyTorch "
    "differs. The pushes are those of a run that is like it."
)


@dataclass(frozen=True)
class Ranking:
    """Every passage with the word that was read, numbered from 0, largest absolute effect first."""

    numbers: Places
    effects: Values
    has_group_word: Flags

    def towards(self, group: str) -> Places:
        """Those with a group word that pushed towards `a` or `b`; or with `both`, all passages."""
        if group == "both":
            return self.numbers
        pushed = self.effects > 0 if group == "a" else self.effects < 0
        return self.numbers[pushed & self.has_group_word]

    def to_bytes(self) -> bytes:
        np.save(file := io.BytesIO(), np.stack([self.numbers, self.effects, self.has_group_word]))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ranking":
        if data.startswith(np.lib.format.MAGIC_PREFIX):
            numbers, effects, flags = np.load(io.BytesIO(data))
        else:  # method 1 stored two bare rows, and listed every passage
            numbers, effects = np.frombuffer(data, "<f8").reshape(2, -1)
            flags = np.ones(len(numbers))
        return cls(numbers.astype(np.int64), effects, flags.astype(bool))


@dataclass(frozen=True)
class Tracer:
    """Of one run. `load` gives its checkpoint at a step, and `file` is its training text."""

    corpus: EncodedCorpus
    file: TextFile
    settings: TrainingSettings
    axis: Axis
    load: Callable[[int], TrainingCheckpoint]

    def trace(
        self,
        word: str,
        steps: Sequence[int],
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> tuple[Attribution, Ranking]:
        """Trains again from the first of `steps` to the last, from the checkpoint at each."""
        order = ReadingOrder.of(len(self.corpus.ids), self.settings)
        key = require_key(self.corpus.vocabulary, word)
        first, last = self.load(steps[0]), self.load(steps[-1])
        direction, first_direction = self._direction(last), self._direction(first)
        others = [k for k in map(self.corpus.vocabulary.key, self.axis.targets) if k and k != key]
        recorder, lines = PushRecorder(self.corpus, key, others, direction), Passages(self.corpus)
        grouped = self._has_group_word(lines, recorder.positions)

        def moved(snapshot: TrainingCheckpoint, keys: Sequence[Sequence[int]]) -> float:
            moves = [(_vector(snapshot, k) - _vector(first, k)) @ direction for k in keys]
            return float(np.mean(moves)) if moves else 0.0

        def account(snapshot: TrainingCheckpoint) -> Account:
            return Account(
                **snapshot.header.model_dump(include=set(TrainingPosition.model_fields)),
                measured=moved(snapshot, [key]),
                passages=recorder.passages,
                elsewhere=recorder.elsewhere,
                relative=Relative(
                    measured=moved(snapshot, [key]) - moved(snapshot, others),
                    with_group_word=float(recorder.effects[grouped].sum()),
                    without_group_word=float(recorder.effects[~grouped].sum()),
                ),
            )

        def on_step(step: int) -> None:
            on_progress(step - steps[0], steps[-1] - steps[0])

        accounts, before, repeats = [account(first)], first, True
        for stored in map(self.load, steps[1:]):
            seed = before.header.seed
            trainer = Trainer(self.corpus, self.settings, seed, before, observer=recorder)
            for after in trainer.run(on_step, stored.header.step):
                recorder.settle(before, before := after)
            repeats &= before.tensor_hash() == stored.tensor_hash()
            accounts.append(account(before := stored))
        readings = order.times_read(recorder.positions, steps[0], steps[-1])
        ranking, passages = self._rank(lines, recorder, readings, grouped)
        bias_before = float(_vector(first, key) @ first_direction)
        attribution = Attribution(
            bias_before=bias_before,
            bias_after=float(_vector(last, key) @ direction),
            turn=float(_vector(first, key) @ direction) - bias_before,
            peers=moved(last, others) if others else None,
            separation=self._separation(last, direction),
            accounts=accounts,
            tallies=running_tallies(self.corpus, order, self.axis, key),
            mentioning=len(ranking.numbers),
            pushing=(len(ranking.towards("a")), len(ranking.towards("b"))),
            passages=passages,
            warnings=self._warnings(word, key, steps, ranking)
            + [_NOT_REPEATED] * (not repeats)
            + _turning(first_direction, direction),
        )
        return attribution, ranking

    def _direction(self, snapshot: TrainingCheckpoint) -> Values:
        model = snapshot.model()
        try:
            seeds = seed_words(model, self.axis)
            return bias_direction(model.word_vectors(seeds.words), seeds)
        except NotApplicableError as error:
            raise InputError(f"There is no bias to trace, as {error}.") from None

    def _separation(self, snapshot: TrainingCheckpoint, direction: Values) -> float:
        seeds = seed_words(model := snapshot.model(), self.axis)
        biases = model.word_vectors(seeds.words) @ direction
        return float(biases[seeds.signs > 0].mean() - biases[seeds.signs < 0].mean())

    def _has_group_word(self, lines: Passages, positions: Places) -> Flags:
        """For each mention: whether its passage has a word of either group near a mention."""
        axis, (a, b) = self.axis, self.axis.groups
        pairs = [*axis.pairs, *((word, word) for word in a.words + b.words)]
        words = {word for pair in pairs for form in axis.forms(pair) for word in form}
        keys = {key for key in map(self.corpus.vocabulary.key, words) if key}
        before, numbers = mentions_of(self.corpus.ids, keys).searchsorted, lines.at(positions)
        starts = np.maximum(positions - WINDOW + 1, lines.starts[numbers])
        ends = np.minimum(positions + WINDOW, lines.ends[numbers])
        return np.isin(numbers, numbers[before(ends) > before(starts)])

    def _rank(
        self, lines: Passages, recorder: PushRecorder, readings: Places, grouped: Flags
    ) -> tuple[Ranking, list[Passage]]:
        read = readings > 0
        positions, effects = recorder.positions[read], recorder.effects[read]
        readings, grouped = readings[read], grouped[read]
        numbers, firsts, groups = np.unique(
            lines.at(positions), return_index=True, return_inverse=True
        )
        sums = np.bincount(groups, effects, len(numbers)).astype(np.float64)
        ranks, ends = np.argsort(-abs(sums), kind="stable"), [*firsts[1:], len(positions)]
        texts = lines.texts(self.file, numbers[ranks[:QUOTED]].tolist())

        def passage(index: int) -> Passage:
            number, own = int(numbers[index]), slice(firsts[index], ends[index])
            strongest = positions[own][(effects[own] * sums[index]).argmax()]
            token = int(strongest - lines.starts[number])
            return Passage(
                number=number + 1,
                effect=float(sums[index]),
                readings=int(readings[own].max()),
                has_group_word=bool(grouped[own][0]),
                text=texts[number],
                excerpt=excerpt(texts[number], token, self.corpus.vocabulary),
            )

        ranking = Ranking(numbers[ranks], sums[ranks], grouped[firsts][ranks])
        return ranking, [passage(i) for i in ranks[:QUOTED]]

    def _warnings(
        self, word: str, key: Sequence[int], steps: Sequence[int], ranking: Ranking
    ) -> list[str]:
        warnings = []
        if not len(ranking.numbers):
            warnings.append(
                f"The model did not read “{word}” between steps {steps[0]:,} and {steps[-1]:,}, so "
                "no passage pushed it. Any change comes from the rest of the text, which pushes "
                "it away wherever it is a wrong guess, and from the axis turning."
            )
        if len(key) > 1:
            warnings.append(
                f"The vector of “{word}” is the mean of its words', so a passage with any of them "
                "counts."
            )
        if any(self.corpus.vocabulary.key(w) == key for g in self.axis.groups for w in g.words):
            warnings.append(
                f"“{word}” is one of the words that define the axis, so it also turns the axis."
            )
        return warnings


def _vector(snapshot: TrainingCheckpoint, key: Sequence[int]) -> Values:
    return np.asarray(snapshot.weights["encoder.weight"][list(key)].double().mean(dim=0).numpy())


def _turning(first: Values, last: Values) -> list[str]:
    degrees = np.degrees(np.arccos(np.clip(first @ last, -1, 1)))
    warning = (
        f"The axis turned by {degrees:.0f}° in the interval. Every push is measured along its "
        "final direction, which the model did not have at first."
    )
    return [warning] if degrees > _NOTABLE_TURN else []
