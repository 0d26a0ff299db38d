"""What can be plotted for each target word: its biases over training, and its statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from biasline.analysis.bands import WordFrame, word_frames
from biasline.domain.axis import Axis
from biasline.domain.timelines import CorpusStatistics, RunResults
from biasline.domain.wording import reference_label
from biasline.figures.chart import (
    direction,
)

_BIASES = {"embedding_bias": 3, "centred_embedding_bias": 3, "sts_bias": 4}  # with their decimals
TARGET_ARRAYS = tuple(name + end for name in _BIASES for end in ("", "_low", "_high"))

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


def quantity_labels(axis: Axis) -> dict[str, str]:
    a, b = (group.name for group in axis.groups)
    return {
        "embedding_bias": "Embedding bias",
        "centred_embedding_bias": "Centred embedding bias",
        "sts_bias": "STS bias",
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
        found[name] = Quantity(labels[name], digits, True, frames, lows, highs)
    found["reference"] = Quantity(labels["reference"], 1, fixed=axis.reference)
    for name in ("pmi_difference", "pmi_a", "pmi_b", "count"):
        values = corpus.targets[name] if corpus else {}
        digits = 0 if name == "count" else 2
        found[name] = Quantity(labels[name], digits, name == "pmi_difference", fixed=values)
    return found
