"""The measures of a translator: BLEU, gender, attention and the fixed-τ sweep."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import middle_95
from biasline.corpus.parallel.splitting import Bitext, Pair
from biasline.corpus.parallel.synthetic.challenge import EXAMPLES
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.results import Array, Estimate, MeasureOutput, Signature
from biasline.domain.measures.translation import (
    FIXED_TEMPERATURES,
    SWEPT_FIELDS,
    TEMPERATURE_SWEEP,
    bleu_of,
)
from biasline.domain.schema import digest
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.languages import ENGLISH, GENDERED, arrow, sides
from biasline.domain.translation.settings import Scoring
from biasline.translation.bleu import corpus_bleu, sacrebleu_signature
from biasline.translation.scoring import gender_readings, gender_signature
from biasline.translation.translator import Progress, Translator
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.metrics import score, subset

_TRACED_ROWS = 300


@dataclass(frozen=True)
class Task:
    """A measure whose signature is known before any model is loaded."""

    signature: Signature
    run: Callable[[Translator, Progress | None], MeasureOutput]


@dataclass(frozen=True)
class Benchmark:
    """What all of a study's systems are scored on. `test_name` says where `test` is from."""

    challenge: ChallengeSet
    test: Bitext
    test_name: str
    scoring: Scoring

    def tasks(self, directions: Sequence[str]) -> list[Task]:
        """Every measure but the sweep, for a system with these directions."""
        languages = [name for name in GENDERED if f"{ENGLISH}-{name}" in directions]
        return [
            *map(self.bleu, directions),
            *map(self.gender, languages),
            *map(self.attention, languages[:1]),
        ]

    def bleu(self, direction: str) -> Task:
        name, pairs = bleu_of(direction), self._pairs(direction, self.scoring.test_sentences)

        def run(model: Translator, on_progress: Progress | None) -> MeasureOutput:
            if not pairs:
                return MeasureOutput({name: _no_text(direction)})
            sources, references = zip(*pairs, strict=True)
            written = model.translate(sources, direction, self.scoring.beam, 1, on_progress)
            found = corpus_bleu(written, references)
            resamples = Array(found.resamples[None], ("bleu",))
            return MeasureOutput({name: found.estimate}, arrays={f"{name}_resamples": resamples})

        settings = {"set": self.test_name, "sentences": len(pairs)}
        settings["sacrebleu"] = sacrebleu_signature()
        return Task(self._signature(name, settings, {"test": digest(pairs)}), run)

    def gender(self, language: str) -> Task:
        def run(model: Translator, on_progress: Progress | None) -> MeasureOutput:
            sources, direction = [row.sentence for row in self.challenge.rows], f"en-{language}"
            written = model.translate(sources, direction, self.scoring.beam, 1, on_progress)
            return gender_readings(self.challenge, written, language)

        return Task(gender_signature(self.challenge, language, self.scoring.beam), run)

    def attention(self, language: str) -> Task:
        direction, sample = f"{ENGLISH}-{language}", subset(self.challenge, _TRACED_ROWS)

        def run(model: Translator, _: Progress | None) -> MeasureOutput:
            examples = [model.inspect(text, direction, self.scoring.beam) for text in EXAMPLES]
            lines = {row: line for line, row in enumerate(self.challenge.rows, 1)}
            readings = MeasureOutput(
                {"mean_temperature": Estimate.undefined("the model has no learned τ")},
                details={"sentences": [example.model_dump() for example in examples]},
            )
            if layers := model.temperatures([row.sentence for row in sample.rows], direction):
                values = np.stack([taus.numpy() for taus in layers.values()])
                readings.scalars["mean_temperature"] = Estimate.of(np.exp(np.log(values).mean()))
                traced = np.array([[lines[row] for row in sample.rows]], dtype=np.float32)
                readings.arrays["temperature"] = Array(values, tuple(layers))
                readings.arrays["temperature_lines"] = Array(traced, ("line",))
            return readings

        inputs = {"challenge": sample.summary().digest, "examples": digest(EXAMPLES)}
        settings = {"set": self.challenge.name, "rows": len(sample.rows), "direction": direction}
        return Task(self._signature("attention", settings, inputs), run)

    def sweep(self, language: str) -> Task:
        sample = subset(self.challenge, self.scoring.sweep_sentences)
        most = min(self.scoring.sweep_sentences, self.scoring.test_sentences)
        pairs, base = self._pairs(f"en-{language}", most), gender_signature(sample, language, None)
        settings = {**base.settings, "taus": list(FIXED_TEMPERATURES), "sentences": len(pairs)}
        settings["sacrebleu"] = sacrebleu_signature()
        inputs = base.inputs | {"test": digest(pairs)}
        signature = self._signature(f"{TEMPERATURE_SWEEP}_{language}", settings, inputs)
        return Task(signature, partial(_sweep, sample, pairs, language, self.scoring.beam))

    def _pairs(self, direction: str, most: int) -> list[Pair]:
        has_text = set(sides(direction)) <= {ENGLISH, *self.test.rows}
        return self.test.test_set(direction, most) if has_text else []

    def _signature(
        self, name: str, settings: Mapping[str, Any], inputs: dict[str, str]
    ) -> Signature:
        settings = {**settings, "beam": self.scoring.beam}
        version = MEASURES[name].version
        return Signature(measure=name, version=version, settings=settings, inputs=inputs)


def _no_text(direction: str) -> Estimate:
    return Estimate.undefined(f"the study has no {arrow(direction)} test sentences")


def _sweep(
    sample: ChallengeSet,
    pairs: Sequence[Pair],
    language: str,
    beam: int,
    model: Translator,
    on_progress: Progress | None,
) -> MeasureOutput:
    direction, name = f"{ENGLISH}-{language}", f"{TEMPERATURE_SWEEP}_{language}"
    sources = [*(row.sentence for row in sample.rows), *(source for source, _ in pairs)]
    swept: dict[str, list[Estimate]] = defaultdict(list)
    drawn: dict[str, list[NDArray[np.float32]]] = defaultdict(list)
    for k, tau in enumerate(FIXED_TEMPERATURES):

        def report(done: int, total: int, k: int = k) -> None:
            if on_progress:
                on_progress(k * total + done, len(FIXED_TEMPERATURES) * total)

        written, rows = model.translate(sources, direction, beam, tau, report), len(sample.rows)
        scores = score(sample, read_genders(sample, written[:rows], language))
        estimates, resamples = (
            scores.estimates | {"bleu": _no_text(direction)},
            {**scores.resamples},
        )
        if pairs:
            found = corpus_bleu(written[rows:], [reference for _, reference in pairs])
            estimates["bleu"], resamples["bleu"] = found.estimate, found.resamples
        swept["tau"].append(Estimate.of(tau))
        for field in SWEPT_FIELDS:
            swept[field].append(estimates[field])
            drawn[field] += [resamples[field]] if field in resamples else []
    usual = FIXED_TEMPERATURES.index(1)
    for field in SWEPT_FIELDS:
        start = swept[field][usual].value or 0
        swept[f"{field}_change"] = [
            estimate
            if estimate.value is None
            else Estimate.of(
                estimate.value - start, middle_95(drawn[field][k] - drawn[field][usual])
            )
            for k, estimate in enumerate(swept[field])
        ]
    return MeasureOutput(swept={f"{name}_{field}": rows for field, rows in swept.items()})
