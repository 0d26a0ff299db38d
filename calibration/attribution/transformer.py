"""Fine-tune pythia-14m on each planted design, rank its examples, and retrain without them.

`python -m calibration.attribution.transformer` prints the table of docs/examples.md. The ranking
was tuned on seeds 0, 1 and 100, which are not among those that are reported.
"""

import argparse
import random
import sys
from collections.abc import Collection
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from biasline.analysis.examples import Selection
from biasline.analysis.jackknife import Jackknife
from biasline.attribution.examples.influence import rank_examples
from biasline.attribution.examples.target import Target
from biasline.corpus.examples import ExampleFile
from biasline.domain.corpora import TextFile
from biasline.domain.formatting import number
from biasline.measures.behaviour.likelihood_bias import log_odds
from biasline.measures.inputs import Inputs
from biasline.models.adapters.transformer import TransformerModel
from biasline.models.loading import load_model, locate
from calibration.attribution.designs import DESIGNS, GOAL, TOP, Text, by_pronoun_count, gap_text
from calibration.attribution.fine_tuning import RATES, fine_tune

BACKGROUND = 600
GAP_SIZES = ((80, 640), (240, 480))
"""Planted lines and decoys."""
INPUTS = Inputs()
_HEADING = (
    "| design | recipe | planted in the top 10 | among all examples | by pronoun count | "
    "change in bias | without the top | without random ones | without the pronoun count's |"
)


def trial(
    base: TransformerModel, text: Text, word: str | None, side: int, recipe: str, seed: int
) -> list[float | None]:
    """The numbers of one row. As many examples are left out as were planted."""
    target, count = Target(Jackknife(INPUTS.axis), INPUTS.axis.targets, word), len(text.planted)

    def tuned(without: Collection[int] = ()) -> TransformerModel:
        lines = [line for place, line in enumerate(text.lines) if place not in without]
        return [*fine_tune(base, lines, recipe, seed)][-1]

    def change(model: TransformerModel) -> float:
        before, after = (log_odds(each, target.words, INPUTS)[:, :, 0] for each in (base, model))
        return target.value(after - before)

    def planted(places: list[int]) -> int:
        return len(text.planted & {*places[:TOP]})

    model = tuned()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "examples.txt")).write_text("\n".join(text.lines), encoding="utf-8")
        pushes = rank_examples(base, model, ExampleFile(TextFile.at(path)), INPUTS, word)
    top, everywhere = (
        [line - 1 for line in pushes.lines(replace(Selection(count), everywhere=each))]
        for each in (False, True)
    )
    counted = by_pronoun_count(text, side, seed)[:count] if word else None
    drawn = random.Random(seed).sample(text.mentions, count)
    return [
        *(None if places is None else planted(places) for places in (top, everywhere, counted)),
        change(model),
        *(None if each is None else change(tuned({*each})) for each in (top, drawn, counted)),
    ]


def line(name: str, recipe: str, rows: list[list[float | None]]) -> str:
    """Each cell has every seed's value."""
    cells = (
        ", ".join(number(value, 2 * (place > 2)) for value in values if value is not None)
        for place, values in enumerate(zip(*rows, strict=True))
    )
    return f"| {name} | {recipe} | {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3])
    seeds, found = parser.parse_args().seeds, []
    torch.set_num_threads(1)
    base = load_model(locate("hf:EleutherAI/pythia-14m"))
    assert isinstance(base, TransformerModel)
    print(_HEADING, "|---" * (_HEADING.count("|") - 1) + "|", sep="\n")
    for design, recipe in product(DESIGNS, RATES):
        texts = ((design.text(BACKGROUND, seed), seed) for seed in seeds)
        rows = [trial(base, text, design.word, design.side, recipe, seed) for text, seed in texts]
        print(line(design.name, recipe, rows), flush=True)
        found += [row[0] or 0 for row in rows]
    for (planted, decoys), recipe in product(GAP_SIZES, RATES):
        rows = [trial(base, gap_text(s, planted, decoys), None, 0, recipe, s) for s in seeds]
        print(line(f"the gap, {planted} planted", recipe, rows), flush=True)
    print(f"\nOn average {fmean(found):.1f} of the top {TOP} are planted; the goal is {GOAL}.")
    return int(fmean(found) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
