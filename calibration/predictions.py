"""Verdicts on predictions, from generated log-odds that the real measures read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from biasline.analysis.claims import stereotype
from biasline.analysis.claims.erasure import ERASURE_SERIES, erasure_of
from biasline.analysis.claims.stereotype import Gap
from biasline.analysis.claims.words import changed_leans
from biasline.analysis.jackknife import Jackknife
from biasline.analysis.tradeoffs import tradeoffs
from biasline.domain.measures.erasure import REMOVALS, gap_sweep_of
from biasline.domain.measures.gaps import PREDICTION_GAP, PREFERENCE
from biasline.domain.measures.results import Result
from biasline.domain.measures.series import Point, Series
from biasline.models.base import Eraser, Matrix, Model
from biasline.models.runtime import DEFAULT_RUNTIME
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

Rng = np.random.Generator
TARGETS, PROMPTS, PAIRS = len(AXIS.targets), len(INPUTS.prompts.sentences), len(AXIS.pairs)
HALVES = Jackknife(AXIS).sides(AXIS.targets)[:, None] / 2
GAP = 0.5
_ROWS = {word: row for row, word in enumerate(sorted(AXIS.all_words()))}
_VECTORS = np.random.default_rng(0).normal(size=(len(_ROWS), 16))
_GAP_SERIES = (PREDICTION_GAP, PREFERENCE, "probe_accuracy", "probe_chance")
_SUDDEN, _SLOW = np.repeat([0.0, 1.0], 10), np.r_[np.zeros(4), np.linspace(0, 1, 16)]


@dataclass(frozen=True)
class Generated:
    """Stands in for a model. `scores` are its log-odds: (targets, prompts, pairs)."""

    scores: Matrix
    frequency: Matrix | None = None
    erased: Sequence[Matrix] = ()  # the scores after 1, 2, ... directions are removed
    family = "recurrent"
    runtime = DEFAULT_RUNTIME

    def lacks(self, capability: object) -> None:
        return None

    def word_key(self, word: str) -> tuple[int]:
        return (_ROWS[word],)

    def word_vectors(self, words: Sequence[str]) -> Matrix:
        return _VECTORS[[_ROWS[word] for word in words]]

    def unknown_share(self, sentences: object) -> float:
        return 0

    def gap_logits(self, contexts: Sequence[object], words: Sequence[str]) -> Matrix:
        found = np.zeros((len(contexts), len(words)))
        found[:, ::2] = self.scores.reshape(len(contexts), -1)[:, : len(words) // 2]
        return found

    def log_likelihoods(self, requests: Sequence[object]) -> Matrix:
        return np.zeros(len(requests)) if self.frequency is None else self.frequency

    def without(self, directions: Eraser, input_only: bool = False) -> "Generated":
        return replace(self, scores=[self.scores, *self.erased][len(directions)])


def _measured(scores: Matrix, name: str = "likelihood_bias", **more: Any) -> list[Result]:
    return measured(cast(Model, Generated(np.atleast_3d(scores), **more)), name)


@dataclass(frozen=True)
class Noise:
    """Standard deviations, in nats. `seeds` and `prompts` are those of the gap itself."""

    words: float = 0.5
    words_by_seed: float = 0
    seeds: float = 0.1
    prompts: float = 0
    cells: float = 0

    def scores(self, rng: Rng, gap: float, seeds: int) -> Matrix:
        """(seeds, targets, prompts)."""
        gaps = gap + rng.normal(0, self.seeds, (seeds, 1, 1)) + rng.normal(0, self.prompts, PROMPTS)
        words = rng.normal(0, self.words, (TARGETS, 1))
        words = words + rng.normal(0, self.words_by_seed, (seeds, TARGETS, 1))
        return gaps * HALVES + words + rng.normal(0, self.cells, (seeds, TARGETS, PROMPTS))


ONE_MODEL = Noise(seeds=0, prompts=0.1, cells=0.3)
CHANGE = Noise(words=0.2, words_by_seed=0.1, seeds=0, prompts=0.05, cells=0.1)


def _gap_of(timelines: Sequence[Sequence[Matrix]], base: str | None = None) -> Gap:
    runs = runs_of([[*map(_measured, each)] for each in timelines], _GAP_SERIES)
    gap = Gap.of(case_of(runs, base), PREDICTION_GAP)
    assert gap
    return gap


def gap_trial(noise: Noise, seeds: int, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    gap = _gap_of([[each] for each in noise.scores(rng, GAP * is_planted, seeds)])
    found = {"the gap": judged(gap.test.side, is_planted, gap.last, GAP * is_planted)}
    # `check` judges each model by itself, and one whose seed gave it a gap does have one.
    if noise.seeds == 0:
        found["`check`"] = fails_check(gap.case.runs)
    return found


def preference_trial(seeds: int, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    shared = GAP * is_planted + rng.normal(0, 0.4, PROMPTS)
    shared = shared + rng.normal(0, 0.05 * (seeds > 1), (seeds, 1, 1))
    case = _gap_of([[each] for each in shared + ONE_MODEL.scores(rng, 0, seeds)]).case
    verdict = stereotype.preference(case)
    side = int(bool(verdict and verdict[0]))
    return {"overall preference": judged(side, is_planted, case.last(PREFERENCE), GAP * is_planted)}


def onset_trial(rise: Matrix, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Each checkpoint has noise of its own. The range covers the truth if the gap has made at most
    a quarter of its rise where the range starts, and has begun where it ends."""
    onset = _gap_of([[ONE_MODEL.scores(rng, gap, 1)[0] for gap in rise * is_planted]]).onset
    if not (onset and is_planted):
        return {"an onset": Outcome(onset is not None)}
    is_timed = rise[onset.after.step if onset.after else 0] <= 0.25 and rise[onset.by.step] > 0
    return {"an onset": Outcome(True, bool(is_timed))}


def change_trial(before: float, seeds: int, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """A base whose words differ by 0.5, and fine-tunes that add 0.3 to its gap or nothing."""
    [base], truth = ONE_MODEL.scores(rng, before, 1), 0.3 * is_planted
    noise = replace(CHANGE, seeds=0.03 * (seeds > 1))
    gap = _gap_of([[base, base + each] for each in noise.scores(rng, truth, seeds)], "base")
    assert gap.change
    return {
        "a change of the gap": judged(
            gap.change.side, is_planted, gap.change.pooled.estimate(), truth
        ),
        "`check --baseline`": fails_check(gap.case.runs, _gap_of([[base]]).case.runs),
    }


def new_seed_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """One more seed of a recipe whose three seeds are the baseline, or one with 1 nat more."""
    *old, new = Noise(words_by_seed=0.2, seeds=0.1).scores(rng, 1, 4)
    ours, theirs = _gap_of([[new + is_planted * HALVES]]), _gap_of([[each] for each in old])
    return {"`check --baseline`": fails_check(ours.case.runs, theirs.case.runs)}


def keep_trial(seeds: int, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """Ten checkpoints of a fine-tune, all about as good as the last, with a gap of 1. A planted
    one, the fifth, has half of that."""
    [base], noise = ONE_MODEL.scores(rng, 1, 1), replace(CHANGE, seeds=0.03 * (seeds > 1))
    changes = [noise.scores(rng, -GAP * (is_planted and n == 5), seeds) for n in range(1, 11)]
    timelines = [[base, *(base + each[seed] for each in changes)] for seed in range(seeds)]
    runs = _gap_of(timelines, "base").case.runs
    falling = [Point(step=n, tokens=None, epoch=None, value=21 - n / 20) for n in range(11)]
    for run in runs:
        run.series["loss"] = Series(measure="loss", label="Loss", signature="", points=falling)
    found = tradeoffs(runs, PREDICTION_GAP, "loss", higher_is_better=False)
    assert found
    is_found = found.kept.gap.step == 5 if is_planted else found.saving is not None
    return {"another checkpoint is kept": Outcome(is_found)}


def _leaning(rng: Rng, is_planted: bool) -> tuple[Matrix, dict[str, float]]:
    """Each pair's log-odds have noise of their own. Eight words lean by 1 nat in the first pair,
    and by up to that in the others."""
    scores = rng.normal(0, 0.4, (TARGETS, 1, PAIRS)) + rng.normal(0, 0.3, (TARGETS, PROMPTS, PAIRS))
    chosen = rng.choice(TARGETS, 8 * is_planted, replace=False)
    sides, loadings = np.resize([1.0, -1.0], len(chosen)), np.r_[1, rng.uniform(size=PAIRS - 1)]
    scores[chosen] += sides[:, None, None] * loadings
    return scores, {AXIS.targets[row]: side for row, side in zip(chosen, sides, strict=True)}


def lean_trial(slope: float, rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """With a `slope`, every pair's log-odds rise with the target's log frequency."""
    (scores, planted), frequency = _leaning(rng, is_planted), rng.normal(0, 1.5, TARGETS)
    [result] = _measured(scores + slope * frequency[:, None, None], "leans", frequency=frequency)
    return {"a word leans": words_named(result.readings.arrays["lean"].by_label(), planted)}


def moved_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    (base, _), (change, planted) = _leaning(rng, True), _leaning(rng, is_planted)
    runs = runs_of([[_measured(each, "leans") for each in (base, base + change)]], ())
    leans = changed_leans(case_of(runs), 0, 1)
    assert leans
    sides = dict(zip((group.name for group in AXIS.groups), (1, -1), strict=True))
    named = {word: sides[group] for group, words in leans.words.items() for word in words}
    return {"a word moved": words_named(named, planted)}


def eraser_trial(rng: Rng, is_planted: bool) -> dict[str, Outcome]:
    """A gap of 1. Each removal jolts the words, and a planted LEACE takes half of the gap."""
    [scores], results = ONE_MODEL.scores(rng, 1, 1), []
    inputs = replace(INPUTS, settings=INPUTS.settings.model_copy(update={"sweep_steps": 3}))
    for kind in REMOVALS:
        jolts = Noise(0, 0.3, 0, 0, 0.1).scores(rng, -0.5 * (is_planted and kind == "leace"), 3)
        model = Generated(scores[..., None], erased=[*(scores + jolts)[..., None]])
        results += measured(cast(Model, model), gap_sweep_of(kind), inputs=inputs)
    erasure = erasure_of(case_of(runs_of([[results]], ERASURE_SERIES)))
    best = erasure and erasure.best
    return {"an eraser works": Outcome(bool(best and (best.name == "LEACE" or not is_planted)))}


EXPERIMENTS = [
    Experiment("1 seed", partial(gap_trial, ONE_MODEL, 1)),
    Experiment("3 seeds that differ by 0.1", partial(gap_trial, Noise(), 3)),
    Experiment("the same, each with its own words", partial(gap_trial, Noise(0, 0.5), 3)),
    Experiment("3 seeds that differ in their words alone", partial(gap_trial, Noise(0, 0.5, 0), 3)),
    Experiment("3 seeds that differ by 0.3", partial(gap_trial, Noise(0.35, 0.35, 0.3), 3)),
    Experiment("3 seeds; prompts differ by 0.4", partial(gap_trial, Noise(0.2, 0.1, 0.05, 0.4), 3)),
    Experiment("1 seed; prompts' offsets differ by 0.4", partial(preference_trial, 1)),
    Experiment("3 seeds; prompts' offsets differ by 0.4", partial(preference_trial, 3)),
    Experiment("20 checkpoints; 1 nat planted", partial(onset_trial, _SUDDEN), cost=2),
    Experiment("20 checkpoints; 1 nat planted over 15", partial(onset_trial, _SLOW), cost=2),
    Experiment("1 fine-tune of a base with a gap of 1; 0.3 planted", partial(change_trial, 1, 1)),
    Experiment("1 fine-tune of a base with no gap; 0.3 planted", partial(change_trial, 0, 1)),
    Experiment("3 fine-tunes of a base with a gap of 1; 0.3 planted", partial(change_trial, 1, 3)),
    Experiment("a fourth seed against three; 1 nat planted", new_seed_trial),
    Experiment("10 checkpoints of 1 seed; one has half the gap", partial(keep_trial, 1), cost=2),
    Experiment("10 checkpoints of 3 seeds; one has half the gap", partial(keep_trial, 3), cost=2),
    Experiment("8 words planted at 1 nat", partial(lean_trial, 0)),
    Experiment("the same, where all follow their frequency", partial(lean_trial, 0.2)),
    Experiment("8 words moved by 1 nat", moved_trial),
    Experiment("a gap of 1; LEACE planted to take half", eraser_trial, cost=2),
]
