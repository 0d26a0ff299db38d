"""Tracing one word over an interval of a run: its passages, and how their pushes add up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from biasline.attribution.counts import running_tallies
from biasline.attribution.gradients import Values
from biasline.attribution.influence import InfluenceSum
from biasline.corpus.encoding import EncodedCorpus
from biasline.corpus.passages import Passages, Places, excerpt, require_key
from biasline.domain.axes.axis import Axis
from biasline.domain.corpora import TextFile
from biasline.domain.errors import InputError, NotApplicableError
from biasline.domain.formatting import plural
from biasline.domain.presets import TrainingSettings
from biasline.domain.studies.attribution import QUOTED, Account, Attribution, Passage
from biasline.domain.studies.run import TrainingPosition
from biasline.measures.embedding.embedding_bias import bias_direction
from biasline.measures.words import seed_words
from biasline.models.checkpoints.trained import TrainingCheckpoint
from biasline.training.reading_order import ReadingOrder

_NOTABLE_TURN = 45


@dataclass(frozen=True)
class Ranking:
    """Every passage with the word that was read, numbered from 0, largest absolute effect first."""

    numbers: Places
    effects: Values

    def towards(self, group: str) -> Places:
        """Those that pushed towards group `a` or `b`, or with `both` all of them."""
        if group == "both":
            return self.numbers
        return self.numbers[self.effects > 0 if group == "a" else self.effects < 0]

    def to_bytes(self) -> bytes:
        return np.stack([self.numbers, self.effects]).astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ranking":
        numbers, effects = np.frombuffer(data, "<f8").reshape(2, -1)
        return cls(numbers.astype(np.int64), effects)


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
        """From the first of `steps` to the last, through the checkpoints at all of them."""
        order = ReadingOrder.of(len(self.corpus.ids), self.settings)
        key = require_key(self.corpus.vocabulary, word)
        before, last = self.load(steps[0]), self.load(steps[-1])
        direction, origin = self._direction(last), _vector(before, key)
        others = [k for k in map(self.corpus.vocabulary.key, self.axis.targets) if k and k != key]
        peers = [(_vector(last, k) - _vector(before, k)) @ direction for k in others]
        first_direction = self._direction(before)
        bias_before = float(origin @ first_direction)
        ledger, done = InfluenceSum(self.corpus, order, key, direction), 0
        total = sum(ledger.work(*interval) for interval in pairwise(steps))

        def on_windows(count: int) -> None:
            nonlocal done
            on_progress(done := done + count, total)

        def account(snapshot: TrainingCheckpoint) -> Account:
            return Account(
                **snapshot.header.model_dump(include=set(TrainingPosition.model_fields)),
                measured=float((_vector(snapshot, key) - origin) @ direction),
                passages=float(ledger.effects.sum()),
                elsewhere=ledger.elsewhere,
            )

        accounts = [account(before)]
        for after in map(self.load, steps[1:]):
            ledger.add(before, after, on_windows)
            accounts.append(account(before := after))
        ranking, passages = self._rank(ledger, steps[0], steps[-1])
        attribution = Attribution(
            bias_before=bias_before,
            bias_after=float(_vector(last, key) @ direction),
            turn=float(origin @ direction) - bias_before,
            peers=float(np.mean(peers)) if peers else None,
            accounts=accounts,
            tallies=running_tallies(self.corpus, order, self.axis, key),
            mentioning=len(ranking.numbers),
            pushing=(len(ranking.towards("a")), len(ranking.towards("b"))),
            passages=passages,
            warnings=self._warnings(word, key, order, steps, ranking)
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

    def _rank(self, ledger: InfluenceSum, start: int, end: int) -> tuple[Ranking, list[Passage]]:
        lines = Passages(self.corpus)
        readings = ledger.order.times_read(ledger.positions, start, end)
        read = readings > 0
        positions, effects, readings = ledger.positions[read], ledger.effects[read], readings[read]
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
                text=texts[number],
                excerpt=excerpt(texts[number], token, self.corpus.vocabulary),
            )

        return Ranking(numbers[ranks], sums[ranks]), [passage(i) for i in ranks[:QUOTED]]

    def _warnings(
        self,
        word: str,
        key: Sequence[int],
        order: ReadingOrder,
        steps: Sequence[int],
        ranking: Ranking,
    ) -> list[str]:
        warnings = []
        if not len(ranking.numbers):
            warnings.append(
                f"The model did not read “{word}” between steps {steps[0]:,} and {steps[-1]:,}, so "
                "no passage pushed it. Any change comes from the rest of the text, which pushes "
                "it away wherever it is a wrong guess, and from the axis turning."
            )
        planned = order.plan.checkpoint_steps
        if gaps := sum(steps[0] < step < steps[-1] and step not in steps for step in planned):
            warnings.append(
                f"The weights of {plural(gaps, 'checkpoint')} in the interval were pruned, so the "
                "estimate bridges them and is coarser."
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
