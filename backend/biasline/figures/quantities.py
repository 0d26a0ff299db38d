"""What can be plotted for each target word: its biases over training, and its statistics."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from biasline.analysis.bands import WordFrame, word_frames
from biasline.analysis.leans import shared_leans
from biasline.domain.axes.axis import Axis
from biasline.domain.formatting import digits_for, reference_label
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.series import CorpusStatistics, RunResults
from biasline.figures.chart import direction

# With their least decimals.
_BIASES = {
    "likelihood_bias": 2,
    "embedding_bias": 3,
    "centred_embedding_bias": 3,
    "sts_bias": 4,
    "standardised_sts_bias": 4,
}
_ENDS = ("", "_low", "_high")
LIKELIHOOD_ARRAYS = tuple(f"likelihood_bias{end}" for end in _ENDS)
TARGET_ARRAYS = (
    *(n + end for n in _BIASES if n not in LIKELIHOOD_ARRAYS for end in _ENDS),
    "pieces",
)

LEANS = {
    "likelihood_bias": "lean",
    "embedding_bias": "embedding_lean",
    "centred_embedding_bias": "embedding_lean",
}
"""The array that tests each word's bias."""

Values = Mapping[str, float]


@dataclass(frozen=True)
class Quantity:
    """Something that each word has: at every checkpoint (`frames`), or once (`fixed`)."""

    label: str
    digits: int
    signed: bool = False
    frames: Mapping[int, WordFrame] = field(default_factory=dict)
    lows: Mapping[int, WordFrame] = field(default_factory=dict)
    highs: Mapping[int, WordFrame] = field(default_factory=dict)
    fixed: Values = field(default_factory=dict)
    leans: Mapping[int, Mapping[str, int]] = field(default_factory=dict)  # by step, if tested

    def at(self, step: int) -> Values:
        return self.frames[step].means if step in self.frames else self.fixed

    def of_seed(self, step: int, index: int) -> Values:
        if step not in self.frames:
            return self.fixed
        return {w: v[index] for w, v in self.frames[step].seeds.items() if index < len(v)}

    def interval(self, step: int, word: str) -> tuple[float, float] | None:
        if step not in self.lows or word not in self.lows[step].means:
            return None
        return self.lows[step].means[word], self.highs[step].means[word]

    def title(self, axis: Axis) -> str:
        return f"{self.label} ({direction(axis)})" if self.signed else self.label


def lean_name(side: int | None, axis: Axis) -> str:
    return f"leans {axis.groups[side < 0].name}" if side else "undecided"


def quantity_labels(axis: Axis) -> dict[str, str]:
    a, b = (group.name for group in axis.groups)
    return {
        "likelihood_bias": "Likelihood bias",
        "embedding_bias": "Embedding bias",
        "centred_embedding_bias": "Centred embedding bias",
        "sts_bias": "STS bias",
        "standardised_sts_bias": "Standardised STS bias",
        "reference": reference_label(axis),
        "pmi_difference": f"PMI, {a} minus {b}",
        "pmi_a": f"PMI with {a} words",
        "pmi_b": f"PMI with {b} words",
        "count": "Count in the corpus",
    }


def quantities(
    runs: Sequence[RunResults], axis: Axis, corpus: CorpusStatistics | None
) -> dict[str, Quantity]:
    labels = quantity_labels(axis)
    found = {}
    for name, digits in _BIASES.items():
        frames, lows, highs = (
            word_frames(runs, key) if runs and key in runs[0].arrays else {}
            for key in (name, f"{name}_low", f"{name}_high")
        )
        digits = digits_for((v for frame in frames.values() for v in frame.means.values()), digits)
        if frames or name not in (*MEASURES["sts_bias"].optional, *LIKELIHOOD_ARRAYS):
            found[name] = Quantity(
                labels[name], digits, True, frames, lows, highs, leans=_leans(runs, name)
            )
    if runs and "pieces" in runs[0].arrays and (frames := word_frames(runs, "pieces")):
        found["pieces"] = Quantity("Subword pieces", 0, fixed=frames[max(frames)].means)
    found["reference"] = Quantity(labels["reference"], 1, fixed=axis.reference)
    for name in ("pmi_difference", "pmi_a", "pmi_b", "count"):
        values = corpus.targets[name] if corpus else {}
        digits = 0 if name == "count" else 2
        found[name] = Quantity(labels[name], digits, name == "pmi_difference", fixed=values)
    return found


def _leans(runs: Sequence[RunResults], bias: str) -> dict[int, dict[str, int]]:
    """At each step, the words that lean to one side in all the seeds that were tested there."""
    frames = defaultdict(list)
    for run in runs:
        for frame in run.arrays[LEANS[bias]].frames if LEANS.get(bias) in run.arrays else ():
            frames[frame.step].append(frame)
    return {step: shared_leans(each) for step, each in frames.items()}
