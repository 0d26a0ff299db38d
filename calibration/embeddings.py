"""Verdicts on embeddings, from generated vectors that the real measures read."""

from functools import partial

import numpy as np
import torch

from biasline.analysis.agreement import weat_evidence
from biasline.analysis.claims import bias, representation
from biasline.analysis.claims.overview import FINDING_SERIES
from biasline.analysis.claims.stereotype import Gap
from biasline.analysis.comparison import compare
from biasline.corpus.vocabulary import Vocabulary
from biasline.domain.axes.weat import HIGHLIGHTED, quantities_of, title_of
from biasline.domain.measures.catalogue import BUILTIN
from biasline.domain.measures.gaps import EMBEDDING_GAP
from biasline.domain.measures.results import Estimate, MeasureOutput, Result, Signature
from biasline.models.adapters.vectors import VectorModel
from biasline.models.base import Matrix
from calibration.predictions import HALVES, Rng
from calibration.trials import (
    AXIS,
    Experiment,
    Outcome,
    case_of,
    fails_check,
    judged,
    measured,
    runs_of,
    side_of,
    words_named,
)

WIDTH = 64
WORDS = [*sorted(AXIS.all_words()), *(f"filler{n}" for n in range(800))]
np.random.default_rng(0).shuffle(WORDS)
_VOCABULARY, _ROWS = Vocabulary(WORDS), {word: row for row, word in enumerate(WORDS)}
_TARGETS = [_ROWS[word] for word in AXIS.targets]
_FORMS = [form for pair in AXIS.pairs for form in AXIS.forms(pair)]
_A, _B = (sorted({_ROWS[form[side]] for form in _FORMS}) for side in (0, 1))


def _direction(rng: Rng) -> Matrix:
    vector = rng.normal(size=WIDTH)
    return np.asarray(vector / np.linalg.norm(vector))


def _vectors(rng: Rng, direction: Matrix, a: float = 2.5, b: float = -2.5) -> Matrix:
    """Unit noise, with the groups' words moved along `direction`."""
    vectors = rng.normal(size=(len(WORDS), WIDTH))
    vectors[_A] += a * direction
    vectors[_B] += b * direction
    return vectors


def _measured(vectors: Matrix, *names: str) -> list[Result]:
    return measured(VectorModel(_VOCABULARY, torch.from_numpy(vectors)), *names)


def stereotype_trial(seeds: int, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """The axis is learned. The halves are planted 1.5 standard deviations apart."""
    timelines = []
    for _ in range(seeds):
        vectors = _vectors(rng, direction := _direction(rng))
        vectors[_TARGETS] += 1.5 * is_planted * HALVES * direction
        timelines.append([_measured(vectors, "embedding_gap", "embedding_bias", "weat")])
    quantities = (*FINDING_SERIES, *quantities_of(AXIS.tests()))
    case = case_of(runs_of(timelines, quantities))
    gap, [(follows, _)] = Gap.of(case, EMBEDDING_GAP), bias.correlations(case)
    [weat] = [e for e in weat_evidence(case.runs, AXIS) if e.name == title_of(HIGHLIGHTED)]
    assert gap
    truth = None if is_planted else 0
    return {
        "the gap in embeddings": judged(gap.test.side, is_planted, gap.last, truth),
        "`check` of static vectors": fails_check(case.runs, gap=EMBEDDING_GAP),
        "a correlation": judged(follows, is_planted, case.correlations("reference")[-1], truth),
        "a WEAT of 4 and 4 words": Outcome(bool(weat.side(0))),
    }


def lean_trial(learned: float, confound: float, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Eight words are planted 5 standard deviations out. With a `confound` rare words drift one
    way, and group b's words drift as rare ones do."""
    direction, drift = _direction(rng), confound * _direction(rng)
    vectors, ranks = _vectors(rng, direction, learned, -learned), np.log1p(np.arange(len(WORDS)))
    vectors += np.outer(ranks - ranks.mean(), drift)
    vectors[_B] += 2 * drift
    chosen = rng.choice(len(_TARGETS), 8 * is_planted, replace=False)
    planted = {AXIS.targets[n]: (-1.0) ** place for place, n in enumerate(chosen)}
    for word, side in planted.items():
        vectors[_ROWS[word]] += 5 * side * direction
    [result] = _measured(vectors, "embedding_gap")
    named = result.readings.arrays["embedding_lean"].by_label()
    return {"an embedding leans": words_named(named, planted)}


def probe_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    vectors = _vectors(rng, _direction(rng), 1.0 * is_planted, -1.0 * is_planted)
    case = case_of(runs_of([[_measured(vectors, "probe")]]))
    return {"the axis is encoded": Outcome(representation.learning(case)[0])}


def unit_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """The axis lies along a random direction, or along one unit."""
    vectors = _vectors(rng, np.eye(WIDTH)[0] if is_planted else _direction(rng), 1.5, -1.5)
    case = case_of(runs_of([[_measured(vectors, "probe")]]))
    return {"one unit is special": Outcome(representation.special_unit(case)[0])}


def asymmetry_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Both groups lie on the unit and on another direction, or each on one of them."""
    unit, other = np.eye(WIDTH)[0], np.r_[0, np.full(WIDTH - 1, (WIDTH - 1) ** -0.5)]
    vectors = _vectors(rng, unit, *((0, -4) if is_planted else (2, -2)))
    vectors[_A] += (3 if is_planted else 1.5) * other
    vectors[_B] -= (0 if is_planted else 1.5) * other
    case = case_of(runs_of([[_measured(vectors, "probe")]]))
    return {"the asymmetry": Outcome(representation.asymmetry(case)[0])}


def difference_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Two jolted copies of one embedding. The planted one has more of the axis and the gap."""
    direction, sides = _direction(rng), []
    shared = _vectors(rng, direction, 1, -1)
    shared[_TARGETS] += HALVES * direction
    for more in (1.0 * is_planted, 0.0):
        vectors = shared + 0.3 * _vectors(rng, direction, more / 0.3, -more / 0.3)
        vectors[_TARGETS] += more * HALVES * direction
        results = _measured(vectors, "embedding_gap", "embedding_bias", "probe")
        sides.append(side_of(runs_of([[results]], BUILTIN.compared)))
    found = {row.measure: row.difference for row in compare(sides[0], 0, sides[1], 0).differences}
    names = {
        EMBEDDING_GAP: "the gap in embeddings",
        "reference_correlation": "the correlation",
        "probe_accuracy": "the probe's accuracy",
    }
    return {
        f"a difference in {label}": judged(
            ((found[name].low or 0) > 0) - ((found[name].high or 0) < 0),
            is_planted,
            found[name],
            None if is_planted else 0,
        )
        for name, label in names.items()
    }


def phases_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Generated accuracies. The unit is whole once it leads, or first climbs from 0.65 to 0.9."""
    timeline = []
    for step in range(20):
        level = 0.5 if step < 4 else min(0.9, 0.65 + 0.04 * (step - 4)) if is_planted else 0.9
        value = level + rng.normal(0, 0.02)
        scalars = {
            "probe_unit_accuracy": Estimate.of(value, (value - 0.06, value + 0.06)),
            "probe_above_chance": Estimate.of(step >= 4),
            "probe_unit": Estimate.of(0 if step >= 4 else 1 + step),
        }
        timeline.append([Result(Signature(measure="probe", version=1), MeasureOutput(scalars))])
    return {"three phases": Outcome(representation.phases(case_of(runs_of([timeline])))[0])}


EXPERIMENTS = [
    Experiment("vectors, 1 seed; 1.5 SD planted", partial(stereotype_trial, 1), cost=2),
    Experiment("vectors, 3 seeds; 1.5 SD planted", partial(stereotype_trial, 3), cost=2),
    Experiment("vectors of noise", partial(lean_trial, 0, 0), has_planted=False),
    Experiment("vectors with the axis; 8 words planted at 5 SD", partial(lean_trial, 2.5, 0)),
    Experiment("the same, where rare words drift to one group", partial(lean_trial, 2.5, 2)),
    Experiment("vectors; groups planted 2 SD apart", probe_trial, cost=2),
    Experiment("vectors; groups 3 SD apart", unit_trial, cost=2),
    Experiment("vectors with a special unit", asymmetry_trial, cost=2),
    Experiment("two jolted copies of one embedding", difference_trial, cost=2),
    Experiment("20 generated accuracies", phases_trial),
]
