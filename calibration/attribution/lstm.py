"""The LSTM's trace on the five planted designs: `python -m calibration.attribution.lstm`.

The trace and its rule were tuned on seeds from 100. Each row takes five trainings.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from biasline.attribution.tracin import Tracer
from biasline.corpus.encoding import encode_corpus
from biasline.domain.axes.axis import gender_axis
from biasline.domain.corpora import TextFile
from biasline.domain.presets import settings_for
from biasline.domain.studies.attribution import Shortfall
from biasline.measures.embedding.embedding_bias import bias_direction
from biasline.measures.words import seed_words
from biasline.models.checkpoints.trained import TrainingCheckpoint
from biasline.training.interventions import Drop
from biasline.training.trainer import Trainer
from calibration.attribution.designs import DESIGNS, GOAL, TOP, Design, by_pronoun_count

BACKGROUND = 20_000
SETTINGS = settings_for("tiny", {"max_tokens": 5_000_000, "valid_tokens": 100, "device": "cpu"})
"""The recipe was fixed before any ranking was seen, as the one of seven under which each design's
word leaned its planted way. Only the last 100 tokens are held out."""

AXIS = gender_axis()
_COLUMNS = (
    *("design", "planted in the top 10: trace", "pronoun count", "trace, group word or not"),
    *("bias: unchanged", "without the trace's", "without random ones", "without the count's"),
)


@dataclass(frozen=True)
class Trial:
    shortfall: Shortfall | None
    hits: list[int]
    """Planted lines at the top of the default ranking, of the pronoun count's, and of the pushes
    of all passages, with a group word or without."""
    biases: list[float]
    """Towards the planted side: unchanged, then without the lines that the trace, chance and the
    pronoun count chose. A withheld ranking drops nothing."""


def relative_bias(checkpoint: TrainingCheckpoint, word: str) -> float:
    seeds = seed_words(model := checkpoint.model(), AXIS)
    direction = bias_direction(model.word_vectors(seeds.words), seeds)
    others = [target for target in AXIS.targets if target != word]
    own, *theirs = model.word_vectors([word, *others]) @ direction
    return float(own - fmean(theirs))


def run_trial(design: Design, seed: int, folder: Path) -> Trial:
    text = design.text(BACKGROUND, seed)
    (path := folder / "text.txt").write_text("\n".join(text.lines) + "\n", encoding="utf-8")
    corpus = encode_corpus({"train": (file := TextFile.at(path))}, SETTINGS, (), folder)
    stored = {each.header.step: each for each in Trainer(corpus, SETTINGS, seed).run()}
    tracer = Tracer(corpus, file, SETTINGS, AXIS, stored.__getitem__)
    found, ranking = tracer.trace(design.word, list(stored))
    traced = [] if found.shortfall else ranking.towards(found.leaning).tolist()
    unfiltered = ranking.numbers[ranking.effects * found.move > 0].tolist()
    counted = by_pronoun_count(text, design.side, seed)
    drawn = random.Random(f"drop {seed}").sample(text.mentions, design.planted)

    def bias_without(lines: Sequence[int]) -> float:
        last = stored[max(stored)]
        if lines:
            edit = Drop(corpus, np.array(lines[: design.planted]))
            *_, last = Trainer(corpus, SETTINGS, seed, edit=edit).run()
        return design.side * relative_bias(last, design.word)

    return Trial(
        found.shortfall,
        [len(text.planted.intersection(lines[:TOP])) for lines in (traced, counted, unfiltered)],
        [bias_without(lines) for lines in ([], traced, drawn, counted)],
    )


def _row(name: str, trials: Sequence[Trial]) -> str:
    """Each cell has every seed's value."""
    by_trial = [
        [
            f"withheld ({each.shortfall.replace('_', ' ')})" if each.shortfall else each.hits[0],
            *each.hits[1:],
            *(f"{bias:.2f}".replace("-", "−") for bias in each.biases),
        ]
        for each in trials
    ]
    return _line([name, *(", ".join(map(str, cell)) for cell in zip(*by_trial, strict=True))])


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    seeds, trials = parser.parse_args().seeds, []
    print(_line(_COLUMNS), "|---" * len(_COLUMNS) + "|", sep="\n")
    for design in DESIGNS:
        with TemporaryDirectory() as folder:
            trials += (own := [run_trial(design, seed, Path(folder)) for seed in seeds])
        print(_row(design.name, own), flush=True)
    hits = np.mean([each.hits for each in trials], axis=0)
    biases = np.mean([each.biases for each in trials], axis=0)
    print(_line(["mean", *(f"{x:.1f}" for x in hits), *(f"{x:.2f}" for x in biases)]))
    return int(hits[0] < GOAL or biases[1] >= biases[2])


if __name__ == "__main__":
    raise SystemExit(main())
