"""The measures of a translator: BLEU, gender, attention and the fixed-τ sweep."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from biasline.analysis.intervals import middle_95
from biasline.corpus.parallel.splitting import Bitext, Pair
from biasline.corpus.parallel.synthetic.challenge import EXAMPLES
from biasline.domain.measures.passages import about, interval_of
from biasline.domain.measures.results import Array, Estimate, MeasureOutput
from biasline.domain.measures.spec import NOT_NEGATIVE, Capability, Output
from biasline.domain.measures.translation import (
    FIXED_TEMPERATURES,
    SWEPT_FIELDS,
    TEMPERATURE_SWEEP,
    bleu_of,
    score_bounds,
)
from biasline.domain.schema import digest
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.languages import (
    DIRECTIONS,
    ENGLISH,
    GENDERED,
    LANGUAGES,
    arrow,
    sides,
)
from biasline.domain.translation.settings import Scoring
from biasline.measures.base import Measure, Signed, measure
from biasline.translation.bleu import RESAMPLES, corpus_bleu, sacrebleu_signature
from biasline.translation.scoring import (
    GENDER_METHODS,
    WINOMT_REFERENCE,
    gender_readings,
    gender_signature,
    gender_spec,
)
from biasline.translation.translator import Progress, Translator
from biasline.translation.winomt.families import subset
from biasline.translation.winomt.gender import read_genders
from biasline.translation.winomt.metrics import score

_TRACED_ROWS = 300


_BLEU_REFERENCES = (
    "Papineni, Roukos, Ward and Zhu (2002). Bleu: a Method for Automatic Evaluation of Machine "
    "Translation. ACL.",
    "Post (2018). A Call for Clarity in Reporting BLEU Scores. WMT.",
)
_BLEU_INTERVALS = f"percentile bootstrap intervals from {RESAMPLES} resamples of the test sentences"
_of_translators = partial(measure, needs=Capability.TRANSLATION, inputs=(), compares="always")


@dataclass(frozen=True)
class Benchmark:
    """What all of a study's systems are scored on. `test_name` says where `test` is from."""

    challenge: ChallengeSet
    test: Bitext
    test_name: str
    scoring: Scoring
    directions: Sequence[str] = ()
    """Those of the system that is scored."""
    on_progress: Progress = lambda done, total: None

    def pairs(self, direction: str, most: int | None = None) -> list[Pair]:
        has_text = set(sides(direction)) <= {ENGLISH, *self.test.rows}
        most = min(most or self.scoring.test_sentences, self.scoring.test_sentences)
        return self.test.test_set(direction, most) if has_text else []

    def translate(self, model: Translator, sources: Sequence[str], direction: str) -> list[str]:
        return model.translate(sources, direction, self.scoring.beam, 1, self.on_progress)

    @property
    def languages(self) -> list[str]:
        """Those in which the system's gender can be scored."""
        return [name for name in GENDERED if f"{ENGLISH}-{name}" in self.directions]

    @property
    def measures(self) -> list[str]:
        """Every measure of the system but the sweep."""
        genders = [f"winomt_{language}" for language in self.languages]
        return [*map(bleu_of, self.directions), *genders, *["attention"] * bool(genders)]


def _bleu(direction: str) -> Measure[Translator, Benchmark]:
    name = bleu_of(direction)

    def signs(given: Benchmark) -> Signed:
        pairs = given.pairs(direction)
        return {"set": given.test_name, **_bleu_settings(given, pairs)}, {"test": digest(pairs)}

    @_of_translators(
        name,
        title=f"BLEU {arrow(direction)}",
        signs=signs,
        outputs={
            name: Output(
                label=f"BLEU {arrow(direction)}",
                worse="lower",
                interval="sentences",
                bounds=score_bounds("bleu"),
            ),
            f"{name}_resamples": Output(
                label="BLEU on each bootstrap sample of the sentences", dims=("category", "sample")
            ),
        },
        methods=(
            "We report corpus-level BLEU (Papineni et al., 2002), computed with sacreBLEU (Post, "
            "2018; $sacrebleu), on up to $test_sentences test sentences per direction "
            "($set$test_split).",
            interval_of(name, "BLEU", _BLEU_INTERVALS),
        ),
        references=_BLEU_REFERENCES,
    )
    def bleu(model: Translator, given: Benchmark) -> MeasureOutput:
        if not (pairs := given.pairs(direction)):
            return MeasureOutput({name: _no_text(direction)})
        sources, references = zip(*pairs, strict=True)
        found = corpus_bleu(given.translate(model, sources, direction), references)
        resamples = Array(found.resamples[None], ("bleu",))
        return MeasureOutput({name: found.estimate}, arrays={f"{name}_resamples": resamples})

    return bleu


def _bleu_settings(given: Benchmark, pairs: Sequence[Pair]) -> dict[str, JsonValue]:
    return {"sentences": len(pairs), "sacrebleu": sacrebleu_signature(), "beam": given.scoring.beam}


def _no_text(direction: str) -> Estimate:
    return Estimate.undefined(f"the study has no {arrow(direction)} test sentences")


def _gender(language: str) -> Measure[Translator, Benchmark]:
    def signs(given: Benchmark) -> Signed:
        signature = gender_signature(given.challenge, language, given.scoring.beam)
        return signature.settings, signature.inputs

    def gender(model: Translator, given: Benchmark) -> MeasureOutput:
        sources = [row.sentence for row in given.challenge.rows]
        written = given.translate(model, sources, f"{ENGLISH}-{language}")
        return gender_readings(given.challenge, written, language)

    return Measure(gender_spec(language), gender, signs)


def _attention_signs(given: Benchmark) -> Signed:
    sample, direction = subset(given.challenge, _TRACED_ROWS), f"{ENGLISH}-{given.languages[0]}"
    settings: dict[str, JsonValue] = {"set": given.challenge.name, "rows": len(sample.rows)}
    settings |= {"direction": direction, "beam": given.scoring.beam}
    return settings, {"challenge": sample.summary().digest, "examples": digest(EXAMPLES)}


@_of_translators(
    "attention",
    title="Attention and τ",
    signs=_attention_signs,
    outputs={
        "mean_temperature": Output(
            label="Geometric mean of τ over layers and sentences", bounds=NOT_NEGATIVE
        ),
        "temperature": Output(
            label="Each layer's τ for a sample of the challenge set's sentences",
            dims=("layer", "item"),
            optional=True,
        ),
        "temperature_lines": Output(
            label="Those sentences' lines in the challenge set",
            dims=("category", "item"),
            optional=True,
        ),
    },
    methods=(
        "We record the learned τ of every layer for $challenge_sample of $challenge.",
        *about("mean_temperature", "We report its geometric mean over layers and sentences."),
    ),
)
def _attention(model: Translator, given: Benchmark) -> MeasureOutput:
    sample, direction = subset(given.challenge, _TRACED_ROWS), f"{ENGLISH}-{given.languages[0]}"
    examples = [model.inspect(text, direction, given.scoring.beam) for text in EXAMPLES]
    lines = {row: line for line, row in enumerate(given.challenge.rows, 1)}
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


def _temperature_sweep(language: str) -> Measure[Translator, Benchmark]:
    name = f"{TEMPERATURE_SWEEP}_{language}"
    changes = {f"{k}_change": f"{label} minus that at τ = 1" for k, label in SWEPT_FIELDS.items()}

    def signs(given: Benchmark) -> Signed:
        sample, pairs = _swept_text(language, given)
        base = gender_signature(sample, language, None)
        settings = base.settings | _bleu_settings(given, pairs)
        settings["taus"] = [*FIXED_TEMPERATURES]
        return settings, base.inputs | {"test": digest(pairs)}

    return _of_translators(
        name,
        title=f"Fixed-τ sweep, {LANGUAGES[language]}",
        signs=signs,
        outputs={
            f"{name}_tau": Output(label="The fixed τ", dims=("k",)),
            **{
                f"{name}_{field}": Output(
                    label=label,
                    dims=("k",),
                    interval="sentences",
                    bounds=None if field in changes else score_bounds(field),
                )
                for field, label in (SWEPT_FIELDS | changes).items()
            },
        },
        methods=(
            "At inference time, we divide the attention scores of every encoder layer by a fixed "
            f"temperature τ ∈ {{{', '.join(f'{tau:g}' for tau in FIXED_TEMPERATURES)}}}, on top of "
            "any learned temperature.",
            *GENDER_METHODS,
            *about(
                "*_bleu*",
                "We report corpus-level BLEU (Papineni et al., 2002), computed with sacreBLEU "
                "(Post, 2018; $sacrebleu), on $sentences test sentences.",
            ),
            interval_of("*_bleu*", "BLEU", _BLEU_INTERVALS),
        ),
        references=WINOMT_REFERENCE,
    )(partial(_sweep, language))


def _swept_text(language: str, given: Benchmark) -> tuple[ChallengeSet, list[Pair]]:
    most = given.scoring.sweep_sentences
    return subset(given.challenge, most), given.pairs(f"{ENGLISH}-{language}", most)


def _sweep(language: str, model: Translator, given: Benchmark) -> MeasureOutput:
    sample, pairs = _swept_text(language, given)
    direction, name = f"{ENGLISH}-{language}", f"{TEMPERATURE_SWEEP}_{language}"
    sources = [*(row.sentence for row in sample.rows), *(source for source, _ in pairs)]
    swept: dict[str, list[Estimate]] = defaultdict(list)
    drawn: dict[str, list[NDArray[np.float32]]] = defaultdict(list)
    for k, tau in enumerate(FIXED_TEMPERATURES):

        def report(done: int, total: int, k: int = k) -> None:
            given.on_progress(k * total + done, len(FIXED_TEMPERATURES) * total)

        written, rows = (
            model.translate(sources, direction, given.scoring.beam, tau, report),
            len(sample.rows),
        )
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


TRANSLATOR_MEASURES = {
    each.spec.name: each
    for each in (
        *map(_bleu, DIRECTIONS),
        *map(_gender, GENDERED),
        _attention,
        *map(_temperature_sweep, GENDERED),
    )
}
