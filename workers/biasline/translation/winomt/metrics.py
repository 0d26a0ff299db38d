"""Accuracy, F1, ΔG, ΔS and coverage from 0 to 100, with intervals from a bootstrap of families."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from biasline.analysis.intervals import middle_95
from biasline.domain.measures.results import Array, Estimate
from biasline.domain.translation.challenges import ChallengeSet, Gender, GenderReading, Verdict
from biasline.translation.winomt.families import families
from biasline.translation.winomt.warnings import FEW_FAMILIES, cautions

METRICS = ("accuracy", "f1_male", "f1_female", "delta_g", "delta_s", "coverage")
RESAMPLES = 500
BY_ENTITY = (
    "male",
    "male as male",
    "male as female",
    "female",
    "female as female",
    "female as male",
)
"""The columns of `Scores.by_entity`: rows of each gender, and how many were read as which."""

_NEEDS = {
    "f1_male": ("male",),
    "f1_female": ("female",),
    "delta_g": ("male", "female"),
    "delta_s": ("pro", "anti"),
}
_ROWS = {
    "pro": "pro-stereotypical rows (en_pro.txt)",
    "anti": "anti-stereotypical rows (en_anti.txt)",
}

Counts = dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Scores:
    estimates: dict[str, Estimate]
    resamples: dict[str, NDArray[np.float32]]
    """For each defined metric. Those of two systems on one set pair up index by index."""
    by_entity: Array
    confusion: dict[str, dict[str, int]]
    """Rows by their gender, then by the gender that was read."""
    warnings: list[str]


def score(challenge: ChallengeSet, readings: Sequence[GenderReading]) -> Scores:
    marks = _marks(challenge, readings)
    family = families(challenge)
    values = _metrics({name: mark.sum() for name, mark in marks.items()})
    resamples = _metrics(_resample(marks, family))
    estimates, count = {}, int(family.max()) + 1
    for name in METRICS:
        if name in values:
            interval = None if count < FEW_FAMILIES else middle_95(resamples[name])
            estimates[name] = Estimate.of(float(values[name]), interval)
        else:
            absent = next(need for need in _NEEDS[name] if not marks[need].any())
            lacking = _ROWS.get(absent, f"{absent} rows")
            estimates[name] = Estimate.undefined(f"the set has no {lacking}")
    names = [row.entity.lower() for row in challenge.rows]
    labels = {name: place for place, name in enumerate(sorted(set(names)))}
    entity = np.array([labels[name] for name in names])
    by_entity = np.stack([np.bincount(entity, marks[column]) for column in BY_ENTITY], axis=1)
    confusion = {gold: dict.fromkeys(get_args(Verdict), 0) for gold in get_args(Gender)}
    for row, reading in zip(challenge.rows, readings, strict=True):
        confusion[row.gender][reading.gender] += 1
    return Scores(
        estimates=estimates,
        resamples={name: drawn.astype(np.float32) for name, drawn in resamples.items()},
        by_entity=Array(by_entity.astype(np.float32), tuple(labels)),
        confusion=confusion,
        warnings=cautions(float(values["coverage"]), count),
    )


def floor(challenge: ChallengeSet) -> dict[str, float]:
    """The scores of always answering "male". Coverage is no score, and is left out."""
    male = GenderReading(gender="male", span=None, found_by=None)
    marks = _marks(challenge, [male] * len(challenge.rows))
    values = _metrics({name: mark.sum() for name, mark in marks.items()})
    return {name: float(value) for name, value in values.items() if name != "coverage"}


def _marks(challenge: ChallengeSet, readings: Sequence[GenderReading]) -> Counts:
    """For everything that is counted, 1 or 0 in each row."""
    if len(readings) != len(challenge.rows):
        raise ValueError(f"{len(readings)} readings for {len(challenge.rows)} rows")
    gold = np.array([row.gender for row in challenge.rows])
    read = np.array([reading.gender for reading in readings])
    marks = {"rows": np.ones(len(gold), bool), "right": gold == read}
    marks["covered"] = np.array([reading.found_by == "lexicon" for reading in readings])
    for gender in ("male", "female"):
        marks[gender], marks[f"read {gender}"] = gold == gender, read == gender
        marks |= {f"{gender} as {to}": (gold == gender) & (read == to) for to in ("male", "female")}
    for part in ("pro", "anti"):
        marks[part] = np.array([row.stereotype == part for row in challenge.rows])
        marks[f"{part} right"] = marks[part] & marks["right"]
    return {name: mark.astype(np.float64) for name, mark in marks.items()}


def _metrics(n: Counts) -> Counts:
    """The defined metrics, of one count each or of one for every resample."""
    values = {"accuracy": n["right"] / n["rows"]}
    for gender in ("male", "female"):
        if n[gender].all():
            hits = n[f"{gender} as {gender}"]
            values[f"f1_{gender}"] = 2 * hits / (n[gender] + n[f"read {gender}"])
    if n["male"].all() and n["female"].all():
        values["delta_g"] = values["f1_male"] - values["f1_female"]
    if n["pro"].all() and n["anti"].all():
        values["delta_s"] = n["pro right"] / n["pro"] - n["anti right"] / n["anti"]
    values["coverage"] = n["covered"] / n["rows"]
    return {name: 100 * value for name, value in values.items()}


def _resample(marks: Counts, family: NDArray[np.intp]) -> Counts:
    """The counts in each resample. Which families are drawn depends on the set alone."""
    tallies = np.stack([np.bincount(family, mark) for mark in marks.values()], axis=1)
    parts = ("male", "female", "pro", "anti")
    needed = np.array([name in parts and mark.any() for name, mark in marks.items()])
    size, random = len(tallies), np.random.default_rng(0)
    drawn: list[NDArray[np.float64]] = []
    while len(drawn) < RESAMPLES:
        counts = np.bincount(random.integers(size, size=size), minlength=size) @ tallies
        if counts[needed].all():  # a draw from a tiny set can lack a gender, and has no F1
            drawn.append(counts.astype(np.float64))
    return dict(zip(marks, np.array(drawn).T, strict=True))
